"""The changes since the previous crawl in figures, for the summary and the report."""

from operator import sub
from typing import NamedTuple

from recrawl.storage import Connection

DRIFT = {"the same": 0.9, "edited": 0.5, "mostly new": 0.15, "replaced": 0}
"""The least similarity for each word."""


class Changes(NamedTuple):
    units: dict[str, dict[str, int]]
    drift: dict[str, int]
    """The pages by how similar their texts are. It is empty if none could be compared."""
    moved: int
    stale: int


def of(db: Connection) -> Changes:
    def tally(table: str, *kinds: str) -> dict[str, int]:
        sql = f"SELECT change, count(*) FROM stored.{table} GROUP BY change ORDER BY change"
        return dict.fromkeys(kinds, 0) | dict(db.execute(sql).fetchall())

    [(stale,)] = db.execute("SELECT count(*) FROM stored.latest WHERE reused = 'stale'").fetchall()
    bands = ", ".join(f"count(*) FILTER (similarity >= {least})" for least in DRIFT.values())
    [(moved, *counts)] = db.execute(
        f"SELECT count(*) FILTER (url <> previous_url), {bands} FROM stored.page_changes"
    ).fetchall()
    drift = dict(zip(DRIFT, map(sub, counts, [0, *counts]), strict=True)) if counts[-1] else {}
    pages = tally("page_changes", "added", "removed", "changed", "unchanged")
    edges = tally("edge_changes", "added", "removed")
    return Changes({"pages": pages, "edges": edges}, drift, moved, stale)
