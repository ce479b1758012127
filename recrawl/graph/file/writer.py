"""Writes a network file from streams of edges and URLs, a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import zstandard

from checkpoints.publish import publishing
from recrawl.graph.file.codec import EdgeBlock, Ids
from recrawl.graph.file.container import (
    HAS_URLS,
    MAX_NODES,
    URLS_IN_KEY_ORDER,
    ContainerWriter,
    Shape,
)
from recrawl.graph.threads import in_threads

NODES_PER_BLOCK = 16_384
URLS_PER_BLOCK = 1024
URL_LEVEL = 9


def write_network(
    path: Path,
    num_nodes: int,
    edges: Iterable[tuple[Ids, Ids]],
    urls: Iterable[str] | None = None,
    *,
    urls_in_key_order: bool = False,
) -> None:
    """Write a network file, and publish it at `path` once it is complete.

    `edges` yields batches of sources and targets. Across all batches the edges must be distinct,
    and sorted by source and then by target. `urls` yields a URL for each node, in the order of the
    IDs.
    """
    if not 0 <= num_nodes <= MAX_NODES:
        raise ValueError(f"A network file holds up to {MAX_NODES} nodes, not {num_nodes}")
    num_edges = flags = 0

    def encoders() -> Iterator[Callable[[], bytes]]:
        nonlocal num_edges
        for first, sources, targets in _by_block(num_nodes, _checked(num_nodes, edges)):
            nodes = min(NODES_PER_BLOCK, num_nodes - first)
            num_edges += len(sources)
            yield EdgeBlock.from_edges(first, nodes, sources, targets).encode
        if urls is not None:
            for text in _url_texts(num_nodes, iter(urls)):
                yield partial(zstandard.compress, text, URL_LEVEL)

    if urls is not None:
        flags = HAS_URLS | (URLS_IN_KEY_ORDER if urls_in_key_order else 0)
    with publishing(path) as draft, draft.open("wb") as file:
        container = ContainerWriter(file)
        container.add(in_threads(encoders()))
        container.finish(Shape(num_nodes, num_edges, NODES_PER_BLOCK, URLS_PER_BLOCK, flags))


def _checked(num_nodes: int, batches: Iterable[tuple[Ids, Ids]]) -> Iterator[Ids]:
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


def _by_block(num_nodes: int, batches: Iterator[Ids]) -> Iterator[tuple[int, Ids, Ids]]:
    """Regroup the batches by block, and yield each block's first node, sources and targets."""
    rest: Ids | None = np.empty((2, 0), np.int64)
    for first in range(0, num_nodes, NODES_PER_BLOCK):
        taken = [np.empty((2, 0), np.int64)]
        while rest is not None:
            cut = np.searchsorted(rest[0], first + NODES_PER_BLOCK)
            taken.append(rest[:, :cut])
            if cut < rest.shape[1]:
                rest = rest[:, cut:]
                break
            rest = next(batches, None)
        sources, targets = np.concatenate(taken, axis=1)
        yield first, sources, targets
    if next(batches, None) is not None:
        raise ValueError("A network without nodes has no edges")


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
