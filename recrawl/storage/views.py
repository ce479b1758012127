"""Gives a database the SQL views over a workdir's tables.

Each table is read from the parts that it has at that moment, and DuckDB is told their true number
of rows. A view is checked only when it is used, so defining them all is quick.
"""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import gettempdir

from recrawl.schemas.tables import TABLES, Page
from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from recrawl.web.domains import domain_of

Parts = Mapping[str, Sequence[Path]]

_SMALL = 2**18
_SHORTCUTS = {
    "reopened": ("stored.current", "stored.pages"),
    "previous": ("stored.settled", "stored.fetched"),
    "previous_checks": ("stored.known_checks", "stored.checks"),
}
"""While such a table is empty, the first view equals the second, which is much quicker to plan."""
_PAGE_WEIGHT = 10
"""A page counts as this many rows. DuckDB sees neither how wide it is, nor that the views' filters
keep nearly all, and would otherwise hold the pages in memory for a join."""


@contextmanager
def connect(
    spill: Path, memory_limit: int, parts: Parts, *, reads_more: bool = False
) -> Iterator[Connection]:
    """Small tables get a borrowed database, unless the caller `reads_more` than them."""
    with suppress(FileNotFoundError):
        size = sum(path.stat().st_size for paths in parts.values() for path in paths[:100])
        reads_more |= size > _SMALL
    if reads_more:
        with database.connect(spill, memory_limit) as db:
            define(db, parts)
            yield db
        return
    with database.borrowed(spill, memory_limit, _set_up) as db:
        db.execute("".join(f"DROP VIEW IF EXISTS stored.{it};" for it in TABLES.keys() - parts))
        point_to(db, parts)
        yield db


def session(run: Run, *, reads_more: bool = False) -> AbstractContextManager[Connection]:
    """A database with all views. Its user needs no lock, nor the right to write to the workdir."""
    limit = run.settings.database.memory_limit
    return connect(_spill(run.workdir), limit, parts_of(run.workdir), reads_more=reads_more)


def lasting(run: Run) -> Connection:
    """The same for a user's program. It closes once nothing refers to it."""
    db = database.opened(_spill(run.workdir), run.settings.database.memory_limit)
    define(db, parts_of(run.workdir))
    return db


def parts_of(workdir: Workdir, names: Iterable[str] = TABLES) -> Parts:
    return {table: workdir.parts(table) for table in names}


def define(db: Connection, parts: Parts) -> None:
    """A query that needs any other table fails."""
    _set_up(db)
    point_to(db, parts)


def _set_up(db: Connection) -> None:
    db.execute(_deferred(definitions()))
    database.define_function(db, "domain_of", domain_of)


def point_to(db: Connection, parts: Parts) -> None:
    """Makes the view `stored.TABLE` read these parts."""
    for table, paths in parts.items():
        query = tables.select_from(table, paths, rows=_rows(db, table, paths))
        db.execute(_deferred(f"CREATE VIEW stored.{table} AS {query}"))
        if shortcut := _SHORTCUTS.get(table):
            view, source = shortcut
            [usual] = re.findall(rf"CREATE VIEW {view} AS[^;]+", definitions())
            db.execute(_deferred(usual if paths else f"CREATE VIEW {view} AS FROM {source}"))


def _deferred(sql: str) -> str:
    return re.sub(r"CREATE VIEW (\S+)", r"CREATE OR REPLACE VIEW \1 WITH (defer_binding)", sql)


@cache
def definitions() -> str:
    """The SQL for all macros and views but those of the tables themselves."""
    scripts = (files("recrawl.schemas") / f"{name}.sql" for name in ("urls", "chains", "views"))
    return "CREATE SCHEMA IF NOT EXISTS stored;" + "".join(it.read_text("utf-8") for it in scripts)


def _rows(db: Connection, table: str, parts: Sequence[Path]) -> int | None:
    """DuckDB counts one file by itself, but takes several to be as large as the first."""
    weight = _PAGE_WEIGHT if issubclass(TABLES[table], Page) else 1
    if len(parts) * weight > 1:
        with suppress(database.SqlError):  # A damaged part is for the checksums to find.
            listed = ", ".join(map(database.input_file, parts))
            query = f"SELECT sum(num_rows) FROM parquet_file_metadata([{listed}])"
            return weight * int(db.execute(query).fetchall()[0][0])
    return None


def _spill(workdir: Workdir) -> Path:
    is_writable = os.access(workdir.checkpoints, os.W_OK)
    return (
        workdir.checkpoints if is_writable else Path(gettempdir())
    ) / f"query-{uuid.uuid4().hex}"
