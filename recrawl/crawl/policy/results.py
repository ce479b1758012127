"""What an answer leads to once it counts: a retry, parking, or a row and its redirect."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from recrawl.crawl.jobs import Job
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.frontier import Frontier, JobSource
from recrawl.crawl.policy.host import Host
from recrawl.crawl.policy.retries import Retries
from recrawl.crawl.policy.robots_gate import RobotsGate
from recrawl.crawl.state.exclusions import is_excluded
from recrawl.crawl.state.queue import short_hash
from recrawl.crawl.state.rounds import Round
from recrawl.parsing.answer import Answer, OnPage
from recrawl.schemas.tables import Page, Row
from recrawl.settings import CrawlSettings
from recrawl.web import sitemaps
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import host_of

MAX_FOLLOWED = 1_000_000  # Redirect targets that a lane remembers; more wait for the next round.


class PageReader(Protocol):
    """Turns answers into rows. The lane's parser is one."""

    @property
    def pending(self) -> int: ...

    @property
    def is_full(self) -> bool: ...

    def read(self, answer: Answer, then: OnPage) -> None:
        """Calls `then` at once, or later from `deliver`."""

    def deliver(self, now: float) -> None: ...


class Results:
    def __init__(
        self,
        source: JobSource,
        planned: Round,
        lane: int,
        settings: CrawlSettings,
        frontier: Frontier,
        parser: PageReader,
        write: Callable[[Row], None],
    ) -> None:
        self._source = source
        self._lane = lane
        self._round = planned.number
        self._is_only_lane = planned.lanes == 1
        self._excluded = frozenset(planned.excluded)
        self._settings = settings
        self._frontier = frontier
        self._write = write
        self.parser = parser
        self.retries = Retries(frontier, settings, planned.is_last_call, self._record)
        self.gate = RobotsGate(frontier, self.retries, self._excluded, self._record, settings.agent)
        self.followed: set[bytes] = set()

    def conclude(
        self, host: Host, job: Job, detail: Detail | None, response: Response, now: float
    ) -> None:
        """Counts the response as an attempt, and then retries, parks or settles the job."""
        if job.replay:
            step = cookie_loops.next_step(job, response)
            if step and not is_excluded(name := host_of(step.url), self._excluded):
                due = self.retries.time_to_follow(response.retry_after(now), now)
                self._frontier.add(name, replace(step, due=due), now)
                return
            (job, response), detail = cookie_loops.result(job, response), None
        job = replace(job, attempts=job.attempts + 1)
        if job.robots_for:
            self.gate.finish(host, job, response, now)
            return
        detail = detail or detail_of(job, response)
        if not self.retries.postpone(host, job, detail, response.status, now):
            self.settle(job, detail, response, now)

    def settle(self, job: Job, detail: Detail, response: Response, now: float) -> None:
        if job.is_sitemap:
            self._record(sitemaps.row(job.url, detail, response, now))
        else:
            self.parser.read(job.answered(detail, response, now), partial(self.store, job))

    def store(self, job: Job, page: Page, now: float) -> None:
        if job.was_node and page.outcome == "unreachable":
            page.reused = "stale"
        self._record(page)
        if page.redirect_url and not job.check_kind and job.hops < self._settings.max_redirects:
            due = self.retries.time_to_follow(page.retry_after, now)
            onward = Job(
                due, page.redirect_url, job.hops + 1, depth=job.depth, priority=job.priority
            )
            self._follow(page, onward, now)

    def _record(self, row: Row) -> None:
        row.round_number = self._round
        self._write(row)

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
            self._frontier.add(name, job, now)


def detail_of(job: Job, response: Response) -> Detail:
    if response.status == 304 and job.conditions:
        return Detail.NOT_MODIFIED
    return (sitemaps.judge if job.is_sitemap else judge_page)(job.url, response)
