"""Turns the text of a line or cell into an *entry*: a canonical URL, or a `RejectedLine`."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from recrawl.schemas.tables import RejectedLine
from recrawl.web.addresses import literal_address
from recrawl.web.domains import has_known_suffix
from recrawl.web.urls import Unusable, canonical, host_of, is_plain

IGNORED = ("blank", "comment", "header", "old_link")
"""The reasons for skipping a line that are no mistake. Such lines are only counted."""
SEPARATOR = r"[,;|\uff0c\uff1b\u3001]{1,3}'?(?i:https?://)"
"""A pattern for the place where one URL follows another without a space."""

DOI = r"10\.\d{4,9}/\S"
"""A pattern for the start of a Digital Object Identifier."""

_KEPT_TEXT = 500
_DOI = re.compile(rf"(?:(?i:doi):? *)?({DOI}\S*)")
_CREDENTIALS = re.compile(r"(?<=//)(?:[^/\s]*:\S*|[^/]*)@|[^/\s,;@]*(?<!(?i:mailto)):[^/\s,;]*@")
MAX_HOST = 254
_HOST_NAME = re.compile(rf"[a-z0-9_.-]{{1,{MAX_HOST}}}|\[.*")
_BARE = re.compile(
    r"(?://)?((?:[\w-]+\.)+[\w-]+\.?|localhost|\[[\da-fA-F:]+\])(?::\d+)?(?:[/?#]|$)"
)
_PADDING = " \t\u00a0\u200b\ufeff\u2007\u202f\u3000\x1a"
_CLOSERS = {'"': '"', "'": "'", "<": ">", "“": "”"}
_NEXT_COLUMN = re.compile(r"\t|[ |]https?://")  # The parser would make one URL of two cells.
_NEXT_URL = re.compile(rf"[,;]?\s(?:https?://|\()|{SEPARATOR}")
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*+\]\(https?://\S+\)")
_REMARK = re.compile(r"\s+#.*")


class Record(Struct, gc=False):
    """A line, row or item of a list."""

    line: int
    found: Sequence[str | RejectedLine]
    """Its entries."""
    text: str = ""
    """The line or the cell in which they were looked for."""
    cells: Sequence[str] = ()


class Header(NamedTuple):
    """What a table has beside its URLs. It may come before or after the records."""

    names: dict[int, str]
    """The heading of each other column, by its place among the cells."""
    table: str | None = None
    """SQL for a table with a row for each record, if the records have no cells."""
    has_decimal_commas: bool = False


class Assumed(str):
    """A URL that was written without a scheme, and has been given one."""

    __slots__ = ()


def trimmed(text: str) -> str:
    """Strip spaces, invisible padding, and one pair of enclosing quotes or angle brackets."""
    text = text.strip(_PADDING).strip()
    if len(text) > 1 and _CLOSERS.get(text[0]) == text[-1]:
        return text[1:-1].strip(_PADDING)
    return text


def reason_to_skip(text: str) -> str | None:
    """Say why a line is not meant as a URL, or return None. The text must be `trimmed`.

    In a search engine's dump, a line that starts with `c:` is an old link of the page above it.
    """
    if not text:
        return "blank"
    if text[0] == "#":
        return "comment"
    return "old_link" if text.startswith("c:") and not text.startswith("c:\\") else None


def url_of(text: str, scheme: str) -> str | Unusable:
    """Make `trimmed` text a canonical URL. One that starts with a bare host gets `scheme`."""
    if " " in text:
        text = _REMARK.sub("", text)
    has_scheme = text.startswith(("https://", "http://"))
    if not has_scheme and (doi := _DOI.fullmatch(text)):
        return canonical(f"https://doi.org/{quote(doi[1], safe='/:;()%+=,', errors='replace')}")
    bare = None if has_scheme else _BARE.match(text)
    slash = "/" if bare and bare[1] == text else ""  # With a slash, a host needs no parser.
    url = canonical(f"{scheme}://{text.removeprefix('//')}{slash}" if bare else text)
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
    """It may be a link in Markdown, and further URLs or a remark in brackets may follow it."""
    first = _NEXT_URL.split(text := trimmed(text), 1)[0]
    return bool(_MARKDOWN_LINK.fullmatch(text)) or isinstance(url_of(first, "https"), str)


def is_doi(text: str) -> bool:
    return _DOI.fullmatch(trimmed(text)) is not None


def is_host_name(host: str) -> bool:
    """Whether a host is plausible in a list.

    The URL Standard lets a host hold commas and quotes, but in a list they mean that the line was
    split wrongly.
    """
    return _HOST_NAME.fullmatch(host) is not None


def entry(number: int, text: str, scheme: str) -> str | RejectedLine:
    """Return the canonical URL in a line or cell, or else the reason why it has none."""
    if len(text) <= MAX_HOST and is_plain(text):  # Most URLs are canonical already.
        return text
    text = trimmed(text)
    if reason := reason_to_skip(text):
        return rejected(number, "", reason)
    if "\ufffd" in text:
        return rejected(number, text, "not_unicode")
    if (" " in text or "\t" in text or "|" in text) and _NEXT_COLUMN.search(_REMARK.sub("", text)):
        return rejected(number, text, "several_columns")
    url = url_of(text, scheme)
    return url if isinstance(url, str) else rejected(number, text, url.value)


def rejected(number: int, text: str, reason: str) -> RejectedLine:
    """Record an unusable line, shortened and without any user name or password."""
    return RejectedLine(number, _CREDENTIALS.sub("", text[: 2 * _KEPT_TEXT])[:_KEPT_TEXT], reason)


def skipped(number: int, text: str, reason: str, cells: Sequence[str] = ()) -> Record:
    return Record(number, [rejected(number, text, reason)], text, cells)


def as_typed(record: Record) -> str:
    """Its text without any password. It is cut if it is of no use, or is repeated for each URL."""
    text, found = record.text, record.found
    if (
        isinstance(found[0], RejectedLine)
        or len(found) > 1
        or text.count("@") > found[0].count("@")
    ):
        return rejected(0, text, "").text
    return text
