"""Writes a network file from streams of edges and URLs, a block at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from recrawl.checkpoints.publish import publishing
from recrawl.graph.file.codec import GROUP, BlockEncoder, Ids, packed
from recrawl.graph.file.container import (
    HAS_URLS,
    MAX_NODES,
    URLS_IN_KEY_ORDER,
    ContainerReader,
    ContainerWriter,
    Shape,
)
from recrawl.machine import THREADS, in_threads

NODES_PER_BLOCK = 16_384
URLS_PER_BLOCK = 1024
URL_LEVEL = 9

Batches = Iterable[tuple[Ids, Ids]]
"""Sources and targets. Across all batches the edges are distinct, and sorted by both in turn."""


def write_network(
    path: Path,
    num_nodes: int,
    edges: Batches,
    urls: Iterable[str] | None = None,
    *,
    urls_in_key_order: bool = False,
    threads: int = THREADS,
) -> None:
    """Write a network file, and publish it at `path` once it is complete.

    `urls` yields a URL for each node, in the order of the IDs.
    """
    if not 0 <= num_nodes <= MAX_NODES:
        raise ValueError(f"A network file holds up to {MAX_NODES} nodes, not {num_nodes}")
    with publishing(path) as draft, draft.open("wb") as file:
        container = ContainerWriter(file)
        num_edges = _add_blocks(container, range(num_nodes), num_nodes, edges, urls, threads)
        flags = 0 if urls is None else HAS_URLS | (URLS_IN_KEY_ORDER if urls_in_key_order else 0)
        container.finish(_shape(num_nodes, num_edges, flags))


def write_section(
    path: Path, nodes: range, num_nodes: int, edges: Batches, urls: Iterable[str], threads: int
) -> None:
    """Write the blocks of some of a network's nodes, which begin where a block does.

    The container only keeps them for `join_sections`, and claims no edges of its own.
    """
    with path.open("wb") as file:
        container = ContainerWriter(file)
        _add_blocks(container, nodes, num_nodes, edges, urls, threads)
        container.finish(_shape(len(nodes), 0, HAS_URLS))


def join_sections(path: Path, sections: Sequence[Path], num_edges: int) -> None:
    """Write the file that `write_network` gives for all their nodes, with URLs in key order."""
    with ExitStack() as stack, publishing(path) as draft, draft.open("wb") as file:
        readers = [stack.enter_context(closing(ContainerReader(section))) for section in sections]
        container = ContainerWriter(file)
        for reader in readers:
            container.add(map(reader.block, range(reader.shape.edge_blocks)))
        for reader in readers:
            first = reader.shape.edge_blocks
            container.add(map(reader.block, range(first, first + reader.shape.url_blocks)))
        num_nodes = sum(reader.shape.num_nodes for reader in readers)
        container.finish(_shape(num_nodes, num_edges, HAS_URLS | URLS_IN_KEY_ORDER))


def _shape(num_nodes: int, num_edges: int, flags: int) -> Shape:
    return Shape(num_nodes, num_edges, NODES_PER_BLOCK, URLS_PER_BLOCK, flags)


def _add_blocks(
    container: ContainerWriter,
    nodes: range,
    num_nodes: int,
    edges: Batches,
    urls: Iterable[str] | None,
    threads: int,
) -> int:
    """Returns the number of edges."""
    num_edges = 0

    def encoders() -> Iterator[Callable[[], bytes]]:
        nonlocal num_edges
        pieces = _pieces(_checked(num_nodes, edges))
        piece = next(pieces, None)
        for first in nodes[::NODES_PER_BLOCK]:
            end = min(first + NODES_PER_BLOCK, nodes.stop)
            encoder = BlockEncoder(first, end - first)
            while piece is not None and piece[0, 0] < end:
                encoder.add(*piece)
                num_edges += piece.shape[1]
                piece = next(pieces, None)
            yield partial(encoder.finish, -(-num_nodes // NODES_PER_BLOCK))
        if urls is not None:
            for text in _url_texts(len(nodes), iter(urls)):
                yield partial(packed, text, URL_LEVEL, -(-num_nodes // URLS_PER_BLOCK))

    container.add(in_threads(encoders(), threads))
    return num_edges


def _checked(num_nodes: int, batches: Batches) -> Iterator[Ids]:
    """Check the edges' range and order, and yield each batch as an array of two rows."""
    last = np.full((2, 1), -1)
    for batch in batches:
        edges = np.array(batch, np.int64)
        if not edges.size:
            continue
        if edges.min() < 0 or edges.max() >= num_nodes:
            raise ValueError(f"An edge has an end outside 0..{num_nodes - 1}")
        source_steps, target_steps = np.diff(edges, prepend=last)
        if ((source_steps < 0) | (source_steps == 0) & (target_steps <= 0)).any():
            raise ValueError("Edges must be distinct, and sorted by source and target")
        last = edges[:, -1:]
        yield edges


def _pieces(batches: Iterator[Ids]) -> Iterator[Ids]:
    """Cut the batches anew, so that no piece divides a group or spans two blocks."""
    rest = np.empty((2, 0), np.int64)
    for batch in batches:
        edges = np.concatenate([rest, batch], axis=1)
        sources = edges[0]
        new_blocks = np.flatnonzero(np.diff(sources // NODES_PER_BLOCK)) + 1
        last_group = np.searchsorted(sources, sources[-1] // GROUP * GROUP)
        *whole, rest = np.split(edges, [*new_blocks, last_group], axis=1)
        yield from (piece for piece in whole if piece.size)
    if rest.size:
        yield rest


def _url_texts(num_nodes: int, urls: Iterator[str]) -> Iterator[bytes]:
    written = 0
    while block := list(islice(urls, URLS_PER_BLOCK)):
        text = "\n".join(block)
        if text.count("\n") != len(block) - 1:
            raise ValueError("A URL holds a line break")
        written += len(block)
        yield text.encode()
    if written != num_nodes:
        raise ValueError(f"There are {written} URLs for {num_nodes} nodes")
