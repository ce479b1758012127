"""Long lists, a page at a time. Each list of a view has a parameter of its own in the address."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import flask

PER_PAGE = 20


class Paged(NamedTuple):
    parameter: str
    rows: list[Any]
    total: int
    number: int
    last: int


def paged(
    parameter: str, total: int, fetch: Callable[[slice], list[Any]], size: int = PER_PAGE
) -> Paged:
    """A page past the last one is the last."""
    last = max(math.ceil(total / size), 1)
    number = min(wanted_page(parameter), last)
    rows = fetch(slice((number - 1) * size, number * size)) if total else []
    return Paged(parameter, rows, total, number, last)


def wanted_page(parameter: str) -> int:
    return max(flask.request.args.get(parameter, 1, type=int), 1)


def limit(places: slice) -> str:
    return f"LIMIT {places.stop - places.start} OFFSET {places.start}"
