"""Exact clustering coefficients, with directions and self-loops ignored.

The nodes are ranked by degree, and each edge is pointed at its end of higher rank. Every triangle
is then found exactly once, as low -> middle -> high with low -> high.
"""

from typing import NamedTuple

import numpy as np

from recrawl.analysis.matrices import (
    Floats,
    Integers,
    Matrix,
    adjacency,
    edges_where,
    in_degrees,
    kernel,
    out_degrees,
    reverse,
)
from recrawl.graph.network import Network


class Clustering(NamedTuple):
    local: Floats
    """For each node, the share of its pairs of neighbours that are joined, or 0 without a pair."""
    average: float
    transitivity: float
    """The same share over all nodes' pairs at once, in which nodes of high degree count most."""
    triangles: int


def clustering(network: Network) -> Clustering:
    upward = _upward(adjacency(network))
    degrees = (out_degrees(upward) + in_degrees(upward)).astype(float)
    pairs = degrees * (degrees - 1) / 2
    triangles = _triangles(upward.indptr, upward.indices)
    local = triangles / np.maximum(pairs, 1)
    return Clustering(
        local,
        average=float(local.sum() / max(len(local), 1)),
        transitivity=float(triangles.sum() / max(pairs.sum(), 1)),
        triangles=int(triangles.sum()) // 3,
    )


def _upward(matrix: Matrix) -> Matrix:
    """Point each edge at its end of higher degree, which leaves no node with many successors."""
    rank = (out_degrees(matrix) + in_degrees(matrix)).argsort(stable=True).argsort()
    falling = reverse(edges_where(matrix, lambda source, target: rank[source] > rank[target]))
    return edges_where(matrix, lambda source, target: rank[source] < rank[target]) + falling


@kernel
def _triangles(starts: Integers, targets: Integers) -> Integers:
    """Count the triangles at each node, given the CSR arrays of the matrix from `_upward`."""
    size = len(starts) - 1
    triangles, is_above = np.zeros(size, np.int64), np.zeros(size, np.bool_)
    for low in range(size):
        above = targets[starts[low] : starts[low + 1]]
        for middle in above:
            is_above[middle] = True
        for middle in above:
            for high in targets[starts[middle] : starts[middle + 1]]:
                if is_above[high]:
                    triangles[low] += 1
                    triangles[middle] += 1
                    triangles[high] += 1
        for middle in above:
            is_above[middle] = False
    return triangles
