"""Communities of sites, by the Leiden algorithm of Traag, Waltman and van Eck 2019.

The n edges from one site to another weigh 1 + ln n, so that a link in every page's footer does not
outweigh all others. The weights of the two directions are added.
"""

from typing import NamedTuple

import numpy as np
from graspologic_native import leiden_csr

from recrawl.analysis.matrices import Integers, Matrix, among, out_degrees, reverse
from recrawl.analysis.sites import site_graph
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check

_ITERATIONS = 2
_MOST_TRIALS = 10
_WORK = 10**6  # A graph with fewer pairs gets several trials, of which the best counts.


class Communities(NamedTuple):
    level: str
    """What a site is: a `domain`, `host`, `folder` or `page`. With `none` there are no sites."""
    sites: list[str]
    community: Integers
    """Each site's community, numbered from 1 by falling size, and then by lowest ID."""
    modularity: float | None
    """None if no edge joins two sites."""
    site_of_node: Integers
    """Each node's site, as an index into `sites`, or -1 if it has none."""
    links: Matrix
    """How many edges lead from each site, a row, to each other one."""
    folder_depth: int


def communities(
    network: Network,
    *,
    sites: str = DEFAULT.sites,
    resolution: float = DEFAULT.resolution,
    seed: int = DEFAULT.seed,
) -> Communities:
    check(sites=sites, resolution=resolution, seed=seed)
    (level, names, of_node, depth), links = site_graph(network, sites)
    weights = weighted(links)
    labels = _leiden(weights, resolution, seed)
    _, lowest, places, sizes = np.unique(labels, True, True, True)
    numbers = np.lexsort((lowest, -sizes)).argsort()[places] + 1
    return Communities(level, names, numbers, _modularity(weights, numbers), of_node, links, depth)


def weighted(links: Matrix) -> Matrix:
    """Return the symmetric matrix of the weights."""
    weights = links.astype(float)
    weights.data = 1 + np.log(weights.data)
    return weights + reverse(weights)


def _leiden(weights: Matrix, resolution: float, seed: int) -> Integers:
    """Return a label for each site. One without neighbours has a label of its own."""
    labels = -1 - np.arange(weights.shape[0])
    if len(linked := np.flatnonzero(out_degrees(weights))):
        graph = among(weights, linked)
        _, found = leiden_csr(
            graph.indptr.astype(np.int64),
            graph.indices.astype(np.int32, copy=False),
            graph.data,
            len(linked),
            resolution=resolution,
            iterations=_ITERATIONS,
            trials=min(max(_WORK // graph.nnz, 1), _MOST_TRIALS),
            seed=seed,
        )
        labels[linked] = [found[site] for site in range(len(linked))]
    return labels


def _modularity(weights: Matrix, numbers: Integers) -> float | None:
    if not weights.nnz:
        return None
    is_inside = np.repeat(numbers, out_degrees(weights)) == numbers[weights.indices]
    shares = np.bincount(numbers, weights.sum(axis=1)) / weights.sum()
    return float(weights.data[is_inside].sum() / weights.sum() - (shares**2).sum())
