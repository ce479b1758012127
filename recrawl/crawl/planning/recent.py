"""Settles the URLs that the previous crawl fetched within crawl.max_age, without a request."""

import time

from recrawl.crawl.planning import reopening
from recrawl.storage import Work, scripts, tables
from recrawl.terminal import counted, log


def carry_over(work: Work) -> bool:
    """Returns whether any URL was settled. It runs after pending.sql."""
    db, run, scratch = work.db, work.run, work.scratch
    manifest, max_age = run.manifest, run.settings.crawl.max_age
    if not (manifest.previous and max_age):
        return False
    scripts.run(
        db,
        __package__,
        "recent",
        since=manifest.runs[-1].started.timestamp() - max_age,
        until=time.time(),  # A page from the future has no known age.
        refusals=[detail.label for detail in reopening.REFUSED],
    )
    [(urls,)] = db.execute("SELECT count(*) FROM recent").fetchall()
    if urls:
        tables.write_sealed(
            db,
            "pages",
            "FROM recent",
            run.workdir.part("pages", f"recent-{time.time_ns()}"),
            scratch,
        )
        log.info("Keeping %s within crawl.max_age", counted(urls, "URL"))
    return bool(urls)
