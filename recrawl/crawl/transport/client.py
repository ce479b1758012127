"""Takes a visit to its server and back: the look-up and the transfer.

Each call of `start` takes one of those steps. After a look-up the visit ends without a response,
and the crawler offers it again once its address has a turn. With a proxy or `crawl.connect_to`
there is only the transfer.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from recrawl.crawl.fetches import Fallback
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.transport.curl.fetcher import Fetcher
from recrawl.crawl.transport.curl.transfer import Request, Result
from recrawl.crawl.transport.dns import Resolver, for_curl
from recrawl.settings import CrawlSettings
from recrawl.web import robots, sitemaps
from recrawl.web.addresses import is_plainly_private
from recrawl.web.limits import MAX_CHAIN_BYTES
from recrawl.web.outcomes import Detail
from recrawl.web.responses import BUSY, Response
from recrawl.web.urls import origin_of

_FRESH = 10.0  # Seconds. An error from an older address counts only if the host still has that one.
# What says least about a host comes first. A refusal may be only that of a stale record.
_VAGUE = (Detail.CONNECT_FAILED, Detail.TIMEOUT, Detail.CONNECTION_LOST, Detail.TLS_HANDSHAKE)
_PAST_CACHES = "Cache-Control: no-cache"
_LOOK_UP_WAIT = 0.005

Ending = tuple[Visit, Response | None]
"""Without a response, the visit is to be made again and is nobody's failure."""


class Client:
    def __init__(
        self,
        settings: CrawlSettings,
        fetcher: Fetcher[Visit],
        resolver: Resolver[Visit],
        clock: Callable[[], float],
    ) -> None:
        self._settings = settings
        self._now = clock
        self._fetcher = fetcher
        self._resolver = resolver
        self.is_refused_by_proxy = False
        """The proxy has asked for other credentials since the last answer."""
        self._unconfirmed: dict[Host, Response] = {}
        self._ended: list[Ending] = []
        self._attended_at = clock()
        self._absent_until = 0.0
        self._long_absence = max(settings.timeout / 3, 1)

    @property
    def active(self) -> int:
        return self._fetcher.active

    @property
    def room(self) -> int:
        return self._settings.connections - self._fetcher.active

    @property
    def may_open(self) -> bool:
        return self._resolver.has_room

    @property
    def has_time(self) -> bool:
        """In a lane that is short of CPU, a further host keeps the others waiting longer."""
        return not self._fetcher.is_behind

    def start(self, visit: Visit) -> None:
        host, _, now = visit
        if self._settings.connect_to:
            self._fetch(visit, self._settings.connect_to)
        elif self._settings.proxy:
            if is_plainly_private(host.name) and not self._settings.allow_private:
                self._ended.append((visit, Response(error=Detail.PRIVATE_ADDRESS)))
            else:
                self._fetch(visit, None)
        elif host.needs_look_up(now):
            self._resolver.ask(host.name, visit, now)
        else:
            self._fetch(visit, for_curl(host.addresses[0]))

    def wait(self, seconds: float, land: Callable[[Visit], None]) -> Iterator[Ending]:
        """Works for up to that long, and yields the visits that have ended.

        `land` is told of a visit whose server has answered, but which goes on with a look-up.
        """
        ended, self._ended = self._ended, []
        yield from ended
        if self._resolver.pending:
            seconds = min(seconds, _LOOK_UP_WAIT)
        seconds = 0 if ended else max(seconds, 0)
        self._attend(0)
        for visit, result in self._fetcher.wait(seconds):
            self._attend(seconds)
            visit, response = self._transferred(visit, result)
            if response and self._may_have_moved(visit, response):
                land(visit)
                self._unconfirmed[visit.host] = response
                self._resolver.ask(visit.host.name, visit, self._now())
            else:
                yield visit, response
        self._attend(seconds)
        for visit, addresses in self._resolver.answers(self._now()):
            yield self._looked_up(visit, addresses)

    def close(self) -> None:
        self._resolver.close()
        self._fetcher.close()

    def _may_have_moved(self, visit: Visit, response: Response) -> bool:
        host, fetch, started = visit
        is_old = bool(host.addresses) and host.looked_up_at < started - _FRESH
        is_refused = 400 <= (response.status or 0) < 500 and response.status not in BUSY
        return is_old and is_refused and not (fetch.has_moved or fetch.probe)

    def _looked_up(self, visit: Visit, found: list[str] | Detail) -> Ending:
        host, fetch, started = visit
        response = self._unconfirmed.pop(host, None)
        if isinstance(found, Detail):
            return visit, response or Response(error=found)
        in_use = host.addresses[0] if host.addresses else None
        host.addresses = sorted(found, key=lambda address: address != in_use)
        host.looked_up_at, host.address_error = started, None
        if in_use in found:
            return visit, response
        return Visit(host, replace(fetch, has_moved=True), started) if response else visit, None

    def _fetch(self, visit: Visit, address: str | None) -> None:
        host, fetch, _ = visit
        cookies = fetch.replay.cookies if fetch.replay else None
        whole = (
            robots.MAX_BYTES if fetch.robots_for else sitemaps.MAX_BYTES if fetch.is_sitemap else 0
        )
        whole = MAX_CHAIN_BYTES if fetch.issuer_for else whole
        fallbacks = host.fallbacks + fetch.fallbacks
        issuers = host.issuers and host.issuers.get(origin_of(fetch.url))
        headers = (
            (*fetch.conditions, _PAST_CACHES)
            if fetch.probe or fetch.is_repeat
            else fetch.conditions
        )
        is_verbatim = bool(fetch.spellings or (fetch.served and "%" in fetch.url))
        request = Request(
            fetch.spelt_url,
            address,
            whole,
            fallbacks,
            cookies,
            headers,
            is_verbatim,
            issuers or None,
        )
        self._fetcher.start(request, visit)

    def _attend(self, allowed: float) -> None:
        """Notes if this process was frozen or busy for long enough to make transfers time out."""
        now = self._now()
        if now - self._attended_at > allowed + self._long_absence:
            self._absent_until = now
        self._attended_at = now

    def _transferred(self, visit: Visit, result: Result) -> Ending:
        host, fetch, started = visit
        response, fallback = result.response, result.fallback
        host.last_request_end = self._now()
        if fallback:
            if fallback is Fallback.HTTP1:
                host.fallbacks = (fallback,)
            return Visit(
                host, replace(fetch, fallbacks=(*fetch.fallbacks, fallback)), started
            ), None
        if response is None or (response.error is Detail.TIMEOUT and started < self._absent_until):
            return visit, None
        if self._settings.proxy:
            if result.is_refused_by_proxy:
                response = Response(error=Detail.CONNECT_FAILED, has_connected=False)
            elif response.status in (502, 503, 504) and fetch.url.startswith("http:"):
                # Without a tunnel, the proxy's own errors look like the server's.
                response.error = Detail.CONNECT_FAILED
            if result.is_refused_by_proxy or response.status:
                self.is_refused_by_proxy = result.is_refused_by_proxy
        elif host.addresses:
            response.address = host.addresses[0]
            if response.has_connected or response.certificates or not response.error:
                host.address_error = None
                return visit, response
            # On to its next address, and after the last to a new look-up.
            del host.addresses[0]
            errors = (host.address_error or response.error, response.error)
            host.address_error = response.error = max(errors, key=_telling)
            return visit, None if host.addresses else response
        return visit, response


def _telling(error: Detail) -> int:
    return _VAGUE.index(error) if error in _VAGUE else len(_VAGUE)
