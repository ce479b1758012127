"""Works out each imported node's canonical URL, host and domain from its name.

DuckDB does so for the names that need no URL parser and no look-up in the Public Suffix List.
"""

import re
from pathlib import Path

from recrawl.storage import Connection, database, scripts
from recrawl.web import domains
from recrawl.web.urls import canonical, host_of

_BREAK = re.compile(r"[\0\t\r\n]")  # Only another writer's network file can have one in a name.
_SIGN = r"[-\w~!$&()*+,;=@:]|%(?:[0189A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|40|5[B-E]|60|7[B-DF])"
CANONICAL_URL = (
    r"https?://(?:[a-z0-9]+(?:-[a-z0-9]+)*\.)+[a-z]+"
    rf"(?:/(?:(?:{_SIGN})(?:{_SIGN}|\.)*)?)+(?:\?(?:{_SIGN}|[./?])*)?"
)
"""Matches most canonical URLs, and no other text."""


def describe(db: Connection, names: str, scratch: Path) -> None:
    """Makes the table `described` from a query for `id` and `name`. An edge's end has no ID."""
    scripts.run(db, "recrawl.sites", "domains", ends_of_rules=" ".join(domains.ends_of_rules()))
    patterns = {"canonical_url": CANONICAL_URL, "host_pattern": domains.host_pattern()}
    scripts.run(db, __package__, "naming", **patterns)
    distinct = f"SELECT DISTINCT id, name FROM ({names})"
    db.execute(f"CREATE TEMP TABLE names AS SELECT *, is_plain(name) AS is_plain FROM ({distinct})")
    unusual = database.fetched(db.execute("FROM unusual('names')"))
    pairs = ((text, _url_or_host(text)) for (text,) in unusual if not _BREAK.search(text))
    rows = database.stream_in(scratch / "spellings.zst", ("given", "result"), pairs)
    db.execute(f"CREATE TEMP TABLE spellings AS FROM {rows}")
    db.execute("CREATE TEMP TABLE hosted AS FROM with_hosts('names', 'spellings')")
    db.execute("DROP TABLE names")
    db.execute("CREATE TEMP TABLE described AS FROM with_domains('hosted')")
    db.execute("DROP TABLE hosted")


def _url_or_host(name: str) -> str:
    """The canonical form of a URL, or of a host with letters beyond ASCII."""
    if ":" in name:
        return url if isinstance(url := canonical(name), str) else ""
    return host_of(url) if isinstance(url := canonical(f"http://{name}/"), str) else ""
