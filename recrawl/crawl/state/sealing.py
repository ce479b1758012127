"""Turns a journal into a Parquet file of the same name, which never changes again."""

from pathlib import Path

from msgspec import structs

from checkpoints import journal
from checkpoints.checksums import publish_sealed
from recrawl.crawl.state import warc
from recrawl.storage import database
from recrawl.storage.workdir import Workdir
from schemas.tables import TABLES, sql_type

_LEAST_MEMORY = 2**30  # A journal cannot spill. This is enough for the largest.
_MAX_ROW = 32 * 2**20  # Beyond the most links and text that a page may have, even as JSON.


def journal_path(folder: Path, table: str, part: str) -> Path:
    return folder / f"{table}.{part}{journal.SUFFIX}"


def seal(workdir: Workdir, path: Path, scratch: Path) -> None:
    table, part = path.name.removesuffix(journal.SUFFIX).split(".")
    # The part exists already if a kill came just before the journal's removal.
    if path.stat().st_size and not any((workdir.tables / table).glob(f"{part}.*.parquet")):
        query = (
            f"SELECT {_columns(table)} FROM read_ndjson({database.input_file(path)}, "
            f"columns = {{row: '{sql_type(TABLES[table])}'}}, "
            f"maximum_object_size = {_MAX_ROW}, hive_partitioning = false)"
        )
        memory_limit = max(workdir.settings().database.memory_limit, _LEAST_MEMORY)
        with database.connect(scratch, memory_limit, threads="1") as db:
            write_sealed(db, workdir, table, part, query, scratch)
    path.unlink()


def _columns(table: str) -> str:
    """A line may leave out what has its default, which makes it quicker to write and to read."""
    columns = []
    for field in structs.fields(TABLES[table]):
        default = [] if field.default_factory is list else field.default
        value = f'row."{field.name}"'
        if default is not None and not field.required:
            value = f"coalesce({value}, {default!r})"  # SQL spells these as Python does.
        columns.append(f'{value} AS "{field.name}"')
    return ", ".join(columns)


def write_sealed(
    db: database.Connection, workdir: Workdir, table: str, part: str, query: str, scratch: Path
) -> None:
    draft = scratch / f"{table}-{part}.draft"
    database.write_rows(db, table, query, draft, database.PAGES_PER_GROUP)
    publish_sealed(draft, workdir.part(table, part))


def recover(workdir: Workdir) -> None:
    """Seal what stopped lanes left behind. No lane may be running in an open round."""
    with workdir.scratch("recover") as scratch:
        warc.recover(workdir, scratch)
        for path in workdir.journals():
            journal.salvage(path, scratch / path.name)
            seal(workdir, scratch / path.name, scratch)
            path.unlink()
