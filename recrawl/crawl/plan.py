"""Plans the next round. Starting, resuming and following redirects are all just that."""

import logging
import shutil
import time

from checkpoints.publish import publish_json
from checkpoints.receipts import Receipt
from recrawl import database, terminal
from recrawl.crawl import rounds, sealing
from recrawl.crawl.rounds import Round
from recrawl.web import robots
from recrawl.workdir import Workdir

log = logging.getLogger(__name__)


def receipt(workdir: Workdir) -> Receipt:
    """Says that nothing is left to fetch."""
    inputs = {
        "list": workdir.manifest().source.fingerprint,
        "pages": workdir.results_fingerprint(),
        "max_redirects": workdir.settings().crawl.max_redirects,
    }
    return workdir.receipt("crawl", inputs)


def plan_round(workdir: Workdir) -> Round | None:
    """None when the crawl is over."""
    with workdir.lock(), workdir.scratch("plan") as scratch:
        now = time.time()
        receipt(workdir).revoke()
        sealing.recover(workdir)
        previous = Round.latest(workdir)
        number = previous.number + 1 if previous else 1
        shutil.rmtree(rounds.directory(workdir, number).parent, ignore_errors=True)

        settings = workdir.settings().crawl
        with database.open_workdir(workdir, scratch) as db:
            database.run_script(
                db,
                __package__,
                "plan.sql",
                max_redirects=settings.max_redirects,
                lanes=settings.lanes or workdir.manifest().runs[-1].workers,
                max_retry_after=settings.max_retry_after,
                now=now,
                run_started=workdir.manifest().runs[-1].started.timestamp(),
                robots_lifetime=robots.LIFETIME,
            )
            query = "SELECT count(*), sum(urls), max(lane) + 1 FROM queues"
            [(hosts, pending, lanes)] = db.execute(query).fetchall()
            if not hosts:
                receipt(workdir).issue()
                return None
            query = "SELECT outcome, count(*) FROM stored.settled GROUP BY outcome"
            settled = dict(db.execute(query).fetchall())
            planned = Round(number, lanes, now if previous else 0.0, pending, settled)
            _write_files(db, workdir, planned)
        publish_json(Round.file(workdir), planned)
    log.info(
        "Round %d: %s on %s, in %s",
        number,
        terminal.counted(pending, "URL"),
        terminal.counted(hosts, "host"),
        terminal.counted(lanes, "lane"),
    )
    return planned


def _write_files(db: database.Connection, workdir: Workdir, planned: Round) -> None:
    folder = rounds.directory(workdir, planned.number)
    folder.mkdir(parents=True)
    for name in ("queue", "hosts", "known"):
        database.write_lines(db, f"FROM {name}_file", folder / name)
    for lane in range(planned.lanes):
        query = f"SELECT host || ' ' || urls FROM queues WHERE lane = {lane} ORDER BY -urls, host"
        database.write_lines(db, query, rounds.lane_file(workdir, planned.number, lane))
