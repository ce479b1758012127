"""Undoes a body's Content-Encoding (RFC 9110, 8.4.1), and unpacks gzip files, up to a limit."""

import math
import re
import struct
import zlib
from collections.abc import Callable
from enum import IntEnum, auto

import brotli
import deflate
import stringzilla
import zstandard

ACCEPTED = "deflate, gzip, br"
GZIP_MAGIC = b"\x1f\x8b"
ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # The second is skippable.
_PLAIN_START = GZIP_MAGIC + b"\x08\0"  # A header with no flag set has ten bytes.
_TRAILER = struct.Struct("<II")
_PIECE = 4096  # An error loses what its piece held, and a member's end copies the rest of it.
_MAX_CODINGS = 5
_MAX_WINDOW = 2**23  # RFC 9659
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_GZIP, _GZIP_OR_ZLIB, _ZLIB, _BARE = 31, 47, 15, -15  # zlib's numbers for these formats.


class End(IntEnum):
    """Why decoding has stopped, from the best to the worst."""

    WHOLE = auto()
    JUNK = auto()
    """The data is whole, and other bytes follow it."""
    CUT = auto()
    BROKEN = auto()
    LIMIT = auto()


Decoded = tuple[bytes, End]


def codings(header: str) -> list[str]:
    """Those that a Content-Encoding header names, in the order in which they were applied."""
    if not header:
        return []
    names = (name.strip() for name in header.lower().split(","))
    return [name for name in names if name not in ("", "identity", "none")]


def is_binary(body: bytes) -> bool:
    """Whether it has the control codes that compressed data has, and text has not."""
    return _BINARY.search(body, 0, 512) is not None


def decode(body: bytes, applied: list[str], limit: int) -> Decoded:
    """Return up to `limit` bytes, which are those before the fault if there is one."""
    if len(applied) > _MAX_CODINGS or not all(name in _DECODERS for name in applied):
        return b"", End.BROKEN
    worst = End.WHOLE
    for name in reversed(applied):
        body, end = _DECODERS[name](body, limit)
        # A false label must show even if the coding before it has reached the limit.
        worst = end if end is End.BROKEN else max(worst, end)
        if not body:
            break
    return body, worst


def gunzip(packed: bytes, limit: int) -> tuple[bytes, bool]:
    """Return up to `limit` bytes of a file, and whether they are all. Junk after it is ignored."""
    unpacked, end = _inflate(packed, limit, _GZIP)
    return unpacked, end in (End.WHOLE, End.JUNK)


def gunzip_member(packed: bytes | memoryview, limit: int) -> bytearray | None:
    """Unpack what is one flawless gzip member, four times as fast as zlib would.

    libdeflate does not say where the member has ended, but the member's last bytes are known.
    """
    if len(packed) < _TRAILER.size:
        return None
    checksum, size = _TRAILER.unpack(packed[-_TRAILER.size :])
    if not 0 < size <= limit:
        return None
    try:
        if packed[:4] == _PLAIN_START:  # Then the checksum need not be taken twice.
            unpacked = deflate.deflate_decompress(packed[10 : -_TRAILER.size], size)
        else:
            unpacked = deflate.gzip_decompress(packed, size)
    except (deflate.DeflateError, ValueError):
        return None
    return unpacked if (deflate.crc32(unpacked), len(unpacked)) == (checksum, size) else None


def _gzip(packed: bytes, limit: int) -> Decoded:
    unpacked = gunzip_member(packed, limit)
    # A member may come twice.
    if unpacked and stringzilla.find(packed, packed[-8:]) == len(packed) - 8:
        return bytes(unpacked), End.WHOLE
    return _inflate(packed, limit, _GZIP_OR_ZLIB)


def _deflate(packed: bytes, limit: int) -> Decoded:
    """Some servers leave out zlib's header."""
    decoded = _inflate(packed, limit, _ZLIB)
    return _inflate(packed, limit, _BARE) if decoded == (b"", End.BROKEN) else decoded


def _inflate(packed: bytes, limit: int, kind: int) -> Decoded:
    """gzip data may have several members, one after the other (RFC 1952, 2.2)."""
    unpacked, position = bytearray(), 0
    while not position or (kind >= _GZIP and packed.startswith(GZIP_MAGIC, position)):
        member, if_cut = zlib.decompressobj(kind), End.BROKEN if position else End.CUT
        while not member.eof:
            if not (piece := packed[position : position + _PIECE]):
                return bytes(unpacked), if_cut
            try:
                unpacked += member.decompress(piece, limit + 1 - len(unpacked))
            except zlib.error:
                return bytes(unpacked), End.BROKEN
            if len(unpacked) > limit:
                return bytes(unpacked[:limit]), End.LIMIT
            position += len(piece) - len(member.unused_data)
    has_junk = not GZIP_MAGIC.startswith(packed[position : position + 2])
    return bytes(unpacked), End.JUNK if has_junk else End.WHOLE


def _brotli(packed: bytes, limit: int, careful_from: float = math.inf) -> Decoded:
    """The library takes junk for a fault, so a piece that fails is read again byte by byte."""
    stream, unpacked, position = brotli.Decompressor(), bytearray(), 0
    while position < len(packed) and not stream.is_finished():
        piece = packed[position : position + (_PIECE if position < careful_from else 1)]
        try:
            unpacked += stream.process(piece, output_buffer_limit=limit + 1 - len(unpacked))
        except brotli.error:
            if position < careful_from:
                return _brotli(packed, limit, position)
            return bytes(unpacked), End.BROKEN
        if len(unpacked) > limit:
            return bytes(unpacked[:limit]), End.LIMIT
        position += len(piece)
    if not stream.is_finished():
        return bytes(unpacked), End.CUT
    return bytes(unpacked), End.JUNK if position < len(packed) else End.WHOLE


def _zstd(packed: bytes, limit: int) -> Decoded:
    """We never ask for it, but the browsers that make archives do. It may have several frames."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW)
    unpacked, position = bytearray(), 0
    while not position or ZSTD_FRAME.match(packed, position):
        frame = decompressor.decompressobj()
        while not frame.eof:
            if not (piece := packed[position : position + 256]):  # These bytes may hold 8 MB.
                return bytes(unpacked), End.CUT
            try:
                unpacked += frame.decompress(piece)
            except zstandard.ZstdError:
                return bytes(unpacked), End.BROKEN
            if len(unpacked) > limit:
                return bytes(unpacked[:limit]), End.LIMIT
            position += len(piece) - len(frame.unused_data)
    return bytes(unpacked), End.JUNK if position < len(packed) else End.WHOLE


_DECODERS: dict[str, Callable[[bytes, int], Decoded]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
