"""Grows the crawl beyond its list, in steps.

The table `reach` has every URL that links have led to, and which of them are chosen. A step begins
only when all that is chosen is settled, so its choice cannot depend on the order of fetching. It
follows the links of the pages that it has not read yet, and chooses among the URLs that wait.

The table is a function of the settings and the pages. Under other settings it is worked out anew.
"""

import logging
from pathlib import Path

from checkpoints.checksums import is_intact
from recrawl.crawl.planning.discovery import rules
from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.terminal import counted
from recrawl.web.domains import domain_of

log = logging.getLogger(__name__)


def tidy(run: Run) -> None:
    """Deletes every part of `reach` but the latest that was made under today's rules."""
    parts, start = run.workdir.parts("reach"), rules.key(run)
    valid = [part for part in parts if part.name.startswith(start) and is_intact(part)]
    for part in set(parts) - set(valid[-1:]):
        part.unlink()


def prepare(db: Connection, run: Run) -> None:
    """Defines the scope, and adds the sitemaps to `unsettled`. It runs after pending.sql."""
    database.define_function(db, "domain_of", domain_of)
    database.run_script(db, __package__, "scope.sql", **rules.variables(run))
    database.run_script(db, __package__, "sitemaps.sql")


def advance(db: Connection, run: Run, scratch: Path) -> bool:
    """Takes a step, and returns whether it chose any URL. It runs after `prepare`."""
    database.run_script(db, __package__, "resume.sql")
    while True:
        database.run_script(db, __package__, "follow.sql")
        if not db.execute("FROM unread LIMIT 1").fetchall():
            break
    database.run_script(db, __package__, "choose.sql")
    steps = [int(part.name.split(".")[0].rpartition("-")[2]) for part in run.workdir.parts("reach")]
    name = f"{rules.key(run)}-{max(steps, default=0) + 1:06}"
    tables.write_sealed(db, run.workdir, "reach", name, "FROM next_reach", scratch)
    tidy(run)
    [(urls, least, most)] = db.execute(
        "SELECT count(*), min(depth), max(depth) FROM chosen"
    ).fetchall()
    if urls:
        depths = least if least == most else f"{least} to {most}"
        log.info("Discovered %s at depth %s", counted(urls, "URL"), depths)
    return bool(urls)
