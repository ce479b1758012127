"""Plans the next round. Starting, resuming and following redirects are all just that."""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

from checkpoints.publish import sync
from checkpoints.receipts import Receipt
from recrawl.crawl.planning import close_round, priorities, recent, reopening
from recrawl.crawl.planning.discovery import steps as discovery
from recrawl.crawl.state import heartbeats, rounds
from recrawl.crawl.state.counters import LOADS_SHOWN
from recrawl.crawl.state.rounds import LaneFiles, Load, Round
from recrawl.errors import TryAgain
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.storage.workdir import Workdir
from recrawl.terminal import counted, duration
from recrawl.web import robots

log = logging.getLogger(__name__)

LONG_QUEUE = 1000
LONG_QUEUE_REST = 3600.0
MAX_FRUITLESS = 5
PROBE_ROUND_TIME = 300.0
_PART = "plan"


def receipt(workdir: Workdir) -> Receipt:
    """Says that nothing is left for the latest run to fetch."""
    manifest, settings = workdir.manifest(), workdir.settings().crawl
    run = manifest.runs[-1]
    inputs = {
        "list": manifest.source.fingerprint,
        "pages": workdir.results_fingerprint(),
        "max_redirects": settings.max_redirects,
        "rules": discovery.key(workdir),
        "max_age": settings.max_age,
        "sample": run.sample and [run.sample, settings.seed],
        "partial": run.partial,
    }
    return workdir.receipt("crawl", inputs, *derived_parts(workdir))


def derived_parts(workdir: Workdir) -> list[Path]:
    return [workdir.part(table, _PART) for table in ("skipped", "sample", "funnel")]


def plan_round(workdir: Workdir) -> Round | None:
    """None when the crawl is over. The caller has the workdir alone."""
    with workdir.scratch("plan") as scratch:
        receipt(workdir).revoke()
        last, run = Round.latest(workdir), workdir.manifest().runs[-1]
        ended = close_round.close(workdir, last)
        for part in (*derived_parts(workdir), workdir.part("depths", _PART)):
            part.unlink(missing_ok=True)
        discovery.tidy(workdir)
        with database.open_workdir(workdir, scratch) as db:
            planned = _take_stock(db, workdir, last, scratch)
            is_over = run.partial or not planned.dealt
            if last and ended.has_lost_lane and last.settled == planned.settled:
                planned.fruitless = last.fruitless + 1
            if is_over:
                _conclude(db, workdir, planned)
                return None
            _deal(db, workdir, planned, ended.cut_off)
            [(hosts,)] = db.execute("SELECT count(*) FROM queues").fetchall()
        rounds.publish(workdir, planned)
    if last and last.lanes == 1 and ended.lacks_witness:
        _refuse_without_new_witness(last, planned)
    if planned.fruitless >= MAX_FRUITLESS:
        raise TryAgain(f"Lanes keep dying before they settle anything. See {workdir.log_file}.")
    is_first = not last or last.run != run.id
    if is_first:
        priorities.warn_if_missing(workdir)
    _announce(planned, hosts, is_first, discovery.is_on(workdir.settings().crawl))
    return planned


def _refuse_without_new_witness(last: Round, planned: Round) -> None:
    if set(known := planned.witnesses[0]) <= set(last.witnesses[0]):
        raise TryAgain(
            f"No host{' with a name' if known else ''} has answered, so the fault may be ours, and "
            "no failure was settled. Check the connection and run the command again, or add "
            "--crawl-accept-failures true."
        )


def _take_stock(db: Connection, workdir: Workdir, last: Round | None, scratch: Path) -> Round:
    """A round without lanes, with all that is pending as dealt."""
    now, run, settings = time.time(), workdir.manifest().runs[-1], workdir.settings().crawl
    rules = discovery.rules(workdir)
    while _find_pending(db, workdir, rules, scratch):
        pass
    [(dealt,)] = db.execute("SELECT count(*) FROM pending").fetchall()
    if discovery.is_on(settings):
        database.write_part(db, workdir, "depths", _PART, "FROM corrected_depths")
    database.write_part(db, workdir, "skipped", _PART, "FROM skipped")
    database.write_part(db, workdir, "sample", _PART, "FROM sampled")
    [(pending,)] = db.execute("SELECT count(*) FROM unsettled").fetchall()
    return Round(
        number=last.number + 1 if last else 1,
        run=run.id,
        planned_at=now,
        settled=dict(db.execute("SELECT outcome, count(*) FROM pages GROUP BY ALL").fetchall()),
        pending=pending,
        dealt=dealt,
        excluded=rules["excluded"],
    )


def _find_pending(db: Connection, workdir: Workdir, rules: dict[str, Any], scratch: Path) -> bool:
    """Makes the view `pending`. Returns whether it is out of date already."""
    settings = workdir.settings().crawl
    database.run_script(
        db,
        __package__,
        "pending.sql",
        **rules,
        sample=workdir.manifest().runs[-1].sample,
        seed=settings.seed,
        max_redirects=settings.max_redirects,
    )
    if discovers := discovery.is_on(settings):
        discovery.prepare(db, workdir)
    if db.execute("FROM pending LIMIT 1").fetchall():
        return recent.carry_over(db, workdir, scratch)
    # These are the last things that can make a URL pending.
    if reopening.set_aside(workdir) or reopening.reopen_cookie_loops(db, workdir, scratch):
        return True
    is_settled = not db.execute("FROM unsettled LIMIT 1").fetchall()
    return discovers and is_settled and discovery.advance(db, workdir, scratch)


def _conclude(db: Connection, workdir: Workdir, planned: Round) -> None:
    count = (
        f"SELECT 'crawl' AS stage, 'url' AS unit, 'pending' AS reason, {planned.pending} AS count"
    )
    database.write_part(db, workdir, "funnel", _PART, count)
    rounds.publish(workdir, planned)
    manifest = workdir.manifest()
    manifest.pending = planned.pending
    manifest.save(workdir.manifest_file)
    receipt(workdir).issue()


def _deal(db: Connection, workdir: Workdir, planned: Round, cut_off: frozenset[str]) -> None:
    """An inquiry follows a lane that lacked witnesses. It is brief, and one lane has them all."""
    run, settings = workdir.manifest().runs[-1], workdir.settings().crawl
    planned.holders = (
        heartbeats.holders(workdir, settings)
        if run.shared
        else [run.id] * (settings.lanes or run.workers)
    )
    planned.holders.sort(key=cut_off.__contains__)  # One machine may be offline on its own.
    is_probe_round = bool(cut_off)
    database.run_script(
        db,
        __package__,
        "plan.sql",
        lanes=1 if is_probe_round else len(planned.holders),
        delay=settings.delay,
        longest_delay=settings.max_crawl_delay,
        max_retry_after=settings.max_retry_after,
        now=planned.planned_at,
        run_started=run.started.timestamp(),
        robots_lifetime=robots.LIFETIME,
        long_queue=LONG_QUEUE,
        long_queue_rest=LONG_QUEUE_REST,
    )
    shares = db.execute("SELECT sum(urls) FROM queues GROUP BY lane ORDER BY lane").fetchall()
    planned.shares = [urls for (urls,) in shares]
    dealt = sum(planned.shares)
    [(planned.is_last_call,)] = db.execute("SELECT getvariable('is_last_call')").fetchall()
    planned.seconds = (
        min(settings.round_time, PROBE_ROUND_TIME) if is_probe_round else settings.round_time
    )
    planned.dealt, planned.parked = dealt, planned.dealt - dealt
    largest = db.execute(f"FROM largest LIMIT {LOADS_SHOWN}").fetchall()
    planned.largest = [Load(*row) for row in largest]
    witnesses = db.execute("SELECT origin, lane FROM witnesses").fetchall()
    planned.witnesses = [[o for o, n in witnesses if n == lane] for lane in range(planned.lanes)]

    folder = rounds.directory(workdir, planned.number)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sync(workdir.rounds)  # It will hold the journals.
    for name in ("queue", "hosts", "known"):
        database.write_lines(db, f"FROM {name}_file", folder / name)
    for lane in range(planned.lanes):
        query = (
            f"SELECT concat_ws(' ', host, urls, priority) FROM queues WHERE lane = {lane} "
            "ORDER BY priority DESC NULLS LAST, -urls, host"
        )
        database.write_lines(db, query, LaneFiles(workdir, planned.number, lane).dealt)


def _announce(planned: Round, hosts: int, is_first: bool, discovers: bool) -> None:
    log.info(
        "Round %d: %s%s on %s, in %s",
        planned.number,
        "a last call for " if planned.is_last_call else "",
        counted(planned.dealt, "URL"),
        counted(hosts, "host"),
        counted(planned.lanes, "lane"),
    )
    if is_first and not discovers:
        host = planned.largest[0]
        log.info(
            "Politeness alone makes this take %s, for the %s of %s.%s",
            f"at least {duration(host.seconds)}" if host.seconds >= 1 else "under a second",
            counted(host.urls, "URL"),
            host.name,
            " --crawl-max-pages-per-host caps such hosts." if host.seconds > 3600 else "",
        )
