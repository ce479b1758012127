"""k-cores and dense groups, with directions and self-loops ignored.

A group's density is its edges per node. *Peeling* removes a node of least degree, again and again.
A node's core number is the highest degree at removal up to its own. What remains at one of the
steps has at least half the density of the densest subgraph (Charikar 2000).

Each connected piece of what remains at each step is a candidate, and the densest candidates that do
not overlap become groups. A group may hide others that were attached to it, so the rest of the
graph is peeled again without the groups, until no new one is found or `_WORK` is used up.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recrawl.analysis.matrices import (
    Integers,
    Matrix,
    adjacency,
    among,
    kernel,
    out_degrees,
    undirected,
)
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check

_WORK = 4 * 10**8  # No further peeling starts that would take the edges seen beyond this.


class Group(NamedTuple):
    nodes: Integers
    edges: int

    @property
    def density(self) -> float:
        return self.edges / len(self.nodes)


class Dense(NamedTuple):
    core_numbers: Integers
    groups: list[Group]
    """The groups, the densest first. Each is connected, and has more edges than nodes."""


def dense_groups(
    network: Network, *, min_group: int = DEFAULT.min_group, max_groups: int = DEFAULT.max_groups
) -> Dense:
    check(min_group=min_group, max_groups=max_groups)
    matrix = undirected(adjacency(network))
    nodes = np.arange(network.num_nodes)
    order, core_numbers = _peel(matrix)
    cores, work = core_numbers, matrix.nnz
    groups: list[Group] = []
    floor = 1.0
    while found := list(_groups(matrix, order, min_group, max_groups, floor)):
        groups += [Group(nodes[group.nodes], group.edges) for group in found]
        groups = sorted(groups, key=lambda group: (-group.density, group.nodes[0]))[:max_groups]
        floor = groups[-1].density if len(groups) == max_groups else floor
        # A node of lower degree would only thin out a group that is denser than the floor.
        remains = cores > floor
        remains[np.concatenate([group.nodes for group in found])] = False
        if (work := work + int(out_degrees(matrix)[remains].sum())) > _WORK:
            break
        matrix, nodes = among(matrix, np.flatnonzero(remains)), nodes[remains]
        order, cores = _peel(matrix)
    return Dense(core_numbers, groups)


def _peel(matrix: Matrix) -> tuple[Integers, Integers]:
    """Return the nodes in the order of their removal, and each node's core number."""
    degrees = out_degrees(matrix)
    order = degrees.argsort(stable=True).astype(degrees.dtype)
    firsts = np.concatenate([[0], np.bincount(degrees).cumsum()])
    _remove_in_order(matrix.indptr, matrix.indices, degrees, order, firsts)
    cores = np.empty_like(degrees)
    cores[order] = np.maximum.accumulate(degrees[order])
    return order, cores


def _groups(
    matrix: Matrix, order: Integers, min_size: int, limit: int, floor: float
) -> Iterator[Group]:
    """Yield up to `limit` groups of one peeling that are denser than `floor`, densest first."""
    leaders, sizes, edges = _densest_pieces(matrix.indptr, matrix.indices, order, min_size, floor)
    heads = np.flatnonzero(leaders == np.arange(len(leaders)))
    heads = heads[np.argsort(-edges[heads] / sizes[heads], stable=True)[:limit]]
    members = np.flatnonzero(np.isin(leaders, heads))
    members = members[leaders[members].argsort(stable=True)]
    for head, first in zip(heads, np.searchsorted(leaders[members], heads), strict=True):
        yield Group(members[first : first + sizes[head]], int(edges[head]))


@kernel
def _remove_in_order(
    starts: Integers, targets: Integers, degrees: Integers, order: Integers, firsts: Integers
) -> None:
    """Peel in place, keeping `order` sorted by remaining degree (Batagelj and Zaversnik 2003).

    Among the nodes not yet removed, those of degree d begin at `order[firsts[d]]`. Afterwards
    `degrees` holds each node's degree at its removal.
    """
    places = np.empty_like(order)
    for place in range(len(order)):
        places[order[place]] = place
    for done in range(len(order)):
        for node in targets[starts[order[done]] : starts[order[done] + 1]]:
            place = places[node]
            if place > done:
                first = max(firsts[degrees[node]], done + 1)
                other = order[first]
                order[first], order[place] = node, other
                places[node], places[other] = first, place
                firsts[degrees[node]] = first + 1
                degrees[node] -= 1


@kernel
def _densest_pieces(
    starts: Integers, targets: Integers, order: Integers, min_size: int, floor: float
) -> tuple[Integers, Integers, Integers]:
    """Undo the peeling, and pick the connected pieces that are denser than any piece within them.

    The nodes are put back in reverse order and joined by union-find. Each node stands for the piece
    that it completes. Of picked pieces within one another, the outermost is the group.

    Returns three arrays by node: the node that stands for its group or -1, and the size and the
    edges of the piece that it stands for itself.
    """
    size = len(order)
    roots, parents = np.full(size, -1, order.dtype), np.full(size, -1, order.dtype)
    leaders, sizes = np.full(size, -1, order.dtype), np.ones(size, order.dtype)
    edges, best = np.zeros(size, np.int64), np.full(size, floor)
    for node in order[::-1]:
        roots[node] = node
        for piece in targets[starts[node] : starts[node + 1]]:
            if roots[piece] < 0:
                continue
            edges[node] += 1
            while roots[piece] != piece:
                roots[piece] = roots[roots[piece]]
                piece = roots[piece]
            if piece != node:
                roots[piece] = parents[piece] = node
                sizes[node] += sizes[piece]
                edges[node] += edges[piece]
                best[node] = max(best[node], best[piece])
        if sizes[node] >= min_size and edges[node] / sizes[node] > best[node]:
            best[node], leaders[node] = edges[node] / sizes[node], node
    for node in order:
        if parents[node] >= 0 and leaders[parents[node]] >= 0:
            leaders[node] = leaders[parents[node]]
    return leaders, sizes, edges
