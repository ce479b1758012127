"""Distances along links, over the ordered pairs of different nodes that have a path.

Breadth-first searches run 64 at a time (Then et al. 2014). Each node has a 64-bit word in which bit
i says that search i has reached it, so one pass over an edge serves all the searches.

A large graph is searched from a sample of the nodes that have links. Search i belongs to group i
mod 8, and pairs are counted by group and distance. Leaving out each group in turn (a jackknife)
estimates a measure's variance, from which Student's t gives its 95% interval.
"""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

import numpy as np
from msgspec import Struct
from scipy.special import stdtrit

from recrawl.analysis.matrices import Integers, Matrix, adjacency, kernel, out_degrees
from recrawl.graph.network import Network
from recrawl.machine import THREADS, in_threads
from recrawl.settings.analysis import DEFAULT, check

_WORK = 2 * 10**10  # The default budget: sources times the sum of nodes and edges.
_MIN_SOURCES = 512
_GROUPS = 8
_BITS = 64
_EVERY_EIGHTH = 0x0101010101010101  # The bits of the searches in group 0.

Interval = tuple[float, float]


class Distances(Struct, kw_only=True):
    """A value is None if no pair has a path, and an interval is None if the value is exact."""

    sources: int
    is_sampled: bool
    mean: float | None = None
    mean_interval: Interval | None = None
    effective_diameter: float | None = None
    """The distance within which 90% of the pairs lie, interpolated between whole steps."""
    effective_diameter_interval: Interval | None = None
    longest: int = 0
    """The longest distance that was seen. Without sampling, it is the diameter."""
    reachable_share: float = 0.0
    """The share of all ordered pairs that have a path."""


def distances(
    network: Network,
    *,
    distance_sources: int | None = DEFAULT.distance_sources,
    seed: int = DEFAULT.seed,
) -> Distances:
    check(distance_sources=distance_sources, seed=seed)
    return distances_of(adjacency(network), distance_sources, seed)


def usual_sources(nodes: int, edges: int) -> int:
    return max(_MIN_SOURCES, _WORK // max(nodes + edges, 1))


def distances_of(matrix: Matrix, wanted: int | None, seed: int) -> Distances:
    size, linking = matrix.shape[0], np.flatnonzero(out_degrees(matrix))
    count = min(wanted or usual_sources(size, matrix.nnz), len(linking))
    sources = np.random.default_rng(seed).choice(linking, count, replace=False)
    batches = -(-count // _BITS)
    cuts = _BITS * np.linspace(0, batches, THREADS, endpoint=False)[1:].astype(int)
    searches = in_threads(
        partial(_search, matrix.indptr, matrix.indices, part) for part in np.split(sources, cuts)
    )
    counts = [sum(parts) for parts in zip_longest(*searches, fillvalue=0)]
    pairs = np.reshape(counts, (-1, _GROUPS)).T  # A row is a group, and a column a distance.
    total, sampled_share = pairs.sum(axis=0), count / max(len(linking), 1)
    found = Distances(sources=count, is_sampled=count < len(linking))
    if total.any():
        found.mean, found.effective_diameter = _mean(total), _effective_diameter(total)
        found.longest = int(np.flatnonzero(total)[-1])
        found.reachable_share = float(total.sum() / sampled_share / size / (size - 1))
    if found.is_sampled and (total - pairs).any(axis=1).all():
        found.mean_interval = _interval(_mean, pairs, sampled_share)
        found.effective_diameter_interval = _interval(_effective_diameter, pairs, sampled_share)
    return found


def _mean(pairs: Integers) -> float:
    return float(np.average(np.arange(len(pairs)), weights=pairs))


def _effective_diameter(pairs: Integers) -> float:
    return float(np.interp(0.9, pairs.cumsum() / pairs.sum(), np.arange(len(pairs))))


def _interval(measure: Callable[[Integers], float], pairs: Integers, sampled: float) -> Interval:
    """Return the jackknife's 95% interval, which narrows as the `sampled` share nears 1."""
    total = pairs.sum(axis=0)
    variance = (_GROUPS - 1) * np.var([measure(total - group) for group in pairs]) * (1 - sampled)
    margin = float(stdtrit(_GROUPS - 1, 0.975) * np.sqrt(variance))
    return max(measure(total) - margin, 0.0), measure(total) + margin


@kernel
def _search(starts: Integers, targets: Integers, sources: Integers) -> list[int]:
    """Count the pairs of a source and a node, at the index `distance * _GROUPS + group`."""
    size = len(starts) - 1
    marks = np.empty((size, 2), np.int64)  # Side by side, so that one memory access serves both.
    seen, arriving = marks[:, 0], marks[:, 1]
    frontier, arrived = np.empty(size, targets.dtype), np.empty(size, targets.dtype)
    bits, pairs = np.empty(size, np.int64), [0] * _GROUPS
    for first in range(0, len(sources), _BITS):
        marks[:] = 0
        width, distance = min(_BITS, len(sources) - first), 0
        for place in range(width):
            frontier[place] = sources[first + place]
            bits[place] = seen[frontier[place]] = 1 << place
        while width:
            count, distance = 0, distance + 1
            for place in range(width):
                node = frontier[place]
                for edge in range(starts[node], starts[node + 1]):
                    target = targets[edge]
                    new = bits[place] & ~seen[target]
                    if new:
                        if not arriving[target]:
                            arrived[count] = target
                            count += 1
                        arriving[target] |= new
                        seen[target] |= new
            if count > size // 64:  # A wide frontier is read much faster in the order of its IDs.
                count = 0
                for node in range(size):
                    if arriving[node]:
                        arrived[count] = node
                        count += 1
            for place in range(count):
                node = arrived[place]
                frontier[place], bits[place], arriving[node] = node, arriving[node], 0
            width = count
            for group in range(_GROUPS):
                found = 0
                for place in range(width):
                    found += _bit_count((bits[place] >> group) & _EVERY_EIGHTH)
                if distance * _GROUPS + group == len(pairs):
                    pairs.append(0)
                pairs[distance * _GROUPS + group] += found
    return pairs


@kernel
def _bit_count(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count
