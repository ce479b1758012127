"""Click depth: the fewest links from a site's home page to each of its pages, within the site."""

import numpy as np
from scipy.sparse import csgraph

from recrawl.analysis.matrices import Integers, adjacency, edges_where
from recrawl.graph.network import Network
from recrawl.sites import define_prefixes
from recrawl.storage import Work, scripts

_VIEWS = ("homes", "node_sites")


def homes_and_sites(work: Work) -> tuple[Integers, Integers]:
    """The nodes that are home pages, and the number of each node's site."""
    define_prefixes(work.db)
    scripts.run(work.db, __package__, "homes")
    [homes], [sites] = (work.db.execute(f"FROM {it}").fetchnumpy().values() for it in _VIEWS)
    return np.asarray(homes), np.asarray(sites)


def clicks(network: Network, homes: Integers, sites: Integers) -> Integers:
    """It is -1 for a node that no path from its home page reaches."""
    if not len(homes):
        return np.full(network.num_nodes, -1, np.int32)
    within = edges_where(adjacency(network), lambda source, target: sites[source] == sites[target])
    steps = csgraph.dijkstra(within, indices=homes, min_only=True)
    return np.where(np.isfinite(steps), steps, -1).astype(np.int32)
