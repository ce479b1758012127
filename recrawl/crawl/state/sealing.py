"""Sealing turns a journal into a Parquet file of the same name, which never changes again.

A journal is quick to append to and survives a kill, and Parquet is small and quick to query. The
journal is removed only once its Parquet file is in place, so a kill in between loses nothing.
"""

from pathlib import Path

from recrawl.checkpoints import journal
from recrawl.crawl.state import warc
from recrawl.schemas.tables import TABLES, sql_type
from recrawl.storage import Run, database, tables, views

_LEAST_MEMORY = 2**30  # A journal cannot spill. This is enough for the largest.


def journal_path(folder: Path, table: str, part: str) -> Path:
    return folder / f"{table}.{part}{journal.SUFFIX}"


def seal(run: Run, path: Path, scratch: Path) -> None:
    table, part = path.name.removesuffix(journal.SUFFIX).split(".")
    # The part exists already if a kill came just before the journal's removal.
    if path.stat().st_size and not any((run.workdir.tables / table).glob(f"{part}.*.parquet")):
        columns = tables.with_defaults(table, "row.")  # A line may leave out a default.
        query = (
            f"SELECT {columns} FROM read_ndjson({database.input_file(path)}, "
            f"columns = {{row: '{sql_type(TABLES[table])}'}}, "
            "records = true, "  # To find that out would take DuckDB thrice as long as the rest.
            f"maximum_object_size = {journal.MAX_LINE}, hive_partitioning = false)"
        )
        memory_limit = max(run.settings.database.memory_limit, _LEAST_MEMORY)
        with views.borrowed(scratch, memory_limit) as db:
            tables.write_sealed(db, table, query, run.workdir.part(table, part), scratch)
    path.unlink()


def recover(run: Run) -> None:
    """Seal what stopped lanes left behind. No lane may be running in an open round."""
    with run.workdir.scratch("recover") as scratch:
        warc.recover(run.workdir, scratch)
        # Where two copies of the workdir have met, a journal may be there twice.
        for path in sorted(run.workdir.journals(), key=lambda path: -path.stat().st_size):
            journal.salvage(path, scratch / path.name)
            seal(run, scratch / path.name, scratch)
            path.unlink()
