"""Distances along links, over the ordered pairs of different nodes that have a path.

Breadth-first searches run hundreds at a time (Then et al. 2014). Each node has a bit for each
search that has reached it, so one pass over an edge serves them all.

A large graph is searched from a sample of the nodes that have links. Search i belongs to group i
mod 8, whose bits fill one byte of each word. Leaving out each group in turn (a jackknife)
estimates a measure's variance, from which Student's t gives its 95% interval.
"""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import stdtrit

from recrawl.analysis.matrices import Integers, Matrix, adjacency, kernel, out_degrees
from recrawl.graph.network import Network
from recrawl.machine import THREADS, in_threads
from recrawl.settings.analysis import DEFAULT, check

_WORK = 2 * 10**10  # The default budget: sources times the sum of nodes and edges.
_MIN_SOURCES = 512
_GROUPS = 8
_BITS = 64
_WORDS = 4
_MOST_NODES = 4 * 10**7  # For all threads together, each of which takes 100 bytes for one.
_ONES, _TWOS, _FOURS = (np.uint64(byte * 0x0101010101010101) for byte in (0x55, 0x33, 0x0F))

Interval = tuple[float, float]
Words = NDArray[np.uint64]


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
    parts = (partial(_search, matrix, part) for part in np.split(sources, cuts))
    searches = in_threads(parts, min(max(_MOST_NODES // (size + 1), 1), THREADS))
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


def _search(matrix: Matrix, sources: Integers) -> list[int]:
    """Count the pairs of a source and a node, at the index `distance * _GROUPS + group`."""
    # NumPy asks for huge pages, which Numba does not. No node's words straddle two cache lines.
    room = np.zeros(3 * matrix.shape[0] * _WORDS + _WORDS, np.uint64)
    first = -room.ctypes.data // 8 % _WORDS
    seen, arriving, bits = room[first : first - _WORDS].reshape(3, -1, _WORDS)
    found = []
    for batch in np.split(sources, range(_WORDS * _BITS, len(sources), _WORDS * _BITS)):
        seen[:] = 0
        found.append(_spread(matrix.indptr, matrix.indices, batch, seen, arriving, bits))
    return [sum(counts) for counts in zip_longest(*found, fillvalue=0)]


@kernel
def _spread(
    starts: Integers,
    targets: Integers,
    sources: Integers,
    seen: Words,
    arriving: Words,
    bits: Words,
) -> list[int]:
    """`bits` has a row for each node of the frontier, with the searches that have just come."""
    size, width, pairs = len(starts) - 1, len(sources), [0] * _GROUPS
    frontier, touched = np.empty(size, np.uint32), np.empty(size + 1, np.uint32)
    is_touched = np.zeros(size, np.bool_)
    for place, node in enumerate(sources):
        frontier[place], bits[place] = node, 0
        bit = np.uint64(1) << np.uint64(place % _GROUPS * 8 + place % _BITS // _GROUPS)
        bits[place, place // _BITS] = seen[node, place // _BITS] = bit
    while width:
        count, is_wide = 0, width > size // 256
        for place in range(width):
            own = bits[place, 0], bits[place, 1], bits[place, 2], bits[place, 3]
            for edge in range(starts[frontier[place]], starts[frontier[place] + 1]):
                target = np.uint32(targets[np.uint64(edge)])  # Unsigned, to spare a test for -1.
                arriving[target, 0] |= own[0]
                arriving[target, 1] |= own[1]
                arriving[target, 2] |= own[2]
                arriving[target, 3] |= own[3]
                if not (is_wide or is_touched[target]):
                    touched[count] = target
                    count += 1
                is_touched[target] = True
        if is_wide:  # It is read much faster in the order of the IDs.
            for node in range(size):
                touched[count] = node
                count += is_touched[node]
        width, found = 0, np.zeros(_GROUPS, np.uint64)
        for node in touched[:count]:
            is_touched[node], counts = False, np.uint64(0)
            for word in range(_WORDS):
                bits[width, word] = new = arriving[node, word] & ~seen[node, word]
                seen[node, word] |= new
                arriving[node, word] = 0
                counts += _bits_in_each_byte(new)
            frontier[width] = node
            width += 1 if counts else 0
            for group in range(_GROUPS):
                found[group] += counts >> np.uint64(8 * group) & np.uint64(255)
        pairs.extend(found.astype(np.int64))
    return pairs


@kernel
def _bits_in_each_byte(word: np.uint64) -> np.uint64:
    word -= word >> np.uint64(1) & _ONES
    word = (word & _TWOS) + (word >> np.uint64(2) & _TWOS)
    return word + (word >> np.uint64(4)) & _FOURS
