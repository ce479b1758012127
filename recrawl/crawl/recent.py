"""Settles the URLs that the previous crawl fetched within crawl.max_age, without a request."""

import logging
import time
from pathlib import Path

from recrawl import database
from recrawl.crawl import reopening, sealing
from recrawl.terminal import counted
from recrawl.workdir import Workdir

log = logging.getLogger(__name__)


def carry_over(db: database.Connection, workdir: Workdir, scratch: Path) -> bool:
    """Whether there were any. Runs after wanted.sql."""
    manifest, max_age = workdir.manifest(), workdir.settings().crawl.max_age
    if not (manifest.previous and max_age):
        return False
    database.run_script(
        db,
        __package__,
        "recent.sql",
        since=manifest.runs[-1].started.timestamp() - max_age,
        refusals=[detail.label for detail in reopening.REFUSED],
    )
    [(urls,)] = db.execute("SELECT count(*) FROM recent").fetchall()
    if urls:
        sealing.write_sealed(
            db, workdir, "pages", f"recent-{time.time_ns()}", "FROM recent", scratch
        )
        log.info("Keeping %s within crawl.max_age", counted(urls, "URL"))
    return bool(urls)
