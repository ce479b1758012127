"""PageRank by power iteration.

A surfer follows a link with the chance d, the `damping`, and otherwise jumps to a random page, or
to one of `preferred` if that is given. `dangling` says where it goes from a page without links.

Each iteration shrinks the L1 error by the factor d, so the error is at most d / (1 - d) times the
latest change in the scores.
"""

from typing import NamedTuple

import numpy as np

from recrawl.analysis.chosen import Chosen, nodes_of
from recrawl.analysis.matrices import (
    Floats,
    Integers,
    Matrix,
    adjacency,
    multiplier,
    out_degrees,
    reverse,
)
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check


class PageRank(NamedTuple):
    scores: Floats
    """Each node's PageRank. The scores add up to 1."""
    iterations: int


def pagerank(
    network: Network,
    *,
    damping: float = DEFAULT.damping,
    tolerance: float = DEFAULT.tolerance,
    dangling: str = DEFAULT.dangling,
    preferred: Chosen | None = None,
) -> PageRank:
    check(damping=damping, tolerance=tolerance, dangling=dangling)
    jump_to = None if preferred is None else nodes_of(network, preferred)
    return of_matrix(adjacency(network), damping, tolerance, dangling, jump_to)


def of_matrix(
    matrix: Matrix, damping: float, tolerance: float, dangling: str, preferred: Integers | None
) -> PageRank:
    """If the matrix has weights, the surfer takes a link in proportion to its weight."""
    if not (size := matrix.shape[0]):
        return PageRank(np.zeros(0), 0)
    jump_to = slice(None) if preferred is None else preferred
    scores = np.zeros(size)
    choices = len(scores[jump_to])
    scores[jump_to] = 1 / choices

    has_weights = matrix.dtype != bool
    degrees = matrix.sum(axis=1) if has_weights else out_degrees(matrix)
    share_per_link, dead_ends = (
        damping / np.where(degrees, degrees, 1),
        np.flatnonzero(degrees == 0),
    )
    sum_over_in_links = matrix.T.dot if has_weights else multiplier(reverse(matrix))
    del matrix

    error, iterations = 2.0, 0
    while error > tolerance:
        stranded = damping * scores[dead_ends]
        following = sum_over_in_links(scores * share_per_link)
        following[jump_to] += (1 - damping) / choices
        if dangling == "stay":
            following[dead_ends] += stranded
        elif dangling == "uniform":
            following += stranded.sum() / size
        else:
            following[jump_to] += stranded.sum() / choices
        scores -= following
        step = np.abs(scores, out=scores).sum()
        # The first bound also ends the loop when rounding keeps the steps from shrinking.
        error = damping * min(error, step / (1 - damping))
        scores, iterations = following, iterations + 1
    return PageRank(scores / scores.sum(), iterations)
