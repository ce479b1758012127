"""Runs the real crawler against a scripted web, with no socket, thread or sleep.

The crawler and the client are real. `_Lane` stands in for lane/loop.py, and `_Parser`,
`_Transfers` and `_LookUps` for its parser, curl and the resolver. Where a lane would wait, the
web's clock jumps ahead, so a scenario can use the default settings and last for days:

    urls = sim.web.site("http://a.example", 100)
    sim.web.outage(start=30, seconds=HOUR)
    assert sim.one_round(urls) == dict.fromkeys(urls, "html")

`one_round` takes its jobs from memory and costs milliseconds. `crawl` goes through the real planner
until the crawl is over, which costs some tenths of a second for each round.
"""

import math
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import msgspec

from checkpoints.journal import Journal
from recrawl.crawl.jobs import NO_PRIORITY, Job
from recrawl.crawl.planning.plan import plan_round
from recrawl.crawl.policy.crawler import Crawler
from recrawl.crawl.policy.host import Visit
from recrawl.crawl.state import sealing
from recrawl.crawl.state.counters import Counters
from recrawl.crawl.state.queue import HostPlan, LaneQueue, short_hash
from recrawl.crawl.state.rounds import LaneFiles, Round, lane_name
from recrawl.crawl.transport import client
from recrawl.crawl.transport.curl import Result
from recrawl.errors import TryAgain
from recrawl.settings import Settings
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.web.urls import host_of
from schemas.tables import TABLES, Page, Setback
from tests import driving
from tests.simulated.scripted import DAY, ScriptedWeb

DEFAULTS = Settings.of({}).crawl
_MAX_ROUNDS = 30
_MAX_STEPS = 200_000
_DOUBT = 30  # As in lane/loop.py.


class Simulation:
    def __init__(self, folder=None):
        self.web = ScriptedWeb()
        self.rows = []
        """All that the lanes have recorded."""
        self.rounds = []
        self.pauses = []
        """The times at which a lane concluded that it was offline."""
        self.parse_time = lambda answer: 0
        """The seconds that an answer takes in a process of its own, or 0 if it needs none."""
        self._folder = folder

    @property
    def setbacks(self):
        return [row for row in self.rows if isinstance(row, Setback)]

    @property
    def pages(self):
        return [row for row in self.rows if isinstance(row, Page)]

    def results(self):
        """The detail of each settled URL."""
        details = {page.url: page.detail for page in self.pages}
        assert len(details) == len(self.pages), "A URL was settled twice"
        return details

    def one_round(self, urls, last_call=False, witnesses=(), **given):
        """Runs a first round with one lane. What it parks is missing from the results."""
        planned = Round(
            number=1,
            run="",
            planned_at=self.web.now,
            shares=[len(urls)],
            seconds=math.inf,
            settled={},
            pending=len(urls),
            is_last_call=last_call,
            witnesses=[list(witnesses)],
        )
        self.rounds.append(planned)
        _Lane(self, _Queue(urls), planned, 0, replace(DEFAULTS, **given)).run(math.inf)
        return self.results()

    def crawl(self, urls, stop_at=math.inf, **given):
        """Begins a run, or resumes the last. At `stop_at` its lanes end as if they were killed."""
        job = driving.Job(self._folder, self.web)
        job.defaults = {"contact": job.defaults["contact"]}
        run = job.write_list(urls).begin(**given).run
        while self.web.now < self.web.epoch + stop_at and (
            planned := plan_round(run, self.web.clock)
        ):
            self.rounds.append(planned)
            assert len(self.rounds) < _MAX_ROUNDS, "The crawl does not end"
            # The lanes share no host, so they can run one after another over the same time.
            ends = []
            for lane in range(planned.lanes):
                self.web.now = planned.planned_at
                self._run_planned(run, planned, lane, stop_at)
                ends.append(self.web.now)
            self.web.now = max(ends)
        return self.results()

    def _run_planned(self, run, planned, number, stop_at):
        files, settings = LaneFiles(run.workdir, planned.number, number), run.settings.crawl
        assert files.claim()
        first_row = len(self.rows)
        with ExitStack() as stack:
            lane = _Lane(self, LaneQueue(files, settings, stack), planned, number, settings)
            stack.callback(lambda: _report(files, lane.crawler, self.rows[first_row:]))
            lane.run(stop_at)


def _report(files, crawler, rows):
    """Leaves what the planner reads of a lane: journals, counters, and whether it was lost."""
    for table, kind in TABLES.items():
        if own := [row for row in rows if type(row) is kind]:
            part = lane_name(int(files.folder.name), 0)
            with closing(Journal(sealing.journal_path(files.folder, table, part))) as journal:
                for row in own:
                    journal.append(row)
    unused = {"followed": 0, "retrying": 0, "rate": 0, "synced_at": 0, "hosts": [], "addresses": []}
    counters = Counters(
        outcomes={},
        down_since=crawler.blame.down_since,
        lacks_witness=crawler.blame.lacks_witness,
        **unused,
    )
    files.counters.write_bytes(msgspec.json.encode(counters))
    if crawler.blame.down_since:
        files.give_up()
    else:
        files.taken.unlink()


class _Lane:
    def __init__(self, sim, queue, planned, number, settings):
        self._sim, self._planned, self._settings = sim, planned, settings
        self._web = web = sim.web
        self._settled_before = len(sim.pages)
        self._parser = parser = _Parser(sim.parse_time)
        self.crawler = Crawler(queue, planned, number, settings, parser, sim.rows.append, web.now)
        look_ups = _LookUps(web)
        with patch.multiple(  # The client calls `Fetcher[Visit](...)` and `Resolver[Visit](...)`.
            client,
            Fetcher={Visit: lambda *_: _Transfers(web, look_ups, settings.timeout)},
            Resolver={Visit: lambda *_: look_ups},
        ):
            files = SimpleNamespace(scratch=None, confirm=None)
            self._client = client.Client(settings, planned.lanes, None, files, web.clock, False)

    def run(self, stop_at):
        crawler, client, web = self.crawler, self._client, self._web
        is_over = False
        for _ in range(_MAX_STEPS):
            is_over = is_over or crawler.is_done or self._should_end()
            if web.now >= web.epoch + stop_at:
                web.now = max([web.now, *(web.epoch + request.ended for request in web.log)])
                return
            if is_over and not (client.active or self._parser.pending):
                crawler.end_round(web.now)
                return
            for _ in range(0 if is_over else client.room):
                if not (visit := crawler.next_visit(web.now, client.may_open)):
                    break
                client.start(visit)
            due = crawler.next_time(client.may_open) if client.room and not is_over else math.inf
            self._work(min(due, web.epoch + stop_at))
        raise AssertionError("The round does not end")

    def _work(self, until):
        crawler, web = self.crawler, self._web
        # A real lane wakes ten times a second. That matters only while probes may fall due.
        if crawler.blame.down_since:
            longest = 4
        else:
            is_holding = any(host.held or host.refusing for host in crawler.frontier.working)
            longest = 0.25 if is_holding or crawler.blame.is_holding or self._parser.pending else 60
        for visit, response in self._client.wait(min(until - web.now, longest)):
            if response is None:
                crawler.put_back(visit, web.now)
            else:
                crawler.finish(visit, response, web.now)
        crawler.tick(web.now)
        if (since := crawler.blame.down_since) and since - web.epoch not in self._sim.pauses:
            self._sim.pauses.append(since - web.epoch)

    def _should_end(self):
        outages, patience, now = self.crawler.blame, self._settings.outage_patience, self._web.now
        age = now - self._planned.planned_at
        assert age < 7 * DAY, "The round does not end"
        if outages.down_since:
            if self._planned.lanes > 1:
                return now - outages.down_since >= min(patience, _DOUBT)
            if now - outages.down_since >= patience:
                raise TryAgain("Offline for too long")
            return False
        if outages.lacks_witness and age > patience:
            return True
        return age >= self._planned.seconds and len(self._sim.pages) > self._settled_before


class _Parser:
    def __init__(self, parse_time):
        self._parse_time = parse_time
        self._waiting = []

    @property
    def pending(self):
        return len(self._waiting)

    @property
    def is_full(self):
        return self.pending >= 32

    def read(self, answer, then):
        if seconds := self._parse_time(answer):
            start = self._waiting[-1][0] if self._waiting else answer.at
            self._waiting.append((start + seconds, answer, then))
        else:
            then(answer.page(), answer.at)

    def deliver(self, now):
        while self._waiting and self._waiting[0][0] <= now:
            _, answer, then = self._waiting.pop(0)
            then(answer.page(), now)


class _Transfers:
    """Waiting for them is the one thing that moves the clock."""

    def __init__(self, web, look_ups, timeout):
        self._web, self._look_ups, self._timeout = web, look_ups, timeout
        self._active = []

    @property
    def active(self):
        return len(self._active)

    def start(self, request, visit):
        is_probe = bool(visit.job.probe or visit.job.is_repeat)
        logged = self._web.request(request.url, request.address, self._timeout, is_probe)
        self._active.append((self._web.epoch + logged.ended, visit, logged.reply))

    def wait(self, seconds):
        seconds = 0 if self._look_ups.pending else seconds
        now = self._web.now = min([self._web.now + seconds, *(end for end, *_ in self._active)])
        ended = [transfer for transfer in self._active if transfer[0] <= now]
        self._active = [transfer for transfer in self._active if transfer[0] > now]
        for _, visit, reply in ended:
            headers = {"content-type": "text/html"} | reply.headers if reply.status else {}
            response = Response(reply.status, headers, reply.body.encode(), reply.error)
            yield visit, Result(response, has_connected=reply.error is not Detail.CONNECT_FAILED)


class _LookUps:
    """They take no time."""

    has_room = True

    def __init__(self, web):
        self._web = web
        self.pending = []

    def ask(self, host, visit, _now):
        self.pending.append((visit, self._web.look_up(host)))

    def answers(self, _now):
        answers, self.pending = self.pending, []
        return answers


class _Queue:
    """Stands in for `LaneQueue`. Each host's URLs come in the order in which they were given."""

    def __init__(self, urls):
        by_host = defaultdict(list)
        for url in urls:
            by_host[host_of(url)].append(url)
        self._urls, self._plans = [], {}
        for host, own in by_host.items():
            self._plans[host] = HostPlan(lane=0, urls=len(own), offset=len(self._urls))
            self._urls += own
        self._known = set(map(short_hash, urls))

    def ranked_hosts(self):
        return iter(sorted((-NO_PRIORITY, -plan.urls, host) for host, plan in self._plans.items()))

    def host_plan(self, name):
        return self._plans.get(name, HostPlan())

    def job_at(self, offset):
        return Job(0.0, self._urls[offset]), offset + 1

    def may_know(self, key):
        return key in self._known
