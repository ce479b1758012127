"""Gathers the few rows of a large workdir that `recrawl why` needs, behind the usual views."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from recrawl.storage import database, lookup, tables, views
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.web.urls import origin_of
from schemas.tables import TABLES, columns

MAX_SOURCES = 40
"""Of the URLs that redirect to one, or stand for it, more than this may not all be gathered."""
MAX_TARGETS = 500
"""The targets of a page with more links are not gathered."""
MAX_CHAIN = 25
_SPARE = 10  # For the rows of other URLs with a similar hash.

_OF_OTHER_PAGES = (
    "url, fetched_at, outcome, detail, status, check_kind, reused, redirect_url, redirect_delay"
)
_MENTIONED = """
    SELECT unnest([url, redirect_url]) FROM stored.pages
    UNION SELECT unnest([url, redirect_url]) FROM stored.previous
    UNION SELECT page_url FROM stored.all_aliases
"""


@contextmanager
def session(run: Run, url: str, twins: Iterable[str]) -> Iterator[Connection]:
    with (
        TemporaryDirectory() as spill,
        database.connect(Path(spill), run.settings.database.memory_limit) as db,
    ):
        db.execute("SET parquet_metadata_cache = true")
        views.create_on_tables(db)
        rows = _Rows(db, run)
        rows.gather({url}, is_whole=True)
        query = f"SELECT unnest(links) FROM stored.settled WHERE distinct_links <= {MAX_TARGETS}"
        wanted = {f"to {url}", f"at {origin_of(url)}", *twins, *_column(db, query)}
        known = {url}
        for _ in range(MAX_CHAIN + 2):
            rows.gather(wanted - known, is_whole=False)
            known |= wanted
            if (wanted := _column(db, _MENTIONED)) <= known:
                break
        yield db


class _Rows:
    def __init__(self, db: Connection, run: Run) -> None:
        self._db = db
        self._indexes = {table: lookup.Index(db, run.workdir, table) for table in lookup.KEYS}
        self._gathered: set[tuple[Path, int]] = set()

    def gather(self, keys: set[str], is_whole: bool) -> None:
        hashes = lookup.hashes(self._db, keys)
        for table, index in self._indexes.items():
            if places := index.find(hashes, MAX_SOURCES + _SPARE) - self._gathered:
                self._gathered |= places
                self._copy(table, places, _selected(table, is_whole))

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
