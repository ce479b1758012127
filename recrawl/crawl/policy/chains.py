"""Fetches the certificates that a server has left out of its chain, as a browser does.

Each is a fetch of the host that serves it, so that host's delay, the exclusions and the guard
against private addresses all hold. The request that failed waits meanwhile. It is made again if its
chain now leads to a trusted authority, and otherwise its failure stands.
"""

from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from recrawl.crawl.fetches import Fallback, Fetch
from recrawl.crawl.policy.frontier import Frontier
from recrawl.crawl.policy.host import Visit
from recrawl.crawl.state.exclusions import is_excluded
from recrawl.settings import CrawlSettings
from recrawl.web.limits import MAX_CHAIN_BYTES
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import host_of, origin_of

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_MAX_FILES = 4  # The most certificates that are fetched for one chain.
_MAX_REDIRECTS = 3
_MAX_KEPT = 1000

Judge = Callable[[Visit, Response | None, float], None]


class Chains:
    def __init__(
        self,
        frontier: Frontier,
        excluded: frozenset[str],
        settings: CrawlSettings,
        roots: Callable[[], list[bytes]],
        judge: Judge,
    ) -> None:
        self._frontier = frontier
        self._excluded = excluded
        self._retries = settings.retries
        self._read_roots = roots
        self._roots: list[Certificate] = []
        self._judge = judge
        self._files: OrderedDict[str, bytes] = OrderedDict()
        self._waiting: dict[str, list[tuple[Visit, Response]]] = {}

    def mend(self, visit: Visit, response: Response, now: float) -> None:
        """Takes the certificates that a server has shown, or a missing one."""
        if visit.fetch.issuer_for:
            self._receive(visit.fetch, response, now)
            return
        fallbacks = tuple(way for way in visit.fetch.fallbacks if way is not Fallback.CERTIFICATES)
        visit.host.held += 1
        self._complete(
            visit._replace(fetch=replace(visit.fetch, fallbacks=fallbacks)), response, now
        )

    def _complete(self, visit: Visit, response: Response, now: float) -> None:
        from recrawl.web import certificates  # Its library would slow every command's start.

        roots = self._roots = self._roots or certificates.parse(self._read_roots())
        (host, fetch, _), chain = visit, certificates.parse(response.certificates)
        issuers, used = None, set[str]()
        while chain and not (
            issuers := certificates.verified_issuers(chain, roots, host.name, now)
        ):
            urls = (url for url in certificates.issuer_urls(chain) if url not in used)
            if len(used) == _MAX_FILES or not (url := next(filter(self._may_ask, urls), None)):
                break
            if url not in self._files:
                if url not in self._waiting:
                    self._frontier.add(host_of(url), Fetch(now, url, issuer_for=url), now)
                self._waiting.setdefault(url, []).append((visit, response))
                return
            used.add(url)
            chain += certificates.parse([self._files[url]])
        # Several machines may serve one origin, each with a chain of its own.
        known = (host.issuers or {}).get(origin_of(fetch.url), b"")
        if issuers and issuers not in known and len(known) < MAX_CHAIN_BYTES:
            host.issuers = (host.issuers or {}) | {origin_of(fetch.url): known + issuers}
        is_mended = issuers and (issuers not in known or visit.started < host.mended_at)
        host.mended_at = now if issuers and issuers not in known else host.mended_at
        self._end(visit, None if is_mended else response, now)

    def _receive(self, fetch: Fetch, response: Response, now: float) -> None:
        target = response.location(fetch.url) if response.is_redirect else None
        if target and fetch.hops < _MAX_REDIRECTS and self._may_ask(target):
            onward = Fetch(now, target, fetch.hops + 1, issuer_for=fetch.issuer_for)
            self._frontier.add(host_of(target), onward, now)
            return
        error = response.error
        failure = error if error and error.temporary else judge_page(fetch.url, response)
        if not failure.temporary:
            self._files[fetch.issuer_for] = response.body if response.succeeded else b""
            if len(self._files) > _MAX_KEPT:
                self._files.popitem(last=False)
        for visit, refusal in self._waiting.pop(fetch.issuer_for):
            if not failure.temporary:
                self._complete(visit, refusal, now)
            else:  # The page is tried again, as if its own server had failed.
                is_last = visit.fetch.attempts >= self._retries
                self._end(visit, refusal if is_last else Response(error=failure), now)

    def _end(self, visit: Visit, response: Response | None, now: float) -> None:
        self._judge(visit, response, now)
        visit.host.held -= 1
        self._frontier.reschedule(visit.host, now)

    def _may_ask(self, url: str) -> bool:
        return not is_excluded(host_of(url), self._excluded)
