"""The adjacency matrix in the shapes that the measures need: CSR, boolean, with sorted rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from threading import Lock
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from recrawl.graph.network import Network
from recrawl.machine import in_threads

Matrix = Any
Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
F = TypeVar("F", bound=Callable[..., Any])

_EDGES_PER_SLAB = 2**22
_matrices = WeakKeyDictionary[Network, Matrix]()
_reading = Lock()


def kernel(function: F) -> F:
    """Compile a function with Numba at its first call. This is for loops that no library has."""
    return cast(F, numba.njit(nogil=True, cache=True)(function))


def adjacency(network: Network) -> Matrix:
    """All measures of one network share it, so none may change it."""
    with _reading:
        if network not in _matrices:
            matrix = network.to_scipy()
            matrix.data = np.ones(matrix.nnz, bool)
            _matrices[network] = matrix
        return _matrices[network]


def reverse(matrix: Matrix) -> Matrix:
    return matrix.T.tocsr()


def out_degrees(matrix: Matrix) -> Integers:
    degrees: Integers = np.diff(matrix.indptr)
    return degrees


def in_degrees(matrix: Matrix) -> Integers:
    counts = np.zeros(matrix.shape[1], matrix.indptr.dtype)
    np.add.at(counts, matrix.indices, counts.dtype.type(1))  # bincount would copy the edges.
    return counts


def edges_where(matrix: Matrix, keeps: Callable[[Integers, Integers], Mask]) -> Matrix:
    """Keep the edges for which `keeps`, given arrays of sources and of targets, is true."""
    kept, degrees = matrix.copy(), out_degrees(matrix)
    for rows, edges in _slabs(matrix):
        sources = np.repeat(np.arange(rows.start, rows.stop), degrees[rows])
        kept.data[edges] = keeps(sources, matrix.indices[edges])
    kept.eliminate_zeros()
    return kept


def undirected(matrix: Matrix) -> Matrix:
    """Return the symmetric matrix, without self-loops. Mutual links become one edge."""
    matrix = edges_where(matrix, np.not_equal)
    return matrix + reverse(matrix)


def among(matrix: Matrix, nodes: Integers) -> Matrix:
    """Return the subgraph on `nodes`, which must ascend. Its node i is `nodes[i]`."""
    return matrix[nodes][:, nodes]


def multiplier(matrix: Matrix) -> Callable[[Floats], Floats]:
    """Return a function that computes `matrix @ vector` on all cores, a slab of rows at a time.

    The slabs share one array of ones as their values, which saves 8 bytes an edge.
    """
    cuts = list(_slabs(matrix))
    ones = np.ones(max(edges.stop - edges.start for _, edges in cuts))
    slabs = [
        csr_array(
            (
                ones[: edges.stop - edges.start],
                matrix.indices[edges],
                matrix.indptr[rows.start : rows.stop + 1] - edges.start,
            ),
            shape=(rows.stop - rows.start, matrix.shape[1]),
        )
        for rows, edges in cuts
    ]
    if len(slabs) == 1:
        return cast(Callable[[Floats], Floats], slabs[0].dot)
    return lambda vector: np.concatenate([*in_threads(partial(s.dot, vector) for s in slabs)])


def _slabs(matrix: Matrix) -> Iterator[tuple[slice, slice]]:
    """Cut the matrix into slabs of about equally many edges. Yield each one's rows and edges."""
    starts = matrix.indptr
    inner = np.searchsorted(starts, range(_EDGES_PER_SLAB, matrix.nnz, _EDGES_PER_SLAB))
    for first, end in pairwise(sorted({0, *inner.tolist(), matrix.shape[0]})):
        yield slice(first, end), slice(int(starts[first]), int(starts[end]))
