"""An open cache, and the look-ups that several views share. Any thread may use it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recrawl.explorer import preparing
from recrawl.explorer.preparing import State
from recrawl.graph.network import Network
from recrawl.storage import database
from recrawl.storage.run import Run

Row = dict[str, Any]

_MEMORY = 300 * 10**6
_SHOWN = "id, url, title, score, outcome, detail, status, fate"


class Cache:
    """It shows one state of the workdir, whatever happens to that later."""

    def __init__(self, run: Run, state: State, file: Path, spill: Path) -> None:
        self.run, self.state = run, state
        is_built = preparing.has_network(run)
        self.analysis = preparing.analysis_of(run.workdir) if is_built else None
        self.network = Network.open(run.workdir.network_file) if is_built else None
        self.db = database.opened(spill, _MEMORY)
        self.db.execute(f"SET threads = 2; ATTACH {database.literal(file)} AS cache (READ_ONLY)")
        self.scores = self.numbers("SELECT score FROM cache.scores")
        self.has_pageranks: bool = self.rows("FROM cache.facts")[0]["has_pageranks"]

    @property
    def site_level(self) -> str | None:
        """What the analysis takes for a site."""
        level: str | None = (self.analysis or {}).get("sites", {}).get("level")
        return level

    def rows(self, sql: str, *values: object) -> list[Row]:
        with self.db.cursor() as db:
            return database.records(db.execute(sql, values))

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def numbers(self, sql: str, *values: object) -> NDArray[Any]:
        with self.db.cursor() as db:
            [column] = db.execute(sql, values).fetchnumpy().values()
        return np.asarray(column)

    def count(self, rows: str, *values: object) -> int:
        return int(self.numbers(f"SELECT count(*) FROM ({rows})", *values)[0])

    def keys(self, texts: Iterable[str]) -> list[int]:
        return self.numbers("SELECT hash(unnest(?::VARCHAR[]))", [*texts]).tolist()  # type: ignore[no-any-return]

    def urls(self, urls: Sequence[str]) -> list[Row]:
        """The rows of those of the URLs that are known, in their order."""
        rows = self.rows(f"FROM cache.urls WHERE {among('key', self.keys(urls))} ORDER BY id DESC")
        found = {row["url"]: row for row in rows}
        return [found[url] for url in dict.fromkeys(urls) if url in found]

    def nodes(self, ids: Iterable[int]) -> list[Row]:
        """The same for nodes, with only the columns that a list shows."""
        ids = [*map(int, ids)]
        found = {
            r["id"]: r
            for r in self.rows(f"SELECT {_SHOWN} FROM cache.urls WHERE {among('id', ids)}")
        }
        return [found[node] for node in ids if node in found]

    def best(self, ids: NDArray[Any], places: slice) -> list[Row]:
        """Some places of the nodes, by falling score and then by ID."""
        scores = self.scores[ids]
        if places.stop < len(ids):  # Sorting a million in-links would take too long.
            is_near = scores >= np.partition(scores, -places.stop)[-places.stop]
            ids, scores = ids[is_near], scores[is_near]
        return self.nodes(ids[np.lexsort((ids, -scores))[places]])

    def community_of(self, node: int | None) -> Row | None:
        ranks = self.row("SELECT site FROM cache.ranks WHERE id = ?", node)
        return ranks and self.row("FROM cache.communities WHERE id = ?", ranks["site"])


def among(column: str, numbers: Iterable[int]) -> str:
    """A condition that DuckDB applies while it scans, and so before it reads the other columns."""
    listed = ", ".join(map(str, numbers))
    return f"{column} IN ({listed})" if listed else "false"
