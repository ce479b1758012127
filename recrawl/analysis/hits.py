"""Kleinberg's hubs and authorities: the leading singular vectors of the adjacency matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from recrawl.analysis.chosen import Chosen, nodes_of
from recrawl.analysis.matrices import (
    Floats,
    Integers,
    Matrix,
    adjacency,
    among,
    multiplier,
    reverse,
)
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check

_PLAIN_STEPS = 15
_LANCZOS_VECTORS = 16
_LANCZOS_RESTARTS = 20


class Hits(NamedTuple):
    hubs: Floats
    authorities: Floats
    """The hubs' scores add up to 1, and so do the authorities', unless there are no edges."""
    base_set: int
    """The number of nodes that took part. The others score 0."""
    converged: bool


def hits(
    network: Network,
    *,
    roots: Chosen | None = None,
    root_in_links: int | None = DEFAULT.root_in_links,
    tolerance: float = DEFAULT.tolerance,
    seed: int = DEFAULT.seed,
) -> Hits:
    check(root_in_links=root_in_links, tolerance=tolerance, seed=seed)
    matrix = adjacency(network)
    if roots is None:
        return hits_of(matrix, tolerance)
    base = base_set(matrix, nodes_of(network, roots), root_in_links, seed)
    found = hits_of(among(matrix, base), tolerance)
    hubs, authorities = np.zeros((2, network.num_nodes))
    hubs[base], authorities[base] = found.hubs, found.authorities
    return found._replace(hubs=hubs, authorities=authorities)


def hits_of(matrix: Matrix, tolerance: float = DEFAULT.tolerance) -> Hits:
    size = matrix.shape[0]
    if not matrix.nnz:
        return Hits(np.zeros(size), np.zeros(size), size, converged=True)
    over_out_links, over_in_links = multiplier(matrix), multiplier(reverse(matrix))
    authorities, converged = _leading_vector(
        lambda scores: over_in_links(over_out_links(scores)),
        over_in_links(np.ones(size)),
        tolerance,
    )
    return Hits(_shares(over_out_links(authorities)), authorities, size, converged)


def base_set(matrix: Matrix, roots: Integers, in_links: int | None, seed: int) -> Integers:
    """Return the roots, their targets and up to `in_links` random sources of each, ascending.

    `matrix` needs to hold only the edges that start or end at a root.
    """
    pointing = reverse(matrix[:, roots])
    rng = np.random.default_rng(seed)
    sources = [
        rng.permutation(of_root)[:in_links]
        for of_root in np.split(pointing.indices, pointing.indptr[1:-1])
    ]
    return np.unique(np.concatenate([roots, matrix[roots].indices, *sources]))


def _leading_vector(
    step: Callable[[Floats], Floats], scores: Floats, tolerance: float
) -> tuple[Floats, bool]:
    """Return the leading eigenvector of `step`, and whether the search converged.

    Kleinberg's iteration is tried first, since it shares the score fairly between groups that tie.
    It converges slowly when two groups nearly tie, so Lanczos' method then takes over.
    """
    for _ in range(_PLAIN_STEPS):
        scores, before = _shares(step(scores)), scores
        if np.abs(scores - before).sum() <= tolerance:
            return scores, True
    size = len(scores)
    try:
        _, vectors = eigsh(
            LinearOperator((size, size), step, dtype=float),
            k=1,
            which="LA",
            v0=scores,
            ncv=min(size, _LANCZOS_VECTORS),
            maxiter=_LANCZOS_RESTARTS,
            tol=tolerance,
            rng=0,
        )
    except ArpackNoConvergence:
        return scores, False
    return _shares(step(np.abs(vectors[:, 0]))), True


def _shares(scores: Floats) -> Floats:
    scores /= scores.sum()
    return scores
