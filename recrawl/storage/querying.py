"""The database for a user's query, with the views of one workdir or of several."""

import re
from collections.abc import Sequence
from os import PathLike, fspath

from recrawl.errors import RecrawlError
from recrawl.storage import public_database, views
from recrawl.storage.database import Connection, literal
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from recrawl.terminal import log


def opened(workdirs: Sequence[str | PathLike[str]], query: str) -> Connection:
    """With several, each view has the rows of all, and the column `workdir` as they are named."""
    runs = {name: Run.load(Workdir(name)) for name in map(_plain, workdirs)}
    if not runs:
        raise RecrawlError("Name at least one workdir.")
    for name, run in runs.items():
        public_database.update(run)
        if run.kind.has_pages and "listed" in query.lower() and not run.workdir.parts("listed"):
            log.warning("In %s, `listed` is empty until `recrawl build` has finished.", name)
        if re.search(r"(?i)\branks\b", query) and not run.workdir.parts("ranks"):
            log.warning("In %s, `ranks` is empty until `recrawl analyze` has run.", name)
    first = next(iter(runs.values()))
    if len(workdirs) == 1:
        return views.lasting(first, views.parts_of(first.workdir))
    db = views.lasting(first, {})
    for number, run in enumerate(runs.values()):
        views.attach(db, f"workdir_{number}", run.workdir)
    for view in re.findall(r"CREATE VIEW (\w+) ", views.definitions()):
        parts = (
            f"SELECT {literal(name)} AS workdir, * FROM workdir_{number}.main.{view}"
            for number, name in enumerate(runs)
        )
        rows = " UNION ALL BY NAME ".join(parts)
        db.execute(f"CREATE OR REPLACE VIEW {view} WITH (defer_binding) AS {rows}")
    return db


def _plain(name: str | PathLike[str]) -> str:
    """A shell completes a folder's name with a slash."""
    return fspath(name).rstrip("/") or "/"
