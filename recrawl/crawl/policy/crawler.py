"""A lane's decisions: what to request next, and what an answer leads to.

It touches no socket and reads no clock. lane/loop.py brings it the answers and the time:

1. `next_visit` borrows a ready host from the frontier and takes its next job. A page must pass the
   robots gate, which has the origin's robots.txt fetched first if need be.
2. `finish` takes the response. blame.py holds it if an outage, a ban or a portal could explain it.
   Once it counts as an attempt, results.py makes of it a retry, parking, or the page's row.
3. `tick` applies the verdicts on what is held, and stores the pages that were parsed meanwhile.
"""

import math
from collections.abc import Callable

from msgspec.structs import replace

from recrawl.crawl.jobs import Job, Probe
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.blame import Blame
from recrawl.crawl.policy.frontier import Frontier, JobSource
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.results import PageReader, Results
from recrawl.crawl.policy.robots_gate import Decision
from recrawl.crawl.state.rounds import Round
from recrawl.settings import CrawlSettings
from recrawl.web import looks
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import host_of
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
        self.frontier = frontier = Frontier(source, lane, quiet_since, settings, self._awaits_probe)
        self._results = results = Results(source, planned, lane, settings, frontier, parser, record)
        self._retries, self._gate, self.followed = results.retries, results.gate, results.followed
        self._blame = blame = Blame(planned, lane, settings, frontier, results)
        self._outages, self._bans = blame.outages, blame.bans

    @property
    def is_done(self) -> bool:
        return self.frontier.is_exhausted and not (self._parser.pending or self._bans.is_holding)

    @property
    def down_since(self) -> float | None:
        """When the outage began, if there is one of either kind."""
        return min(filter(None, (self._outages.down_since, self._bans.down_since)), default=None)

    @property
    def lacks_witness(self) -> bool:
        return self._outages.lacks_witness or self._bans.lacks_witness

    def next_time(self, may_open: bool) -> float:
        """When `next_visit` may next have something other than a probe."""
        is_paused = (
            self._outages.down_since is not None or self._bans.is_paused or self._parser.is_full
        )
        return math.inf if is_paused else self.frontier.next_time(may_open)

    def next_visit(self, now: float, may_open: bool) -> Visit | None:
        """A request that may start now. The caller must return it to `finish` or `put_back`.

        `may_open` says whether the resolver has room for the name of a further host.
        """
        for job in self._outages.probes:
            if host := self.frontier.borrow_named(host_of(job.url), now):
                self._outages.probes.remove(job)
                self._outages.prepare_probe(host)
                return Visit(host, job, now)
        for job in self._bans.probes:
            if host := self.frontier.borrow_named(host_of(job.url), now):
                self._bans.probes.remove(job)
                if self._may_probe(visit := Visit(host, job, now)):
                    return visit
                self.frontier.release(host, now)
                break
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
        if visit.job.probe is Probe.CONNECTION:
            self._outages.probes.append(visit.job)
        elif visit.job.probe is Probe.BAN:
            self._bans.probes.append(visit.job)
        else:
            visit.host.add(visit.job)
        self.frontier.release(visit.host, now)

    def finish(self, visit: Visit, response: Response, now: float) -> None:
        host, job, _ = visit
        if (wait := response.retry_after(now)) and not response.is_redirect:
            host.free_at = now + min(wait, self._settings.max_retry_after)
            if job.probe:
                self._retries.note_refused_probe(host, job, response, now)
        is_answer = bool(response.status) and response.error is not Detail.CONNECT_FAILED
        if is_answer:
            self._outages.note_answer(visit, now)
        if job.probe is Probe.CONNECTION:
            if not is_answer:
                self._outages.note_failed_probe(visit, now)
        elif job.probe:
            look = looks.of_response(job.url, response)
            self._blame.note_probe(visit, look, is_answer or look is not None, now)
        elif spelling := _other_spelling(job, response):
            due = self._retries.time_to_follow(wait, now)
            host.add(replace(job, due=due, spellings=(*job.spellings, spelling)))
        else:
            self._blame.judge(visit, response, now)
        self.frontier.release(host, now)

    def tick(self, now: float) -> None:
        self._blame.tick(now)
        for job, page in self._parser.finished():
            self._results.store(job, page, now)

    def end_round(self, now: float) -> None:
        self._blame.end_round(now)

    def _awaits_probe(self, name: str) -> bool:
        return any(host_of(job.url) == name for job in (*self._outages.probes, *self._bans.probes))

    def _may_probe(self, visit: Visit) -> bool:
        """Whether to ask for a served page again. If not, it counts as silent."""
        host, job, now = visit
        assert job.served
        host.delay = max(host.delay, job.served.delay)  # The host may have been forgotten.
        if is_forbidden := self._gate.forbids(host, job.url):
            self._blame.note_probe(visit, None, job.probe is Probe.SITE, now)
        return not is_forbidden

    def _may_request(self, host: Host, job: Job, is_stuck: bool, now: float) -> bool:
        """Whether to send the job. If not, it is now settled, parked, or waiting for robots.txt."""
        if job.probe:
            return self._may_probe(Visit(host, job, now))
        if job.robots_for:
            return not self._gate.reuse_rules(host, job, now)
        decision = self._gate.ask(host, job, now)
        if decision is Decision.GRANTED:
            if is_stuck and not self._retries.park_host(host, job, now):
                self._results.settle(job, Detail.HOST_DOWN, Response(), now)
            return not is_stuck
        if decision is not Decision.AWAITED and job.replay and job.replay.first:
            job, response = cookie_loops.result(job, None)
            self._results.settle(job, judge_page(job.url, response), response, now)
        elif isinstance(decision, Detail):
            self._results.settle(job, decision, Response(), now)
        return False


def _other_spelling(job: Job, response: Response) -> str | None:
    """A server may redirect a URL to another spelling of its escapes, such as `%d0` for `%D0`."""
    if not response.is_redirect or len(job.spellings) == _MAX_SPELLINGS:
        return None
    spelling = response.own_spelling(job.url)
    return spelling if spelling not in (job.url, *job.spellings) else None
