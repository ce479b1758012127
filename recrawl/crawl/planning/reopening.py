"""Makes settled URLs pending again. Whoever calls a function that writes holds the workdir's lock.

A sealed file never changes, so no row is ever deleted. Instead, the table `reopened` names the rows
that no longer count. A sealed file that is damaged is set aside as a whole, after which its URLs
have no rows and are pending as well.
"""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from recrawl import terminal
from recrawl.checkpoints.checksums import is_intact
from recrawl.crawl.policy import cookie_loops, shortcuts
from recrawl.crawl.state import rounds
from recrawl.settings import DECLARED
from recrawl.storage import Run, Work, Workdir, database, scripts, tables, views
from recrawl.storage.workdir import SEALED_TABLES
from recrawl.terminal import log
from recrawl.web.outcomes import Detail

UNREACHABLE = {detail for detail in Detail if detail.outcome == "unreachable"}
_LIFTED_BY = {
    key: {detail for detail in Detail for pattern in known.lifts if fnmatch(detail.label, pattern)}
    for key, known in DECLARED.items()
}
REFUSED = set().union(*_LIFTED_BY.values())
"""The results that came from our own settings rather than from a server."""


def lifted_refusals(
    changes: Mapping[str, tuple[Any, Any]], edited: Collection[str] = ()
) -> set[Detail]:
    """The details that may not hold any more.

    `changes` has settings' old and new values, and `edited` the settings whose files have changed.
    """
    loosened = (key for key, (old, new) in changes.items() if DECLARED[key].is_loosened(old, new))
    return {detail for key in (*loosened, *edited) for detail in _LIFTED_BY[key]}


def reopen_details(run: Run, details: Collection[Detail]) -> None:
    if not details:
        return
    labels = ", ".join(database.literal(detail.label) for detail in details)
    with views.session(run) as db:
        query = " UNION ALL ".join(
            f"SELECT url, fetched_at, detail AS reason FROM {view} WHERE detail IN ({labels})"
            for view in ("stored.current", "stored.latest_sitemaps")
        )
        if urls := void(db, run.workdir, query):
            log.info("Asking again for %s", terminal.counted(urls, "URL"))


def reopen_cookie_loops(work: Work) -> int:
    if not database.has_rows(work.db, "SELECT 1 FROM stored.pages WHERE sets_cookie"):
        return 0
    scripts.run(work.db, __package__, "cookie_loops", max_steps=cookie_loops.MAX_STEPS)
    return void(work.db, work.run.workdir, "FROM unplayed_loops")


def withdraw_shortcuts(work: Work) -> int:
    if not database.has_rows(work.db, "SELECT 1 FROM stored.pages WHERE shortcut NOT NULL"):
        return 0
    telling = [detail.label for detail in shortcuts.TELLING]
    scripts.run(work.db, __package__, "shortcuts", telling=telling)
    return void(work.db, work.run.workdir, "FROM withdrawn")


def drop_needless(work: Work) -> int:
    if not database.has_rows(work.db, "FROM stored.reopened WHERE reason = 'shortcut'"):
        return 0
    scripts.run(work.db, __package__, "needless")
    return void(work.db, work.run.workdir, "FROM needless")


def reopen_wanted_checks(work: Work) -> int:
    """Reopens each page that a check has found, and to which a redirect now leads as well."""
    query = """
        SELECT url, fetched_at, 'wanted' AS reason FROM stored.latest SEMI JOIN targets USING (url)
        WHERE check_kind IS NOT NULL
    """
    return database.has_rows(work.db, "FROM targets") and void(work.db, work.run.workdir, query)


def void_met(db: database.Connection, run: Run) -> int:
    """Reopens the URLs of the table `met`, and all that was requested only for their sake."""
    scripts.run(db, __package__, "refetch")
    for part in run.workdir.parts("due_checks"):  # They may not be wanted any more.
        part.unlink()
    return void(db, run.workdir, "FROM refetched")


def drop_unreached(work: Work) -> int:
    """At the end of --refetch, voids the discovered pages to which no link leads any more."""
    if not work.run.manifest.unfinished_refetches():
        return 0
    work.db.execute(
        "CREATE OR REPLACE TEMP TABLE met AS "
        "SELECT url FROM stored.latest ANTI JOIN stored.reached USING (url) WHERE depth > 0"
    )
    return database.has_rows(work.db, "FROM met") and void_met(work.db, work.run)


def give_up_moved(work: Work) -> bool:
    """A stale page whose https twin answers has moved. A later row takes its old links away."""
    db, run = work.db, work.run
    if not (run.manifest.previous and run.settings.makes_checks):
        return False
    scripts.run(db, __package__, "moved")
    if has_moved := database.has_rows(db, "FROM moved"):
        part = run.workdir.part("pages", f"recent-{time.time_ns()}")
        tables.write_sealed(db, "pages", "FROM moved", part, work.scratch)
    return has_moved


def damaged_parts(workdir: Workdir) -> list[Path]:
    parts = [part for table in SEALED_TABLES for part in workdir.parts(table)]
    with ThreadPoolExecutor(4) as pool:
        return [part for part, ok in zip(parts, pool.map(is_intact, parts), strict=True) if not ok]


def set_aside(run: Run) -> bool:
    """Takes the damaged parts out of their tables, and returns whether there were any."""
    damaged = damaged_parts(run.workdir)
    for part in damaged:
        log.warning("%s is damaged. It is set aside, and what it held is fetched again.", part)
        part.rename(part.with_suffix(".damaged"))
    return bool(damaged)


def void_superseded(work: Work) -> int:
    """Leaves each URL one row, though a part of `reopened` was lost or two copies have met."""
    query = """
        SELECT url, fetched_at, 'superseded' AS reason FROM stored.latest
        SEMI JOIN (SELECT web.hash(url) AS hash FROM stored.latest GROUP BY ALL HAVING count(*) > 1)
            ON hash = web.hash(url)
        QUALIFY row_number() OVER (PARTITION BY url ORDER BY round_number DESC, fetched_at DESC) > 1
    """
    repeats = "SELECT 1 FROM stored.pages GROUP BY web.hash(url) HAVING count(*) > 1"
    return database.has_rows(work.db, repeats) and void(work.db, work.run.workdir, query)


def void(db: database.Connection, workdir: Workdir, query: str) -> int:
    """Reopens the rows for which a query gives `url`, `fetched_at` and `reason`."""
    db.execute(
        f"CREATE OR REPLACE TEMP TABLE voided AS FROM ({query}) SELECT url, fetched_at, reason"
    )
    [(rows,)] = db.execute("SELECT count(*) FROM voided").fetchall()
    if rows:
        numbered = f"SELECT *, {rounds.last_stored(workdir)} AS round_number FROM voided"
        with workdir.scratch("reopen") as scratch:
            part = workdir.part("reopened", str(time.time_ns()))
            tables.write_sealed(db, "reopened", numbered, part, scratch)
    return int(rows)
