"""An open cache, and the look-ups that several views share. Any thread may use it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recrawl.explorer import preparing
from recrawl.explorer.preparing import State, picked
from recrawl.explorer.stories import Stories
from recrawl.graph.network import Network
from recrawl.storage import Run, database, lookup, views

Row = dict[str, Any]

_MEMORY = 300 * 10**6
_SHOWN = """id, url, is_namesake, title, score, outcome, detail, status, fate, reason, noindex,
    content_type"""


class Cache:
    """It shows one state of the workdir, whatever happens to that later."""

    def __init__(self, run: Run, state: State, file: Path, spill: Path) -> None:
        self.run, self.state = run, state
        is_built = preparing.has_network(run)
        self.analysis = preparing.analysis_of(run.workdir) if is_built else None
        self.network = Network.open(run.workdir.network_file) if is_built else None
        self.db = database.opened(spill, _MEMORY)
        views.define(self.db, {})
        self.db.execute(f"SET threads = 2; ATTACH {database.literal(file)} AS cache (READ_ONLY)")
        self.scores = self.numbers("SELECT score FROM cache.scores")
        self.has_pageranks: bool = self.rows("FROM cache.facts")[0]["has_pageranks"]
        self.stories = Stories(self.db.cursor(), run) if run.kind.has_pages else None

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
        with self.db.cursor() as db:
            return [*map(int, lookup.hashes(db, texts))]

    def urls(self, urls: Sequence[str]) -> list[Row]:
        """The rows of those of the URLs that are known, in their order."""
        rows = self.rows(f"{picked('urls', 'key', self.keys(urls))} ORDER BY id DESC")
        found = {row["url"]: row for row in rows}
        return [found[url] for url in dict.fromkeys(urls) if url in found]

    def nodes(self, ids: Iterable[int]) -> list[Row]:
        """The same for nodes, with only the columns that a list shows."""
        return self._in_order("id", [*map(int, ids)])

    def best(self, ids: NDArray[Any], places: slice) -> list[Row]:
        """Some places of the nodes, by falling score and then by ID."""
        return self.nodes(_ranked(ids, self.scores[ids], places))

    def matching(self, condition: str, *values: object) -> tuple[int, Callable[[slice], list[Row]]]:
        """Counts the URLs that meet a condition, and can then give any places of them by score."""
        sql = f"SELECT rowid, coalesce(score, -1) FROM cache.urls WHERE {condition}"
        with self.db.cursor() as db:
            numbers, scores = db.execute(sql, values).fetchnumpy().values()
        return len(numbers), lambda at: self._in_order("rowid", _ranked(numbers, scores, at))

    def community_of(self, node: int | None) -> Row | None:
        ranks = self.row("SELECT site FROM cache.ranks WHERE id = ?", node)
        return ranks and self.row("FROM cache.communities WHERE id = ?", ranks["site"])

    def _in_order(self, column: str, numbers: list[int]) -> list[Row]:
        rows = self.rows(f"SELECT rowid, {_SHOWN} {picked('urls', column, numbers)}")
        found = {row[column]: row for row in rows}
        return [found[number] for number in numbers if number in found]


def _ranked(numbers: Any, scores: Any, places: slice) -> list[int]:
    if places.stop < len(numbers):  # Sorting a million would take too long.
        is_near = scores >= np.partition(scores, -places.stop)[-places.stop]
        numbers, scores = numbers[is_near], scores[is_near]
    return [*map(int, numbers[np.lexsort((numbers, -scores))[places]])]
