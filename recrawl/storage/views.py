"""crawl.duckdb: views over the stored tables and no data, so it never blocks a crawl."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from checkpoints.locks import locked
from checkpoints.publish import publishing
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.storage.workdir import Workdir


@contextmanager
def session(workdir: Workdir) -> Iterator[Connection]:
    """The views, in a database of our own: nothing that a query does to it is kept."""
    workdir.manifest()
    writable = os.access(workdir.root, os.W_OK)
    if writable:
        update(workdir)
    with (
        TemporaryDirectory(prefix="query-", dir=workdir.checkpoints if writable else None) as spill,
        database.open_workdir(workdir, Path(spill)) as db,
    ):
        yield db


def update(workdir: Workdir) -> None:
    """Write the file if it is missing, outdated or points at the workdir's former place."""
    workdir.checkpoints.mkdir(exist_ok=True)
    with locked(workdir.checkpoints / "views.lock"):
        if not workdir.views_receipt().holds():
            _write(workdir)
            workdir.views_receipt().issue()


def _write(workdir: Workdir) -> None:
    memory_limit = workdir.settings().database.memory_limit
    with workdir.scratch("views") as scratch, publishing(workdir.database_file) as draft:
        # Built in scratch, where a kill cannot leave a write-ahead log beside the draft.
        built = scratch / workdir.database_file.name
        with database.connect(scratch, memory_limit) as db:
            db.execute(f"ATTACH {database.literal(built)} AS crawl (STORAGE_VERSION 'v1.0.0')")
            db.execute("USE crawl")
            database.create_views(db, workdir)
        with publishing(workdir.own_views) as copy:
            shutil.copyfile(built, copy)
        built.replace(draft)
        workdir.database_file.with_suffix(".duckdb.wal").unlink(missing_ok=True)
