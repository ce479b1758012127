"""crawl.duckdb: views over the stored tables and no data, so it never blocks a crawl."""

import hashlib
from importlib.resources import files

from checkpoints.locks import locked
from checkpoints.publish import publishing
from checkpoints.receipts import Receipt
from recrawl import database
from recrawl.workdir import EMPTY_PART, Workdir
from schemas.tables import TABLES


def receipt(workdir: Workdir) -> Receipt:
    # Views hold absolute paths, since DuckDB resolves others against the current directory.
    definition = hashlib.sha256(files("schemas").joinpath("views.sql").read_bytes()).hexdigest()
    inputs = {"root": str(workdir.root), "views": definition}
    empty_parts = (workdir.part(table, EMPTY_PART) for table in TABLES)
    return workdir.receipt("views", inputs, workdir.database_file, *empty_parts)


def refresh(workdir: Workdir) -> None:
    """Write the file if it is missing, outdated or points at the workdir's former place."""
    workdir.checkpoints.mkdir(exist_ok=True)
    with locked(workdir.checkpoints / "views.lock"):
        if not receipt(workdir).holds():
            _write(workdir)
            receipt(workdir).issue()


def _write(workdir: Workdir) -> None:
    memory_limit = workdir.settings().database.memory_limit
    with workdir.scratch("views") as scratch, publishing(workdir.database_file) as draft:
        # Built in scratch, where a kill cannot leave a write-ahead log beside the draft.
        built = scratch / workdir.database_file.name
        with database.connect(scratch, memory_limit) as db:
            db.execute(f"ATTACH {database.literal(built)} AS crawl (STORAGE_VERSION 'v1.0.0')")
            db.execute("USE crawl")
            database.create_views(db, workdir)
        built.replace(draft)
        workdir.database_file.with_suffix(".duckdb.wal").unlink(missing_ok=True)
