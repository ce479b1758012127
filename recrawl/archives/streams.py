"""The bytes of a WARC or ARC file, perhaps compressed, as a stream that goes on after damage.

A gzipped archive usually has a gzip member for each record, and a record's offset is its member's.
The frames of zstd count as such members.
"""

import os
import re
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from io import BufferedIOBase
from typing import IO

import stringzilla
import zstandard
from msgspec import Struct

from recrawl.web import compression

GZIP_START = b"\x1f\x8b\x08"
ZSTD_START = b"\x28\xb5\x2f\xfd"
CUT = "it is cut short"

_PIECE = 2**20
_READ = 2**16
_WINDOW = 2**20  # A member within this many bytes is unpacked at once, which is much faster.
_MAX_AT_ONCE = 2**24
_DICTIONARY_START = b"\x5d\x2a\x4d\x18"
_LINE_ENDS = re.compile(rb"[\r\n]+")
_OVERLAP = 2**14  # The longest text that `search` finds across two pieces.

Pattern = re.Pattern[bytes]


class Damage(Exception):
    def __init__(self, offset: int, cause: str) -> None:
        self.offset = offset
        self.cause = cause


class Piece(Struct, gc=False):
    offset: int
    data: bytes | bytearray
    begins_member: bool = False
    length: int | None = None
    """Its bytes in the file, if it is a whole gzip member without a flaw."""


class Stream:
    """Any method that reads may raise `Damage`. The stream then stands behind that place."""

    _piece: Piece
    _data: bytes | bytearray
    """The latest piece, after whatever was left of the one before it."""
    _at: int

    def __init__(self, file: IO[bytes], start: int, on_progress: Callable[[int], None]) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)
        self._on_progress = on_progress
        self._begin_at(start)

    @property
    def offset(self) -> int:
        """The place in the file from which a new stream would come to the next byte."""
        return self._piece.offset

    def go_back(self, offset: int) -> None:
        """Returns to just after the start of a record that may have swallowed others."""

    def has_more(self) -> bool:
        return self._at < len(self._data) or self._fill()

    def whole_members(self) -> Iterator[Piece]:
        """The flawless gzip members from here on. Each is passed once the next is asked for."""
        while self.has_more() and self._piece.length:
            if self._at or self._data is not self._piece.data:
                return
            yield self._piece
            self._at = len(self._data)

    def starts_with(self, pattern: Pattern) -> bool:
        """Looks only at what has been read."""
        return pattern.match(self._data, self._at) is not None

    def pass_line_ends(self) -> int:
        """Passes those that have been read, and returns how many."""
        start, found = self._at, _LINE_ENDS.match(self._data, self._at)
        self._at = found.end() if found else start
        return self._at - start

    def search(self, pattern: Pattern) -> None:
        """Goes on to the next match, or to the end."""
        while not (found := pattern.search(self._data, self._at)):
            self._at = max(self._at, len(self._data) - _OVERLAP)
            if not self._fill():
                self._at = len(self._data)
                return
        self._at = found.start()

    def match(self, pattern: Pattern, most: int, record_start: Pattern) -> bytes | None:
        """Takes the next bytes if up to `most` of them match, and otherwise passes one."""
        while not (found := pattern.match(self._data, self._at, self._at + most)):
            if len(self._data) - self._at >= most or not self._fill_record(record_start):
                self._at += 1
                return None
        self._at = found.end()
        return bytes(found[0])

    def take(self, size: int, most: int, record_start: Pattern) -> memoryview:
        """Passes `size` bytes, and returns up to `most` of them."""
        kept = []
        while True:
            here = min(size, len(self._data) - self._at)
            if most > 0:
                kept.append(memoryview(self._data)[self._at : self._at + min(here, most)])
            size, most, self._at = size - here, most - here, self._at + here
            if not size:
                return kept[0] if len(kept) == 1 else memoryview(b"".join(kept))
            if not self._fill_record(record_start):
                raise Damage(self.offset, CUT)

    def _fill_record(self, record_start: Pattern) -> bool:
        """A record may go on in the next member, but not in one that begins another."""
        if not self._fill():
            return False
        if self._piece.begins_member and record_start.match(self._piece.data):
            self._data = self._piece.data
            raise Damage(self.offset, "a record is shorter than it says")
        return True

    def _fill(self) -> bool:
        piece = next(self._pieces, None)
        if isinstance(piece, Damage):
            self._data, self._at = b"", 0
            raise piece
        if piece is None:
            self._piece = Piece(self._size, b"")
            return False
        self._on_progress(piece.offset)
        rest = self._data[self._at :]
        self._piece, self._data, self._at = piece, rest + piece.data if rest else piece.data, 0
        return True

    def _find(self, magic: bytes, offset: int) -> int:
        while len(packed := read_at(self._file, _READ, offset)) >= len(magic):
            if (place := packed.find(magic)) >= 0:
                return offset + place
            self._on_progress(offset)
            offset += len(packed) - len(magic) + 1
        return self._size

    def _begin_at(self, offset: int) -> None:
        self._pieces = self._pieces_from(offset)
        self._piece, self._data, self._at = Piece(offset, b""), b"", 0

    def _pieces_from(self, offset: int) -> Iterator[Piece | Damage]:
        raise NotImplementedError


class PlainStream(Stream):
    @property
    def offset(self) -> int:
        return self._piece.offset + len(self._piece.data) - (len(self._data) - self._at)

    def go_back(self, offset: int) -> None:
        self._begin_at(offset + 1)

    def take(self, size: int, most: int, record_start: Pattern) -> memoryview:
        if (end := self.offset + size) > self._size:
            raise Damage(self.offset, CUT)
        kept = super().take(min(size, most), most, record_start)
        if size > most:
            self._begin_at(end)
        return kept

    def _pieces_from(self, offset: int) -> Iterator[Piece]:
        while data := read_at(self._file, 4 * _READ, offset):
            yield Piece(offset, data)
            offset += len(data)


class GzipStream(Stream):
    def _pieces_from(self, offset: int) -> Iterator[Piece | Damage]:
        size = 2**11  # The first window is small, for a reader who wants just one record.
        while offset < self._size:
            if (end := (yield from self._at_once(offset, size))) > offset:
                offset = end
            elif size == _WINDOW or offset + size >= self._size:
                try:
                    offset = yield from self._in_pieces(offset)
                except Damage as damage:
                    yield damage
                    offset = self._find(GZIP_START, offset + 1)
            size = min(2 * size, _WINDOW)

    def _at_once(self, offset: int, size: int) -> Generator[Piece, None, int]:
        """The flawless members within `size` bytes. Returns the offset of their end."""
        window = memoryview(read_at(self._file, size, offset))
        pieces, start, room = [], 0, _MAX_AT_ONCE
        for end in _member_ends(window):
            if not (data := compression.gunzip_member(window[start:end], room)):
                break
            pieces.append(Piece(offset + start, data, True, end - start))
            start, room = end, room - len(data)
        yield from pieces  # All are unpacked first, which keeps that code in the CPU's caches.
        return offset + start

    def _in_pieces(self, start: int) -> Generator[Piece, None, int]:
        """Reads a member that is large or flawed, and returns the offset of its end."""
        member, offset, data, is_first = zlib.decompressobj(31), start, b"", True
        while not member.eof:
            packed = member.unconsumed_tail
            if not packed and len(data) < _PIECE:  # A full piece may have left some output behind.
                if not (packed := read_at(self._file, _READ, offset)):
                    raise Damage(start, CUT)
                offset += len(packed)
            try:
                data = member.decompress(packed, _PIECE)
            except zlib.error:
                raise Damage(start, "its gzip data is broken") from None
            if data:
                yield Piece(start, data, is_first)
                is_first = False
        return offset - len(member.unused_data)


class ZstdStream(Stream):
    """Reads by the IIPC's "Zstandard Compression for WARC Files", and any other zstd file too."""

    def _pieces_from(self, offset: int) -> Iterator[Piece | Damage]:
        decompressor = zstandard.ZstdDecompressor(self._dictionary())
        while offset < self._size:
            try:
                offset = yield from self._frame(decompressor, offset)
            except Damage as damage:
                yield damage
                offset = self._find(ZSTD_START, offset + 1)

    def _dictionary(self) -> zstandard.ZstdCompressionDict | None:
        """A skippable frame at the file's start may hold one, which may be compressed itself."""
        head = read_at(self._file, 8, 0)
        if head.startswith(_DICTIONARY_START):
            size = min(int.from_bytes(head[4:], "little"), _MAX_AT_ONCE)
            data = read_at(self._file, size, len(head))
            if data.startswith(ZSTD_START):
                data, _ = compression.decode(data, ["zstd"], _MAX_AT_ONCE)
            with suppress(zstandard.ZstdError):  # The frames that need it then count as broken.
                dictionary = zstandard.ZstdCompressionDict(data)
                zstandard.ZstdDecompressor(dictionary).decompressobj()
                return dictionary
        return None

    def _frame(
        self, decompressor: zstandard.ZstdDecompressor, start: int
    ) -> Generator[Piece, None, int]:
        """Returns the offset of the frame's end."""
        frame, offset, data, is_first = decompressor.decompressobj(), start, bytearray(), True
        while not frame.eof:
            if not (packed := read_at(self._file, 1024, offset)):  # These may hold 32 MB.
                yield from [Piece(start, data, is_first)] if data else ()
                raise Damage(start, CUT)
            try:
                data += frame.decompress(packed)
            except zstandard.ZstdError:
                raise Damage(start, "its zstd data is broken") from None
            offset += len(packed) - len(frame.unused_data)
            if len(data) >= _PIECE or (data and frame.eof):
                length = offset - start if is_first and frame.eof else None
                yield Piece(start, data, is_first, length)
                data, is_first = bytearray(), False
        return offset


def read_at(file: IO[bytes] | BufferedIOBase, size: int, offset: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def _member_ends(window: memoryview) -> Iterator[int]:
    """Where further members seem to begin. Now and then compressed data looks the same."""
    place = 0
    while (place := stringzilla.find(window, GZIP_START, place + 1)) > 0:
        yield place
    yield len(window)
