"""The records of a WARC (ISO 28500) or ARC file.

warcio reads each WARC header that usual.py declines. Its own loop over a file is not used, since
that takes a cut record for a whole one and stops at the first damage. Here a record counts only
once the bytes behind it show that it has ended where it said, and after damage the next record is
looked for.
"""

import io
import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct

from recrawl.archives import usual
from recrawl.archives.streams import CUT, Damage, Pattern, PlainStream, Stream
from recrawl.web.links import escape_bytes

_MAX_HEADER = 2**17
_TARGET = re.compile(rb"^WARC-Target-URI:", re.MULTILINE)


class _Format(NamedTuple):
    header: Pattern
    start: Pattern
    """Enough of a header to find it among other bytes."""
    hint: Pattern
    """Enough of it to show that the record before it has ended."""


_WARC_LINE = rb"WARC/[01]\.[0-9]{1,2}\r?\n"
_WARC = _Format(
    re.compile(_WARC_LINE + rb"(?>(?:[^\r\n][^\n]*+\n)*)\r?\n"),
    re.compile(_WARC_LINE),
    re.compile(rb"WARC/|W[ARC]{0,3}\Z"),
)
_ARC_FIELDS = rb" [0-9a-f.:-]{1,45} [0-9]{12,17} [^\n]{1,1000}(?<=[0-9])\r?\n"
_ARC = _Format(
    re.compile(rb"[a-z]{2,10}:[^\n]{1,16384}?" + _ARC_FIELDS),
    re.compile(rb"(?:https?|filedesc|dns):[^ \n]{1,8192}+" + _ARC_FIELDS),
    re.compile(rb"[a-z]{1,10}(?:[:\0]|\Z)"),
)
_EITHER = _Format(
    *(re.compile(b"|".join((a.pattern, b.pattern))) for a, b in zip(_WARC, _ARC, strict=True))
)
# Version 2 has five more fields before the length, and some writers put spaces in the media type.
_ARC_LINE = re.compile(r"(.+?) ([0-9a-f.:-]{1,45}) ([0-9]{12,17}) (?:([^ ]*) (?:.* )?)?([0-9]+)\s*")
_ARC_NAMES = ("warc-target-uri", "warc-ip-address", "warc-date", "content-type")


class Record(Struct):
    headers: dict[str, str]
    """The headers by their WARC names, in lower case. One that is only counted may have few."""
    block: memoryview
    is_kept_whole: bool
    offset: int
    length: int | None = None
    """Its bytes in the file, unless it shares a gzip member with other records."""

    @property
    def kind(self) -> str:
        return self.headers.get("warc-type", "").lower()


def records(stream: Stream, most: int) -> Iterator[Record | Damage]:
    """Keeps up to `most` bytes of each block. One stretch of damage is reported once."""
    form, last_offset, is_lost = _EITHER, -1, False
    while True:
        record: Record | None = None
        start = None
        try:
            if is_lost:
                stream.search(form.start)
            for member in stream.whole_members():
                if len(member.data) > most or not (parts := usual.split(member.data)):
                    break
                form, is_lost = _WARC, False
                yield Record(*parts, True, member.offset, member.length)
            while stream.has_more() and stream.pass_line_ends():
                pass
            if not stream.has_more():
                return
            start = stream.offset
            record, form = _read(stream, form, most)
            damage = _damage_behind(stream, record, form)
        except Damage as found:
            record, damage = None, found if start is None else Damage(start, found.cause)
            if start is not None:
                stream.go_back(start)
        if record:
            end = damage.offset if damage else stream.offset
            record.length = end - record.offset if last_offset < record.offset < end else None
            last_offset, is_lost = record.offset, False
            yield record
        if damage and not is_lost:
            is_lost = True
            yield damage


def _read(stream: Stream, form: _Format, most: int) -> tuple[Record, _Format]:
    offset, has_begun = stream.offset, stream.starts_with(form.start)
    if not (header := stream.match(form.header, _MAX_HEADER, form.start)):
        raise Damage(offset, "a record's header is cut" if has_begun else "no record begins there")
    if (inner := form.start.search(header, 1)) and _TARGET.search(header, inner.end()):
        raise Damage(offset, "a record's header is cut")  # A second file begins within it.
    form = _WARC if header.startswith(b"WARC/") else _ARC
    if not (parsed := _warc_header(header) if form is _WARC else _arc_header(header)):
        raise Damage(offset, "a record's header cannot be read")
    headers, length = parsed
    if length is None:
        raise Damage(offset, "a record has no Content-Length")
    block = stream.take(length, most, form.start)
    return Record(headers, block, length <= most, offset), form


def _warc_header(header: bytes) -> tuple[dict[str, str], int | None] | None:
    loader, failure = _warcio()
    try:
        parsed = loader.parse_record_stream(
            io.BytesIO(header), known_format="warc", no_record_parse=True
        )
    except failure:
        return None
    return {name.lower(): value for name, value in parsed.rec_headers.headers}, parsed.length


def _arc_header(header: bytes) -> tuple[dict[str, str], int | None] | None:
    if not (line := _ARC_LINE.fullmatch(escape_bytes(header))):
        return None
    *fields, length = line.groups("")
    kind = "warcinfo" if header.startswith(b"filedesc:") else "response"
    return dict(zip(_ARC_NAMES, fields, strict=True)) | {"warc-type": kind}, int(length)


def _damage_behind(stream: Stream, record: Record, form: _Format) -> Damage | None:
    """Raises the damage if it casts doubt on the record itself."""
    closing = 0
    try:
        while stream.has_more() and (count := stream.pass_line_ends()):
            closing += count
    except Damage as damage:
        if damage.offset > record.offset or (damage.cause == CUT and closing):
            return damage
        raise
    is_closed = closing >= len(usual.CLOSING) or (
        not isinstance(stream, PlainStream) and stream.offset > record.offset
    )
    if is_closed or not stream.has_more() or stream.starts_with(form.hint):
        return None
    raise Damage(record.offset, "a record does not end where it says")


@cache
def _warcio() -> tuple[Any, type[Exception]]:
    """Its parser of headers, and that one's error. Only a reader of archives should load it."""
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.recordloader import ArcWarcRecordLoader

    logging.getLogger("warcio").setLevel(logging.ERROR)  # It remarks on every space in a URL.
    return ArcWarcRecordLoader(verify_http=False), ArchiveLoadFailed
