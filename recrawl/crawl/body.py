"""A body on its way in. SpooledTemporaryFile would do, but is slow to set up for each page."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import IO


class Body:
    def __init__(self, in_memory: int, scratch: Path) -> None:
        self._in_memory = self._room = in_memory
        self._scratch = scratch
        self._chunks: list[bytes] = []
        self._file: IO[bytes] | None = None

    def add(self, chunk: bytes) -> None:
        self._room -= len(chunk)
        if self._room >= 0:
            self._chunks.append(chunk)
        else:
            self._file = self._file or TemporaryFile(dir=self._scratch)  # noqa: SIM115
            self._file.write(chunk)

    def take(self) -> bytes:
        """All of it, which makes room for the next."""
        if self._file:
            self._file.seek(0)
            self._chunks.append(self._file.read())
            self.close()
        whole = b"".join(self._chunks)
        self._chunks, self._room = [], self._in_memory
        return whole

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
