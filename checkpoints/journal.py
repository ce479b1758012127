"""An append-only file of rows, of which a crash can spoil only the tail.

A line is `{"crc":"<8 hex digits>","row":<JSON>}`, with the CRC-32 of the row's bytes. So a journal
checks itself, and is JSON Lines that DuckDB reads as it stands. The file's name has the version.
"""

import os
import zlib
from pathlib import Path

import msgspec

from checkpoints.publish import sync
from checkpoints.versions import check_version

VERSION = 1
SUFFIX = f".v{VERSION}.jsonl"
_ROW = slice(len(b'{"crc":"00000000","row":'), -len(b"}\n"))


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._synced_size = 0
        self._file = path.open("xb", buffering=2**16)
        sync(path.parent)

    def append(self, row: object) -> None:
        self.size += self._file.write(_line(msgspec.json.encode(row)))

    def flush(self) -> None:
        """After this the rows survive a kill. After `sync` they survive a power cut too."""
        self._file.flush()

    def sync(self) -> None:
        if self._synced_size < self.size:
            self.flush()
            os.fsync(self._file.fileno())
            self._synced_size = self.size

    def close(self) -> None:
        with self._file:
            self.sync()


def find(folder: Path, pattern: str) -> list[Path]:
    """The journals whose names match the pattern. One from a later release is an error."""
    paths = sorted(folder.glob(f"{pattern}.v[0-9]*.jsonl"))
    for path in paths:
        check_version(path, int(path.suffixes[-2].removeprefix(".v")), VERSION)
    return paths


def salvage(path: Path, copy: Path) -> None:
    """Copy the lines before the first that fails its check. The writer may still be alive."""
    with path.open("rb") as lines, copy.open("wb") as file:
        for line in lines:
            if line != _line(line[_ROW]):
                break
            file.write(line)


def _line(row: bytes) -> bytes:
    return b'{"crc":"%08x","row":%b}\n' % (zlib.crc32(row), row)
