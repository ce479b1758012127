"""What a round's folder lets its lanes do, and what they leave behind."""

import time
from concurrent.futures import Executor, Future
from contextlib import closing

from recrawl.crawl.lane.process import LaneHooks, crawl_lane
from recrawl.crawl.lane.recorder import Recorder
from recrawl.crawl.planning import plan
from recrawl.crawl.state import rounds
from recrawl.schemas.tables import Robots, Setback
from recrawl.web.outcomes import Detail
from recrawl.web.pages import read_page
from recrawl.web.responses import Response
from tests.simulated.server import page


def test_a_lane_that_slept_through_the_end_of_its_round_asks_and_stores_nothing(job, web):
    urls = [f"http://a.example/{n}" for n in range(100)]
    web.pages |= dict.fromkeys(urls, page())
    job.write_list(urls).begin()
    number = plan.plan_round(job.run).number

    def sleep_after_the_third_request():  # The lane calls this before it starts any more.
        if len(web.log) == 3 and rounds.directory(job.workdir, number).exists():
            rounds.close(job.workdir, number)
            time.sleep(rounds.LEASE)
        return False

    crawl_lane(job.run, number, 0, LaneHooks(is_stopped=sleep_after_the_third_request))
    time.sleep(0.1)  # For a request that should not have been sent to reach the log.
    assert len(web.log) == 3
    assert not job.workdir.parts("pages")


class Seals(Executor):
    """Counts the journals that would each become a file."""

    count = 0

    def submit(self, _seal, _workdir, journal, _scratch):
        journal.unlink()
        self.count += 1
        future = Future()
        future.set_result(None)
        return future


def test_a_lane_seals_under_1500_files_in_a_month(job, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    job.write_list(["http://a.example/"]).begin()
    files = rounds.LaneFiles(job.workdir, plan.plan_round(job.run).number, 0)
    round_time, start = int(job.run.settings.crawl.round_time), int(time.time())
    where = {"host": "a.example", "domain": "a.example"}
    rows = [
        read_page("http://a.example/", Detail.HTML, Response(), now=0),
        Robots(origin="http://a.example", fetched_at=0, **where),
        Setback(
            url="http://a.example/",
            robots_for=None,
            detail="timeout",
            status=None,
            attempts=1,
            failed_at=0,
            host_free_at=0,
            **where,
        ),
    ]
    seals = Seals()
    for begun in range(start, start + 30 * 86_400, round_time):
        with closing(Recorder(job.run, str(begun), files, seals, begun)) as recorder:
            for now in range(begun, begun + round_time, 120):
                for row in rows:
                    recorder.add(row)
                recorder.tick(now)
    assert 30 * 24 <= seals.count < 1500
