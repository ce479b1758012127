"""Gets each origin's robots.txt before its pages, and applies it.

When a page needs rules that are missing or a day old, the page goes back to its host, which waits
while robots.txt is requested like any other fetch. A redirect of robots.txt becomes a fetch of the
host that it leads to, so that host's delay holds too. The rules are recorded for later rounds.
"""

from collections.abc import Callable
from enum import Enum, auto
from random import Random

from msgspec.structs import replace

from recrawl.crawl.fetches import Fetch
from recrawl.crawl.policy.frontier import Frontier
from recrawl.crawl.policy.host import Host, OriginRules
from recrawl.crawl.policy.retries import Retries
from recrawl.crawl.state.exclusions import is_excluded
from recrawl.schemas.tables import Robots
from recrawl.web import robots
from recrawl.web.domains import domain_of
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_robots
from recrawl.web.urls import host_of, origin_of, path_of

MAX_STORED_RULES = 16_384  # Characters. Longer rules are requested again in each round.


class Decision(Enum):
    GRANTED = auto()
    AWAITED = auto()
    """The fetch is back with its host, which now waits for the rules."""
    DEFERRED = auto()


class RobotsGate:
    def __init__(
        self,
        frontier: Frontier,
        retries: Retries,
        excluded: frozenset[str],
        record: Callable[[Robots], None],
        agent: str,
    ) -> None:
        self._agent = agent
        self._frontier = frontier
        self._retries = retries
        self._excluded = excluded
        self._record = record
        self._random = Random(0)

    def ask(self, host: Host, fetch: Fetch, now: float) -> Decision | Detail:
        """Decides whether a page may be requested. A `Detail` is the page's final result."""
        origin = origin_of(fetch.url)
        rules = host.rules.get(origin)
        if rules is None or not rules.holds(now):
            if origin in host.deferred_origins:
                return Decision.DEFERRED
            attempts, due = host.robots_attempts.pop(origin, (0, 0.0))
            host.add(Fetch(due, f"{origin}/robots.txt", attempts=attempts, robots_for=origin))
            host.add(fetch)
            host.awaits_robots = True
            return Decision.AWAITED
        if rules.delay > self._frontier.longest_delay:
            return Detail.ROBOTS_DELAY
        if rules.failure:
            return rules.failure
        return Decision.GRANTED if rules.matcher.permits(path_of(fetch.url)) else Detail.ROBOTS_BAN

    def forbids(self, host: Host, url: str) -> bool:
        """Whether the rules at hand, however old, forbid a page. A probe asks for no new ones."""
        rules = host.rules.get(origin_of(url))
        return rules is not None and not rules.matcher.permits(path_of(url))

    def pending_beside(self, url: str) -> str | None:
        """A pending page of the same origin that may be requested. It varies from call to call."""
        host, origin = self._frontier.host(host_of(url)), origin_of(url)
        if host.unread:
            host.add(fetch := host.read(self._frontier.fetch_at))
        elif host.page_fetches:
            fetch = self._random.choice(host.page_fetches)
        else:
            return None
        rules = host.rules.get(origin)
        is_allowed = rules and not rules.failure and rules.matcher.permits(path_of(fetch.url))
        return fetch.url if is_allowed and origin_of(fetch.url) == origin else None

    def reuse_rules(self, host: Host, fetch: Fetch, now: float) -> bool:
        """Uses the known rules of a redirect's target, if any, and returns whether it did.

        The robots.txt of many old domains may redirect to that of one new domain.
        """
        origin = origin_of(fetch.url)
        rules = host.rules.get(origin) if fetch.url == f"{origin}/robots.txt" else None
        if not (fetch.hops and rules and rules.holds(now) and not rules.failure):
            return False
        self._grant(fetch.robots_for, rules, None, now)
        return True

    def finish(self, host: Host, fetch: Fetch, response: Response, now: float) -> None:
        """Follows a redirect, retries a failure or sets the rules. The attempt is counted."""
        failure = judge_robots(response)
        target = response.location(fetch.url) if response.is_redirect and not failure else None
        if target and is_excluded(host_of(target), self._excluded):
            failure = Detail.ROBOTS_UNREACHABLE
        elif target and fetch.hops < robots.MAX_REDIRECTS:
            due = self._retries.time_to_follow(response.retry_after(now), now)
            onward = Fetch(due, target, fetch.hops + 1, fetch.attempts - 1, fetch.robots_for)
            onward = replace(
                onward,
                unjudged=fetch.unjudged,
                free_retries=fetch.free_retries,
                breaks=fetch.breaks,
            )
            self._frontier.add(host_of(target), onward, now)
            return
        if failure and fetch.hops and failure.outcome == "gone":
            failure = Detail.ROBOTS_UNREACHABLE  # The host that is gone is not the origin's.
        if failure and self._retries.postpone(host, fetch, failure, response.status, now):
            return

        content = response.body if response.succeeded and not failure else b""
        content = _whole_lines(content) if response.error else content
        parsed, sitemaps = robots.parse(content, self._agent), robots.sitemaps(content, fetch.url)
        rules = OriginRules(now, failure, robots.Matcher.of(parsed), parsed.crawl_delay, sitemaps)
        self._grant(fetch.robots_for, rules, response.status, now)
        # The file of another origin serves that one too, unless its own request is under way.
        origin = origin_of(fetch.url)
        is_other = origin != fetch.robots_for and fetch.url == f"{origin}/robots.txt"
        if is_other and not (failure or target or host.awaits_robots):
            self._grant(origin, rules, response.status, now)

    def _grant(self, origin: str, rules: OriginRules, status: int | None, now: float) -> None:
        owner = self._frontier.host(host_of(f"{origin}/"))
        is_whole = rules.matcher.size <= MAX_STORED_RULES
        allow, disallow = rules.matcher if is_whole else ("", "")
        row = Robots(
            origin=origin,
            host=owner.name,
            domain=domain_of(owner.name),
            fetched_at=rules.fetched_at,
            status=status,
            failure=rules.failure.label if rules.failure else None,
            allow=allow,
            disallow=disallow,
            is_whole=is_whole,
            crawl_delay=rules.delay,
            sitemaps=rules.sitemaps,
            agent=self._agent,
        )
        self._record(row)
        self._frontier.grant(owner, origin, rules)
        owner.awaits_robots = False
        self._frontier.reschedule(owner, now)


def _whole_lines(content: bytes) -> bytes:
    return content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1]
