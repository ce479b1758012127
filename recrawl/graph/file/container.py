"""Writes and reads the container of network.rcg, as docs/design/format.md specifies.

    header  the magic and the version
    blocks  the edge blocks and then the URL blocks, whose content this module does not know
    index   for each block, the offset of its end and its CRC-32
    footer  the `Shape`, a CRC-32 and the magic again

The index comes last so that blocks can be written as a stream. A reader starts at the footer, whose
shape gives the length of the index. A checksum covers every byte up to the closing magic: each
block has its own, and the footer's covers the header, the index and the shape.
"""

import os
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from recrawl.errors import NetworkFileError

VERSION = 1
MAGIC = b"\x89RCG\r\n\x1a\n"
HAS_URLS = 1
URLS_IN_KEY_ORDER = 2
MAX_NODES = 2**32
MAX_NODES_PER_BLOCK = 2**20
MAX_URLS_PER_BLOCK = 2**16

_HEADER = struct.Struct("<8sI")
_ENTRY = np.dtype([("end", "<u8"), ("crc", "<u4")])
_SHAPE = struct.Struct("<QQIII")
_TRAILER = struct.Struct("<I8s")


class Shape(NamedTuple):
    num_nodes: int
    num_edges: int
    nodes_per_block: int
    urls_per_block: int
    flags: int

    @property
    def is_possible(self) -> bool:
        return (
            self.num_nodes <= MAX_NODES
            and self.num_edges <= self.num_nodes**2
            and 0 < self.nodes_per_block <= MAX_NODES_PER_BLOCK
            and 0 < self.urls_per_block <= MAX_URLS_PER_BLOCK
        )

    @property
    def edge_blocks(self) -> int:
        return -(-self.num_nodes // self.nodes_per_block)

    @property
    def url_blocks(self) -> int:
        return -(-self.num_nodes // self.urls_per_block) if self.flags & HAS_URLS else 0


class ContainerWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._index: list[tuple[int, int]] = []
        self._header = _HEADER.pack(MAGIC, VERSION)
        file.write(self._header)

    def add(self, blocks: Iterable[bytes]) -> None:
        for block in blocks:
            self._file.write(block)
            self._index.append((self._file.tell(), zlib.crc32(block)))

    def finish(self, shape: Shape) -> None:
        tail = np.array(self._index, _ENTRY).tobytes() + _SHAPE.pack(*shape)
        self._file.write(tail + _TRAILER.pack(zlib.crc32(self._header + tail), MAGIC))


class ContainerReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("rb", buffering=0)
        try:
            self.shape, self._index = self._read_frame()
        except BaseException:
            self._file.close()
            raise

    def close(self) -> None:
        self._file.close()

    def block(self, number: int) -> bytes:
        start = int(self._index["end"][number - 1]) if number else _HEADER.size
        block = self._read(start, int(self._index["end"][number]) - start)
        if zlib.crc32(block) != self._index["crc"][number]:
            raise self.damaged(f"block {number} fails its checksum")
        return block

    def _read_frame(self) -> tuple[Shape, np.ndarray]:
        header = self._read(0, _HEADER.size)
        if not MAGIC.startswith(header[: len(MAGIC)]):
            raise NetworkFileError(f"{self.path} is not a recrawl network file.")
        footer_at = os.fstat(self._file.fileno()).st_size - _SHAPE.size - _TRAILER.size
        if len(header) == _HEADER.size and (version := _HEADER.unpack(header)[1]) > VERSION:
            raise NetworkFileError(
                f"{self.path} has format version {version}, and this recrawl reads up to "
                f"{VERSION}. Upgrade recrawl."
            )
        footer = self._read(max(footer_at, 0), _SHAPE.size + _TRAILER.size)
        if footer_at < _HEADER.size or not footer.endswith(MAGIC):
            raise self.damaged("its end is missing, as when a copy is cut short")

        shape = Shape(*_SHAPE.unpack_from(footer))
        if not shape.is_possible:
            raise self.damaged("its footer is invalid")
        index_size = (shape.edge_blocks + shape.url_blocks) * _ENTRY.itemsize
        if index_size > footer_at - _HEADER.size:
            raise self.damaged("its footer is invalid")
        index = self._read(footer_at - index_size, index_size)
        crc, _ = _TRAILER.unpack_from(footer, _SHAPE.size)
        if zlib.crc32(header + index + footer[: _SHAPE.size]) != crc:
            raise self.damaged("its index fails its checksum")
        entries = np.frombuffer(index, _ENTRY)
        if footer_at - index_size != (entries["end"][-1] if index else _HEADER.size):
            raise self.damaged("it is longer than its index says")
        if (np.diff(entries["end"].astype(np.int64), prepend=_HEADER.size) < 0).any():
            raise self.damaged("its index is out of order")
        return shape, entries

    def _read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset)

    def damaged(self, symptom: str) -> NetworkFileError:
        return NetworkFileError(
            f"{self.path} is damaged: {symptom}. Copy it again, or delete it from its workdir "
            "and run `recrawl build`, which rebuilds it without fetching."
        )
