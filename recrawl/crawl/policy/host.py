"""What a lane knows of one host name: when it may be asked, its fetches, and its origins' rules."""

from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import NamedTuple

from recrawl.crawl.fetches import NO_PRIORITY, Fallback, Fetch, Served
from recrawl.crawl.state.queue import Route, StoredRules
from recrawl.web.outcomes import Detail
from recrawl.web.robots import LIFETIME, Matcher

# So many pages must fail in a row before a host counts as failing: few if no page of it has ever
# answered, and otherwise so many that a host with half of its pages broken never does.
STREAK_IF_NEW = 5
STREAK_IF_KNOWN = 25
ADDRESS_LIFETIME = 300.0


class OriginRules(NamedTuple):
    """What an origin's robots.txt lets us do."""

    fetched_at: float
    failure: Detail | None
    matcher: Matcher
    delay: float
    sitemaps: str

    @classmethod
    def of(cls, robots: StoredRules) -> "OriginRules":
        failure = Detail.labelled(robots.failure) if robots.failure else None
        matcher = Matcher(robots.allow, robots.disallow)
        return cls(robots.fetched_at, failure, matcher, robots.crawl_delay, robots.sitemaps)

    def holds(self, now: float) -> bool:
        return now < self.fetched_at + LIFETIME


@dataclass(slots=True, eq=False)
class Host:
    name: str
    delay: float
    last_request_end: float
    free_at: float = 0.0
    """The end of a wait besides the delay: a Retry-After, or the wait after a ban."""
    crawl_delay: float = 0.0
    """The delay that its robots.txt asks for."""
    awaits_turn: bool = False
    """It is in the queue of its address or its domain."""
    strained_at: tuple[float, ...] = ()
    """The times of the first three failures in its current run of signs of strain."""

    rules: dict[str, OriginRules] = field(default_factory=dict)
    robots_attempts: dict[str, tuple[int, float]] = field(default_factory=dict)
    """By origin, the attempts that earlier rounds used, and when the next is due."""
    awaits_robots: bool = False
    deferred_origins: tuple[str, ...] = ()

    robots_fetches: list[Fetch] = field(default_factory=list)
    """The requests for robots.txt and for certificates, which no rules govern."""
    page_fetches: list[Fetch] = field(default_factory=list)
    """Retries and redirect targets. The planned pages stay on disk until they are taken."""
    unread: int = 0
    """The number of planned pages left. The next is at `offset` in the round's queue."""
    offset: int = 0
    unread_priority: float = NO_PRIORITY
    """The priority of the next planned page."""
    held: int = 0
    """Its fetches that wait for something else, such as a verdict on their answers."""

    routes: dict[str, Route] = field(default_factory=dict)
    is_learning: bool = False
    """Its next planned page waits until its last redirect has counted, and so can be followed."""
    idle_looks: int = 0
    """How often it has waited to learn where another host leads, while that was not being asked."""

    streak: int = 0
    """Pages in a row whose first attempt failed."""
    is_silent: bool = False
    has_answered: bool = False
    fallbacks: tuple[Fallback, ...] = ()
    issuers: dict[str, bytes] | None = None
    """By origin, the verified certificates that complete its chain."""
    mended_at: float = 0.0

    served: Served | None = None
    served_at: float = 0.0
    is_barred: bool = False
    """It may have banned us, and is asked for nothing but `probe`."""
    probe: Fetch | None = None
    needless_probes: int = 0

    addresses: list[str] = field(default_factory=list)
    """Those that are left to try, with the one in use first."""
    looked_up_at: float = 0.0
    address_error: Detail | None = None
    """The most telling failure of the addresses that have been tried."""

    @property
    def pages_left(self) -> int:
        return self.unread + len(self.page_fetches)

    @property
    def priority(self) -> float:
        if self.page_fetches:
            return max(self.unread_priority, self.page_fetches[0].priority)
        return self.unread_priority

    @property
    def ready_at(self) -> float:
        return max(self.last_request_end + self.delay, self.free_at)

    @property
    def rules_size(self) -> int:
        return sum(rules.matcher.size + len(rules.sitemaps) for rules in self.rules.values())

    @property
    def is_failing(self) -> bool:
        """A failing host begins no further page until one of its retries succeeds."""
        return self.streak >= (STREAK_IF_KNOWN if self.has_answered else STREAK_IF_NEW)

    @property
    def is_stuck(self) -> bool:
        """It is failing, and no retry is left that could change that."""
        return self.is_failing and not (self.page_fetches or self.held)

    def add(self, fetch: Fetch) -> None:
        if fetch.probe:
            self.probe = fetch
        else:
            heappush(
                self.robots_fetches if fetch.robots_for or fetch.issuer_for else self.page_fetches,
                fetch,
            )

    def needs_look_up(self, now: float) -> bool:
        return not self.addresses or self.looked_up_at + ADDRESS_LIFETIME <= now

    def due(self) -> float | None:
        """When it can next do something, or None if it has nothing to do for now."""
        due = self.robots_fetches[0].due if self.robots_fetches else None
        if self.is_barred:
            if self.probe:
                return self.ready_at
        elif not self.awaits_robots:
            if self._may_read:
                return self.ready_at
            if self.page_fetches and (due is None or self.page_fetches[0].due < due):
                due = self.page_fetches[0].due
        return None if due is None else max(due, self.ready_at)

    def take(self, now: float, fetch_at: Callable[[int], tuple[Fetch, int]]) -> Fetch | None:
        """The next fetch that is due, if there is one at hand."""
        if self.robots_fetches and self.robots_fetches[0].due <= now:
            return heappop(self.robots_fetches)
        if self.is_barred:
            probe, self.probe = self.probe, None
            return probe
        if self.awaits_robots:
            return None
        if self.page_fetches and self.page_fetches[0].due <= now:
            return heappop(self.page_fetches)
        if self._may_read:
            if (fetch := self.read(fetch_at)).due <= now:
                return fetch
            self.add(fetch)
        return None

    def read(self, fetch_at: Callable[[int], tuple[Fetch, int]]) -> Fetch:
        """Takes the next planned page."""
        fetch, self.offset = fetch_at(self.offset)
        self.unread -= 1
        self.is_learning = False
        if self.unread_priority != NO_PRIORITY:
            self.unread_priority = fetch_at(self.offset)[0].priority if self.unread else NO_PRIORITY
        return fetch

    def drop_pages(self) -> None:
        """Leaves the host's pages to a later round, whose plan finds them pending."""
        self.unread = 0
        self.page_fetches.clear()

    @property
    def _may_read(self) -> bool:
        if self.is_learning and self.held:
            return False
        return self.unread > 0 and (not self.is_failing or self.is_stuck)


class Visit(NamedTuple):
    """A fetch that is under way. Its host is lent to it until it ends."""

    host: Host
    fetch: Fetch
    started: float
