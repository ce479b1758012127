"""The random graph that a network is compared with, to tell whether it is a small world.

It has as many nodes and, on average, as many edges. Each possible edge is equally likely.
"""

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array
from scipy.special import bdtrc

from recrawl.analysis.distances import Distances, distances_of, usual_sources
from recrawl.analysis.matrices import Matrix, adjacency
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check

_BATCH = 2**20
_FEWER_SOURCES = 4  # Its nodes are all alike, so a smaller sample measures its distances.


class RandomGraph(Struct):
    clustering: float
    transitivity: float
    """This and `clustering` are expected values, since one draw has too few triangles to tell."""
    distances: Distances
    """The distances are measured on one draw."""


def random_graph(network: Network, *, seed: int = DEFAULT.seed) -> RandomGraph:
    check(seed=seed)
    size = network.num_nodes
    edges = network.num_edges - int(np.count_nonzero(adjacency(network).diagonal()))
    chance = edges / max(size * (size - 1), 1)
    joined = chance * (2 - chance) if size > 2 else 0.0  # An edge in either direction joins.
    has_a_pair = float(bdtrc(1, size - 1, joined)) if joined else 0.0
    matrix = _drawn(size, chance, np.random.default_rng(seed))
    sources = usual_sources(size, edges) // _FEWER_SOURCES
    return RandomGraph(joined * has_a_pair, joined, distances_of(matrix, sources, seed))


def _drawn(size: int, chance: float, rng: np.random.Generator) -> Matrix:
    """Draw a graph by skipping through all pairs in geometric gaps (Batagelj and Brandes 2005)."""
    pairs, last = size * (size - 1), -1
    index_type = np.int32 if max(size, 2 * chance * pairs) < 2**31 else np.int64
    ends, targets = np.zeros(size + 1, index_type), [np.zeros(0, index_type)]
    while chance and last < pairs:
        places = last + rng.geometric(chance, min(_BATCH, int(chance * pairs) + 1)).cumsum()
        last = places[-1]
        sources, others = np.divmod(places[places < pairs], size - 1)
        np.add.at(ends, sources + 1, index_type(1))
        targets.append((others + (others >= sources)).astype(index_type))
    np.cumsum(ends, out=ends)
    return csr_array((np.ones(ends[-1], bool), np.concatenate(targets), ends), shape=(size, size))
