"""A second reader of network.rcg, by docs/design/format.md, which imports nothing of recrawl."""

import struct
import zlib

import zstandard


def read(data):
    """The successors of each node, and the URLs or None."""
    nodes, edges, per_block, urls_per_block, flags, crc = struct.unpack("<QQIIII", data[-40:-8])
    assert data[:8] == data[-8:] == b"\x89RCG\r\n\x1a\n"
    assert data[8:12] == struct.pack("<I", 1)
    edge_blocks = -(-nodes // per_block)
    url_blocks = -(-nodes // urls_per_block) if flags & 1 else 0
    index_at = len(data) - 40 - 12 * (edge_blocks + url_blocks)
    assert zlib.crc32(data[:12] + data[index_at:-12]) == crc

    blocks, start = [], 12
    for end, crc in struct.iter_unpack("<QI", data[index_at:-40]):
        blocks.append(data[start:end])
        assert zlib.crc32(blocks[-1]) == crc
        start = end
    assert start == index_at

    successors = [[] for _ in range(nodes)]
    for number, block in enumerate(blocks[:edge_blocks]):
        _read_edges(block, number * per_block, successors)
    assert sum(map(len, successors)) == edges
    texts = (zstandard.decompress(block).decode() for block in blocks[edge_blocks:])
    return successors, [url for text in texts for url in text.split("\n")] if flags & 1 else None


def _read_edges(block, first_node, successors):
    streams, start = [], 16
    for size in struct.unpack("<4I", block[:16]):
        streams.append(zstandard.decompress(block[start : start + size]))
        start += size
    counts, firsts, gaps = map(_varints, streams[:3])
    masks = struct.iter_unpack("<I", streams[3])
    first = first_node
    for group, count in enumerate(counts):
        for place in range(count):
            if place == 0:
                step = next(firsts)
                target = first = first + (-(step + 1) // 2 if step % 2 else step // 2)
            else:
                target += next(gaps) + 1
            [mask] = next(masks)
            for bit in range(32):
                if mask >> bit & 1:
                    successors[first_node + 32 * group + bit].append(target)


def _varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0
