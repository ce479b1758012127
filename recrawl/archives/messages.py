"""Turns the HTTP message in a record into the response that a crawl would have had for it.

Writers differ in what they store: the body as it was sent, or decoded with or without a word of
that in the headers. So each coding is undone only if the body really has it.
"""

import re

from recrawl.archives import wat
from recrawl.archives.records import Record
from recrawl.web import compression
from recrawl.web.compression import End
from recrawl.web.limits import BodyLimits
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response

MAX_HEAD = 300 * 1024  # curl takes a head of this size.

_USUAL_HEAD = 2048
_LEAST_BLOCK = 2**24  # A WAT file's entry may be this large.
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*+(?:;[^\n]{0,999})?\r?\n")
_CHUNK_END = re.compile(rb"\r?\n")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<")
_END_OF_HTML = re.compile(rb"</(?:html|body)\s*>", re.IGNORECASE)
_SURELY_CUT = 10**6  # Common Crawl cut its bodies at 1 MiB.
_CUT_BY = {"length": Detail.SIZE_LIMIT, "time": Detail.TIMEOUT, "unspecified": Detail.BAD_ENCODING}


def most_of_block(limits: BodyLimits) -> int:
    """Chunks and compression may make a body longer than it is when decoded."""
    return max(MAX_HEAD + 2 * limits.max_bytes, _LEAST_BLOCK)


def _head_of(record: Record) -> tuple[Response, int]:
    """The response without its body, and where in the block that begins."""
    response, block = Response(address=record.headers.get("warc-ip-address")), record.block
    end = 0
    if record.kind != "resource":
        # Where there is no body, some writers leave out the blank line before it.
        end = response.read_head(bytes(block[:_USUAL_HEAD])) or response.read_head(
            bytes(block[:MAX_HEAD]) + b"\r\n\r\n" * (len(block) < MAX_HEAD)
        )
    if not end and (media_type := _type_of_bare_body(record)) is not None:
        response.read_head(f"HTTP/1.1 200\r\nContent-Type: {media_type}\r\n\r\n".encode())
    return response, end


def _type_of_bare_body(record: Record) -> str | None:
    """A resource has no HTTP head. Neither has a response in ClueWeb22, or one of HTTP/0.9."""
    declared = record.headers.get("content-type", "")
    if record.kind == "resource":
        return declared
    if b"HTTP".startswith(bytes(record.block[:32]).upper().strip()[:4]):  # Its head is broken.
        return None
    if "/" in declared and "application/http" not in declared.lower():
        return declared
    return "text/html" if _MARKUP.match(record.block) else None


def response_of(record: Record, limits: BodyLimits, head: str | None = None) -> Response:
    """`head` is that of a revisit, for which the record has the body."""
    stored, start = _head_of(record)
    response = stored
    if head:
        (response := Response()).read_head(head.encode("latin-1"))
    if response.status is None:
        return response
    sent = bytes(record.block[start:])
    limit, is_kept = limits.for_body(response, 0)
    if length := record.headers.get(wat.SIZE):
        response.body, response.size = sent, int(length) if length.isdecimal() else 0
        return response
    response.size = len(sent)
    if is_kept and limit:
        response.body, end = _decoded(sent, stored, limit)
        response.error = _error(record, response.body, end, limit)
    elif sent:
        response.error = Detail.SIZE_LIMIT
    return response


def _error(record: Record, body: bytes, end: End, limit: int) -> Detail | None:
    if end is End.LIMIT or not record.is_kept_whole:
        return Detail.SIZE_LIMIT
    reason = record.headers.get("warc-truncated", "").lower()
    if reason and not (reason == "length" and end is End.WHOLE and _looks_whole(body, limit)):
        return _CUT_BY.get(reason, Detail.CONNECTION_LOST)
    if "warc-segment-number" in record.headers:
        return Detail.CONNECTION_LOST
    return {End.BROKEN: Detail.BAD_ENCODING, End.CUT: Detail.CONNECTION_LOST}.get(end)


def _looks_whole(body: bytes, limit: int) -> bool:
    """Before 2018, Common Crawl marked every answer without a Content-Length as too long."""
    tail = body[-2048:].rstrip()  # Comments and scripts may follow the closing tag.
    is_short = len(body) < min(limit, _SURELY_CUT)
    return is_short and tail.endswith(b">") and _END_OF_HTML.search(tail) is not None


def _decoded(sent: bytes, stored: Response, limit: int) -> compression.Decoded:
    transfer = compression.codings(stored.headers.get("transfer-encoding", ""))
    codings = compression.codings(stored.headers.get("content-encoding", ""))
    codings += (name for name in transfer if name != "chunked")
    if "chunked" in transfer:
        body, end = _dechunked(sent)
    else:  # A length may be that of the compressed body, although the stored one is not.
        is_cut = not codings and len(sent) < (stored.length or 0)
        body, end = sent, End.CUT if is_cut else End.WHOLE
    if body and codings:
        decoded, how = compression.decode(body, codings, limit)
        if how is End.BROKEN and not decoded and body.startswith(compression.GZIP_MAGIC):
            decoded, how = compression.decode(body, ["gzip"], limit)
        if how is End.WHOLE or compression.is_binary(body):
            return decoded, max(end, how if decoded or how is End.WHOLE else End.BROKEN)
    return (body, end) if len(body) <= limit else (body[:limit], End.LIMIT)


def _dechunked(sent: bytes) -> compression.Decoded:
    """Undoes the chunked coding (RFC 9112, 7.1). A body that does not begin so stays as it is."""
    body, at = bytearray(), 0
    while line := _CHUNK_SIZE.match(sent, at):
        if not (size := int(line[1], 16)):
            return bytes(body), End.WHOLE
        at = line.end() + size
        closing = _CHUNK_END.match(sent, min(at, len(sent)))
        if not (closing or body) and at + 1 < len(sent):
            return sent, End.WHOLE
        body += sent[line.end() : at]
        if not closing:
            break
        at = closing.end()
    return (bytes(body), End.CUT) if at else (sent, End.WHOLE)
