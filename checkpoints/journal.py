"""An append-only file of rows, of which a crash can spoil only the tail.

A line is `{"crc":"<8 hex digits>","row":<JSON>}`, with the CRC-32 of the row's bytes. So a journal
checks itself, and is JSON Lines that DuckDB reads as it stands. The file's name has the version.
"""

import os
import re
from pathlib import Path

import deflate
import msgspec

from recrawl.checkpoints.publish import sync
from recrawl.checkpoints.versions import check_version

VERSION = 1
SUFFIX = f".v{VERSION}.jsonl"
MAX_LINE = 32 * 2**20  # More than a page with the most links and text takes, even as JSON.
_NAME = re.compile(r"[a-z]+\.[a-z0-9-]+\.v(?P<version>[0-9]{1,9})\.jsonl")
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


def find(folder: Path) -> list[Path]:
    """The folder's journals, without any stray files. One from a later release is an error."""
    found = {path: name for path in folder.glob("*") if (name := _NAME.fullmatch(path.name))}
    for path, name in found.items():
        check_version(path, int(name["version"]), VERSION)
    return sorted(found)


def salvage(path: Path, copy: Path) -> None:
    """Copy the lines before the first that fails its check. The writer may still be alive."""
    with path.open("rb") as lines, copy.open("wb") as file:
        while _is_whole(line := lines.readline(MAX_LINE)):
            file.write(line)


def _is_whole(line: bytes) -> bool:
    try:
        msgspec.json.decode(line[_ROW].decode(), type=msgspec.Raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False
    return line == _line(line[_ROW])


def _line(row: bytes) -> bytes:
    return b'{"crc":"%08x","row":%b}\n' % (deflate.crc32(row), row)
