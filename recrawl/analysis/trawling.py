"""Finds bipartite cores: sets of *fans* that all link to the same *centres* (Kumar et al. 1999).

There can be exponentially many cores, so the search covers the graph instead of listing them. Among
the edges not yet covered, it looks depth first for a core of `min_centres` centres and at least
`min_fans` fans. It grows that in the whole graph until no fan or centre can be added, and marks its
edges as covered. In the end, every core of the graph shares an edge with one that was found.

The kernels take the graph as `out`, each node's targets, and `back`, each node's sources. An edge
is known by its index in `out`, and is *free* until it is covered.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

import numpy as np

from recrawl.analysis.matrices import (
    Integers,
    Mask,
    Matrix,
    adjacency,
    edges_where,
    kernel,
    out_degrees,
    reverse,
)
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check
from recrawl.web.urls import canonical, host_of, origin_of

Lists = tuple[Integers, Integers]
"""CSR arrays: the index at which each node's neighbours start, and the sorted neighbours."""


class Core(NamedTuple):
    fans: Integers
    centres: Integers


class Trawl(NamedTuple):
    cores: list[Core]
    """The cores with the most edges, except any that lies mostly within larger ones."""
    links: str
    """Which links were searched: `cross-host`, or `all` on request or if none joins two hosts."""


def bipartite_cores(
    network: Network,
    *,
    min_fans: int = DEFAULT.min_fans,
    min_centres: int = DEFAULT.min_centres,
    trawl_links: str = DEFAULT.trawl_links,
    max_groups: int = DEFAULT.max_groups,
) -> Trawl:
    check(
        min_fans=min_fans, min_centres=min_centres, trawl_links=trawl_links, max_groups=max_groups
    )
    matrix, links = edges_where(adjacency(network), np.not_equal), "all"
    if trawl_links == "cross-host" and network.has_urls:
        hosts = np.fromiter(_host_numbers(network), np.int64, network.num_nodes)
        between = edges_where(matrix, lambda source, target: hosts[source] != hosts[target])
        if between.nnz:
            matrix, links = between, trawl_links
    return Trawl(list(islice(_largest_first(matrix, min_fans, min_centres), max_groups)), links)


def _host_numbers(network: Network) -> Iterator[int]:
    """Yield a number for each node's host. A node without a URL gets a number of its own."""
    numbers: dict[str, int] = {}
    root, number = "\n", 0
    for node, name in enumerate(network.urls()):
        if not name.startswith(root):  # Most nodes are on the host of the one before.
            root, number = "\n", node
            if isinstance(url := canonical(name), str):
                root, number = f"{origin_of(url)}/", numbers.setdefault(host_of(url), node)
        yield number


def _largest_first(matrix: Matrix, min_fans: int, min_centres: int) -> Iterator[Core]:
    backward = reverse(matrix)
    out, back = (matrix.indptr, matrix.indices), (backward.indptr, backward.indices)
    by_popularity = np.argsort(-out_degrees(backward), stable=True).astype(matrix.indices.dtype)
    rank = by_popularity.argsort()
    areas, ends, centres = map(
        np.array, _trawl(out, back, by_popularity, rank, min_fans, min_centres)
    )
    covered = np.zeros(matrix.nnz, bool)
    for number in np.argsort(-areas, stable=True):
        its_centres = centres[ends[number] : ends[number + 1]].astype(matrix.indices.dtype)
        core = Core(_common(back, out, its_centres), its_centres)
        edges = _edges(out, *core)
        if 2 * np.count_nonzero(covered[edges]) <= len(edges):
            covered[edges] = True
            yield core


@kernel
def _trawl(
    out: Lists, back: Lists, anchors: Integers, rank: Integers, min_fans: int, min_centres: int
) -> tuple[list[int], list[int], list[int]]:
    """Cover the graph with cores, starting from each of `anchors` as the first centre.

    Further centres are chosen by rising `rank`, so that no set is tried twice. Returns `areas`,
    `ends` and `centres`: core i has `areas[i]` edges and the centres `centres[ends[i]:ends[i +
    1]]`.
    """
    covered, tally = np.zeros(len(out[1]), np.bool_), np.zeros(len(rank), np.int64)
    chosen = np.empty(min_centres, anchors.dtype)
    areas, ends, all_centres = [], [0], []
    for anchor in anchors:
        stack = [(1, anchor, _of(back, anchor))]
        while stack:
            depth, centre, fans = stack.pop()
            chosen[depth - 1] = centre
            fans = _still_free(out, covered, fans, chosen[:depth])
            if len(fans) < min_fans:
                continue
            if depth < min_centres:
                links = _free_links(out, covered, rank, fans, centre, min_centres - depth)
                shared = _by_centre(links, tally, min_fans)
                if len(shared) >= min_centres - depth:
                    for other, its_fans in shared:
                        stack.append((depth + 1, other, its_fans))
                continue
            centres = _common(out, back, fans)
            edges = _edges(out, _common(back, out, centres), centres)
            for edge in edges:
                covered[edge] = True
            for member in centres:
                all_centres.append(member)
            areas.append(len(edges))
            ends.append(len(all_centres))
    return areas, ends, all_centres


@kernel
def _free_links(
    out: Lists, covered: Mask, rank: Integers, fans: Integers, last: int, needed: int
) -> tuple[Integers, Integers]:
    """Return the free edges to centres ranked after `last`, of fans with `needed` such edges."""
    starts, neighbours = out
    room = count = 0
    for fan in fans:
        room += starts[fan + 1] - starts[fan]
    sources, targets = np.empty(room, fans.dtype), np.empty(room, fans.dtype)
    for fan in fans:
        before = count
        for edge in range(starts[fan], starts[fan + 1]):
            if not covered[edge] and rank[neighbours[edge]] > rank[last]:
                sources[count], targets[count] = fan, neighbours[edge]
                count += 1
        if count - before < needed:
            count = before
    return sources[:count], targets[:count]


@kernel
def _by_centre(
    links: tuple[Integers, Integers], tally: Integers, min_fans: int
) -> list[tuple[int, Integers]]:
    """Group the links by centre, and return each centre that has enough fans, with those fans.

    The centre with the most fans comes last. `tally` is scratch space, all zeros before and after.
    """
    fans, centres = links
    for centre in centres:
        tally[centre] += 1
    popular = [0][:0]
    for place in range(len(centres)):
        if tally[centres[place]] >= min_fans:
            heappush(popular, tally[centres[place]] * len(centres) + place)
        tally[centres[place]] = 0
    shared, sorted_fans, filled = [], np.empty(len(fans), fans.dtype), 0
    while popular:
        count, place = divmod(heappop(popular), len(centres))
        shared.append((centres[place], sorted_fans[filled : filled + count]))
        filled += count
        tally[centres[place]] = filled  # The end of its fans, which are filled in from there.
    for place in range(len(centres) - 1, -1, -1):
        if tally[centres[place]]:
            tally[centres[place]] -= 1
            sorted_fans[tally[centres[place]]] = fans[place]
    for centre, _ in shared:
        tally[centre] = 0
    return shared


@kernel
def _still_free(out: Lists, covered: Mask, fans: Integers, centres: Integers) -> Integers:
    """Return the fans whose edges to these centres are all free."""
    free, count = np.empty_like(fans), 0
    for fan in fans:
        for centre in centres:
            if covered[_edge(out, fan, centre)]:
                break
        else:
            free[count] = fan
            count += 1
    return free[:count]


@kernel
def _common(lists: Lists, opposite: Lists, nodes: Integers) -> Integers:
    """Return the neighbours that all the nodes share. `opposite` is `lists` reversed."""
    shortest = _of(lists, nodes[0])
    for node in nodes:
        if len(_of(lists, node)) < len(shortest):
            shortest = _of(lists, node)
    common, count = np.empty_like(shortest), 0
    for neighbour in shortest:
        for node in nodes:
            if _edge(opposite, neighbour, node) < 0:
                break
        else:
            common[count] = neighbour
            count += 1
    return common[:count]


@kernel
def _edges(out: Lists, fans: Integers, centres: Integers) -> Integers:
    edges = np.empty(len(fans) * len(centres), np.int64)
    for place in range(len(edges)):
        edges[place] = _edge(out, fans[place // len(centres)], centres[place % len(centres)])
    return edges


@kernel
def _edge(lists: Lists, node: int, neighbour: int) -> int:
    """Return the index of the edge from `node` to `neighbour`, or -1 if there is none."""
    starts, neighbours = lists
    low, high = int(starts[node]), int(starts[node + 1])
    while low < high:
        middle = (low + high) // 2
        if neighbours[middle] == neighbour:
            return middle
        low, high = (middle + 1, high) if neighbours[middle] < neighbour else (low, middle)
    return -1


@kernel
def _of(lists: Lists, node: int) -> Integers:
    return lists[1][lists[0][node] : lists[0][node + 1]]
