"""Makes settled URLs pending again. Sealed rows never change, so a table lists the void ones."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from recrawl import database, terminal
from recrawl.web.outcomes import Detail
from recrawl.workdir import Workdir

log = logging.getLogger(__name__)

# Results that were our own refusal, by the setting whose rise may lift it.
_REFUSALS = {
    "crawl.allow_private": [Detail.PRIVATE_ADDRESS],
    "crawl.max_crawl_delay": [Detail.ROBOTS_DELAY],
    "crawl.delay": [Detail.ROBOTS_DELAY],
}


def lifted_refusals(changes: Mapping[str, tuple[Any, Any]]) -> set[Detail]:
    raised = (key for key, (old, new) in changes.items() if key in _REFUSALS and new > old)
    return {detail for key in raised for detail in _REFUSALS[key]}


def reopen(workdir: Workdir, details: Collection[Detail]) -> None:
    """Void the results with these details. The caller has the workdir alone."""
    if not details:
        return
    labels = ", ".join(database.literal(detail.label) for detail in details)
    with workdir.scratch("reopen") as scratch, database.open_workdir(workdir, scratch) as db:
        query = f"FROM stored.settled SELECT *, detail AS reason WHERE detail IN ({labels})"
        if urls := void(db, workdir, query):
            log.info("Asking again for %s", terminal.counted(urls, "URL"))


def void(db: database.Connection, workdir: Workdir, query: str) -> int:
    """Store a query's rows of the table `reopened`. Returns their number."""
    db.execute(
        f"CREATE OR REPLACE TEMP TABLE voided AS SELECT url, fetched_at, reason FROM ({query})"
    )
    [(rows,)] = db.execute("SELECT count(*) FROM voided").fetchall()
    if rows:
        part = f"{len(workdir.parts('reopened')) + 1:05}"
        database.write_part(db, workdir, "reopened", part, "FROM voided")
    return int(rows)
