"""What an answer leads to once it counts: a retry, deferring, or a row and its redirect."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from recrawl.crawl.fetches import Fetch
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.frontier import FetchSource, Frontier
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
        source: FetchSource,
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
        self, host: Host, fetch: Fetch, detail: Detail | None, response: Response, now: float
    ) -> None:
        """Counts the response as an attempt, and then retries, defers or settles the fetch."""
        if fetch.replay:
            step = cookie_loops.next_step(fetch, response)
            if step and not is_excluded(name := host_of(step.url), self._excluded):
                due = self.retries.time_to_follow(response.retry_after(now), now)
                self._frontier.add(name, replace(step, due=due), now)
                return
            (fetch, response), detail = cookie_loops.result(fetch, response), None
        fetch = replace(fetch, attempts=fetch.attempts + 1)
        if fetch.robots_for:
            self.gate.finish(host, fetch, response, now)
            return
        detail = detail or detail_of(fetch, response)
        if not self.retries.postpone(host, fetch, detail, response.status, now):
            self.settle(fetch, detail, response, now)

    def settle(self, fetch: Fetch, detail: Detail, response: Response, now: float) -> None:
        if fetch.is_sitemap:
            self._record(sitemaps.row(fetch.url, detail, response, now))
        else:
            self.parser.read(fetch.answered(detail, response, now), partial(self.store, fetch))

    def store(self, fetch: Fetch, page: Page, now: float) -> None:
        if fetch.was_node and page.outcome == "unreachable":
            page.reused = "stale"
        if fetch.is_evidence and page.outcome == "redirect":
            page.shortcut = "evidence"
        self._record(page)
        if page.redirect_url and not fetch.check_kind and fetch.hops < self._settings.max_redirects:
            due = self.retries.time_to_follow(page.retry_after, now)
            onward = Fetch(
                due, page.redirect_url, fetch.hops + 1, depth=fetch.depth, priority=fetch.priority
            )
            self._follow(page, onward, now)

    def _record(self, row: Row) -> None:
        row.round_number = self._round
        self._write(row)

    def _follow(self, page: Page, fetch: Fetch, now: float) -> None:
        """Fetches a redirect's target in this round, if it is new and no other lane can own it.

        This only saves time. The next plan finds whatever is left, by the shortest way to it.
        """
        key, name = short_hash(fetch.url), host_of(fetch.url)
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
            self._frontier.add(name, fetch, now)


def detail_of(fetch: Fetch, response: Response) -> Detail:
    if response.status == 304 and fetch.conditions:
        return Detail.NOT_MODIFIED
    return (sitemaps.judge if fetch.is_sitemap else judge_page)(fetch.url, response)
