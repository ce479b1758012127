"""Communities of sites, by the Leiden algorithm of Traag, Waltman and van Eck 2019.

The n links from one site to another weigh 1 + ln n, so that a link in every page's footer does not
outweigh all others. The weights of the two directions are added.

The library needs about 250 bytes for each linked pair. So beyond MOST_PAIRS it divides only the
sites with the most neighbours, and the others then join the communities that suit them best.
"""

from typing import NamedTuple

import numpy as np
from graspologic_native import leiden_csr

from recrawl.analysis.matrices import (
    Floats,
    Integers,
    Matrix,
    among,
    edges_where,
    kernel,
    out_degrees,
    reverse,
)
from recrawl.analysis.sites import Sites, links_between, sites_of
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check

MOST_PAIRS = 15_000_000

_ITERATIONS = 2
_SWEEPS = 5
_MOST_TRIALS = 10
_WORK = 10**6  # A graph with fewer pairs gets several trials, of which the best counts.


class Communities(NamedTuple):
    level: str
    """What a site is: a `domain`, `host`, `folder` or `page`. With `none` there are no sites."""
    sites: list[str]
    community: Integers
    """Each site's community, numbered from 1 by falling size, and then by lowest ID."""
    modularity: float | None
    """It is None if no edge joins two sites."""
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
    """A network file has only the edges between pages, so a `site` is a domain here."""
    check(sites=sites, resolution=resolution, seed=seed)
    found = sites_of(network, sites)
    return divided(found, links_between(network, found), resolution, seed)


def divided(sites: Sites, links: Matrix, resolution: float, seed: int) -> Communities:
    level, names, of_node, depth = sites
    weights = weighted(links)
    labels = _labels(weights, resolution, seed)
    _, lowest, places, sizes = np.unique(labels, True, True, True)
    numbers = np.lexsort((lowest, -sizes)).argsort().astype(np.int32)[places] + 1
    return Communities(level, names, numbers, _modularity(weights, numbers), of_node, links, depth)


def weighted(links: Matrix) -> Matrix:
    """Return the symmetric matrix of the weights."""
    weights = links.astype(float)
    weights.data = np.minimum(weights.data, 1 + np.log(np.maximum(weights.data, 1)))
    return weights + reverse(weights)


def _labels(weights: Matrix, resolution: float, seed: int) -> Integers:
    """Return a label for each site. One without neighbours has a label of its own."""
    labels, degrees = np.arange(weights.shape[0], dtype=np.int32), out_degrees(weights)
    order = np.argsort(-degrees, stable=True)[: np.count_nonzero(degrees)]
    if len(core := np.sort(order[: _fitting(weights, order)])):
        labels[core] = core[_leiden(among(weights, core), resolution, seed)]
    if len(core) < len(order):
        matrix = weights.indptr, weights.indices, weights.data
        _move(*matrix, weights.sum(axis=1), resolution, np.roll(order, -len(core)), labels)
    return labels


def _fitting(weights: Matrix, order: Integers) -> int:
    """How many of the sites, in this order, have no more than MOST_PAIRS among them."""
    if weights.nnz <= 2 * MOST_PAIRS:
        return len(order)
    places = np.zeros(weights.shape[0], np.int32)
    places[order] = np.arange(len(order))
    earlier = out_degrees(edges_where(weights, lambda site, other: places[other] < places[site]))
    return int(np.searchsorted(earlier[order].cumsum(), MOST_PAIRS, "right"))


def _leiden(graph: Matrix, resolution: float, seed: int) -> list[int]:
    size = graph.shape[0]
    _, found = leiden_csr(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32, copy=False),
        graph.data,
        size,
        resolution=resolution,
        iterations=_ITERATIONS,
        trials=min(max(_WORK // (graph.nnz + 1), 1), _MOST_TRIALS),
        seed=seed,
    )
    return [found[site] for site in range(size)]


@kernel
def _move(
    ends: Integers,
    others: Integers,
    weights: Floats,
    strengths: Floats,
    resolution: float,
    order: Integers,
    labels: Integers,
) -> None:
    """Moves each site in turn to the community of a neighbour, if that raises the modularity."""
    totals, ties = np.bincount(labels, strengths, len(labels)), np.zeros(len(labels))
    scale = resolution / strengths.sum()
    for _ in range(_SWEEPS):
        for site in order:
            near, best, chance = (
                range(ends[site], ends[site + 1]),
                labels[site],
                strengths[site] * scale,
            )
            totals[best] -= strengths[site]
            for at in near:
                ties[labels[others[at]]] += weights[at]
            for at in near:
                label = labels[others[at]]
                if ties[label] - chance * totals[label] > ties[best] - chance * totals[best]:
                    best = label
            for at in near:
                ties[labels[others[at]]] = 0
            labels[site] = best
            totals[best] += strengths[site]


def _modularity(weights: Matrix, numbers: Integers) -> float | None:
    if not weights.nnz:
        return None
    is_inside = np.repeat(numbers, out_degrees(weights)) == numbers[weights.indices]
    shares = np.bincount(numbers, weights.sum(axis=1)) / weights.sum()
    return float(weights.data[is_inside].sum() / weights.sum() - (shares**2).sum())
