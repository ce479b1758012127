"""crawl.duckdb, the file in which users open the views with a DuckDB of their own.

It is ours to rewrite, but a user may have made tables in it, and those must never be lost.
"""

import logging
from itertools import count
from pathlib import Path

from recrawl.storage import database
from recrawl.storage.database import Connection, literal
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

# The views and macros in our own schemas may come and go with a release.
_OBJECTS = """
    SELECT kind, name
    FROM (
        SELECT 'table' AS kind, table_name AS name, database_name, schema_name FROM duckdb_tables()
        UNION ALL SELECT 'view', view_name, database_name, schema_name FROM duckdb_views()
        UNION ALL SELECT 'macro', function_name, database_name, schema_name FROM duckdb_functions()
    )
    WHERE database_name = 'opened' AND (kind = 'table' OR schema_name NOT IN ('stored', 'web'))
"""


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
    try:
        _objects(workdir.database_file)
    except database.SqlError as error:
        return "lock" in str(error) or "already attached" in str(error)  # A user has it open.
    return True


def make_way(workdir: Workdir, new: Path) -> None:
    """Sets the file aside, unless it is known to hold nothing that the new one lacks."""
    path = workdir.database_file
    journal = path.with_suffix(".duckdb.wal")
    if reason := _reason_to_keep(path, new):
        names = (path.with_name(f"{path.stem}-saved-{number}.duckdb") for number in count(1))
        saved = next(name for name in names if not name.exists())
        if journal.exists():
            journal.rename(saved.with_suffix(".duckdb.wal"))
        path.rename(saved)
        log.warning("%s must be written anew, but %s. It is kept as %s.", path, reason, saved.name)
    journal.unlink(missing_ok=True)


def _reason_to_keep(path: Path, new: Path) -> str | None:
    if not (path.exists() and path.stat().st_size):
        return None
    try:
        additions = _objects(path) - _objects(new)
    except database.SqlError:
        return "it is in use or damaged, and may hold tables of yours"
    return "it has your {} {}".format(*min(additions)) if additions else None


def _objects(path: Path) -> set[tuple[str, str]]:
    with database.inspecting(path) as db:
        return set(db.execute(_OBJECTS).fetchall())
