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

from recrawl.schemas.tables import TABLES
from recrawl.storage import database, loading, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from recrawl.web.domains import domain_of

Parts = Mapping[str, Sequence[Path]]

_SMALL = 2**18
_SHORTCUTS = {
    "reopened": ("current", "pages"),
    "previous": ("settled", "fetched"),
    "previous_checks": ("known_checks", "checks"),
}
"""While such a table is empty, the first view equals the second, which is much quicker to plan."""
_LOADED = ("latest", "fetched")
"""The views that small work gets as tables. They read only the pages and what is reopened."""


@contextmanager
def connect(
    spill: Path, memory_limit: int, parts: Parts, others: Sequence[Path] = ()
) -> Iterator[Connection]:
    """Small work gets a borrowed database. `others` has the further files to read."""
    if not _are_small(*parts.values(), others):
        with database.connect(spill, memory_limit) as db:
            define(db, parts)
            yield db
        return
    with borrowed(spill, memory_limit) as db:
        for table in TABLES.keys() - parts:
            loading.hide(db, table)
        point_to(db, parts)
        yield db


def borrowed(spill: Path, memory_limit: int) -> AbstractContextManager[Connection]:
    """A database with one thread, for work that reads no table."""
    return database.borrowed(spill, memory_limit, _set_up_for_loading)


def session(run: Run, others: Sequence[Path] = ()) -> AbstractContextManager[Connection]:
    """A database with all views. Its user needs no lock, nor the right to write to the workdir."""
    limit = run.settings.database.memory_limit
    return connect(_spill(run.workdir), limit, parts_of(run.workdir), others)


def lasting(run: Run, parts: Parts) -> Connection:
    """A database with all views, for a user's queries. It closes once nothing refers to it."""
    db = database.opened(_spill(run.workdir), run.settings.database.memory_limit)
    define(db, parts)
    return db


def attach(db: Connection, name: str, workdir: Workdir) -> None:
    """Adds a catalog of this name, with another workdir's views."""
    db.execute(f"ATTACH ':memory:' AS {name}; USE {name}; {_deferred(definitions())}")
    point_to(db, parts_of(workdir))
    db.execute("USE memory")


def parts_of(workdir: Workdir, names: Iterable[str] = TABLES) -> Parts:
    return {table: workdir.parts(table) for table in names}


def define(db: Connection, parts: Parts) -> None:
    """A query that needs any other table fails."""
    db.execute("SET GLOBAL parquet_metadata_cache = true")  # The pages have thousands of parts.
    _set_up(db)
    point_to(db, parts)


def _set_up(db: Connection) -> None:
    db.execute(_deferred(definitions()))
    database.define_function(db, "domain_of", domain_of)


def _set_up_for_loading(db: Connection) -> None:
    _set_up(db)
    db.execute("".join(f"DROP VIEW stored.{view};" for view in _LOADED))


def point_to(db: Connection, parts: Parts) -> None:
    """Makes `stored.TABLE` read these parts."""
    is_small = db in database.notes
    for table, paths in parts.items():
        if is_small:
            loading.load_table(db, table, paths)
        else:
            _replace(db, table, tables.select_from(db, table, paths))
        if table in _SHORTCUTS:
            view, equal = _SHORTCUTS[table]
            _replace(db, view, _query_of(view) if paths else f"FROM stored.{equal}")
    for view in _LOADED if is_small else ():
        loading.load_view(db, view, _query_of(view), reads=("pages", "reopened"))


def _replace(db: Connection, view: str, query: str) -> None:
    database.repeat(db, _deferred(f"CREATE VIEW stored.{view} AS {query}"))


@cache
def _query_of(view: str) -> str:
    return str(re.findall(rf"CREATE VIEW stored.{view} AS([^;]+)", definitions())[0])


def statement_of(view: str) -> str:
    """The one that defines this public view anew, if there is such a view."""
    found = re.findall(rf"CREATE (VIEW {view} AS[^;]+)", definitions())
    return "".join(f"CREATE OR REPLACE {it}" for it in found)


def _deferred(sql: str) -> str:
    return re.sub(r"CREATE VIEW (\S+)", r"CREATE OR REPLACE VIEW \1 WITH (defer_binding)", sql)


@cache
def definitions(*, is_public: bool = False) -> str:
    """The SQL for all macros and views but those of the tables themselves."""
    names = ("urls", "views") if is_public else ("urls", "views", "chains", "hashes")
    scripts = (files("recrawl.schemas") / f"{name}.sql" for name in names)
    return "CREATE SCHEMA IF NOT EXISTS stored;" + "".join(it.read_text("utf-8") for it in scripts)


def _are_small(*groups: Sequence[Path]) -> bool:
    """It looks at a hundred files of each group, since more are large anyway."""
    with suppress(FileNotFoundError):
        return sum(path.stat().st_size for paths in groups for path in paths[:100]) <= _SMALL
    return False


def _spill(workdir: Workdir) -> Path:
    folder = workdir.checkpoints if os.access(workdir.checkpoints, os.W_OK) else Path(gettempdir())
    return folder / f"query-{uuid.uuid4().hex}"
