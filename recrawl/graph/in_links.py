"""The edges of a network by their targets. A network file has them by their sources."""

from collections.abc import Callable, Iterable

import numpy as np

from recrawl.graph.file.codec import Ids


class InLinks:
    """Takes 4 bytes of memory for each edge, and 8 for each node."""

    def __init__(self, nodes: int, edges: Callable[[], Iterable[tuple[Ids, Ids]]]) -> None:
        """A counting sort, which reads the edges twice. They must come in the order of sources."""
        ends = np.zeros(nodes + 1, np.int64)
        for _, targets in edges():
            np.add.at(ends, targets + 1, 1)
        np.cumsum(ends, out=ends)
        # Each node's entry begins at the start of its sources, and moves on as they are filled in.
        self._ends = ends
        self._sources = np.empty(ends[-1], np.uint32)
        for sources, targets in edges():
            pairs = np.sort(targets.astype(np.uint64) << 32 | sources.astype(np.uint64))
            ordered = (pairs >> 32).astype(np.int64)
            firsts = np.flatnonzero(np.diff(ordered, prepend=-1))
            counts = np.diff(firsts, append=len(ordered))
            found = ordered[firsts]
            places = np.repeat(ends[found] - firsts, counts) + np.arange(len(ordered))
            self._sources[places] = pairs.astype(np.uint32)
            ends[found] += counts

    def of(self, node: int) -> list[int]:
        start = self._ends[node - 1] if node else 0
        found: list[int] = self._sources[start : self._ends[node]].tolist()
        return found
