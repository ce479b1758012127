"""A lane's decisions: what to request next, and what an answer leads to.

It touches no socket and reads no clock. lane/loop.py brings it the answers and the time:

1. `next_visit` borrows a ready host from the frontier and takes its next job. A page must pass the
   robots gate, which has the origin's robots.txt fetched first if need be.
2. `finish` takes the response. A failure that an outage could explain is held. Any other response
   counts as an attempt, and leads to a retry, to parking, or to the page's row.
3. `tick` applies the verdicts on held failures, and stores the pages that were parsed meanwhile.
"""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

from msgspec.structs import replace

from recrawl.crawl.jobs import MAX_FREE_RETRIES, Answer, Job
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.frontier import Frontier, JobSource
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.outages import Held, Outages, Verdict
from recrawl.crawl.policy.retries import Retries
from recrawl.crawl.policy.robots_gate import Decision, RobotsGate
from recrawl.crawl.state.exclusions import is_excluded
from recrawl.crawl.state.queue import short_hash
from recrawl.crawl.state.rounds import Round
from recrawl.settings import CrawlSettings
from recrawl.web import sitemaps
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page, judge_robots
from recrawl.web.urls import host_of
from schemas.tables import Page, Row, Sitemap

MAX_FOLLOWED = 1_000_000  # Redirect targets that a lane remembers; more wait for the next round.
_STEPS = 100  # Per call, so that a run of banned URLs cannot hold up the transfers.
_WAIT_AMONG_LANES = 1.0  # Seconds that one of several lanes waits for a first witness.
_AFTER_SENDING = (Detail.CONNECTION_LOST, Detail.TIMEOUT)


class PageReader(Protocol):
    """Turns answers into rows. The lane's parser is one."""

    @property
    def pending(self) -> int: ...

    @property
    def is_full(self) -> bool: ...

    def read(self, answer: Answer) -> Page | None:
        """Returns None if the row comes later, from `finished`."""

    def finished(self) -> Iterator[tuple[Job, Page]]: ...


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
        self._lane = lane
        self._is_only_lane = planned.lanes == 1
        self._excluded = frozenset(planned.excluded)
        self._settings = settings
        self._parser = parser
        self._record = record
        self.followed: set[bytes] = set()
        # A lane without a witness leaves its failures to a later round, if it is one of several.
        wait = settings.retry_delay if self._is_only_lane else _WAIT_AMONG_LANES
        self.outages = Outages(planned.witnesses[lane], wait)
        # Every earlier request has ended by now, also those that a kill left unrecorded.
        quiet_since = now if planned.number > 1 else 0.0
        self.frontier = Frontier(source, lane, quiet_since, settings, self.outages.awaits_probe)
        self._retries = Retries(self.frontier, settings, planned.is_last_call, record)
        self._gate = RobotsGate(self.frontier, self._retries, self._excluded, record)

    @property
    def is_done(self) -> bool:
        return self.frontier.is_exhausted and not self._parser.pending

    def next_time(self, may_open: bool) -> float:
        """When `next_visit` may next have something other than a probe."""
        is_paused = self.outages.down_since is not None or self._parser.is_full
        return math.inf if is_paused else self.frontier.next_time(may_open)

    def next_visit(self, now: float, may_open: bool) -> Visit | None:
        """A request that may start now. The caller must return it to `finish` or `put_back`.

        `may_open` says whether the resolver has room for the name of a further host.
        """
        for job in self.outages.probes:
            if host := self.frontier.borrow_named(host_of(job.url), now):
                self.outages.probes.remove(job)
                self.outages.prepare_probe(host)
                return Visit(host, job, now)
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
        if visit.job.is_probe:
            self.outages.probes.append(visit.job)
        else:
            visit.host.add(visit.job)
        self.frontier.release(visit.host, now)

    def finish(self, visit: Visit, response: Response, now: float) -> None:
        host, job, _ = visit
        if wait := response.retry_after(now):
            host.free_at = now + min(wait, self._settings.max_retry_after)
        is_answer = response.status and response.error is not Detail.CONNECT_FAILED
        if is_answer:
            self.outages.note_answer(visit, now)
        if not job.is_probe:
            self._judge(visit, response, now)
        elif not is_answer:
            self.outages.note_failed_probe(visit, now)
        elif wait:
            self._retries.note_refused_probe(host, job, response, now)
        self.frontier.release(host, now)

    def tick(self, now: float) -> None:
        for verdict, held in self.outages.verdicts(now):
            self._apply(verdict, held, now)
        for job, page in self._parser.finished():
            self._store(job, page, now)

    def _may_request(self, host: Host, job: Job, is_stuck: bool, now: float) -> bool:
        """Whether to send the job. If not, it is now settled, parked, or waiting for robots.txt."""
        if job.robots_for:
            return not self._gate.reuse_rules(host, job, now)
        decision = self._gate.ask(host, job, now)
        if decision is Decision.GRANTED:
            if is_stuck and not self._retries.park_host(host, job, now):
                self._settle(job, Detail.HOST_DOWN, Response(), now)
            return not is_stuck
        if decision is not Decision.AWAITED and job.replay and job.replay.first:
            job, response = cookie_loops.result(job, None)
            self._settle(job, judge_page(job.url, response), response, now)
        elif isinstance(decision, Detail):
            self._settle(job, decision, Response(), now)
        return False

    def _judge(self, visit: Visit, response: Response, now: float) -> None:
        host, job, _ = visit
        detail = judge_robots(response) if job.robots_for else _judged(job, response)
        if detail and not job.robots_for:
            self._retries.note_page(host, job, detail, response.status)
        may_be_ours = detail and detail.temporary and not self._settings.accept_failures
        if may_be_ours and self.outages.hold(visit, response, now):
            host.held += 1
        else:
            self._conclude(host, job, detail, response, now)

    def _apply(self, verdict: Verdict, held: Held, now: float) -> None:
        (host, job, _), response, failed_at, is_first = held
        if verdict is Verdict.OURS and is_first and response.error in _AFTER_SENDING:
            # A request that brings down the only witness would pause the crawl for ever.
            job = replace(job, due=now, free_retries=job.free_retries + 1)
            verdict = Verdict.THEIRS if job.free_retries > MAX_FREE_RETRIES else verdict
        if verdict is Verdict.THEIRS:
            self._conclude(host, job, None, response, failed_at)
        else:
            host.streak = 0
            job = replace(job, unjudged=job.unjudged + (verdict is Verdict.UNKNOWN))
            if job.unjudged <= (self._settings.retries if self._is_only_lane else 0):
                host.add(job)
            else:
                host.drop_pages()
                host.awaits_robots = False
        host.held -= 1
        self.frontier.reschedule(host, now)

    def _conclude(
        self, host: Host, job: Job, detail: Detail | None, response: Response, now: float
    ) -> None:
        """Counts the response as an attempt, and then retries, parks or settles the job."""
        if job.replay:
            step = cookie_loops.next_step(job, response)
            if step and not is_excluded(name := host_of(step.url), self._excluded):
                self.frontier.add(name, step, now)
                return
            (job, response), detail = cookie_loops.result(job, response), None
        job = replace(job, attempts=job.attempts + 1)
        if job.robots_for:
            self._gate.finish(host, job, response, now)
            return
        detail = detail or _judged(job, response)
        if not self._retries.postpone(host, job, detail, response.status, now):
            self._settle(job, detail, response, now)

    def _settle(self, job: Job, detail: Detail, response: Response, now: float) -> None:
        if job.is_sitemap:
            self._record(_sitemap(job.url, detail, response, now))
        elif page := self._parser.read(Answer(job, detail, response, now)):
            self._store(job, page, now)

    def _store(self, job: Job, page: Page, now: float) -> None:
        if job.was_node and page.outcome == "unreachable":
            page.reused = "stale"
        self._record(page)
        if page.redirect_url and not job.check_kind and job.hops < self._settings.max_redirects:
            onward = Job(
                0.0, page.redirect_url, job.hops + 1, depth=job.depth, priority=job.priority
            )
            self._follow(page, onward, now)

    def _follow(self, page: Page, job: Job, now: float) -> None:
        """Fetches a redirect's target in this round, if it is new and no other lane can own it.

        This only saves time. The next plan finds whatever is left, by the shortest way to it.
        """
        key, name = short_hash(job.url), host_of(job.url)
        if key in self.followed or len(self.followed) >= MAX_FOLLOWED:
            return
        if self._settings.exclude_urls:  # Only DuckDB, in the plan, can apply the pattern.
            return
        if not self._is_only_lane and name != page.host:
            owner = self._source.host_plan(name).lane
            if owner != self._lane and (owner is not None or page.redirect_domain != page.domain):
                return
        if not (is_excluded(name, self._excluded) or self._source.may_know(key)):
            self.followed.add(key)
            self.frontier.add(name, job, now)


def _judged(job: Job, response: Response) -> Detail:
    if response.status == 304 and job.conditions:
        return Detail.NOT_MODIFIED
    return judge_page(job.url, response)


def _sitemap(url: str, detail: Detail, response: Response, now: float) -> Sitemap:
    if detail is Detail.HTTP_REDIRECT and (target := response.location(url)):
        return Sitemap(url, detail.outcome, detail.label, now, [], [target])
    body = response.body if detail.outcome == "ok" else b""
    return Sitemap(url, detail.outcome, detail.label, now, *sitemaps.read(url, body))
