"""A lane's decisions: what to request next, and what an answer leads to.

It touches no socket and reads no clock. lane/loop.py brings it the answers and the time:

1. `next_visit` borrows a ready host from the frontier and takes its next job. A page must pass the
   robots gate, which has the origin's robots.txt fetched first if need be. The request then needs
   a turn from the pacer, since many hosts may share a server.
2. `finish` takes the response. If our pace may have caused it, the job is simply queued again.
   Otherwise blame.py holds it while an outage, a ban or a portal could explain it. Once it counts
   as an attempt, results.py makes of it a retry, parking, or the page's row.
3. `tick` takes the pages that were parsed meanwhile, and applies the verdicts on what is held.
"""

import math
from collections.abc import Callable

from msgspec.structs import replace

from recrawl.crawl.jobs import Fallback, Job, Probe
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.blame import Blame
from recrawl.crawl.policy.chains import Chains
from recrawl.crawl.policy.frontier import Frontier, JobSource
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.pacer import Pacer
from recrawl.crawl.policy.prober import State
from recrawl.crawl.policy.results import PageReader, Results, detail_of
from recrawl.crawl.policy.robots_gate import Decision
from recrawl.crawl.state.rounds import Round
from recrawl.schemas.tables import Row
from recrawl.settings import CrawlSettings
from recrawl.web import looks
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page, judge_robots
from recrawl.web.urls import host_of

_STEPS = 100  # Per call, so that a run of banned URLs cannot hold up the transfers.
_MAX_SPELLINGS = 3


class Crawler:
    def __init__(
        self,
        source: JobSource,
        planned: Round,
        lane: int,
        settings: CrawlSettings,
        parser: PageReader,
        record: Callable[[Row], None],
        roots: Callable[[], list[bytes]],
        now: float,
    ) -> None:
        self._source = source
        self._settings = settings
        self._parser = parser
        # Every earlier request has ended by now, also those that a kill left unrecorded.
        quiet_since = now if planned.number > 1 else 0.0
        self.frontier: Frontier = Frontier(source, lane, quiet_since, settings, self._awaits_probe)
        self.pacer = Pacer(planned, settings)
        self.results = Results(source, planned, lane, settings, self.frontier, parser, record)
        self.blame: Blame = Blame(planned, lane, settings, self.frontier, self.results)
        self._chains = Chains(
            self.frontier, frozenset(planned.excluded), settings, roots, self._judge
        )

    @property
    def is_done(self) -> bool:
        return self.frontier.is_exhausted and not self._parser.pending

    def next_time(self, may_open: bool) -> float:
        """When `next_visit` may next have something other than a probe."""
        if self.blame.is_paused or self._parser.is_full:
            return math.inf
        return min(self.frontier.next_time(may_open), self.pacer.next_time)

    def next_visit(self, now: float, may_open: bool) -> Visit | None:
        """A request that may start now. The caller must return it to `finish` or `put_back`.

        `may_open` says whether the resolver has room for the name of a further host.
        """
        if probe := self._next_probe(now):
            return probe
        for _ in range(_STEPS):
            if self.next_time(may_open) > now:
                break
            if called := self.pacer.call(now):
                host = self.frontier.borrow_named(called.name, now)
            else:
                host = self.frontier.borrow(now, may_open)
            if host:
                is_stuck = host.is_stuck
                job = host.take(now, self._source.job_at)
                if job and self._may_request(host, job, is_stuck, now):
                    if self.pacer.take(visit := Visit(host, job, now)):
                        return visit
                    host.add(job)
                self.frontier.release(host, now)
        return None

    def put_back(self, visit: Visit, now: float) -> None:
        """Queues the job again, for when its host is ready. No attempt is counted."""
        self.pacer.finish(visit, None, now)
        self.blame.put_back(visit)
        self.frontier.release(visit.host, now)

    def finish(self, visit: Visit, response: Response, now: float) -> None:
        host, job, _ = visit
        retries = self.results.retries
        is_for_chain = job.issuer_for or Fallback.CERTIFICATES in job.fallbacks
        is_free = self.pacer.finish(visit, response, now) and not (job.probe or is_for_chain)
        if (wait := response.retry_after(now)) and not response.is_redirect:
            host.free_at = now + min(wait, self._settings.max_retry_after)
            if job.probe or is_free or self.blame.bans.state is not State.TRUSTING:
                retries.note_wait(host, job, response, now)
        if is_free:
            retries.repeat(host, job, now)
        if is_for_chain:
            self._chains.mend(visit, response, now)
        else:
            self._judge(visit, response, now, is_free)
        self.frontier.release(host, now)

    def tick(self, now: float) -> None:
        self._parser.deliver(now)
        self.blame.tick(now, min(self.frontier.next_request, self.pacer.next_time))

    def end_round(self, now: float) -> None:
        """Stores what is held only for want of later answers. The next round repeats the rest."""
        self.blame.bans.end_round(now)

    def _judge(
        self, visit: Visit, response: Response | None, now: float, is_free: bool = False
    ) -> None:
        """Without a response, the visit is to be made again."""
        host, job, _ = visit
        if response is None:
            self.blame.put_back(visit)
            return
        detail = judge_robots(response) if job.robots_for else detail_of(job, response)
        self.blame.observe(visit, detail, response, now)
        if spelling := _other_spelling(job, response):
            due = self.results.retries.time_to_follow(response.retry_after(now), now)
            host.add(replace(job, due=due, spellings=(*job.spellings, spelling)))
        elif not job.probe:
            if detail and not job.robots_for:
                self.results.retries.note_page(host, job, detail, response.status)
            self.blame.judge(visit, detail, response, is_free, now)

    def _awaits_probe(self, name: str) -> bool:
        probes = (*self.blame.outages.probes, *self.blame.bans.probes)
        return any(host_of(job.url) == name for job in probes)

    def _next_probe(self, now: float) -> Visit | None:
        """The probes for an outage go before all else, and also while the lane is paused."""
        for prober in (self.blame.outages, self.blame.bans):
            for job in prober.probes:
                if job.due > now or not (host := self.frontier.borrow_named(host_of(job.url), now)):
                    continue
                host.delay = max(host.delay, job.delay)
                if job.probe is Probe.CONNECTION and host.looked_up_at < job.due:
                    host.addresses = []  # So that it tests DNS as well.
                if self.pacer.is_free(host, now):
                    prober.probes.remove(job)
                    visit = Visit(host, job, now)
                    if self._may_request(host, job, False, now) and self.pacer.take(visit):
                        return visit
                self.frontier.release(host, now)
        return None

    def _may_request(self, host: Host, job: Job, is_stuck: bool, now: float) -> bool:
        """Whether to send the job. If not, it is now settled, parked, or waiting for robots.txt."""
        if job.probe:
            is_forbidden = job.served is not None and self.results.gate.forbids(host, job.url)
            if is_forbidden:  # A site's refusals then count, and any other witness is silent.
                look = None if job.probe is Probe.SITE else looks.SILENCE
                self.blame.note_probe(Visit(host, job, now), look, now)
            return not is_forbidden
        if job.issuer_for:
            return True
        if job.robots_for:
            return not self.results.gate.reuse_rules(host, job, now)
        decision = self.results.gate.ask(host, job, now)
        if decision is Decision.GRANTED:
            if is_stuck and not self.results.retries.park_host(host, job, now):
                self.results.settle(job, Detail.HOST_DOWN, Response(), now)
            return not is_stuck
        if decision is not Decision.AWAITED and job.replay and job.replay.first:
            job, response = cookie_loops.result(job, None)
            self.results.settle(job, judge_page(job.url, response), response, now)
        elif isinstance(decision, Detail):
            self.results.settle(job, decision, Response(), now)
        return False


def _other_spelling(job: Job, response: Response) -> str | None:
    """A server may redirect a URL to another spelling of its escapes, such as `%d0` for `%D0`."""
    if job.probe or not response.is_redirect or len(job.spellings) == _MAX_SPELLINGS:
        return None
    spelling = response.own_spelling(job.url)
    return spelling if spelling not in (job.url, *job.spellings) else None
