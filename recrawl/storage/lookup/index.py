"""Finds rows by their keys."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recrawl.storage.database import Connection
from recrawl.storage.lookup.segments import (
    ROW_BITS,
    Segment,
    parts_of,
    plan_segment,
    stored_segments,
    uncovered,
)
from recrawl.storage.workdir import Workdir


class Index:
    """Finds the rows of one table."""

    def __init__(self, db: Connection, workdir: Workdir, table: str) -> None:
        self._parts = parts_of(workdir, table)
        self._segments = stored_segments(workdir, table)
        if rest := uncovered(self._parts, self._segments):
            header, query = plan_segment(db, table, rest)
            entries = db.execute(query).fetchnumpy()["entry"]
            self._segments.append(Segment(header, np.asarray(entries, np.uint64)))

    def find(self, hashes: NDArray[np.uint64], most: int) -> set[tuple[Path, int]]:
        """The parts and the numbers of the rows whose keys have these hashes, and a few more.

        It stops at `most` rows for each hash, and prefers those of later parts.
        """
        low = hashes >> ROW_BITS << ROW_BITS
        found: list[set[tuple[Path, int]]] = [set() for _ in hashes]
        for header, entries, _ in self._segments:
            starts = np.searchsorted(entries, low)
            ends = np.searchsorted(entries, low | 2**ROW_BITS - 1, "right")
            firsts = [0, *accumulate(header.rows)]
            for key in np.flatnonzero(starts < ends):
                for entry in entries[starts[key] : ends[key]][-most:].tolist():
                    number = bisect_right(firsts, row := entry % 2**ROW_BITS) - 1
                    if part := self._parts.get(header.parts[number]):
                        found[key].add((part, row - firsts[number]))
        return {place for places in found for place in sorted(places)[-most:]}


def hashes(db: Connection, keys: Iterable[str]) -> NDArray[np.uint64]:
    found = db.execute("SELECT hash(unnest(?::VARCHAR[]))", [list(keys)]).fetchall()
    return np.array([value for (value,) in found], np.uint64)
