"""Before 3.11.5, Python's `(?:x)*+` keeps what its last, failed try has matched.

Debian 12 has such a Python, and pages lost their links there. `(?>(?:x)*)` means the same.
"""

import re

from tests.driving import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<![(\\])\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_repeats_a_group_possessively():
    assert all(map(POSSESSIVE_GROUP.search, ["(?:ab)*+", "(a|b)++", "(ab){1,9}+"]))
    sources = [path for folder in ("recrawl", "tasks") for path in (ROOT / folder).rglob("*.py")]
    assert ROOT / "recrawl/web/urls.py" in sources
    assert [path for path in sources if POSSESSIVE_GROUP.search(path.read_text("utf-8"))] == []
