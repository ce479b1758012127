"""crawl.duckdb, the file in which users open the views with a DuckDB of their own.

It is ours to rewrite, but a user may have made tables in it, and those must never be lost.
"""

from pathlib import Path

from recrawl.storage import database, user_files
from recrawl.storage.database import Connection, literal
from recrawl.storage.workdir import Workdir


def guard_place(db: Connection, workdir: Workdir) -> None:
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


def is_readable(workdir: Workdir) -> bool:
    error = _error(workdir.database_file)
    return not error or "lock" in error or "already attached" in error  # A user has it open.


def make_way(workdir: Workdir, receipt: Path) -> None:
    """Sets the file aside if a user has written to it, or has it open and may yet do so."""
    path = workdir.database_file
    journal = path.with_suffix(".duckdb.wal")
    has_content = path.exists() and path.stat().st_size
    if has_content and (journal.exists() or user_files.is_changed(receipt, path) or _error(path)):
        reason = f"{path} must be written anew, but is in use or not as recrawl wrote it"
        user_files.keep([path, journal], reason)
    journal.unlink(missing_ok=True)


def _error(path: Path) -> str | None:
    try:
        with database.inspecting(path) as db:
            db.execute("FROM duckdb_views()").fetchall()
    except database.SqlError as error:
        return str(error)
    return None
