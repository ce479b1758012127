"""The SQL views over a workdir's tables.

They are defined in crawl.duckdb. That file holds no data, so a user who has it open never
blocks a crawl. The stages attach a copy of their own, which no user can lock.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from recrawl.checkpoints.locks import locked
from recrawl.checkpoints.publish import publish
from recrawl.checkpoints.receipts import Basis, Receipt
from recrawl.schemas.tables import TABLES, columns
from recrawl.storage import database, public_database, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.workdir import EMPTY_PART, Workdir

_SCRIPTS = ("urls.sql", "views.sql")


@contextmanager
def connect(run: Run, spill: Path) -> Iterator[Connection]:
    """A database in memory with the workdir's views, for a stage."""
    with database.connect(spill, run.settings.database.memory_limit) as db:
        use(db, run)
        yield db


@contextmanager
def session(run: Run) -> Iterator[Connection]:
    """The same for a reader, who holds no lock and may not be allowed to write to the workdir."""
    update(run)
    folder = run.workdir.checkpoints if _is_writable(run.workdir) else None
    with TemporaryDirectory(prefix="query-", dir=folder) as spill, connect(run, Path(spill)) as db:
        yield db


def lasting(run: Run) -> Connection:
    """The same for a user's program. It closes once nothing refers to it."""
    folder = run.workdir.checkpoints if _is_writable(run.workdir) else Path(gettempdir())
    db = database.opened(folder / f"query-{uuid.uuid4().hex}", run.settings.database.memory_limit)
    use(db, run)
    return db


def use(db: Connection, run: Run) -> None:
    """Gives a database the views. Only temporary tables can be made beside them."""
    update(run)
    borrow(db, run.workdir)


def borrow(db: Connection, workdir: Workdir) -> None:
    """The same for another run's workdir, to which nothing is written."""
    if _is_current(workdir):  # Attaching is many times faster than defining.
        db.execute(f"ATTACH {database.literal(workdir.own_views)} AS crawl (READ_ONLY); USE crawl")
    else:
        create(db, workdir)


def create(db: Connection, workdir: Workdir) -> None:
    db.execute("CREATE SCHEMA stored; CREATE MACRO stored.is_in_place() AS true")
    for table in TABLES:
        rows = tables.select_all(db, workdir, table)
        db.execute(f"CREATE VIEW stored.{table} AS FROM ({rows}) WHERE stored.is_in_place()")
    for script in _SCRIPTS:
        database.run_script(db, "recrawl.schemas", script)


def create_on_tables(db: Connection) -> None:
    """The same on empty tables in memory, which the caller fills."""
    definitions = (f"CREATE TABLE stored.{table} AS {tables.no_rows(table)}" for table in TABLES)
    db.execute(f"CREATE SCHEMA stored; {'; '.join(definitions)}")
    for script in _SCRIPTS:
        database.run_script(db, "recrawl.schemas", script)


def update(run: Run, *, is_thorough: bool = False) -> None:
    """Writes the views if they are missing, outdated or point at the workdir's former place.

    That is no work of a task's: it needs no run, and leaves the workdir's version as it is.
    `is_thorough` also looks into a crawl.duckdb that has changed, whether by a user or by damage.
    """
    workdir = run.workdir

    def is_needless() -> bool:
        if not _is_current(workdir):
            return False
        is_changed = is_thorough and receipt(workdir).damaged()
        return not is_changed or public_database.is_readable(workdir)

    if not _is_writable(workdir) or is_needless():
        return
    workdir.checkpoints.mkdir(exist_ok=True)
    with locked(workdir.checkpoints / "views.lock"):
        if not is_needless():
            _write(workdir, run.settings.database.memory_limit)


def _is_current(workdir: Workdir) -> bool:
    issued = receipt(workdir)
    return issued.holds() and set(issued.damaged()) <= {workdir.database_file}


def receipt(workdir: Workdir) -> Receipt:
    # Views hold absolute paths, since DuckDB resolves others against the current directory.
    basis = Basis(inputs={"root": str(workdir.root), "views": _definition()})
    empty_parts = (workdir.part(table, EMPTY_PART) for table in TABLES)
    outputs = (workdir.database_file, workdir.own_views, *empty_parts)
    return Receipt(workdir.checkpoints / "views.json", basis, outputs)


@cache
def _definition() -> str:
    """A hash that changes with any view, macro, column or default."""
    scripts = [files("recrawl.schemas").joinpath(script).read_bytes() for script in _SCRIPTS]
    stored = [(table, columns(row), tables.with_defaults(table)) for table, row in TABLES.items()]
    return hashlib.sha256(repr((scripts, stored)).encode()).hexdigest()


def _is_writable(workdir: Workdir) -> bool:
    return os.access(workdir.root, os.W_OK)


def _write(workdir: Workdir, memory_limit: int) -> None:
    issued = receipt(workdir)
    damaged = issued.damaged()
    with workdir.scratch("views") as scratch:
        # Built in scratch, where a kill cannot leave a write-ahead log beside the file.
        built, own = scratch / workdir.database_file.name, scratch / workdir.own_views.name
        with database.connect(scratch, memory_limit) as db:
            db.execute(f"ATTACH {database.literal(built)} AS crawl (STORAGE_VERSION 'v1.0.0')")
            db.execute("USE crawl")
            for table in TABLES:
                tables.ensure_empty_part(db, workdir, table, damaged)
            db.begin()
            create(db, workdir)
            db.commit()
            db.execute("CHECKPOINT")
            shutil.copyfile(built, own)
            public_database.guard_place(db, workdir)
        public_database.make_way(workdir, issued.path)
        issued.revoke()
        publish(own, workdir.own_views)
        publish(built, workdir.database_file)
    issued.issue()
