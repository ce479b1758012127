"""Strong and weak components, and the bow-tie of Broder et al. 2000.

The core is the largest strong component. `in` leads to it and `out` is reached from it. Tubes lead
from `in` to `out` past the core. Tendrils are the rest of the core's weak component.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from recrawl.analysis.matrices import Integers, Mask, Matrix, adjacency, reverse
from recrawl.graph.network import Network

BOWTIE_PARTS = ("core", "in", "out", "tubes", "tendrils", "disconnected")


class Components(NamedTuple):
    strong: Integers
    """Each node's strong component, numbered from 0 by falling size, and then by lowest ID."""
    weak: Integers
    """Each node's weak component, numbered in the same way."""
    bowtie: Integers
    """Each node's part of the bow-tie, as an index into BOWTIE_PARTS."""

    @property
    def bowtie_sizes(self) -> dict[str, int]:
        sizes = np.bincount(self.bowtie, minlength=len(BOWTIE_PARTS))
        return dict(zip(BOWTIE_PARTS, sizes.tolist(), strict=True))


def components(network: Network) -> Components:
    if not network.num_nodes:
        return Components(*np.zeros((3, 0), np.int32))
    forward = adjacency(network)
    strong, weak = _numbered(forward, "strong"), _numbered(forward, "weak")
    core, backward = strong == 0, reverse(forward)
    upstream, downstream = _reached(backward, core), _reached(forward, core)
    between = _reached(forward, upstream) & _reached(backward, downstream)
    attached = weak == weak[core.argmax()]
    # These masks overlap, and a node belongs to the first that has it.
    parts = [core, upstream, downstream, between, attached, np.ones_like(core)]
    return Components(strong, weak, np.argmax(parts, axis=0).astype(np.int8))


def _numbered(matrix: Matrix, connection: str) -> Integers:
    _, labels = connected_components(matrix, connection=connection)
    _, lowest, sizes = np.unique(labels, return_index=True, return_counts=True)
    numbers: Integers = np.lexsort((lowest, -sizes)).argsort().astype(labels.dtype)[labels]
    return numbers


def _reached(matrix: Matrix, starts: Mask) -> Mask:
    """Mark the nodes that can be reached from any of `starts`, those included.

    SciPy searches from only one node, so an extra node is given a link to each start.
    """
    size = len(starts)
    targets = np.concatenate([matrix.indices, np.flatnonzero(starts)], dtype=matrix.indices.dtype)
    ends = np.concatenate([matrix.indptr, [len(targets)]], dtype=matrix.indptr.dtype)
    joined = csr_array((np.ones(len(targets)), targets, ends), shape=(size + 1, size + 1))
    reached = np.zeros(size, bool)
    reached[breadth_first_order(joined, size, return_predecessors=False)[1:]] = True
    return reached
