"""Decides which host goes next.

A host is lent to one request at a time, and only after its delay and any Retry-After have passed.
That one rule is all of per-host politeness. Hosts wait in a heap by the time at which they are due,
and then move to a heap of the ready ones. There the highest priority goes first, and among equals
the longest queue, since that queue decides how long the crawl takes.

Only a window of hosts is in memory. The next host of the plan is *opened* when it has a higher
priority than the ready ones, or when the lane has a connection and time to spare. A host with no
work left is *resting*: it keeps its rules for a while, and is then forgotten.
"""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Protocol

from recrawl.crawl.fetches import Fetch, retry_time
from recrawl.crawl.policy.host import Host, OriginRules
from recrawl.crawl.state.queue import HostPlan, Rank
from recrawl.settings import CrawlSettings

WINDOW = 50_000
RESTING = 20_000  # Finished hosts whose rules are kept, as a redirect may yet lead to them.
RULES_BUDGET = 128 * 2**20  # Characters of robots.txt rules, beyond which no host opens.


class FetchSource(Protocol):
    """The work that a round has dealt to a lane. `LaneQueue` reads it from the round's files."""

    def ranked_hosts(self) -> Iterator[Rank]: ...

    def host_plan(self, name: str) -> HostPlan: ...

    def fetch_at(self, offset: int) -> tuple[Fetch, int]: ...

    def may_know(self, key: bytes) -> bool: ...


class Frontier:
    def __init__(
        self,
        source: FetchSource,
        lane: int,
        quiet_since: float,
        settings: CrawlSettings,
        awaits_probe: Callable[[str], bool],
    ) -> None:
        self.longest_delay = max(settings.max_crawl_delay, settings.delay)
        self._source = source
        self._lane = lane
        self._quiet_since = quiet_since
        self._settings = settings
        self._awaits_probe = awaits_probe
        self._unopened = source.ranked_hosts()
        self._upcoming = next(self._unopened, None)
        self._opened_early: set[str] = set()

        self._working: dict[str, Host] = {}
        self._resting: OrderedDict[str, Host] = OrderedDict()
        self._rules_size = 0
        self._lent: set[Host] = set()
        # A heap entry counts only while its ticket is the host's latest.
        self._tickets: dict[Host, int] = {}
        self._next_ticket = count()
        self._waiting: list[tuple[float, int, Host]] = []
        self._ready: list[tuple[float, int, int, Host]] = []

    @property
    def is_exhausted(self) -> bool:
        return self._upcoming is None and not self._working

    @property
    def working(self) -> Iterable[Host]:
        return self._working.values()

    def borrow(self, now: float, may_open: bool, has_time: bool) -> Host | None:
        """A host that may be asked now, if any. The caller must return it to `release`."""
        while self._waiting and self._waiting[0][0] <= now:
            _, ticket, host = heappop(self._waiting)
            heappush(self._ready, (-host.priority, -host.pages_left, ticket, host))
        upcoming = self._upcoming if may_open and self._can_open else None
        while self._ready and not (upcoming and upcoming[0] < self._ready[0][0]):
            _, _, ticket, host = heappop(self._ready)
            if self._tickets.get(host) == ticket and self._is_ready(host, now):
                return self._lend(host)
        if upcoming and (self._ready or has_time):
            self._open_upcoming(now)
        return None

    def borrow_named(self, name: str, now: float) -> Host | None:
        """The host of that name, ahead of all others, if it may be asked now."""
        host = self.host(name)
        if host not in self._lent and self._is_ready(host, now):
            return self._lend(host)
        return None

    def release(self, host: Host, now: float) -> None:
        self._lent.remove(host)
        self.reschedule(host, now)

    def is_lent(self, host: Host) -> bool:
        return host in self._lent

    @property
    def next_request(self) -> float:
        """When a request may next be under way: 0 if one is, and infinite if none will be."""
        return 0.0 if self._lent else self.next_time(may_open=True)

    def add(self, name: str, fetch: Fetch, now: float) -> None:
        host = self.host(name)
        host.add(fetch)
        self.reschedule(host, now)

    def let_go(self, host: Host, now: float) -> None:
        """One of the fetches that `host.held` counts has stopped waiting."""
        host.held -= 1
        if host not in self._tickets or host.is_learning:
            self.reschedule(host, now)

    def reschedule(self, host: Host, now: float) -> None:
        self._tickets.pop(host, None)
        if host in self._lent or host.awaits_turn:
            return
        if (due := host.due()) is not None:
            ticket = self._tickets[host] = next(self._next_ticket)
            heappush(self._waiting, (due, ticket, host))
        elif not (host.awaits_robots or host.held) and host.name in self._working:
            self._rest(host, now)

    def next_time(self, may_open: bool) -> float:
        """When `borrow` is next worth calling."""
        if self._ready or (may_open and self._can_open):
            return 0.0
        while self._waiting and self._tickets.get(self._waiting[0][2]) != self._waiting[0][1]:
            heappop(self._waiting)
        return self._waiting[0][0] if self._waiting else math.inf

    def host(self, name: str) -> Host:
        """The host of that name, opened early if need be. Call `reschedule` afterwards."""
        if name not in self._working:
            is_known = name in self._resting
            self._working[name] = self._resting.pop(name) if is_known else self._open(name)
        return self._working[name]

    def grant(self, host: Host, origin: str, rules: OriginRules) -> None:
        """Gives the host the rules of one of its origins, and with them their Crawl-delay."""
        self._rules_size -= host.rules_size
        host.rules[origin] = rules
        self._rules_size += host.rules_size
        if rules.delay <= self.longest_delay:  # Otherwise its origin's pages are not fetched.
            host.crawl_delay = max(host.crawl_delay, rules.delay)
            host.delay = max(host.delay, rules.delay)

    def fetch_at(self, offset: int) -> tuple[Fetch, int]:
        return self._source.fetch_at(offset)

    @property
    def _can_open(self) -> bool:
        has_room = len(self._working) < WINDOW and self._rules_size < RULES_BUDGET
        return self._upcoming is not None and (has_room or not self._working)

    def _is_ready(self, host: Host, now: float) -> bool:
        """A name with `www.` and without is one site, whose Crawl-delay holds between them too."""
        if host.crawl_delay or not host.rules:
            name = host.name[4:] if host.name.startswith("www.") else f"www.{host.name}"
            twin = self._working.get(name) or self._resting.get(name)
            if twin and twin.crawl_delay:
                ended = now if twin in self._lent else twin.last_request_end
                host.free_at = max(host.free_at, ended + twin.crawl_delay)
        if host.ready_at > now:
            self.reschedule(host, now)
        return host.ready_at <= now

    def _lend(self, host: Host) -> Host:
        self._tickets.pop(host, None)
        self._lent.add(host)
        return host

    def _open_upcoming(self, now: float) -> None:
        rank = self._upcoming
        assert rank is not None
        *_, name = rank
        if name not in self._opened_early:
            self.reschedule(self.host(name), now)
        self._opened_early.remove(name)
        self._upcoming = next(self._unopened, None)

    def _open(self, name: str) -> Host:
        plan = self._source.host_plan(name)
        host = Host(name, max(self._settings.delay, plan.delay), self._quiet_since, plan.free_at)
        host.has_answered, host.served = plan.has_answered, plan.served
        host.routes = {route.origin: route for route in plan.routes}
        for retry in plan.robots_retries:
            due = retry_time(retry.failed_at, retry.attempts, self._settings)
            host.robots_attempts[retry.origin] = retry.attempts, due
        for stored in plan.robots:
            self.grant(host, stored.origin, OriginRules.of(stored))
        # Its planned pages are taken once, though it may be forgotten and opened again.
        rank = (-plan.top_priority, -plan.urls, name)
        still_to_come = self._upcoming is not None and rank >= self._upcoming
        if plan.lane == self._lane and still_to_come and name not in self._opened_early:
            self._opened_early.add(name)
            host.unread, host.offset = plan.urls, plan.offset
            host.unread_priority = plan.top_priority
        return host

    def _rest(self, host: Host, now: float) -> None:
        self._resting[host.name] = self._working.pop(host.name)
        for _ in range(2):
            if not self._resting or (
                len(self._resting) <= RESTING and self._rules_size < RULES_BUDGET / 2
            ):
                break
            # A host is kept until its delay has passed, and while a probe needs its address.
            name, oldest = self._resting.popitem(last=False)
            if oldest.ready_at > now or self._awaits_probe(name):
                self._resting[name] = oldest
            else:
                self._rules_size -= oldest.rules_size
