"""A body on its way in: where to hold it, and when to stop."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from recrawl.web import compression
from recrawl.web.compression import Decoded, End

_FIRST_TRIAL = 512 * 1024  # Few pages are larger than this when compressed.


class Body:
    """A buffer that spills to a file. SpooledTemporaryFile is too slow to set up for each page.

    It holds the bytes as they were sent, since decoding them all at once is the fastest way.
    """

    def __init__(self, in_memory: int, scratch: Path) -> None:
        self._in_memory = in_memory
        self._scratch = scratch
        self._chunks: list[bytes] = []
        self._file: IO[bytes] | None = None
        self.begin(0, is_kept=False, encoding="")

    def begin(self, limit: int, is_kept: bool, encoding: str) -> None:
        """`limit` is for the body after decoding, by the header Content-Encoding."""
        self._limit, self._is_kept, self._size = limit, is_kept, 0
        self._codings = compression.codings(encoding) if encoding else []
        # Compression makes some data a little longer.
        self._room = limit + limit // 8 + 1024 if self._codings and limit else limit
        self._next_trial = _FIRST_TRIAL

    def add(self, chunk: bytes) -> bool:
        """Returns whether more is worth reading."""
        if self._is_kept:
            self._store(chunk[: self._room - self._size])
        self._size += len(chunk)
        if self._size >= self._next_trial and self._codings and self._is_kept:
            self._next_trial *= 4  # Trials stop a compression bomb early, at little cost.
            _, end = compression.decode(self._sent(), self._codings, self._limit)
            if end not in (End.WHOLE, End.CUT):
                return False
        return self._size <= self._room

    def take(self) -> Decoded:
        """Returns the whole body, and empties the buffer for the next."""
        body, end = self._sent(), End.WHOLE
        if body and self._codings:
            body, end = compression.decode(body, self._codings, self._limit)
        if self._size > self._room and end in (End.WHOLE, End.CUT):
            end = End.LIMIT
        self.close()
        return body, end

    def close(self) -> None:
        self._chunks, self._size = [], 0
        if self._file:
            self._file.close()
            self._file = None

    def _store(self, chunk: bytes) -> None:
        if self._file is None and self._size + len(chunk) <= self._in_memory:
            self._chunks.append(chunk)
        else:
            self._file = self._file or TemporaryFile(dir=self._scratch)  # noqa: SIM115
            self._file.write(chunk)

    def _sent(self) -> bytes:
        if not self._file:
            return b"".join(self._chunks)
        self._file.seek(0)
        return b"".join([*self._chunks, self._file.read()])
