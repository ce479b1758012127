"""Runs the real crawler against a scripted web, with no socket, thread or sleep.

The lane's loop, its crawler and its client are real. `_Lane` stands in for their surroundings, and
`_Parser`, `_Transfers` and `_LookUps` for the parser, curl and the resolver. Where a lane would
wait, the web's clock jumps ahead, so a scenario can use the default settings and last for days:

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

import msgspec

from recrawl.checkpoints.journal import Journal
from recrawl.crawl.fetches import NO_PRIORITY, Fetch
from recrawl.crawl.lane.loop import Loop
from recrawl.crawl.planning.plan import plan_round
from recrawl.crawl.policy.crawler import Crawler
from recrawl.crawl.state import sealing
from recrawl.crawl.state.counters import Counters
from recrawl.crawl.state.queue import HostPlan, LaneQueue, short_hash
from recrawl.crawl.state.rounds import LaneFiles, Round, lane_name
from recrawl.crawl.transport.client import Client
from recrawl.crawl.transport.curl.transfer import Result
from recrawl.schemas.tables import TABLES, Page, Setback
from recrawl.settings import Settings
from recrawl.web.domains import domain_of
from recrawl.web.responses import Response
from recrawl.web.urls import host_of
from tests import driving
from tests.simulated.scripted import DAY, ScriptedWeb

DEFAULTS = Settings.of({}).crawl
_MAX_ROUNDS = 30
_MAX_STEPS = 200_000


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
        """Runs a first round with one lane. What it defers is missing from the results."""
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
            domains=len({domain_of(host_of(url)) for url in urls}),
        )
        self.rounds.append(planned)
        self._run([_Lane(self, _Queue(urls), planned, 0, replace(DEFAULTS, **given))], math.inf)
        return self.results()

    def crawl(self, urls, stop_at=math.inf, **given):
        """Begins a run, or resumes the last. At `stop_at` its lanes end as if they were killed."""
        self._job = job = driving.Job(self._folder, self.web)
        job.defaults = {"contact": job.defaults["contact"]}
        run = job.write_list(urls).begin(**given).run
        while self.web.now < self.web.epoch + stop_at and (
            planned := plan_round(run, self.web.clock)
        ):
            self.rounds.append(planned)
            assert len(self.rounds) < _MAX_ROUNDS, "The crawl does not end"
            with ExitStack() as stack:
                self._run(
                    [self._lane(run, planned, n, stack) for n in range(planned.lanes)], stop_at
                )
        return self.results()

    def built(self):
        """Finishes the workdir and returns its path. The next crawl has a new one."""
        path, self._folder = self._job.proceed().workdir.root, self._folder / "next"
        self.rows.clear()
        return path

    def _lane(self, run, planned, number, stack):
        files, settings = LaneFiles(run.workdir, planned.number, number), run.settings.crawl
        assert files.claim()
        lane = _Lane(self, LaneQueue(files, settings, stack), planned, number, settings)
        stack.callback(lambda: _report(files, lane.crawler, lane.rows))
        return lane

    def _run(self, lanes, stop_at):
        """Each lane has its own time, and the one that is furthest behind takes the next step."""
        web, going, stop = self.web, [*lanes], self.web.epoch + stop_at
        for _ in range(_MAX_STEPS * len(lanes)):
            if not (going := [lane for lane in going if lane.now < stop]):
                break
            lane = min(going, key=lambda lane: lane.now)
            web.now, lane.stop, lane.others = lane.now, stop, lanes
            if not lane.loop.step():
                lane.crawler.end_round(web.now)
                going.remove(lane)
            lane.now = web.now
            assert web.now < self.rounds[-1].planned_at + 7 * DAY, "The round does not end"
        assert not going, "The round does not end"
        ends = (web.epoch + request.ended for request in web.log)
        web.now = max([*(lane.now for lane in lanes), *ends])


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
        slowed=list(crawler.pacer.slowed()),
        **unused,
    )
    files.counters.write_bytes(msgspec.json.encode(counters))
    if crawler.blame.down_since:
        files.give_up()
    else:
        files.taken.unlink()


class _Lane:
    is_called_off = False

    def __init__(self, sim, queue, planned, number, settings):
        self._sim, self._web = sim, sim.web
        self.now, self.stop, self.rows, self.has_settled = sim.web.now, math.inf, [], False
        parser, look_ups = _Parser(sim.parse_time), _LookUps(sim.web)
        self.crawler = Crawler(queue, planned, number, settings, parser, self._add, list, self.now)
        transfers = _Transfers(sim.web, look_ups, settings)
        client = Client(settings, transfers, look_ups, sim.web.clock)
        self.loop = Loop(self.crawler, client, planned, settings, sim.web.clock, self)

    @property
    def longest_wait(self):
        """A real lane wakes ten times a second. That matters only while probes may fall due."""
        is_holding = any(host.held for host in self.crawler.frontier.working)
        blame = self.crawler.blame
        is_holding = is_holding or blame.bans.held or blame.outages.held
        return min(4 if blame.down_since else 0.25 if is_holding else 60, self.stop - self._web.now)

    def slowed_by_others(self):
        return [
            it for lane in self.others if lane is not self for it in lane.crawler.pacer.slowed()
        ]

    def note_answer(self, visit, response, now):
        pass

    def keep_up(self, now):
        since = self.crawler.blame.down_since
        if since and since - self._web.epoch not in self._sim.pauses:
            self._sim.pauses.append(since - self._web.epoch)

    def _add(self, row):
        self.rows.append(row)
        self._sim.rows.append(row)
        self.has_settled |= isinstance(row, Page)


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

    def __init__(self, web, look_ups, settings):
        self._web, self._look_ups, self._settings = web, look_ups, settings
        self._active = []
        self.is_behind = False

    @property
    def active(self):
        return len(self._active)

    def start(self, request, visit):
        is_probe = bool(visit.fetch.probe or visit.fetch.is_repeat)
        logged = self._web.request(request.url, request.address, self._settings.timeout, is_probe)
        self._active.append((self._web.epoch + logged.ended, visit, logged))

    def wait(self, seconds):
        ends = (end for end, *_ in (*self._active, *self._look_ups.pending))
        now = self._web.now = max(min([self._web.now + seconds, *ends]), self._web.now)
        ended = [transfer for transfer in self._active if transfer[0] <= now]
        self._active = [transfer for transfer in self._active if transfer[0] > now]
        for _, visit, logged in ended:
            reply = logged.reply
            headers = {"content-type": "text/html"} | reply.headers if reply.status else {}
            response = Response(reply.status, headers, reply.body.encode(), reply.error)
            response.seconds = logged.ended - logged.started
            response.has_connected = reply.connects
            yield visit, Result(response)


class _LookUps:
    has_room = True

    def __init__(self, web):
        self._web = web
        self.pending = []

    def ask(self, host, visit, now):
        self.pending.append((now + self._web.look_up_seconds, visit, self._web.look_up(host)))

    def answers(self, now):
        answers = [(visit, found) for end, visit, found in self.pending if end <= now]
        self.pending = [look_up for look_up in self.pending if look_up[0] > now]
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

    def fetch_at(self, offset):
        return Fetch(0.0, self._urls[offset]), offset + 1

    def may_know(self, key):
        return key in self._known
