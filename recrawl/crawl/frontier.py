"""Decides which host goes next.

A host is lent to one request at a time, and only once its clock allows. That is all of per-host
politeness. Among the hosts that are ready the longest queue goes first, since it bounds the crawl.
Only a window of hosts is in memory: the next opens when a connection would otherwise stand idle.
"""

import math
from collections import OrderedDict
from heapq import heappop, heappush
from itertools import count

from recrawl.crawl.host import Host, Permit
from recrawl.crawl.rounds import Job, LaneInput, retry_time
from recrawl.settings import CrawlSettings
from schemas.tables import Robots

WINDOW = 50_000
RESTING = 20_000  # Finished hosts whose rules are kept, as a redirect may yet lead to them.


class Frontier:
    def __init__(
        self, source: LaneInput, lane: int, quiet_since: float, settings: CrawlSettings
    ) -> None:
        self._source = source
        self._lane = lane
        self._quiet_since = quiet_since
        self._settings = settings
        self._unopened = source.ranked_hosts()
        self._upcoming = next(self._unopened, None)
        self._opened_early: set[str] = set()

        self._working: dict[str, Host] = {}
        self._resting: OrderedDict[str, Host] = OrderedDict()
        self._lent: set[Host] = set()
        # A heap entry counts only while its ticket is the host's latest.
        self._tickets: dict[Host, int] = {}
        self._next_ticket = count()
        self._waiting: list[tuple[float, int, Host]] = []
        self._ready: list[tuple[int, int, Host]] = []

    @property
    def is_exhausted(self) -> bool:
        return self._upcoming is None and not self._working

    def borrow(self, now: float, may_open: bool) -> Host | None:
        """A host that may act now. It must come back through `release`."""
        while self._waiting and self._waiting[0][0] <= now:
            _, ticket, host = heappop(self._waiting)
            heappush(self._ready, (-host.pages_left, ticket, host))
        while self._ready:
            _, ticket, host = heappop(self._ready)
            if self._tickets.get(host) == ticket:
                del self._tickets[host]
                self._lent.add(host)
                return host
        if may_open and self._can_open:
            self._open_upcoming(now)
        return None

    def release(self, host: Host, now: float) -> None:
        self._lent.remove(host)
        self.reschedule(host, now)

    def add(self, name: str, job: Job, now: float) -> None:
        host = self.host(name)
        host.add(job)
        self.reschedule(host, now)

    def reschedule(self, host: Host, now: float) -> None:
        if host in self._lent:
            return
        self._tickets.pop(host, None)
        if (due := host.due()) is not None:
            ticket = self._tickets[host] = next(self._next_ticket)
            heappush(self._waiting, (due, ticket, host))
        elif not host.awaits_robots:
            self._rest(host, now)

    def next_time(self, may_open: bool) -> float:
        """When `borrow` is next worth calling."""
        if self._ready or (may_open and self._can_open):
            return 0.0
        return self._waiting[0][0] if self._waiting else math.inf

    def seconds_needed(self) -> float:
        """What the delays alone still cost the slowest open host."""
        return max((host.pages_left * host.delay for host in self._working.values()), default=0.0)

    def retrying(self) -> int:
        hosts = self._working.values()
        return sum(job.attempts > 0 for h in hosts for job in (*h.robots_jobs, *h.page_jobs))

    def host(self, name: str) -> Host:
        """The host of that name, opened out of turn if need be. Call `reschedule` afterwards."""
        if name not in self._working:
            is_known = name in self._resting
            self._working[name] = self._resting.pop(name) if is_known else self._open(name)
        return self._working[name]

    def grant(self, host: Host, robots: Robots) -> None:
        longest = max(self._settings.max_crawl_delay, self._settings.delay)
        host.grant(robots.origin, Permit.of(robots, longest))

    @property
    def _can_open(self) -> bool:
        return self._upcoming is not None and len(self._working) < WINDOW

    def _open_upcoming(self, now: float) -> None:
        rank = self._upcoming
        assert rank is not None
        _, name = rank
        if name not in self._opened_early:
            self.reschedule(self.host(name), now)
        self._opened_early.remove(name)
        self._upcoming = next(self._unopened, None)

    def _open(self, name: str) -> Host:
        plan = self._source.host_plan(name)
        host = Host(name, self._settings.delay, self._quiet_since, plan.free_at)
        host.robots_attempts = {
            r.origin: (r.attempts, retry_time(r.failed_at, r.attempts, self._settings))
            for r in plan.robots_retries
        }
        for robots in plan.robots:
            self.grant(host, robots)
        # Its planned pages are taken once, though it may be forgotten and opened again.
        still_to_come = self._upcoming is not None and (-plan.urls, name) >= self._upcoming
        if plan.lane == self._lane and still_to_come and name not in self._opened_early:
            self._opened_early.add(name)
            host.unread, host.offset = plan.urls, plan.offset
        return host

    def _rest(self, host: Host, now: float) -> None:
        self._resting[host.name] = self._working.pop(host.name)
        # A host is forgotten only once its clock has run out.
        for _ in range(min(2, len(self._resting) - RESTING)):
            name, oldest = self._resting.popitem(last=False)
            if oldest.ready_at > now:
                self._resting[name] = oldest
