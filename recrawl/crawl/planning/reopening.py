"""Makes settled URLs pending again. Whoever calls a function that writes holds the workdir's lock.

A sealed file never changes, so no row is ever deleted. Instead, the table `reopened` names the rows
that no longer count. A sealed file that is damaged is set aside as a whole, after which its URLs
have no rows and are pending as well.
"""

import logging
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from checkpoints.checksums import is_intact
from recrawl import terminal
from recrawl.crawl.policy import cookie_loops
from recrawl.settings import DECLARED
from recrawl.storage import database, tables, views
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from recrawl.web.outcomes import Detail

log = logging.getLogger(__name__)

UNREACHABLE = {detail for detail in Detail if detail.outcome == "unreachable"}
_LIFTED_BY = {
    key: {detail for detail in Detail for pattern in known.lifts if fnmatch(detail.label, pattern)}
    for key, known in DECLARED.items()
}
REFUSED = set().union(*_LIFTED_BY.values())
"""The results that came from our own settings rather than from a server."""
_SEALED_TABLES = ("pages", "robots", "setbacks", "reopened", "sitemaps")


def lifted_refusals(changes: Mapping[str, tuple[Any, Any]]) -> set[Detail]:
    """The details that may not hold any more, given each changed setting's old and new value."""
    loosened = (key for key, (old, new) in changes.items() if DECLARED[key].is_loosened(old, new))
    return {detail for key in loosened for detail in _LIFTED_BY[key]}


def reopen_details(run: Run, details: Collection[Detail]) -> None:
    if not details:
        return
    labels = ", ".join(database.literal(detail.label) for detail in details)
    with run.workdir.scratch("reopen") as scratch, views.connect(run, scratch) as db:
        query = " UNION ALL ".join(
            f"SELECT url, fetched_at, detail AS reason FROM {view} WHERE detail IN ({labels})"
            for view in ("stored.current", "stored.latest_sitemaps")
        )
        if urls := _void(db, run.workdir, query, scratch):
            log.info("Asking again for %s", terminal.counted(urls, "URL"))


def reopen_cookie_loops(db: database.Connection, workdir: Workdir, scratch: Path) -> int:
    database.run_script(db, __package__, "cookie_loops.sql", max_steps=cookie_loops.MAX_STEPS)
    return _void(db, workdir, "FROM unplayed_loops", scratch)


def reopen_wanted_checks(db: database.Connection, workdir: Workdir, scratch: Path) -> int:
    """Reopens each page that a check has found, and to which a redirect now leads as well."""
    query = """
        SELECT url, fetched_at, 'wanted' AS reason FROM stored.latest SEMI JOIN targets USING (url)
        WHERE check_kind IS NOT NULL
    """
    return _void(db, workdir, query, scratch)


def damaged_parts(workdir: Workdir) -> list[Path]:
    parts = [part for table in _SEALED_TABLES for part in workdir.parts(table)]
    with ThreadPoolExecutor(4) as pool:
        return [part for part, ok in zip(parts, pool.map(is_intact, parts), strict=True) if not ok]


def set_aside(run: Run) -> bool:
    """Takes the damaged parts out of their tables, and returns whether there were any."""
    damaged = damaged_parts(run.workdir)
    for part in damaged:
        log.warning("%s is damaged. It is set aside, and what it held is fetched again.", part)
        part.rename(part.with_suffix(".damaged"))
    if any(part.parent.name == "reopened" for part in damaged):
        void_superseded(run)
    return bool(damaged)


def void_superseded(run: Run) -> None:
    """Makes up for a lost part of `reopened`, by voiding all but the latest row of each URL."""
    with run.workdir.scratch("reopen") as scratch, views.connect(run, scratch) as db:
        query = """
            SELECT url, fetched_at, detail AS reason FROM stored.latest
            QUALIFY fetched_at < max(fetched_at) OVER (PARTITION BY url)
        """
        _void(db, run.workdir, query, scratch)


def _void(db: database.Connection, workdir: Workdir, query: str, scratch: Path) -> int:
    db.execute(
        f"CREATE OR REPLACE TEMP TABLE voided AS FROM ({query}) SELECT url, fetched_at, reason"
    )
    [(rows,)] = db.execute("SELECT count(*) FROM voided").fetchall()
    if rows:
        tables.write_sealed(db, workdir, "reopened", str(time.time_ns()), "FROM voided", scratch)
    return int(rows)
