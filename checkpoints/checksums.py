"""Finds damage to files that should never change."""

from functools import lru_cache
from pathlib import Path

import deflate

from recrawl.checkpoints.publish import publish


def checksum(path: Path) -> str:
    status = path.stat()
    return _checksum(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1 << 14)
def _checksum(path: Path, _state: object) -> str:
    crc = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(2**20):
            crc = deflate.crc32(chunk, crc)
    return f"{crc:08x}"


def publish_sealed(draft: Path, path: Path) -> None:
    """Names it NAME.CHECKSUM.SUFFIX, so that one rename publishes a file and its checksum."""
    publish(draft, path.with_suffix(f".{checksum(draft)}{path.suffix}"))


def is_intact(sealed: Path) -> bool:
    return sealed.suffixes[-2:-1] == [f".{checksum(sealed)}"]
