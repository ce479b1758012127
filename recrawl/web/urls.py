"""Canonical URLs: WHATWG, without fragment or credentials, with escapes by RFC 3986, 6.2.2.

A canonical URL is ASCII, has no spaces or control codes, and has a slash after its authority.
The functions that take one apart rely on that.
"""

import re
import string
from enum import Enum

import ada_url

MAX_LENGTH = 8192

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile(r"(?:(?<=%)|(?<=%[0-9A-Fa-f]))(%[0-9A-Fa-f]{2})|%([0-9A-Fa-f]{2})")

# Most URLs are *plain*: these patterns match only what the parser would leave as it is.
_CHARACTER = r"-\w.~!$&()*+,;=@"
PLAIN_ORIGIN = r"https?://(?>(?:(?!xn--)[a-z0-9-]++\.)+)(?!xn--)[a-z][a-z0-9-]*+"
PLAIN_SEGMENT = rf"(?!\.)[{_CHARACTER}]*+"
PLAIN_REST = rf"(?>(?:/(?!\.)[{_CHARACTER}:]*+)*)(?:\?[{_CHARACTER}:/?]*+)?"
is_plain = re.compile(rf"{PLAIN_ORIGIN}(?=/){PLAIN_REST}", re.ASCII).fullmatch


class Unusable(Enum):
    INVALID = "invalid_url"
    NOT_HTTP = "not_http"
    TOO_LONG = "too_long"


def canonical(text: str, base: str = "about:blank") -> str | Unusable:
    return text if len(text) <= MAX_LENGTH and is_plain(text) else parsed(text, base)


def parsed(text: str, base: str) -> str | Unusable:
    """Does what `canonical` does, without its short cut for plain URLs."""
    try:
        url = ada_url.join_url(base, text)
    except ValueError:
        return Unusable.INVALID
    if not url.startswith(("https://", "http://")):
        return Unusable.NOT_HTTP
    url = url.partition("#")[0]
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    if "%" in url:
        url = normalise_escapes(url)
    return url if len(url) <= MAX_LENGTH else Unusable.TOO_LONG


def site_url(text: str) -> str | Unusable:
    """The canonical URL of a site as people name it: `a.example`, `*.a.example` or a URL."""
    return canonical("http://" + re.sub(r"(?i)^(https?://)?(\*?\.)?", "", text))


def normalise_escapes(text: str) -> str:
    return _ESCAPE.sub(_normal_escape, text)


def _normal_escape(match: re.Match[str]) -> str:
    # After a stray "%", decoding could spell a new escape: "%%37e" would become "%7e".
    if match[1]:
        return match[1].upper()
    character = chr(int(match[2], 16))
    return character if character in _UNRESERVED else match[0].upper()


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def path_of(url: str) -> str:
    """The path includes the query."""
    return url[url.index("/", 8) :]


def folder_of(url: str, depth: int) -> str:
    """The first `depth` folders of the path, such as `/a/b/`. The URL need not be canonical."""
    found = re.match(rf"[^/]*//[^/?#]*(/(?:[^/?#]*/){{0,{depth}}})", url)
    return found[1] if found else "/"


def host_of(url: str) -> str:
    authority = url.split("/", 3)[2]
    if ":" not in authority or authority.endswith("]"):
        return authority
    return authority.rpartition(":")[0]


def is_respelt(url: str, target: str) -> bool:
    """The same as `web.is_respelt` in schemas/chains.sql."""
    name, new_name = (host_of(it).removeprefix("www.") for it in (url, target))
    return name == new_name and path_of(url) == path_of(target)


def sort_key(url: str) -> tuple[str, str, str, int]:
    """Nodes are numbered in this order. schemas/urls.sql has the same key in SQL."""
    scheme, _, authority = origin_of(url).partition("://")
    host = host_of(url)
    port = int(authority[len(host) + 1 :] or (443 if scheme == "https" else 80))
    return ".".join(reversed(host.split("."))), path_of(url), scheme, port
