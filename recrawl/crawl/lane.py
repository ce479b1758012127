"""The loop of a lane, which joins its decisions to the network, the clock and the disk."""

import math
import time
from contextlib import ExitStack, closing

from recrawl.crawl import rounds
from recrawl.crawl.crawler import Crawler, Visit
from recrawl.crawl.fetcher import Fetcher
from recrawl.crawl.pacer import Pacer
from recrawl.crawl.progress import Counters, Progress
from recrawl.crawl.recorder import Recorder
from recrawl.crawl.resolver import LookUp, Resolver, system_look_up
from recrawl.crawl.rounds import LaneInput, Round
from recrawl.settings import CrawlSettings
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.workdir import Workdir

ADDRESS_LIFETIME = 3600.0
_LONGEST_WAIT = 0.2
_LOOK_UP_WAIT = 0.005


def crawl_lane(
    workdir: Workdir,
    number: int,
    lane: int,
    settings: CrawlSettings,
    look_up: LookUp = system_look_up,
) -> None:
    """Fetch what round `number` dealt to this lane, until done or the round's time is up."""
    with workdir.lock(shared=True), ExitStack() as stack:
        # Taking the file is the claim. A lane never runs twice: the next plan has what it left.
        dealt = rounds.lane_file(workdir, number, lane)
        try:
            taken = dealt.rename(dealt.with_suffix(".taken"))
        except FileNotFoundError:
            return
        planned = Round.latest(workdir)
        assert planned is not None
        _Lane(
            workdir, planned, lane, settings, LaneInput(taken, settings, stack), look_up, stack
        ).run()


class _Lane:
    def __init__(
        self,
        workdir: Workdir,
        planned: Round,
        lane: int,
        settings: CrawlSettings,
        source: LaneInput,
        look_up: LookUp,
        stack: ExitStack,
    ) -> None:
        self._settings = settings
        # The time of day for the records, but proof against a step of the system's clock.
        self._epoch = time.time() - time.monotonic()
        now = self._now()
        scratch = stack.enter_context(workdir.scratch(f"lane-{lane}"))
        name = f"{planned.number:05}-{lane:03}"
        self._recorder = stack.enter_context(closing(Recorder(workdir, name, scratch, now)))
        self._progress = stack.enter_context(closing(Progress(workdir, planned, lane, now)))
        self._fetcher = stack.enter_context(closing(Fetcher[Visit](settings, scratch)))
        resolver = Resolver[Visit](look_up, settings.allow_private)
        self._resolver = stack.enter_context(closing(resolver))
        # An address can serve every lane, so each keeps to its share of the rate.
        self._pacer = Pacer(settings.ip_delay * planned.lanes)
        self._crawler = Crawler(source, planned, lane, settings, self._recorder.add)

    def run(self) -> None:
        frontier = self._crawler.frontier
        ends = self._now() + self._settings.round_time
        # A round settles something however short it is, or the crawl might never end.
        while not frontier.is_exhausted and (self._now() < ends or not self._recorder.outcomes):
            self._start_what_is_due()
            may_start = self._fetcher.has_room
            self._work(frontier.next_time(self._resolver.has_room) if may_start else math.inf)
        while self._fetcher.active:
            self._work(math.inf)
        self._progress.report(self._counters(), self._now())

    def _start_what_is_due(self) -> None:
        # Bounded, since visits that are put back take no room.
        for _ in range(self._settings.connections - self._fetcher.active):
            now = self._now()
            visit = self._crawler.next_visit(now, may_open=self._resolver.has_room)
            if visit is None:
                break
            self._start(visit, now)

    def _start(self, visit: Visit, now: float) -> None:
        host, job = visit
        address = self._settings.connect_to
        if address is None:
            if host.addresses_expire <= now:
                self._resolver.ask(host.name, visit)
                return
            ip = host.addresses[0]
            if not host.has_turn and (turn := self._pacer.reserve(ip, now)) > now:
                host.free_at, host.has_turn = turn, True
                self._crawler.put_back(visit, now)
                return
            host.has_turn = False
            address = f"[{ip}]:" if ":" in ip else f"{ip}:"
        self._fetcher.start(job.url, address, visit, is_robots=bool(job.robots_for))

    def _work(self, until: float) -> None:
        longest = _LOOK_UP_WAIT if self._resolver.pending else _LONGEST_WAIT
        for visit, response in self._fetcher.wait(min(until - self._now(), longest)):
            self._answered(visit, response, self._now())
        for visit, addresses in self._resolver.answers():
            self._resolved(visit, addresses, self._now())
        now = self._now()
        self._recorder.tick(now)
        if self._progress.is_due(now):
            self._progress.report(self._counters(), now)

    def _answered(self, visit: Visit, response: Response | None, now: float) -> None:
        host = visit.host
        host.last_request_end = now
        if response is None:
            self._crawler.put_back(visit, now)
            return
        if response.status is None:  # Another of its addresses may do better.
            host.addresses = host.addresses[1:] + host.addresses[:1]
        self._crawler.finish(visit, response, now)
        self._recorder.tick(now)

    def _resolved(self, visit: Visit, addresses: list[str] | Detail, now: float) -> None:
        if isinstance(addresses, Detail):
            self._crawler.finish(visit, Response(error=addresses), now)
        else:
            visit.host.addresses, visit.host.addresses_expire = addresses, now + ADDRESS_LIFETIME
            self._crawler.put_back(visit, now)

    def _counters(self) -> Counters:
        return Counters(
            outcomes=dict(self._recorder.outcomes),
            followed=len(self._crawler.followed),
            seconds_needed=self._crawler.frontier.seconds_needed(),
            retrying=self._crawler.frontier.retrying(),
        )

    def _now(self) -> float:
        return self._epoch + time.monotonic()
