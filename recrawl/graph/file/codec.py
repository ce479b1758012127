"""Encodes edge blocks as merged lists (Grabowski and Bieniecki), by docs/design/format.md.

Neighbouring pages share most of their links. So each group of 32 consecutive nodes stores the
sorted union of its successors once, and for each of those a mask of the nodes that have it.

A block is the sizes of four zstd frames, and then those frames:

    counts  the size of each group's union, as varints
    firsts  each union's first value minus the previous union's, as zigzag varints
    gaps    each further value minus the one before it, minus 1, as varints
    masks   32 bits for each value, of which bit i stands for the group's node i
"""

import struct
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import zstandard
from numpy.typing import NDArray

from recrawl.graph.file.container import Shape

Ids = NDArray[np.int64]

GROUP = 32
LEVEL = 15  # zstd's level 19 is three times slower, and saves only 0.6% on cnr-2000.
_SMALL = 4 * 2**20
_QUICK = zstandard.ZstdCompressionParameters.from_level(
    7, strategy=zstandard.STRATEGY_LAZY2, search_log=3, min_match=7
)
_VARINT = 5  # The most bytes of one.
_FRAME_SIZES = struct.Struct("<4I")


class BlockEncoder:
    """Takes the edges from a run of nodes in pieces, and keeps only a few bytes for each."""

    def __init__(self, first_node: int, nodes: int) -> None:
        self._first_node = first_node
        self._counts = np.zeros(-(-nodes // GROUP), np.int64)
        self._firsts = np.zeros_like(self._counts)
        self._gaps, self._masks = bytearray(), bytearray()

    def add(self, sources: Ids, targets: Ids) -> None:
        """The pieces must come in order, and none may divide a group."""
        groups, bits = (places := sources - self._first_node) // GROUP, places & GROUP - 1
        edges = np.sort((groups << 32 | targets) * GROUP + bits)
        firsts = np.flatnonzero(np.diff(keys := edges // GROUP, prepend=-1))
        keys, masks = keys[firsts], np.bitwise_or.reduceat(1 << (edges & GROUP - 1), firsts)
        self._masks += masks.astype("<u4").tobytes()
        groups, union = keys >> 32, keys & 0xFFFFFFFF
        is_first = np.diff(groups, prepend=-1) > 0
        self._counts += np.bincount(groups, minlength=len(self._counts))
        self._firsts[groups[is_first]] = union[is_first]
        self._gaps += encode_varints(np.diff(union, prepend=0)[~is_first] - 1)

    def finish(self, blocks: int) -> bytes:
        """`blocks` is the number of such blocks in the whole network."""
        steps = np.diff(self._firsts[self._counts > 0], prepend=self._first_node)
        counts, firsts = encode_varints(self._counts), encode_varints(steps << 1 ^ steps >> 63)
        frames = [packed(it, LEVEL, blocks) for it in (counts, firsts, self._gaps, self._masks)]
        return _FRAME_SIZES.pack(*map(len, frames)) + b"".join(frames)


@dataclass(frozen=True)
class EdgeBlock:
    """The edges from a run of nodes that begins at `first_node`.

    Group g's union is `union[starts[g]:starts[g + 1]]`, and its masks are that slice of `masks`.
    """

    first_node: int
    starts: Ids
    union: Ids
    masks: NDArray[np.uint32]

    @classmethod
    def decode(cls, first_node: int, nodes: int, block: bytes, shape: Shape) -> "EdgeBlock":
        """Raises ValueError if the block cannot be that of `nodes` nodes in such a network."""
        groups = -(-nodes // GROUP)
        sizes = _FRAME_SIZES.unpack_from(block.ljust(_FRAME_SIZES.size))
        ends = accumulate(sizes, initial=_FRAME_SIZES.size)
        frames = [block[start:end] for start, end in pairwise(ends)]
        counts = decode_varints(unpacked(frames[0], groups * _VARINT))
        values = int(counts.sum())
        if len(counts) != groups or values > shape.num_edges or counts.max() > shape.num_nodes:
            raise ValueError("has impossible counts")
        zigzag = decode_varints(unpacked(frames[1], groups * _VARINT))
        gaps = decode_varints(unpacked(frames[2], values * _VARINT))
        masks = unpacked(frames[3], values * 4)
        starts = np.concatenate([[0], np.cumsum(counts)])
        firsts = starts[:-1][counts > 0]
        if (len(zigzag), len(gaps), len(masks)) != (len(firsts), values - len(firsts), values * 4):
            raise ValueError("has frames that do not fit its counts")
        first_values = first_node + np.cumsum(zigzag >> 1 ^ -(zigzag & 1))
        # Take one running sum over all groups, then shift each group to start at its first value.
        running = np.cumsum(np.insert(gaps + 1, firsts - np.arange(len(firsts)), 0))
        union = running + np.repeat(first_values - running[firsts], counts[counts > 0])
        found = cls(first_node, starts, union, np.frombuffer(masks, "<u4"))
        last_masks = found.masks[starts[-2] :].astype(np.int64) >> (nodes - 1) % GROUP + 1
        if values and (union.min() < 0 or union.max() >= shape.num_nodes or last_masks.any()):
            raise ValueError("has an edge without a node")
        if not found.masks.all() or np.bitwise_count(found.masks).sum() > shape.num_edges:
            raise ValueError("has impossible masks")
        return found

    def successors(self, node: int) -> Ids:
        group, bit = divmod(node - self.first_node, GROUP)
        span = slice(self.starts[group], self.starts[group + 1])
        return self.union[span][np.flatnonzero(self.masks[span] & np.uint32(1 << bit))]

    def edges(self) -> tuple[Ids, Ids]:
        """Return the sources and the targets of all edges, sorted by source and then by target."""
        group_bases = np.repeat(np.arange(len(self.starts) - 1) * GROUP, np.diff(self.starts))
        keys, masks = group_bases << 32 | self.union, self.masks
        found = [keys[:0]]
        # Masks are sparse, so each pass takes each one's lowest set bit and drops the empty ones.
        while len(masks):
            rest = masks & masks - 1
            found.append(keys + (np.bitwise_count(masks - rest - 1).astype(np.int64) << 32))
            left = np.flatnonzero(rest > 0)
            keys, masks = keys[left], rest[left]
        keys = np.sort(np.concatenate(found))
        return (keys >> 32) + self.first_node, keys & 0xFFFFFFFF


def packed(data: bytes | bytearray, level: int, blocks: int) -> bytes:
    """A high level saves up to a tenth, and can take twenty times as long.

    So it is used only where all blocks together would be small, if they were like this one.
    """
    if len(data) * blocks <= _SMALL:
        return zstandard.compress(data, level)
    return zstandard.ZstdCompressor(compression_params=_QUICK).compress(data)


def unpacked(frame: bytes, limit: int) -> bytes:
    """Raises ValueError unless it is a zstd frame that states a size within the limit."""
    try:
        if not 0 <= zstandard.frame_content_size(frame) <= limit:
            raise ValueError("has a frame of an impossible size")
        return zstandard.decompress(frame)
    except zstandard.ZstdError:
        raise ValueError("has a broken frame") from None


def encode_varints(values: Ids) -> bytes:
    """Encode values below 2**35 as unsigned LEB128: seven bits a byte, the lowest first."""
    ends = np.cumsum(sum(values >> shift > 0 for shift in range(7, 35, 7)) + 1)
    data = np.empty(ends[-1] if len(ends) else 0, np.uint8)
    places = np.concatenate([[0], ends])[:-1]
    while len(values):
        data[places] = values & 127 | (goes_on := values > 127) << 7
        longer = np.flatnonzero(goes_on)
        values, places = values[longer] >> 7, places[longer] + 1
    return data.tobytes()


def decode_varints(data: bytes) -> Ids:
    raw = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(raw < 128)
    values = raw[ends].astype(np.int64)
    lengths = np.diff(ends, prepend=-1)
    if (longest := int(lengths.max(initial=0))) > _VARINT:
        raise ValueError("has a number that is too large")
    for back in range(1, longest):
        longer = np.flatnonzero(lengths > back)
        values[longer] = values[longer] << 7 | raw[ends[longer] - back] & 127
    return values
