"""What a record means: a capture of a URL, a request, or nothing that we use."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

from msgspec import Struct

from recrawl.archives import usual, wat
from recrawl.archives.records import Record
from recrawl.web.urls import Unusable, canonical

PURPOSE = "recrawl-purpose"
"""The header by which a crawl marks the records of requests that were not for a page."""
CHECKS = ("made_up", "https_twin", "script_target", "unpunctuated", "short_link")

_MAX_NAME = 256
_METADATA = ("warcinfo", "metadata")
_METHOD = re.compile(rb"\s*([A-Za-z]+) ")
_POST_IN_URL = re.compile(r"[?&]__wb_method=(?!get\b)", re.IGNORECASE)  # As Webrecorder writes it.
_TIMESTAMP = re.compile(r"([0-9]{8})([0-9]{4,6})[0-9]{0,3}")
_HTTP_DATE = re.compile(rb"\ndate: *([ -~]+)", re.IGNORECASE)


class Capture(Struct):
    """A record that says how a URL has answered."""

    url: str
    at: float
    record: Record
    """For a WAT file's entry, this is the record that the entry describes, as far as it does."""
    is_from_wat: bool = False

    def header(self, name: str) -> str | None:
        return name_in(self.record, name)

    @property
    def is_revisit(self) -> bool:
        return self.record.kind == "revisit"

    @property
    def is_part(self) -> bool | None:
        """Browsertrix notes what the browser has loaded it as, such as `xhr` or `image`."""
        return kind != "document" if (kind := self.header("warc-resource-type")) else None

    @property
    def id(self) -> str:
        """An ARC file's records have none of their own."""
        return self.header("warc-record-id") or f"{self.at} {self.url}"

    @property
    def check_kind(self) -> str | None:
        return purpose if (purpose := self.record.headers.get(PURPOSE)) in CHECKS else None


class Request(Struct):
    is_get: bool
    record: Record

    @property
    def is_for_part(self) -> bool:
        return self.is_get and usual.FOR_A_PART.search(self.record.block) is not None


def meaning(record: Record) -> Capture | Request | str:
    """A text is the funnel's reason for leaving the record out."""
    is_from_wat = wat.is_entry(record)
    if is_from_wat:
        if not (described := wat.described(record)):
            return "unreadable"
        record = described
    headers, kind = record.headers, record.kind
    if kind == "request":
        method = _METHOD.match(record.block)
        return Request(not method or method[1].upper() == b"GET", record)
    if kind not in ("response", "revisit", "resource"):
        return (
            "metadata" if kind in _METADATA else "conversion" if kind == "conversion" else "other"
        )
    if not isinstance(url := url_in(record), str):
        return Unusable.INVALID.value if url is Unusable.TOO_LONG else url.value
    if (at := moment(headers.get("warc-date"))) is None:  # A page is worth more than its date.
        sent = _HTTP_DATE.search(record.block, 0, 4096)
        at = (sent and moment(sent[1].decode())) or 0.0
    if PURPOSE in headers and headers[PURPOSE] not in CHECKS:
        return "housekeeping"
    if "__wb_" in url and _POST_IN_URL.search(url):
        return "not_get"
    return Capture(url, at, record, is_from_wat)


def url_in(record: Record, name: str = "warc-target-uri") -> str | Unusable:
    return canonical(record.headers.get(name, "").removeprefix("<").removesuffix(">"))


def name_in(record: Record, name: str) -> str | None:
    """An ID or a digest, of which writers vary the case and the brackets."""
    value = record.headers.get(name)
    return value[:_MAX_NAME].strip("<>").lower() if value else None


@lru_cache(maxsize=64)
def moment(text: str | None) -> float | None:
    """The seconds since 1970 of a WARC's date, of an ARC's digits, or of an HTTP date."""
    if not text:
        return None
    if digits := _TIMESTAMP.fullmatch(text):
        text = f"{digits[1]}T{digits[2]}"
    elif len(text) <= len("2019-05"):  # WARC 1.1 allows a month or a year alone.
        text = f"{text}-01-01"[: len("2019-05-01")]
    for parse in (datetime.fromisoformat, _with_day_of_year, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            date = parse(text)
            return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    return None


def _with_day_of_year(text: str) -> datetime:
    """ClueWeb09 writes the 6th of March as 2009-03-65."""
    return datetime.strptime(text, "%Y-%m-%jT%H:%M:%S%z")
