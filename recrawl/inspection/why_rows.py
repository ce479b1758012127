"""The rows that `recrawl why` reads: all of a workdir's, or only the few that one story needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from recrawl.identity import define_folds
from recrawl.schemas.tables import TABLES, columns
from recrawl.storage import Connection, Run, database, lookup, scripts, tables, views
from recrawl.web.urls import origin_of

MAX_TARGETS = 500
"""The targets of a page with more links are not gathered."""
MAX_CHAIN = 25
_MAX_ROWS = 50  # The most rows that are gathered for one key in one table.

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
    describe_targets: Callable[[], object]
    """Defines `target_facts` for why.sql, from the table `targets`."""
    is_whole: bool = True
    cut: frozenset[str] = frozenset()
    """The tables in which more rows may lead to the URL than were gathered."""


def whole(db: Connection, run: Run) -> Source:
    return Source(db, partial(_from_tables, db, run))


def twins(url: str) -> list[str]:
    """The URLs that differ only in the scheme, `www.` or a closing slash."""
    rest = url.partition("://")[2].removeprefix("www.").removesuffix("/")
    return [*map("".join, product(["http://", "https://"], ["", "www."], [rest], ["", "/"]))]


@contextmanager
def gatherer(run: Run) -> Iterator["Gatherer"]:
    with (
        TemporaryDirectory() as spill,
        database.connect(Path(spill), run.settings.database.memory_limit) as db,
    ):
        views.define(db, {})
        yield Gatherer(db, run)


class Gatherer:
    """Copies the rows of one story at a time into empty tables. It is slow to make."""

    def __init__(self, db: Connection, run: Run) -> None:
        for table in TABLES:
            db.execute(f"CREATE TABLE stored.{table} AS {tables.no_rows(table)}")
        self._db, self._gathered = db, set[tuple[Path, int]]()
        self.renew(run)

    def renew(self, run: Run) -> None:
        """Call when the tables have changed."""
        self._run = run
        self._indexes = {table: lookup.Index(self._db, run.workdir, table) for table in lookup.KEYS}

    @contextmanager
    def around(
        self, url: str, describe_targets: Callable[[], object] | None = None
    ) -> Iterator[Source]:
        """The rows of the URL's targets take longest. `describe_targets` makes them needless."""
        db, self._gathered = self._db, set()
        db.begin()
        try:
            self._gather({url}, is_whole=True)
            counts = self._gather({f"to {url}"}, is_whole=False)
            wanted, known = {f"at {origin_of(url)}", *twins(url)}, {url}
            if not describe_targets:
                few = f"FROM stored.settled WHERE distinct_links <= {MAX_TARGETS}"
                wanted |= _column(db, f"SELECT unnest(links) {few}")
            for _ in range(MAX_CHAIN + 2):
                self._gather(wanted - known, is_whole=False)
                known |= wanted
                if (wanted := _column(db, _MENTIONED)) <= known:
                    break
            templates = tables.select_from(
                db, name := "template_links", self._run.workdir.parts(name)
            )
            sql = f"INSERT INTO stored.{name} FROM ({templates}) WHERE host = web.host_of(?)"
            db.execute(sql, [url])
            cut = frozenset(table for table, count in counts.items() if count == _MAX_ROWS)
            yield Source(db, describe_targets or partial(_from_tables, db, self._run), False, cut)
        finally:
            db.rollback()

    def _gather(self, keys: set[str], is_whole: bool) -> dict[str, int]:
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
        rows = tables.select_from(self._db, table, list(parts), is_numbered=True)
        # The first condition lets DuckDB skip most of a large part.
        self._db.execute(
            f"""
            INSERT INTO stored.{table} BY NAME SELECT {selected} FROM ({rows})
            WHERE row_number IN ({", ".join(str(row) for _, row in places)})
                AND [part_number, row_number] IN (SELECT unnest(?::BIGINT[][]))
            """,
            [[[parts[part], row] for part, row in places]],
        )


def _from_tables(db: Connection, run: Run) -> None:
    define_folds(db, run)
    scripts.run(db, __package__, "why_targets")


def _selected(table: str, is_whole: bool) -> str:
    names = columns(TABLES[table])
    if "links" in names and not is_whole:
        return _OF_OTHER_PAGES
    return ", ".join(f'"{name}"' for name in names if name != "content")


def _column(db: Connection, query: str) -> set[str]:
    return {value for (value,) in db.execute(query).fetchall() if value is not None}
