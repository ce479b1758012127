"""From the text of a line or cell to its URL."""

import re

from recrawl.web.addresses import literal_address
from recrawl.web.domains import has_known_suffix
from recrawl.web.urls import Unusable, canonical, host_of, is_plain
from schemas.tables import RejectedLine

IGNORED = ("blank", "comment", "header", "old_link")
"""Lines that are counted, but are no mistake."""

_KEPT_TEXT = 500
_CREDENTIALS = re.compile(r"(?<=//)(?:[^/\s]*:\S*|[^/]*)@|[^/\s,;@]*:[^/\s,;]*@")
_MAX_HOST = 254
_HOST_NAME = re.compile(rf"[a-z0-9_.-]{{1,{_MAX_HOST}}}|\[.*")
_BARE = re.compile(
    r"(?://)?((?:[\w-]+\.)+[\w-]+\.?|localhost|\[[\da-fA-F:]+\])(?::\d+)?(?:[/?#]|$)"
)
_PADDING = " \t\u00a0\u200b\ufeff\u2007\u202f\u3000\x1a"
_CLOSERS = {'"': '"', "'": "'", "<": ">", "“": "”"}
_NEXT_COLUMN = re.compile(r"\t|[ |]https?://")  # The URL parser would join the two.
_REMARK = re.compile(r"\s+#.*")


class Assumed(str):
    """A URL whose scheme we added."""

    __slots__ = ()


def trimmed(text: str) -> str:
    text = text.strip(_PADDING).strip()
    if len(text) > 1 and _CLOSERS.get(text[0]) == text[-1]:
        return text[1:-1].strip(_PADDING)
    return text


def reason_to_skip(text: str) -> str | None:
    """For trimmed text. In a search engine's dump, `c:` starts an old link of the page above."""
    if not text:
        return "blank"
    if text[0] == "#":
        return "comment"
    return "old_link" if text.startswith("c:") and not text.startswith("c:\\") else None


def url_of(text: str, scheme: str) -> str | Unusable:
    """For trimmed text."""
    if " " in text:
        text = _REMARK.sub("", text)
    bare = None if text.startswith(("https://", "http://")) else _BARE.match(text)
    url = canonical(f"{scheme}://{text.removeprefix('//')}" if bare else text)
    if isinstance(url, Unusable):
        return url
    host = host_of(url)
    if not is_host_name(host):
        return Unusable.INVALID
    if not bare:
        return url
    # Neither `3.14` nor `index.html` is meant as a host.
    is_meant = host == bare[1].lower() if literal_address(host) else has_known_suffix(host)
    return Assumed(url) if is_meant else Unusable.INVALID


def is_url(text: str) -> bool:
    return isinstance(url_of(trimmed(text), "https"), str)


def is_host_name(host: str) -> bool:
    """The URL Standard lets a host hold commas and quotes, but in a list they are a misreading."""
    return _HOST_NAME.fullmatch(host) is not None


def entry(number: int, text: str, scheme: str) -> str | RejectedLine:
    if len(text) <= _MAX_HOST and is_plain(text):  # Most are, and would pass every test below.
        return text
    text = trimmed(text)
    if reason := reason_to_skip(text):
        return rejected(number, "", reason)
    if "\ufffd" in text:
        return rejected(number, text, "not_unicode")
    if _NEXT_COLUMN.search(_REMARK.sub("", text)):
        return rejected(number, text, "several_columns")
    url = url_of(text, scheme)
    return url if isinstance(url, str) else rejected(number, text, url.value)


def rejected(number: int, text: str, reason: str) -> RejectedLine:
    return RejectedLine(number, _CREDENTIALS.sub("", text[: 2 * _KEPT_TEXT])[:_KEPT_TEXT], reason)
