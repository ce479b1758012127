"""A lane's decisions: what to request next, and what an answer leads to.

It touches no socket and reads no clock. lane/loop.py brings it the answers and the time:

1. `next_visit` borrows a ready host from the frontier and takes its next job. A page must pass the
   robots gate, which has the origin's robots.txt fetched first if need be.
2. `finish` takes the response. blame.py holds it if an outage, a ban or a portal could explain it.
   Once it counts as an attempt, results.py makes of it a retry, parking, or the page's row.
3. `tick` takes the pages that were parsed meanwhile, and applies the verdicts on what is held.
"""

import math
from collections.abc import Callable

from msgspec.structs import replace

from recrawl.crawl.jobs import Job
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.blame import Blame
from recrawl.crawl.policy.frontier import Frontier, JobSource
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.results import PageReader, Results
from recrawl.crawl.policy.robots_gate import Decision
from recrawl.crawl.state.rounds import Round
from recrawl.settings import CrawlSettings
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page
from schemas.tables import Row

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
        now: float,
    ) -> None:
        self._source = source
        self._settings = settings
        self._parser = parser
        # Every earlier request has ended by now, also those that a kill left unrecorded.
        quiet_since = now if planned.number > 1 else 0.0
        self.frontier: Frontier = Frontier(
            source, lane, quiet_since, settings, lambda name: self.blame.awaits_probe(name)
        )
        self.results = Results(source, planned, lane, settings, self.frontier, parser, record)
        self.blame: Blame = Blame(planned, lane, settings, self.frontier, self.results)

    @property
    def is_done(self) -> bool:
        return self.frontier.is_exhausted and not (self._parser.pending or self.blame.is_holding)

    def next_time(self, may_open: bool) -> float:
        """When `next_visit` may next have something other than a probe."""
        is_paused = self.blame.is_paused or self._parser.is_full
        return math.inf if is_paused else self.frontier.next_time(may_open)

    def next_visit(self, now: float, may_open: bool) -> Visit | None:
        """A request that may start now. The caller must return it to `finish` or `put_back`.

        `may_open` says whether the resolver has room for the name of a further host.
        """
        if probe := self.blame.next_probe(now):
            return probe
        for _ in range(_STEPS):
            if self.next_time(may_open) > now:
                break
            if host := self.frontier.borrow(now, may_open):
                is_stuck = host.is_stuck
                taken = host.take(now, self._source.job_at)
                if taken and self._may_request(host, taken, is_stuck, now):
                    return Visit(host, taken, now)
                self.frontier.release(host, now)
        return None

    def put_back(self, visit: Visit, now: float) -> None:
        """Queues the job again, for when its host is ready. No attempt is counted."""
        self.blame.put_back(visit)
        self.frontier.release(visit.host, now)

    def finish(self, visit: Visit, response: Response, now: float) -> None:
        host, job, _ = visit
        retries = self.results.retries
        if (wait := response.retry_after(now)) and not response.is_redirect:
            host.free_at = now + min(wait, self._settings.max_retry_after)
            if job.probe:
                retries.note_refused_probe(host, job, response, now)
        self.blame.observe(visit, response, now)
        if spelling := _other_spelling(job, response):
            due = retries.time_to_follow(wait, now)
            host.add(replace(job, due=due, spellings=(*job.spellings, spelling)))
        elif not job.probe:
            self.blame.judge(visit, response, now)
        self.frontier.release(host, now)

    def tick(self, now: float) -> None:
        self._parser.deliver(now)
        self.blame.tick(now)

    def end_round(self, now: float) -> None:
        self.blame.end_round(now)

    def _may_request(self, host: Host, job: Job, is_stuck: bool, now: float) -> bool:
        """Whether to send the job. If not, it is now settled, parked, or waiting for robots.txt."""
        if job.probe:
            return self.blame.may_probe(Visit(host, job, now))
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
