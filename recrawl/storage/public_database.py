"""crawl.duckdb, the file in which users open the views with a DuckDB of their own.

It holds no data and no stage opens it, so a user who has it open never blocks a crawl. It is ours
to rewrite, but a user may have made tables in it, and those must never be lost.
"""

import glob
import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from recrawl.checkpoints.locks import locked
from recrawl.schemas.tables import TABLES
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
        stored = [(tables.no_rows(table), tables.with_defaults(table)) for table in TABLES]
        digest = hashlib.sha256(repr((views.definitions(), stored)).encode()).hexdigest()
        return {"root": str(run.workdir.root), "views": digest}

    def is_done(self, run: Run) -> bool:
        """What a user has added to the file is no reason to write it anew."""
        path = run.workdir.database_file
        if not self.holds(run) or set(damaged := self.damaged(run)) - {path}:
            return False
        error = damaged and _error(path)
        return not error or "lock" in error or "already attached" in error  # A user has it open.

    def make(self, work: Work) -> None:
        workdir, path = work.run.workdir, work.draft(work.run.workdir.database_file)
        with database.connect(work.scratch, work.memory_limit, threads="1") as db:
            parts = ((table, part) for table in TABLES for part in workdir.parts(table))
            older = {table for table, part in parts if _has_other_columns(db, table, part)}
            db.execute(f"ATTACH {literal(path)} AS crawl (STORAGE_VERSION 'v1.0.0'); USE crawl")
            # DuckDB 1 needs each view's types, which are much quicker to find without any file.
            db.execute("BEGIN; CREATE SCHEMA stored; CREATE MACRO stored.is_in_place() AS true")
            for table in TABLES:
                db.execute(f"CREATE VIEW stored.{table} AS {tables.no_rows(table)}")
                tables.write_rows(db, table, f"FROM stored.{table}", empty := work.part(table))
                (workdir.tables / table).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(empty, copy := work.scratch / "empty")
                copy.replace(workdir.part(table, EMPTY_PART))  # The view below needs it now.
            db.execute(views.definitions())
            for table in TABLES:
                rows = f"FROM ({_all_rows(workdir, table, older)}) WHERE stored.is_in_place()"
                db.execute(f"CREATE OR REPLACE VIEW stored.{table} AS {rows}")
            _guard_copies(db, workdir)
            db.commit()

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


def _all_rows(workdir: Workdir, table: str, older: set[str]) -> str:
    """A query that DuckDB 1 can run, and that also sees the parts that come later."""
    folder = glob.escape(str(workdir.tables / table))

    def read(*names: str, options: str = "") -> str:
        # DuckDB applies the filter to the list of files, and so never reads a stray's rows.
        files = ", ".join(literal(f"{folder}/{name}.parquet") for name in names)
        return (
            f"SELECT * EXCLUDE (filename) FROM read_parquet([{files}], filename = true, {options}"
            f"hive_partitioning = false) WHERE regexp_matches(filename, '/{part_pattern(table)}$')"
        )

    if table not in older:
        return read(EMPTY_PART, "*")
    # Matching by name opens every file for every query, so it is kept for the tables that need it.
    rows = read("[!.]*", options="union_by_name = true, ")
    return f"SELECT {tables.with_defaults(table)} FROM ({rows})"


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
        CREATE OR REPLACE MACRO stored.is_in_place() AS (
            SELECT CASE WHEN bool_or(path = {literal(workdir.database_file)}) OR count(*) = 0
                THEN true ELSE error({literal(message)}) END
            FROM duckdb_databases()
            WHERE path LIKE '%/{workdir.database_file.name}' AND version() NOT LIKE 'v1.%'
        )
        """
    )


def _error(path: Path) -> str | None:
    try:
        with database.inspecting(path) as db:
            db.execute("FROM duckdb_views()").fetchall()
    except database.SqlError as error:
        return str(error)
    return None
