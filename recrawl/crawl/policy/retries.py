"""What follows a temporary failure: another attempt, a wait for the last call, or giving up.

A server may be away for longer than all retries last. So the last attempt at one that is away or
busy is *deferred* until the *last call*, the round that comes when all else has been fetched. So
are the pages of a host on which page after page fails. Each failed attempt is recorded as a
setback, from which a later round learns the attempts used, the waits and what is deferred.
"""

from collections.abc import Callable

from msgspec.structs import replace

from recrawl.crawl.fetches import Fetch, retry_time
from recrawl.crawl.policy.frontier import Frontier
from recrawl.crawl.policy.host import Host
from recrawl.schemas.tables import Setback
from recrawl.settings import CrawlSettings
from recrawl.web.domains import domain_of
from recrawl.web.outcomes import Detail
from recrawl.web.responses import BUSY, Response, judge_page
from recrawl.web.urls import host_of

_FREE_WAIT = 1.0


class Retries:
    def __init__(
        self,
        frontier: Frontier,
        settings: CrawlSettings,
        is_last_call: bool,
        record: Callable[[Setback], None],
    ) -> None:
        self._frontier = frontier
        self._settings = settings
        self._is_last_call = is_last_call
        self._record = record

    def note_page(self, host: Host, fetch: Fetch, detail: Detail, status: int | None) -> None:
        """Counts the host's failures in a row. At the last call only silence counts as one."""
        has_failed = detail.temporary and detail.outcome != "ok"
        if not has_failed or (status and self._is_last_call):
            host.streak, host.has_answered = 0, True
        elif not (fetch.attempts or fetch.free_retries):
            host.streak += 1

    def repeat(self, host: Host, fetch: Fetch, now: float) -> None:
        """Queues a fetch whose failure costs no attempt, at once if that was its first."""
        wait = (2 ** min(fetch.free_retries, 4) - 1) * min(_FREE_WAIT, self._settings.retry_delay)
        host.add(replace(fetch, due=now + wait, free_retries=fetch.free_retries + 1))

    def note_wait(self, host: Host, fetch: Fetch, response: Response, now: float) -> None:
        """Records the Retry-After of an answer that is no attempt, for later rounds to keep."""
        detail = judge_page(fetch.url, response)
        self._record(_setback(host, Fetch(now, fetch.url), detail, response.status, now, None))

    def note_ban(self, host: Host, fetch: Fetch, now: float) -> None:
        """Records the wait and the longer delay of a host that has banned us."""
        setback = _setback(host, fetch, Detail.HTTP_ERROR, None, now, None)
        self._record(replace(setback, delay=host.delay))

    def postpone(
        self, host: Host, fetch: Fetch, detail: Detail, status: int | None, now: float
    ) -> bool:
        """Queues or defers a fetch that has failed. Returns False if its result is final instead.

        `fetch.attempts` includes the attempt that has just failed.
        """
        if not detail.temporary:
            return False
        defers = self._what_defers(host, fetch, status)
        self._record(_setback(host, fetch, detail, status, now, defers))
        if defers == "origin":
            owner = self._frontier.host(host_of(f"{fetch.robots_for}/"))
            owner.deferred_origins += (fetch.robots_for,)
            owner.awaits_robots = False
            self._frontier.reschedule(owner, now)
        elif not defers:
            if fetch.attempts > self._settings.retries:
                return False
            fetch = replace(fetch, due=retry_time(now, fetch.attempts, self._settings))
            if fetch.robots_for:
                fetch = replace(fetch, url=f"{fetch.robots_for}/robots.txt", hops=0, spellings=())
            self._frontier.add(host_of(fetch.url), fetch, now)
        return True

    def time_to_follow(self, retry_after: float | None, now: float) -> float:
        """When a redirect's target is due (RFC 9110, 10.2.3)."""
        return now + min(retry_after, self._settings.max_retry_after) if retry_after else 0.0

    def defer_host(self, host: Host, fetch: Fetch, now: float) -> bool:
        """Defers the pages of a stuck host. Returns False at the last call, when it is too late."""
        if not self._is_last_call:
            self._record(_setback(host, fetch, Detail.HOST_DOWN, None, now, "host"))
            host.drop_pages()
        return not self._is_last_call

    def _what_defers(self, host: Host, fetch: Fetch, status: int | None) -> str | None:
        retries = self._settings.retries
        if self._is_last_call or not retries:
            return None
        if fetch.robots_for:
            return "origin" if fetch.attempts >= retries else None
        is_away = status is None or status in BUSY or host.is_failing
        return "page" if fetch.attempts == retries and is_away else None


def _setback(
    host: Host, fetch: Fetch, detail: Detail, status: int | None, now: float, defers: str | None
) -> Setback:
    return Setback(
        url=fetch.url,
        host=host.name,
        domain=domain_of(host.name),
        robots_for=fetch.robots_for or None,
        detail=detail.label,
        status=status,
        attempts=fetch.attempts,
        failed_at=now,
        host_free_at=host.free_at,
        parks=defers,
    )
