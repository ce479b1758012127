"""Gives a database the SQL views over a workdir's tables.

Each table is read from the parts that it has at that moment, and DuckDB is told their true number
of rows. A view is checked only when it is used, so defining them all is quick.
"""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from recrawl.schemas.tables import TABLES, Page
from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

Parts = Mapping[str, Sequence[Path]]

_PAGE_WEIGHT = 10
"""A page counts as this many rows. DuckDB sees neither how wide it is, nor that the views' filters
keep nearly all, and would otherwise hold the pages in memory for a join."""


@contextmanager
def session(run: Run) -> Iterator[Connection]:
    """A database with all views. Its user needs no lock, nor the right to write to the workdir."""
    with (
        TemporaryDirectory(prefix="query-", dir=_spill_folder(run.workdir)) as spill,
        database.connect(Path(spill), run.settings.database.memory_limit) as db,
    ):
        define(db, parts_of(run.workdir))
        yield db


def lasting(run: Run) -> Connection:
    """The same for a user's program. It closes once nothing refers to it."""
    spill = _spill_folder(run.workdir) / f"query-{uuid.uuid4().hex}"
    define(db := database.opened(spill, run.settings.database.memory_limit), parts_of(run.workdir))
    return db


def parts_of(workdir: Workdir, names: Iterable[str] = TABLES) -> Parts:
    return {table: workdir.parts(table) for table in names}


def define(db: Connection, parts: Parts) -> None:
    """A query that needs any other table fails."""
    db.execute(re.sub(r"(CREATE VIEW \S+)", r"\1 WITH (defer_binding)", definitions()))
    point_to(db, parts)


def point_to(db: Connection, parts: Parts) -> None:
    """Makes the view `stored.TABLE` read these parts."""
    for table, paths in parts.items():
        query = tables.select_from(table, paths, rows=_rows(db, table, paths))
        db.execute(f"CREATE OR REPLACE VIEW stored.{table} WITH (defer_binding) AS {query}")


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


def _spill_folder(workdir: Workdir) -> Path:
    return workdir.checkpoints if os.access(workdir.checkpoints, os.W_OK) else Path(gettempdir())
