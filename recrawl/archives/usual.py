"""A short cut for the usual record, which fills one gzip member and keeps to the standard.

It declines all else, for records.py to read with more care. FastWARC parses the header, four times
as fast as warcio, but knows neither bare line feeds nor Latin-1.
"""

import re
from io import BytesIO

from fastwarc.warc import HeaderMap

CLOSING = b"\r\n\r\n"
"""It ends both the header and the block."""
FOR_A_PART = re.compile(rb"\n[Ss]ec-[Ff]etch-[Dd]est: *+(?!document|i?frame)")
"""With this header, a browser asks for something that a page or its script loads."""

_STARTS = (b"WARC/1.0\r\n", b"WARC/1.1\r\n")
_OF_NOTES = b"\nContent-Type: application/warc-fields\r\n"
_REPEATABLE = (b"\nWARC-Protocol:", b"\nWARC-Concurrent-To:")
_MAX_HEADER = 30_000  # FastWARC refuses one of 32 KiB.


def split(member: bytes | bytearray) -> tuple[dict[str, str], memoryview] | None:
    """Returns the headers, by their names in lower case, and the block."""
    start = member.find(CLOSING, 0, _MAX_HEADER) + len(CLOSING)
    header, size = bytes(member[:start]), len(member) - start - len(CLOSING)
    if not (
        header.startswith(_STARTS)
        and b"\r\nContent-Length: %d\r\n" % size in header
        and size >= 0
        and member.endswith(CLOSING)
    ):
        return None
    block = memoryview(member)[start : start + size]
    headers = _type_alone(header, block) or _parsed(header)
    return (headers, block) if headers else None


def _type_alone(header: bytes, block: memoryview) -> dict[str, str] | None:
    """The type of a GET request or a crawler's note. Two records in three are, and only count."""
    if bytes(block[:4]) == b"GET " and b"\nWARC-Type: request\r\n" in header:
        if FOR_A_PART.search(block):
            return None
        kind = "request"
    elif b"\nWARC-Type: metadata\r\n" in header and _OF_NOTES in header:
        kind = "metadata"
    else:
        return None
    is_single = header.count(b"WARC-Type") == header.count(b"Content-Length") == 1
    return {"warc-type": kind} if is_single else None


def _parsed(header: bytes) -> dict[str, str] | None:
    (parsed := HeaderMap()).parse(BytesIO(header))
    headers = {name.lower(): value for name, value in parsed.to_tuples()}
    if surplus := header.count(b"\n") - 2 - len(headers):  # Some lines have given no new field.
        surplus -= sum(max(header.count(name) - 1, 0) for name in _REPEATABLE)
    return headers if not surplus and header.isascii() else None
