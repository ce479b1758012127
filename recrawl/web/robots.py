"""Parses and applies robots.txt by RFC 9309, with Crawl-delay. Section numbers refer to that RFC.

A file is a series of groups: some User-agent lines, and then their Allow and Disallow rules.
`parse` keeps only the rules that bind one agent, which are few enough to store for each origin.

A rule's pattern matches the start of a path with its query. In it, `*` stands for any text, and a
closing `$` for the end. The longest matching pattern decides, Allow wins a tie, and a path that
none matches is allowed. Patterns and paths are brought to one spelling before they are compared.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from recrawl.web.urls import canonical, normalise_escapes

AGENT = "recrawl"
MAX_BYTES = 512 * 1024  # Section 2.5 asks for at least 500 KiB.
MAX_REDIRECTS = 5  # Section 2.3.1.2.
LIFETIME = 24 * 3600  # Section 2.4.

# A forgotten colon or a misspelt "disallow" still shows what the owner wants.
_LINE = re.compile(
    rb"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>d(?:iss?a|ias)ll?[oa]w)"
    rb"|(?P<delay>crawl[- ]?delay))(?=[\s:])",
    re.IGNORECASE,
)
_SITEMAP = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])[ \t]*site-?map[ \t]*:[ \t]*(\S+)", re.I)
_BOM = re.compile(rb"\A\xef\xbb?\xbf?")  # A whole BOM, or what an editor has left of one.
_PLAIN = re.compile(rb"[\w/*$.~?=&-]*")
_SECONDS = re.compile(rb"\d{1,12}(\.\d*)?|\.\d+")
# This lacks "'", which is therefore always escaped. A URL has it escaped in its query only.
_RESERVED = "%:/?[]@!$&()*+,;="


@dataclass
class Rules:
    allow: list[str] = field(default_factory=list)
    disallow: list[str] = field(default_factory=list)
    crawl_delay: float = 0.0


def parse(content: bytes, agent: str = AGENT) -> Rules:
    """Merge the groups that name the agent or, if none does, the groups for `*` (2.2.1)."""
    named, anyone = agent.lower().encode(), b"*"
    # A name ends where the letters of section 2.2.1 do, so `recrawl/1.0` and `recrawl2` are us.
    end = rb"(?![a-z0-9_-])" if named[-1:].isdigit() else rb"(?![a-z_-])"
    names_us = re.compile(rb"\*(?!\S)|" + re.escape(named) + end).match
    found: dict[bytes, Rules] = {}
    group: dict[bytes, Rules] = {}
    group_has_rules = False
    for line in _BOM.sub(b"", content, count=1).splitlines():
        line = line.partition(b"#")[0].strip()
        if not (key := _LINE.match(line)):
            continue
        value = line[key.end() :].lstrip().removeprefix(b":").lstrip()
        if key["agent"]:
            if group_has_rules:
                group, group_has_rules = {}, False
            if token := names_us(value.lower()):
                group[token[0]] = found.setdefault(token[0], Rules())
        elif key["delay"]:
            # Crawl-delay is no rule, so it does not end the run of user-agent lines (2.2.4).
            if seconds := _SECONDS.match(value):
                for rules in group.values():
                    rules.crawl_delay = max(rules.crawl_delay, float(seconds[0]))
        else:
            group_has_rules = True
            for rules in group.values() if value else ():
                (rules.allow if key["allow"] else rules.disallow).append(_comparable(value))
    return found.get(named) or found.get(anyone) or Rules()


def sitemaps(content: bytes, url: str) -> str:
    """Return the sitemap URLs that the robots.txt at `url` names, separated by spaces.

    Sitemap lines belong to no group, so all of them count.
    """
    named: dict[str, None] = {}
    room = MAX_BYTES  # A relative URL is longer once it is resolved.
    for line in _SITEMAP.finditer(content):
        if isinstance(found := canonical(line[1].decode(errors="replace"), url), str):
            if (room := room - len(found)) < 0:
                break
            named[found] = None
    return " ".join(named)


class Matcher(NamedTuple):
    """Tells whether the rules permit a path (2.2.2).

    A lane holds thousands of these. To save memory, each side is one string of patterns, separated
    by spaces, with the longest first.
    """

    allow: str
    disallow: str

    @classmethod
    def of(cls, rules: Rules) -> "Matcher":
        sides = (rules.allow, rules.disallow)
        return cls(*(" ".join(sorted(side, key=len, reverse=True)) for side in sides))

    @property
    def size(self) -> int:
        return len(self.allow) + len(self.disallow)

    def permits(self, path: str) -> bool:
        if not self.disallow or path == "/robots.txt":
            return True
        path = _literal(_comparable(path.encode())) + "\n"
        ban = _longest_match(self.disallow, path)
        return ban == 0 or _longest_match(self.allow, path) >= ban


def _longest_match(patterns: str, path: str) -> int:
    """Return the length of the longest pattern that matches the path, or 0 if none does."""
    for pattern in patterns.split():
        if "%2" in pattern or "$" in pattern:
            pieces = _pieces(pattern)
        elif "*" in pattern:
            pieces = pattern.split("*")
        elif path.startswith(pattern):
            return len(pattern)
        else:
            continue
        if path.startswith(pieces[0]) and _follow_in_order(pieces, path):
            return len(pattern)
    return 0


def _pieces(pattern: str) -> list[str]:
    """Split a pattern at its wildcards. A closing "$" becomes the newline that ends each path."""
    if pattern.endswith("$"):
        pattern = pattern[:-1] + "\n"
    return _literal(pattern.replace("*", " ")).split(" ")


def _follow_in_order(pieces: list[str], path: str) -> bool:
    # Taking each piece's first place is always right, so unlike a regex this never backtracks.
    position = 0
    for piece in pieces:
        if (position := path.find(piece, position)) < 0:
            return False
        position += len(piece)
    return True


def _comparable(raw: bytes) -> str:
    """Bring a path or a pattern to one spelling of its escapes, as in the table of 2.2.2."""
    if _PLAIN.fullmatch(raw):
        return raw.decode()
    path, mark, query = normalise_escapes(quote_from_bytes(raw, _RESERVED)).partition("?")
    return path + mark + query.replace("%3A", ":").replace("%2F", "/")


def _literal(text: str) -> str:
    """Decode the escapes by which a pattern means a real "*" or "$" (2.2.3)."""
    return text.replace("%2A", "*").replace("%24", "$")
