"""Click depth: the fewest links from a site's home page to each of its pages, within the site."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from recrawl.analysis.matrices import Integers, adjacency, edges_where
from recrawl.graph.network import Network
from recrawl.sites import define_prefixes
from recrawl.storage import Work, scripts


class Homes(NamedTuple):
    nodes: Integers
    site_of_node: Integers


def homes(work: Work, _network: Network) -> Homes:
    define_prefixes(work.db)
    scripts.run(work.db, __package__, "homes")
    views = (work.db.execute(f"FROM {it}").fetchnumpy() for it in ("homes", "node_sites"))
    return Homes(*(np.asarray(column) for view in views for column in view.values()))


def clicks(network: Network, homes: Homes) -> Integers:
    """It is -1 for a node that no path from its home page reaches."""
    starts, sites = homes
    if not len(starts):
        return np.full(network.num_nodes, -1, np.int32)
    within = edges_where(adjacency(network), lambda source, target: sites[source] == sites[target])
    steps = csgraph.dijkstra(within, indices=starts, min_only=True)
    return np.where(np.isfinite(steps), steps, -1).astype(np.int32)
