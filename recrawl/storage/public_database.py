"""crawl.duckdb, the file in which users open the views with a DuckDB of their own.

It holds no data and no stage opens it, so a user who has it open never blocks a crawl. It is ours
to rewrite, but a user may have made tables in it, and those must never be lost.
"""

import glob
import hashlib
import os
import shutil
import uuid
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from recrawl.checkpoints.locks import locked
from recrawl.schemas.tables import OPEN_TABLES, TABLES
from recrawl.storage import database, tables, user_files, views
from recrawl.storage.database import Connection, literal
from recrawl.storage.run import Run
from recrawl.storage.steps import Step
from recrawl.storage.work import Work
from recrawl.storage.workdir import EMPTY_PART, Workdir, part_pattern


def update(run: Run) -> None:
    """Writes the file if it is missing, outdated or points to the workdir's former place.

    That needs no run, and leaves the workdir's version as it is.
    """
    if os.access(run.workdir.root, os.W_OK) and not (step := WriteViews()).is_done(run):
        run.workdir.checkpoints.mkdir(exist_ok=True)
        with locked(run.workdir.checkpoints / "views.lock"):
            if not step.is_done(run):
                step.perform(run)


class WriteViews(Step):
    name, part = "views", EMPTY_PART
    writes = ("crawl.duckdb", *(f"tables/{table}/{EMPTY_PART}.parquet" for table in TABLES))

    def inputs(self, run: Run) -> object:
        """Views hold absolute paths, since DuckDB resolves others against the current directory."""
        return {"root": str(run.workdir.root), "views": _definition()} | _own_columns(run)

    def is_done(self, run: Run) -> bool:
        """What a user has added to the file is no reason to write it anew."""
        path = run.workdir.database_file
        if not self.holds(run) or set(damaged := self.damaged(run)) - {path}:
            return False
        error = damaged and _error(path)
        return not error or "lock" in error or "already attached" in error  # A user has it open.

    def make(self, work: Work) -> None:
        workdir, path = work.run.workdir, work.draft(work.run.workdir.database_file)
        with views.borrowed(work.scratch, work.memory_limit) as db:
            parts = ((table, part) for table in TABLES for part in workdir.parts(table))
            older = {table for table, part in parts if _has_other_columns(db, table, part)}
            _unpack_template(db, path)
            db.execute(f"ATTACH {literal(path)} AS crawl; USE crawl; BEGIN")
            _point_to(db, path.parent)
            for table in older.difference(OPEN_TABLES):
                _define(db, table, is_mixed=True)
            _point_to(db, workdir.root)
            for table in older.intersection(OPEN_TABLES):  # DuckDB 1 keeps a view's types.
                _define(db, table, is_mixed=True)
                db.execute(views.statement_of(table))
            _guard_copies(db, workdir)
            db.execute("COMMIT; USE memory; DETACH crawl")

    def make_way(self, work: Work) -> None:
        """Sets the file aside if a user has written to it, or has it open and may yet do so."""
        path, receipt = work.run.workdir.database_file, self.receipt_file(work.run.workdir)
        journal = path.with_suffix(".duckdb.wal")
        has_content = path.exists() and path.stat().st_size
        if has_content and (
            journal.exists() or user_files.is_changed(receipt, path) or _error(path)
        ):
            reason = f"{path} must be written anew, but is in use or not as recrawl wrote it"
            user_files.keep([path, journal], reason)
        journal.unlink(missing_ok=True)


@cache
def _definition() -> str:
    """A hash that changes with any view, macro, column or default, and with this file."""
    stored = [(tables.no_rows(t), tables.with_defaults(t), part_pattern(t)) for t in TABLES]
    texts = (views.definitions(), stored, Path(__file__).read_bytes(), database.HASH_VERSION)
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def _own_columns(run: Run) -> dict[str, str]:
    """The columns of the open tables that have any of the user's."""
    limit, found = run.settings.database.memory_limit, {}
    with database.opened(run.workdir.checkpoints, limit, threads="1") as db:
        for table, parts in views.parts_of(run.workdir, OPEN_TABLES).items():
            if parts and _has_other_columns(db, table, parts[0]):
                found[table] = str(db.sql(tables.select_from(db, table, parts)).description)
    return found


def _unpack_template(db: Connection, path: Path) -> None:
    """Makes the file and the empty parts, which are the same for every workdir.

    That is slow, since DuckDB 1 needs the types of each view. So they are kept beside Python's
    compiled modules, if that folder may be written to.
    """
    template = Path(__file__).with_name("__pycache__") / f"views-{_definition()}.zip"
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(template) as archive:
        archive.extractall(path.parent)
        return
    path.unlink(missing_ok=True)
    db.execute(f"ATTACH {literal(path)} AS new (STORAGE_VERSION 'v1.0.0'); USE new; BEGIN")
    db.execute("CREATE SCHEMA stored; CREATE VIEW stored.guard AS SELECT 1 WHERE false")
    _point_to(db, path.parent)
    for table in TABLES:
        (folder := path.parent / "tables" / table).mkdir(parents=True, exist_ok=True)
        tables.write_rows(db, table, tables.no_rows(table), folder / f"{EMPTY_PART}.parquet")
        _define(db, table)
    db.execute(f"{views.definitions(is_public=True)}; COMMIT; USE memory; DETACH new")
    with suppress(OSError):
        draft = shutil.make_archive(f"{template}.{uuid.uuid4().hex}", "zip", path.parent)
        Path(draft).replace(template)


def _point_to(db: Connection, root: Path) -> None:
    db.execute(f"CREATE OR REPLACE MACRO stored.root() AS {literal(glob.escape(str(root)))}")


def _define(db: Connection, table: str, *, is_mixed: bool = False) -> None:
    """A view that DuckDB 1 can run, and that also sees the parts that come later.

    The guard has a branch without rows, since a join would cost the real ones their order.
    """
    empty = _select(table, rf"{EMPTY_PART}\.parquet", 0, is_mixed=is_mixed)
    # DuckDB would take the table to be as empty as its first part, and load it whole for a join.
    # It loads the smaller side, which in a refresh must be the answers and not the reused pages.
    rows = {"previous": 10**10, "pages": 10**9, "edges": 10**9}.get(table, 10**6)
    db.execute(
        f"""
        CREATE OR REPLACE VIEW stored.{table} AS
        SELECT empty.* FROM stored.guard LEFT JOIN ({empty}) AS empty ON true
        UNION ALL {_select(table, part_pattern(table), rows, is_mixed=is_mixed)}
        """
    )


def _select(table: str, pattern: str, rows: int, *, is_mixed: bool) -> str:
    """Matching columns by name opens every file for every query, so only a mixed table does so."""
    names = ["[!.]*"] if is_mixed else [EMPTY_PART, "*"]
    files = ", ".join(f"stored.root() || '/tables/{table}/{name}.parquet'" for name in names)
    is_known = is_mixed and table not in OPEN_TABLES
    # DuckDB applies the filter to the list of files, and so never reads a stray's rows.
    return f"""
        SELECT {tables.with_defaults(table) if is_known else "* EXCLUDE (filename)"}
        FROM read_parquet(
            [{files}], filename = true, union_by_name = {is_mixed}, hive_partitioning = false,
            explicit_cardinality = {rows}
        )
        WHERE regexp_matches(filename, '/{pattern}$')
    """


def _has_other_columns(db: Connection, table: str, part: Path) -> bool:
    with suppress(database.SqlError):  # A damaged part is for the checksums to find.
        stored, wanted = db.sql(f"FROM {database.input_table(part)}"), db.sql(tables.no_rows(table))
        return (stored.columns, stored.types) != (wanted.columns, wanted.types)
    return False


def _guard_copies(db: Connection, workdir: Workdir) -> None:
    """Makes the views fail in a copy of the workdir, where they would read the original's files.

    DuckDB 1 reports a database's path as it was typed, so there the copy cannot be told.
    """
    message = (
        f"These views belong to the workdir {workdir.root}, and this is a copy of it. "
        "Run recrawl sql or any task on the copy once, which points them to its own files."
    )
    db.execute(
        f"""
        CREATE OR REPLACE VIEW stored.guard AS
        SELECT 1 FROM duckdb_databases()
        WHERE path LIKE '%/{workdir.database_file.name}' AND version() NOT LIKE 'v1.%'
        HAVING CASE WHEN bool_or(path = {literal(workdir.database_file)}) OR count(*) = 0
            THEN false ELSE error({literal(message)}) END
        """
    )


def _error(path: Path) -> str | None:
    try:
        with database.inspecting(path) as db:
            db.execute("FROM duckdb_views()").fetchall()
    except database.SqlError as error:
        return str(error)
    return None
