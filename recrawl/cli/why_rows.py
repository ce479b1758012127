"""The rows that `recrawl why` reads: all of a workdir's, or only the few that one story needs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from recrawl.storage import database, lookup, tables, views
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.web.urls import origin_of
from schemas.tables import TABLES, columns

MAX_TARGETS = 500
"""The targets of a page with more links are not gathered."""
MAX_CHAIN = 25
_MAX_ROWS = 50  # For one key in one table.

_OF_OTHER_PAGES = (
    "url, fetched_at, outcome, detail, status, check_kind, reused, redirect_url, redirect_delay"
)
_MENTIONED = """
    SELECT unnest([url, redirect_url]) FROM stored.pages
    UNION SELECT unnest([url, redirect_url]) FROM stored.previous
    UNION SELECT page_url FROM stored.all_aliases
"""


class Source(NamedTuple):
    db: Connection
    """It has the usual views."""
    is_whole: bool = True
    cut: frozenset[str] = frozenset()
    """The tables in which more rows may lead to the URL than were gathered."""


@contextmanager
def whole(run: Run) -> Iterator[Source]:
    with views.session(run) as db:
        yield Source(db)


@contextmanager
def around(run: Run, url: str, twins: Iterable[str]) -> Iterator[Source]:
    with (
        TemporaryDirectory() as spill,
        database.connect(Path(spill), run.settings.database.memory_limit) as db,
    ):
        db.execute("SET parquet_metadata_cache = true")
        views.create_on_tables(db)
        rows = _Rows(db, run)
        rows.gather({url}, is_whole=True)
        counts = rows.gather({f"to {url}"}, is_whole=False)
        query = f"SELECT unnest(links) FROM stored.settled WHERE distinct_links <= {MAX_TARGETS}"
        wanted = {f"at {origin_of(url)}", *twins, *_column(db, query)}
        known = {url}
        for _ in range(MAX_CHAIN + 2):
            rows.gather(wanted - known, is_whole=False)
            known |= wanted
            if (wanted := _column(db, _MENTIONED)) <= known:
                break
        yield Source(db, False, frozenset(t for t, count in counts.items() if count == _MAX_ROWS))


class _Rows:
    def __init__(self, db: Connection, run: Run) -> None:
        self._db = db
        self._indexes = {table: lookup.Index(db, run.workdir, table) for table in lookup.KEYS}
        self._gathered: set[tuple[Path, int]] = set()

    def gather(self, keys: set[str], is_whole: bool) -> dict[str, int]:
        """Returns how many rows it has found in each table."""
        hashes = lookup.hashes(self._db, keys)
        found = {table: index.find(hashes, _MAX_ROWS) for table, index in self._indexes.items()}
        for table, places in found.items():
            if new := places - self._gathered:
                self._gathered |= new
                self._copy(table, new, _selected(table, is_whole))
        return {table: len(places) for table, places in found.items()}

    def _copy(self, table: str, places: set[tuple[Path, int]], selected: str) -> None:
        parts = {part: number for number, part in enumerate({part for part, _ in places})}
        rows = tables.select_from(table, list(parts), with_places=True)
        # The first condition lets DuckDB skip most of a large part.
        self._db.execute(
            f"""
            INSERT INTO stored.{table} BY NAME SELECT {selected} FROM ({rows})
            WHERE row_number IN ({", ".join(str(row) for _, row in places)})
                AND [part_number, row_number] IN (SELECT unnest(?::BIGINT[][]))
            """,
            [[[parts[part], row] for part, row in places]],
        )


def _selected(table: str, is_whole: bool) -> str:
    names = columns(TABLES[table])
    if "links" in names and not is_whole:
        return _OF_OTHER_PAGES
    return ", ".join(f'"{name}"' for name in names if name != "content")


def _column(db: Connection, query: str) -> set[str]:
    return {value for (value,) in db.execute(query).fetchall() if value is not None}
