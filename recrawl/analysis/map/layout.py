"""Gives every site a position, a size and a colour. The leading sites are the ones on the map."""

import colorsys
from typing import NamedTuple

import numpy as np

from recrawl.analysis.communities import weighted
from recrawl.analysis.map.forces import laid_out
from recrawl.analysis.matrices import Floats, Integers, Mask, Matrix, among

MOST_SITES = 1000
SIZE = np.array([1200.0, 860.0])
PALETTE = (
    *(0x3B78C4, 0xE8822E, 0x3A9E5F, 0xD64550, 0x8E63C5, 0x1FAEBF),
    *(0xD9B521, 0xDE6FB4, 0x8C5A3C, 0x93B83A, 0x27407A, 0x1D6B62),
)
"""The colours of the groups with the most PageRank. Further ones get pale colours."""
ALONE = 0xB9C1CC

_COVERED = 0.1  # The share of the map that circles cover, unless the largest is then too large.
_RADII = (2.2, 46.0)
_LINKS_PER_SITE = 3
_GOLDEN = (5**0.5 - 1) / 2


class Layout(NamedTuple):
    """An array for each column of the table `communities`, with a value for each site."""

    x: Floats
    y: Floats
    radius: Floats
    colour: Integers
    is_on_map: Mask


def layout_of(
    links: Matrix, community: Integers, pagerank: Floats, coloured: Integers, seed: int
) -> Layout:
    """`coloured` has the number of each site's colour, or -1 for grey."""
    is_on_map = np.zeros(len(community), bool)
    is_on_map[np.argsort(-pagerank.round(14), stable=True)[:MOST_SITES]] = True
    radius, points = _radii(pagerank, is_on_map), np.zeros((len(community), 2))
    if len(shown := np.flatnonzero(is_on_map)):
        groups = np.unique(community[shown], return_inverse=True)[1]
        weights = weighted(among(links, shown)).toarray()
        points[shown] = laid_out(weights, groups, radius[shown], SIZE, seed)
        points[~is_on_map] = _among_their_own(points, community, is_on_map, seed)
    x, y = points.round(1).T.copy()
    return Layout(x, y, radius.round(1), _colours(coloured), is_on_map)


def strongest_links(links: Matrix, shown: Integers) -> tuple[list[tuple[int, int]], int]:
    """Return the pairs of sites that get a line, and the number of all linked pairs among them.

    Of a site's equally strong links, those to sites with few others come first.
    """
    weights = weighted(among(links, shown)).toarray()
    merit = weights / np.sqrt(weights.sum(axis=0) + 1)
    pairs = {
        (int(shown[min(site, other)]), int(shown[max(site, other)]))
        for site, best in enumerate(np.argsort(-merit, stable=True)[:, :_LINKS_PER_SITE])
        for other in best
        if weights[site, other]
    }
    return sorted(pairs), int(np.count_nonzero(weights)) // 2


def _radii(pagerank: Floats, is_on_map: Mask) -> Floats:
    """A circle's area is in proportion to its PageRank, down to the least that can be seen."""
    shown = pagerank[is_on_map]
    if not shown.any():
        return np.full(len(pagerank), _RADII[0])
    area = min(_COVERED * SIZE.prod() / np.pi / shown.sum(), _RADII[1] ** 2 / shown.max())
    radii: Floats = np.maximum(np.sqrt(area * pagerank), _RADII[0])
    return radii


def _among_their_own(points: Floats, community: Integers, is_on_map: Mask, seed: int) -> Floats:
    """Scatters the other sites over their communities. Those not on the map lie around it."""
    random, size = np.random.default_rng(seed), community.max() + 1
    numbers, known = community[is_on_map], points[is_on_map]
    counts = np.bincount(numbers, minlength=size)[:, None]

    def means(values: Floats) -> Floats:
        sums = np.column_stack([np.bincount(numbers, column, size) for column in values.T])
        found: Floats = sums / np.maximum(counts, 1)
        return found

    angles = 2 * np.pi * _GOLDEN * np.arange(size)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.6, 0.7, (size, 1))
    centres = np.where(counts, means(known), SIZE * (0.5 + ring))
    spreads = np.maximum(np.sqrt(means((known - centres[numbers]) ** 2)), 4 * _RADII[0])
    others = community[~is_on_map]
    return random.normal(centres[others], spreads[others])


def _colours(numbers: Integers) -> Integers:
    hues = (colorsys.hls_to_rgb(n * _GOLDEN % 1, 0.74, 0.45) for n in range(100))
    pale = [int.from_bytes(bytes(round(255 * part) for part in rgb)) for rgb in hues]
    colours = np.concatenate([PALETTE, np.resize(pale, numbers.max(initial=0)), [ALONE]])
    return colours.astype(int)[numbers]
