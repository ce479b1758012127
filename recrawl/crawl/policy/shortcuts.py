"""Passes over the URLs of an origin that sends every path on to https or to `www.`.

Each answer has a *way*: the origin to which it sends its own path, or else its own origin. While
all answers of an origin have had one way that leads elsewhere, its further URLs get the row of a
presumed redirect and no request. planning/shortcuts.sql withdraws those that turn out wrong.

Which URLs are requested should not depend on timing, or an exception might be seen in one run and
not in the next. So a host learns in the order of its queue, waits for the target of each redirect
that it learns from, and takes its sample by the URLs' hashes. Only its wait for a second step has
a limit, and further URLs may be requested if that step shows later.
"""

from msgspec.structs import replace

from recrawl.crawl.fetches import Fetch
from recrawl.crawl.policy.frontier import Frontier
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.results import Results
from recrawl.crawl.state.queue import Route, short_hash
from recrawl.web.outcomes import WHOLE, Detail
from recrawl.web.pages import read_page
from recrawl.web.responses import Response
from recrawl.web.urls import host_of, is_respelt, origin_of, path_of

ENOUGH = 5
"""So many redirects show a pattern. One is enough after HSTS, or if the previous crawl agrees."""
SAMPLE = 25
"""One URL in so many is requested all the same."""
TELLING = (*WHOLE, Detail.HTTP_REDIRECT, Detail.NOT_FOUND)
"""The answers that have a way. A failure or a refusal says nothing of the pattern."""
_BACKLOG = 100  # Targets that may wait at another host.
_LOOK_EVERY = 0.05
_MOST_LOOKS = 40  # For the other host's first answer with a way, which may never come.


class Shortcuts:
    def __init__(self, frontier: Frontier, results: Results) -> None:
        self._frontier = frontier
        self._results = results

    def learn(self, visit: Visit, detail: Detail, response: Response) -> Visit:
        """Returns the visit, which is marked if it adds to the evidence for a pattern."""
        host, fetch, started = visit
        if detail not in TELLING or fetch.purpose:
            return visit
        way = origin = origin_of(fetch.url)
        if response.is_redirect and (target := response.location(fetch.url)):
            way = origin_of(target) if is_respelt(fetch.url, target) else origin
        if not (route := host.routes.get(origin)):
            route = host.routes[origin] = Route(origin, way)
        if route.way != way:
            route.way = ""
        route.hsts = route.hsts or response.has_hsts
        host.is_learning = False
        if route.way in ("", origin) or fetch.hops or fetch.is_evidence:
            return visit
        route.evidence += 1
        host.is_learning = route.evidence <= ENOUGH
        return Visit(host, replace(fetch, is_evidence=True), started)

    def pass_over(self, host: Host, fetch: Fetch, now: float) -> bool:
        """Whether the fetch needs no request now, as it is settled or is back with its host."""
        if not (fetch.may_be_passed and (found := self._pattern(host, fetch))):
            return False
        if not int(short_hash(fetch.url), 16) % SAMPLE:
            return False
        way, reason = found
        other = self._frontier.host(host_of(f"{way}/"))
        onward = other.routes.get(way) if reason != "previous" else Route(way, way)
        is_asked = self._frontier.is_lent(other)
        is_coming = not onward and (other.pages_left or is_asked)
        self._frontier.reschedule(other, now)
        is_coming = is_coming and host.idle_looks < _MOST_LOOKS
        if other is not host and (is_coming or len(other.page_fetches) >= _BACKLOG):
            host.idle_looks += not (onward or is_asked)
            host.add(replace(fetch, due=now))  # Its own backlog goes first.
            host.free_at = max(host.free_at, now + max(host.delay, _LOOK_EVERY))
            return True
        if self._results.gate.forbids(other, way + path_of(fetch.url)):
            return False
        if (way := onward.way if onward else way) in ("", origin_of(fetch.url)):
            return False
        moved = Response(headers={"location": way + path_of(fetch.url)})
        row = read_page(
            fetch.url, Detail.PRESUMED_REDIRECT, moved, now=now, attempts=0, depth=fetch.depth
        )
        row.shortcut = reason
        self._results.store(fetch, row, now)
        return True

    def _pattern(self, host: Host, fetch: Fetch) -> tuple[str, str] | None:
        """The origin to which the URL would be sent, and the reason to think so."""
        origin = origin_of(fetch.url)
        route = host.routes.get(origin)
        if not (route and route.way and route.evidence):
            return None
        if fetch.former_way:
            return fetch.former_way, "previous"
        secure = host.routes.get(route.way)
        if secure and secure.hsts and route.way == f"https{origin[4:]}":
            return route.way, "hsts"
        return (route.way, "redirects") if route.evidence >= ENOUGH else None
