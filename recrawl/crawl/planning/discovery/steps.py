"""Grows the crawl beyond its list, in steps.

The view `stored.reached` has every URL that links have led to, and which of them are chosen. A step
begins only when all that is chosen is settled, so its choice cannot depend on the order of
fetching. It follows the links of the pages that it has not read yet, and chooses among the URLs
that wait.

Under other rules for following links, the view is worked out anew. Under other limits, only the
choice is made again. All links are also read again if the sites in scope have changed, as when a
larger budget admits a listed URL that redirects.
"""

from recrawl.crawl.planning.discovery import reach, rules
from recrawl.identity import stage as identity
from recrawl.sites import define_prefixes
from recrawl.storage import Connection, Run, Work, database, scripts
from recrawl.terminal import counted, log


def prepare(db: Connection, run: Run) -> None:
    """Defines the scope, and adds the sitemaps to `unsettled`. It runs after pending.sql."""
    if is_by_site := run.settings.crawl.scope == "site":
        define_prefixes(db)
    scripts.run(
        db,
        __package__,
        "by_site" if is_by_site else "by_host",
        "scope",
        "sitemaps",
        **rules.variables(run),
    )


def advance(work: Work) -> bool:
    """Takes a step, and returns whether it added any URL to `unsettled`. Runs after `prepare`."""
    db, run = work.db, work.run
    if by_page := run.settings.network.identity == "page":
        identity.define_false_pages(work)
    else:
        db.execute("CREATE OR REPLACE TEMP VIEW false_pages AS SELECT '' AS url LIMIT 0")
    [(scope,)] = db.execute("FROM scope_hash").fetchall()
    scripts.run(
        db, __package__, "reach", "resume", has_scope_changed=scope != reach.stored_scope(run)
    )
    while database.has_rows(db, "SELECT 1 FROM sources UNION ALL SELECT 1 FROM sitemap_links"):
        scripts.run(db, __package__, "follow")
    for script in ("waiting", "known", "choose") if by_page else ("waiting", "choose"):
        scripts.run(db, __package__, script)
    reach.save(work, scope)
    [(urls, least, most)] = db.execute(
        "SELECT count(*), min(depth), max(depth) FROM chosen"
    ).fetchall()
    if urls:
        depths = least if least == most else f"{least} to {most}"
        log.info("Discovered %s at depth %s", counted(urls, "URL"), depths)
    return bool(urls)
