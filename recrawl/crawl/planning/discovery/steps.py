"""Grows the crawl beyond its list, in steps.

The view `stored.reached` has every URL that links have led to, and which of them are chosen. A step
begins only when all that is chosen is settled, so its choice cannot depend on the order of
fetching. It follows the links of the pages that it has not read yet, and chooses among the URLs
that wait.

Under other rules for following links, the view is worked out anew. Under other limits, only the
choice is made again. All links are also read again if the sites in scope have changed, as when a
larger budget admits a listed URL that redirects.
"""

import logging
from pathlib import Path

from recrawl.crawl.planning.discovery import reach, rules
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.terminal import counted
from recrawl.web.domains import domain_of

log = logging.getLogger(__name__)


def prepare(db: Connection, run: Run) -> None:
    """Defines the scope, and adds the sitemaps to `unsettled`. It runs after pending.sql."""
    database.define_function(db, "domain_of", domain_of)
    database.run_script(db, __package__, "scope.sql", **rules.variables(run))
    if run.settings.crawl.sitemaps:
        database.run_script(db, __package__, "sitemaps.sql")


def advance(db: Connection, run: Run, scratch: Path) -> bool:
    """Takes a step, and returns whether it added any URL to `unsettled`. Runs after `prepare`."""
    reach.load(db)
    [(scope,)] = db.execute("FROM scope_hash").fetchall()
    database.run_script(
        db, __package__, "resume.sql", has_scope_changed=scope != reach.stored_scope(run)
    )
    while db.execute(
        "SELECT 1 FROM sources UNION ALL SELECT 1 FROM sitemap_links LIMIT 1"
    ).fetchall():
        database.run_script(db, __package__, "follow.sql")
    database.run_script(db, __package__, "choose.sql")
    reach.save(db, run, scope, scratch)
    [(urls, least, most)] = db.execute(
        "SELECT count(*), min(depth), max(depth) FROM chosen"
    ).fetchall()
    if urls:
        depths = least if least == most else f"{least} to {most}"
        log.info("Discovered %s at depth %s", counted(urls, "URL"), depths)
    return bool(urls)
