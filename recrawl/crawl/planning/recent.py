"""Settles the URLs that the previous crawl fetched within crawl.max_age, without a request."""

import logging
import time
from pathlib import Path

from recrawl.crawl.planning import reopening
from recrawl.storage import database, tables
from recrawl.storage.run import Run
from recrawl.terminal import counted

log = logging.getLogger(__name__)


def carry_over(db: database.Connection, run: Run, scratch: Path) -> bool:
    """Returns whether any URL was settled. It runs after pending.sql."""
    manifest, max_age = run.manifest, run.settings.crawl.max_age
    if not (manifest.previous and max_age):
        return False
    database.run_script(
        db,
        __package__,
        "recent.sql",
        since=manifest.runs[-1].started.timestamp() - max_age,
        until=time.time(),  # A page from the future has no known age.
        refusals=[detail.label for detail in reopening.REFUSED],
    )
    [(urls,)] = db.execute("SELECT count(*) FROM recent").fetchall()
    if urls:
        tables.write_sealed(
            db, run.workdir, "pages", f"recent-{time.time_ns()}", "FROM recent", scratch
        )
        log.info("Keeping %s within crawl.max_age", counted(urls, "URL"))
    return bool(urls)
