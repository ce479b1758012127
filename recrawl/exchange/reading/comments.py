"""What the comments at the top of an edge list say about its graph."""

import re
from typing import NamedTuple

_MATRIX_BANNER = re.compile(r"\s*%+\s*MatrixMarket\b", re.IGNORECASE)
_SYMMETRIC = re.compile(r"symmetric|hermitian", re.IGNORECASE)
# As SNAP writes it, as KONECT does, and as a key with a value.
_UNDIRECTED = re.compile(
    r"(?<!not )(?<!not an )\bundirected\b(?!\W{0,3}(?:false|no|0)\b)"
    r"|^\s*%\s*sym\b"
    r"|\bdirected\W{0,2}[:=]\W{0,2}(?:false|no|0)\b",
    re.IGNORECASE,
)
# This wins, since a comment may name an undirected version too.
_DIRECTED = re.compile(r"(?<!not )(?<!not a )(?<![\w-])directed\b(?!\W{0,4}(?:false|no|0)\b)", re.I)


class Preamble(NamedTuple):
    is_matrix: bool
    """In Matrix Market's format, the first row gives the sizes, and the others count from 1."""
    is_dense: bool
    undirected_by: str | None
    """The comment that calls the graph undirected."""

    @classmethod
    def of(cls, comments: list[str]) -> "Preamble":
        if banner := next(filter(_MATRIX_BANNER.match, comments), None):
            is_dense = "array" in banner.lower().split()
            return cls(True, is_dense, banner if _SYMMETRIC.search(banner) else None)
        if any(map(_DIRECTED.search, comments)):
            return cls(False, False, None)
        return cls(False, False, next(filter(_UNDIRECTED.search, comments), None))
