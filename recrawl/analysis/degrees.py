"""In- and out-degrees. A self-loop counts in both."""

from typing import NamedTuple

import numpy as np

from recrawl.analysis.matrices import Integers, adjacency, in_degrees, out_degrees
from recrawl.analysis.power_law import PowerLaw, power_law
from recrawl.graph.network import Network
from recrawl.settings.analysis import DEFAULT, check


class Degrees(NamedTuple):
    in_degrees: Integers
    out_degrees: Integers
    in_fit: PowerLaw | None
    out_fit: PowerLaw | None
    """Either fit is None if there are too few nodes or different degrees to fit anything."""


def degrees(network: Network, *, seed: int = DEFAULT.seed) -> Degrees:
    check(seed=seed)
    matrix = adjacency(network)
    inward, outward = in_degrees(matrix), out_degrees(matrix)
    return Degrees(inward, outward, power_law(inward, seed), power_law(outward, seed))


def distribution(degrees: Integers) -> list[tuple[int, int]]:
    """Return each degree that occurs, with its number of nodes."""
    values, counts = np.unique(degrees, return_counts=True)
    return list(zip(values.tolist(), counts.tolist(), strict=True))
