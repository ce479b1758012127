"""Makes settled URLs pending again. Sealed rows never change, so a table lists the void ones."""

import logging
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from checkpoints.checksums import is_intact
from recrawl import terminal
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.state import sealing
from recrawl.storage import database
from recrawl.storage.workdir import Workdir
from recrawl.web.outcomes import Detail

log = logging.getLogger(__name__)

UNREACHABLE = {detail for detail in Detail if detail.outcome == "unreachable"}
# Results that were our own refusal, by the setting whose rise may lift it.
_REFUSALS = {
    "crawl.allow_private": [Detail.PRIVATE_ADDRESS],
    "crawl.max_crawl_delay": [Detail.ROBOTS_DELAY],
    "crawl.delay": [Detail.ROBOTS_DELAY],
    "crawl.insecure_tls": [detail for detail in Detail if detail.label.startswith("tls_")],
}
REFUSED = {detail for details in _REFUSALS.values() for detail in details}
_SEALED_TABLES = ("pages", "robots", "setbacks", "reopened", "sitemaps")


def lifted_refusals(changes: Mapping[str, tuple[Any, Any]]) -> set[Detail]:
    raised = (key for key, (old, new) in changes.items() if key in _REFUSALS and new > old)
    return {detail for key in raised for detail in _REFUSALS[key]}


# The caller of each of these has the workdir alone.


def reopen_details(workdir: Workdir, details: Collection[Detail]) -> None:
    if not details:
        return
    labels = ", ".join(database.literal(detail.label) for detail in details)
    with workdir.scratch("reopen") as scratch, database.open_workdir(workdir, scratch) as db:
        query = " UNION ALL ".join(
            f"SELECT url, fetched_at, detail AS reason FROM {view} WHERE detail IN ({labels})"
            for view in ("stored.latest", "stored.latest_sitemaps")
        )
        if urls := _void(db, workdir, query, scratch):
            log.info("Asking again for %s", terminal.counted(urls, "URL"))


def reopen_cookie_loops(db: database.Connection, workdir: Workdir, scratch: Path) -> int:
    database.run_script(db, __package__, "cookie_loops.sql", max_steps=cookie_loops.MAX_STEPS)
    return _void(db, workdir, "FROM unplayed_loops", scratch)


def damaged_parts(workdir: Workdir) -> list[Path]:
    parts = [part for table in _SEALED_TABLES for part in workdir.parts(table)]
    with ThreadPoolExecutor(4) as pool:
        return [part for part, ok in zip(parts, pool.map(is_intact, parts), strict=True) if not ok]


def set_aside(workdir: Workdir) -> bool:
    """Whether there was any. The caller has the workdir alone."""
    damaged = damaged_parts(workdir)
    for part in damaged:
        log.warning("%s is damaged. It is set aside, and what it held is fetched again.", part)
        part.rename(part.with_suffix(".damaged"))
    if any(part.parent.name == "reopened" for part in damaged):
        void_superseded(workdir)
    return bool(damaged)


def void_superseded(workdir: Workdir) -> None:
    """Makes up for a lost part of the table: of a URL's rows, only the latest counts."""
    with workdir.scratch("reopen") as scratch, database.open_workdir(workdir, scratch) as db:
        query = """
            SELECT url, fetched_at, detail AS reason FROM stored.latest
            QUALIFY fetched_at < max(fetched_at) OVER (PARTITION BY url)
        """
        _void(db, workdir, query, scratch)


def _void(db: database.Connection, workdir: Workdir, query: str, scratch: Path) -> int:
    db.execute(
        f"CREATE OR REPLACE TEMP TABLE voided AS FROM ({query}) SELECT url, fetched_at, reason"
    )
    [(rows,)] = db.execute("SELECT count(*) FROM voided").fetchall()
    if rows:
        sealing.write_sealed(db, workdir, "reopened", str(time.time_ns()), "FROM voided", scratch)
    return int(rows)
