"""Plans the next round. Starting, resuming, discovery and following redirects are all just that.

A plan keeps nothing from the one before, but works everything out from the stored tables:

1. It closes the last round, and seals the journals that its lanes left.
2. wanted.sql and pending.sql find the URLs that are wanted and have no result, among them
   those whose shortcut has led to no page.
3. If there are none, damaged files, cookie loops, discovery and the checks may each add some.
4. plan.sql deals them to the lanes by domain. If there are still none, the crawl is over.
"""

import shutil
import time
from collections.abc import Callable
from typing import Any

from recrawl.checkpoints.publish import sync
from recrawl.crawl.fetches import Served
from recrawl.crawl.planning import close_round, priorities, recent, reopening
from recrawl.crawl.planning.checks import steps as checks
from recrawl.crawl.planning.discovery import reach, rules, steps
from recrawl.crawl.state import heartbeats, rounds
from recrawl.crawl.state.counters import CHECKS, LOADS_SHOWN
from recrawl.crawl.state.rounds import LaneFiles, Load, Round
from recrawl.errors import TryAgain
from recrawl.storage import SETTLED, Connection, Run, Step, Work, database, lookup, scripts, tables
from recrawl.terminal import counted, duration, log
from recrawl.web import native, robots

# A deferred host with so many URLs is tried again after so many seconds, ahead of the last call.
LONG_QUEUE = 1000
LONG_QUEUE_REST = 3600.0
MAX_FRUITLESS = 5
PROBE_ROUND_TIME = 300.0
_PACE_LIFETIME = 86400.0
_SETTLED = f"""
    SELECT outcome, count(*) FROM (
        SELECT if(stored.is_page(check_kind, outcome, reused), outcome, '{CHECKS}') AS outcome
        FROM stored.current
        UNION ALL SELECT 'blocked' FROM skipped
    )
    GROUP BY outcome
"""


class Crawl(Step):
    """Unlike other stages it takes many calls, with the lanes run in between.

    It is done once a plan finds nothing left for the run to fetch.
    """

    name, part = "crawl", "plan"
    updates = ("skipped", "sample", "funnel", "depths", "reach", "sitemaps", *checks.TABLES)
    writes = updates
    reads = (
        *(*SETTLED, "urls", "priorities", "robots", "setbacks", "reach", *checks.TABLES),
        *("sitemaps", "previous_sitemap_names", "previous_sitemaps", "previous_checks", "skipped"),
    )
    is_light = True

    def reading(self, run: Run) -> tuple[str, ...]:
        return self.reads + ("prefixes",) * (run.settings.crawl.scope == "site")

    def inputs(self, run: Run) -> object:
        return {
            "list": run.source.fingerprint,
            "rules": rules.key(run),
            "sample": run.record.sample,
            "partial": run.record.partial,
            **({"checks": checks.key(run)} if run.settings.makes_checks else {}),
            **({"shortcuts": True} if run.settings.takes_shortcuts else {}),
        }


CRAWL = Crawl()


def plan_round(run: Run, clock: Callable[[], float] = time.time) -> Round | None:
    """Returns None when the crawl is over. The caller holds the workdir's lock."""
    workdir = run.workdir
    with CRAWL.working(run) as work:
        last = Round.latest(workdir)
        ended = close_round.close(run, last)
        for table in ("skipped", "sample", "funnel", "depths"):
            workdir.part(table, CRAWL.part).unlink(missing_ok=True)
        reach.tidy(run)
        checks.tidy(run)
        planned = _take_stock(work, last, clock())
        planned.slowed = [
            it for it in ended.slowed if it.used_at > planned.planned_at - _PACE_LIFETIME
        ]
        if last and ended.has_lost_lane and last.settled == planned.settled:
            planned.fruitless = last.fruitless + 1
        if run.record.partial or not planned.dealt:
            _conclude(work, planned)
            return None
        work.is_unfinished = True
        planned.down_since = ended.down_since
        _deal(work.db, run, planned, ended.cut_off)
        [(hosts, planned.domains)] = work.db.execute(
            "SELECT count(*), count(DISTINCT domain) FROM queues"
        ).fetchall()
        if not database.has_rows(work.db, "FROM pending WHERE check_kind IS NULL"):
            planned.retry_delay = min(run.settings.crawl.retry_delay, checks.RETRY_DELAY)
        is_checking = not planned.is_last_call and checks.announce(work.db, run)
    lookup.update(run)
    rounds.publish(workdir, planned)
    if planned.fruitless >= MAX_FRUITLESS:
        raise TryAgain(f"Lanes keep dying before they settle anything. See {workdir.log_file}.")
    is_first = not last or last.run != run.record.id
    if is_first:
        priorities.warn_if_missing(run)
    _announce(planned, hosts, is_first and not (is_checking or rules.discovers(run.settings.crawl)))
    return planned


def _take_stock(work: Work, last: Round | None, now: float) -> Round:
    """Finds what is pending. The round that it returns counts all that as dealt, to no lane yet."""
    db, run, variables = work.db, work.run, rules.variables(work.run)
    reach.withdraw_old_choice(work)
    while _find_pending(work, variables):
        work.renew("pages", "reopened", "robots", "setbacks", "sitemaps", "reach", *checks.TABLES)
    [(dealt,)] = db.execute("SELECT count(*) FROM pending").fetchall()
    if rules.discovers(run.settings.crawl):
        tables.write_part(db, run.workdir, "depths", CRAWL.part, "FROM corrected_depths")
    tables.write_part(db, run.workdir, "skipped", CRAWL.part, "FROM skipped")
    tables.write_part(db, run.workdir, "sample", CRAWL.part, "FROM sampled")
    [(pending,)] = db.execute("SELECT count(*) FROM unsettled").fetchall()
    number = max(last.number if last else 0, rounds.last_stored(run.workdir)) + 1
    return Round(
        number=number,
        run=run.record.id,
        first_of_run=last.first_of_run if last and last.run == run.record.id else number,
        planned_at=now,
        settled=dict(db.execute(_SETTLED).fetchall()),
        pending=pending,
        dealt=dealt,
        excluded=variables["excluded"],
        takes_shortcuts=run.settings.takes_shortcuts,
    )


def _find_pending(work: Work, variables: dict[str, Any]) -> bool:
    """Makes the view `pending`. Returns True if it then changed a table, and must be run again."""
    db, run, settings = work.db, work.run, work.run.settings.crawl
    scripts.run(
        db,
        __package__,
        "wanted",
        "limits",
        "pending",
        "routes",
        **variables,
        takes_shortcuts=run.settings.takes_shortcuts,
        sample=run.record.sample,
        **run.settings.for_stage("crawl"),
    )
    if reopening.withdraw_shortcuts(work):
        return True
    if discovers := rules.discovers(settings):
        steps.prepare(db, run)
    is_pending = database.has_rows(db, "FROM pending")
    may_end = not is_pending or run.record.partial
    # Looking for damage reads every file, so discovery does that only after its last step.
    if (run.record.partial or (may_end and not discovers)) and reopening.set_aside(run):
        return True
    if may_end and reopening.void_superseded(work):
        return True
    if is_pending:
        return recent.carry_over(work)
    # These are the last things that can make a URL pending.
    if reopening.reopen_cookie_loops(work) or reopening.reopen_wanted_checks(work):
        return True
    if reopening.drop_needless(work) or reopening.give_up_moved(work):
        return True
    may_grow = discovers and not database.has_rows(db, "FROM unsettled")
    if may_grow and checks.advance(work, is_last=False):
        return True
    if may_grow and steps.advance(work):
        return recent.carry_over(work)
    if may_grow and reopening.drop_unreached(work):
        return True
    return reopening.set_aside(run) or checks.advance(work, is_last=True)


def _conclude(work: Work, planned: Round) -> None:
    [(planned.pending,)] = work.db.execute(
        "SELECT count(*) FROM unsettled WHERE check_kind IS NULL"
    ).fetchall()
    work.write("funnel", tables.funnel_rows([("crawl", "url", "pending", planned.pending)]))
    work.run.manifest.pending = planned.pending
    rounds.publish(work.run.workdir, planned)


def _deal(db: Connection, run: Run, planned: Round, cut_off: frozenset[str]) -> None:
    """Deals the pending hosts to lanes, and writes the round's files.

    If a lane could not tell an outage from dead hosts, this is a probe round: a short one with a
    single lane, which may probe any host that has answered.
    """
    settings = run.settings.crawl
    planned.holders = (
        heartbeats.holders(run.workdir, settings)
        if run.record.shared
        else [run.record.id] * (settings.lanes or run.record.workers)
    )
    planned.holders.sort(key=cut_off.__contains__)  # One machine may be offline on its own.
    is_probe_round = bool(cut_off)
    scripts.run(
        db,
        __package__,
        "former_ways",
        "plan",
        "witnesses",
        "round_files",
        lanes=1 if is_probe_round else len(planned.holders),
        delay=settings.delay,
        longest_delay=settings.max_crawl_delay,
        max_retry_after=settings.max_retry_after,
        now=planned.planned_at,
        first_of_run=planned.first_of_run,
        last_round=rounds.last_stored(run.workdir),
        robots_lifetime=robots.LIFETIME,
        agent=settings.agent,
        tells_positions=bool(native.compiled),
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
    planned.dealt, planned.deferred = dealt, planned.dealt - dealt
    largest = db.execute(f"FROM largest LIMIT {LOADS_SHOWN}").fetchall()
    planned.largest = [Load(*row) for row in largest]
    witnesses = db.execute("SELECT origin, lane FROM witnesses").fetchall()
    planned.witnesses = [[o for o, n in witnesses if n == lane] for lane in range(planned.lanes)]
    pages = db.execute("FROM witness_pages").fetchall()
    planned.witness_pages = [
        [Served(*page) for n, *page in pages if n == lane] for lane in range(planned.lanes)
    ]

    folder = rounds.directory(run.workdir, planned.number)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sync(run.workdir.rounds)  # It will hold the journals.
    for name in ("queue", "hosts", "known"):
        database.write_lines(db, f"FROM {name}_file", folder / name)
    for lane in range(planned.lanes):
        query = (
            f"SELECT concat_ws(' ', host, urls, priority) FROM queues WHERE lane = {lane} "
            "ORDER BY priority DESC NULLS LAST, -urls, host"
        )
        database.write_lines(db, query, LaneFiles(run.workdir, planned.number, lane).dealt)


def _announce(planned: Round, hosts: int, foresees: bool) -> None:
    log.info(
        "Round %d: %s%s on %s, in %s",
        planned.number,
        "a last call for " if planned.is_last_call else "",
        counted(planned.dealt, "URL"),
        counted(hosts, "host"),
        counted(planned.lanes, "lane"),
    )
    if foresees:
        host = planned.largest[0]
        log.info(
            "Politeness alone makes this take %s, for the %s of %s.%s",
            f"at least {duration(host.seconds)}" if host.seconds >= 1 else "under a second",
            counted(host.urls, "URL"),
            host.name,
            " --crawl-max-pages-per-host caps such hosts." if host.seconds > 3600 else "",
        )
