"""A lane's decisions: what to request next, and what an answer leads to.

It touches no socket and reads no clock. lane/loop.py brings it the answers and the time:

1. `next_visit` borrows a ready host from the frontier and takes its next fetch. A page must pass
   the robots gate, which has the origin's robots.txt fetched first if need be. Unless a
   shortcut spares the request, it then needs a turn from the pacer, since hosts share servers.
2. `finish` takes the response. If our pace may have caused it, the fetch is simply queued again.
   Otherwise blame.py holds it while an outage, a ban or a portal could explain it. Once it counts
   as an attempt, results.py makes of it a retry, deferring, or the page's row.
3. `tick` takes the pages that were parsed meanwhile, and applies the verdicts on what is held.
"""

import math
from collections.abc import Callable

from msgspec.structs import replace

from recrawl.crawl.fetches import Fallback, Fetch, Probe
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.blame import Blame
from recrawl.crawl.policy.chains import Chains
from recrawl.crawl.policy.frontier import FetchSource, Frontier
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.pacer import Pacer
from recrawl.crawl.policy.prober import State
from recrawl.crawl.policy.results import PageReader, Results, detail_of
from recrawl.crawl.policy.robots_gate import Decision
from recrawl.crawl.policy.shortcuts import Shortcuts
from recrawl.crawl.state.rounds import Round
from recrawl.schemas.tables import Row
from recrawl.settings import CrawlSettings
from recrawl.web import looks
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page, judge_robots
from recrawl.web.urls import host_of

_STEPS = 100  # Per call, so that a run of banned URLs cannot hold up the transfers.
_MAX_SPELLINGS = 3


class Crawler:
    def __init__(
        self,
        source: FetchSource,
        planned: Round,
        lane: int,
        settings: CrawlSettings,
        parser: PageReader,
        record: Callable[[Row], None],
        roots: Callable[[], list[bytes]],
        now: float,
    ) -> None:
        self._source = source
        self._settings = settings
        self._parser = parser
        # Every earlier request has ended by now, also those that a kill left unrecorded.
        quiet_since = now if planned.number > 1 else 0.0
        self.frontier: Frontier = Frontier(source, lane, quiet_since, settings, self._awaits_probe)
        self.pacer = Pacer(planned, settings)
        self.results = Results(source, planned, lane, settings, self.frontier, parser, record)
        self.blame: Blame = Blame(planned, lane, settings, self.frontier, self.results)
        self._shortcuts = Shortcuts(self.frontier, self.results)
        self._learns = planned.takes_shortcuts
        self._chains = Chains(
            self.frontier, frozenset(planned.excluded), settings, roots, self._judge
        )

    @property
    def is_done(self) -> bool:
        return self.frontier.is_exhausted and not self._parser.pending

    def next_time(self, may_open: bool) -> float:
        """When `next_visit` may next have something other than a probe."""
        if self.blame.is_paused or self._parser.is_full:
            return math.inf
        return min(self.frontier.next_time(may_open), self.pacer.next_time)

    def next_visit(self, now: float, may_open: bool, has_time: bool) -> Visit | None:
        """A request that may start now. The caller must return it to `finish` or `put_back`.

        `may_open` says whether the resolver has room for the name of a further host.
        Unless the lane `has_time`, only a higher priority is a reason to open one.
        """
        if probe := self._next_probe(now):
            return probe
        for _ in range(_STEPS):
            if self.next_time(may_open and has_time) > now:
                break
            if called := self.pacer.call(now):
                host = self.frontier.borrow_named(called.name, now)
            else:
                host = self.frontier.borrow(now, may_open, has_time)
            if host:
                is_stuck = host.is_stuck
                fetch = host.take(now, self._source.fetch_at)
                if fetch and self._may_request(host, fetch, is_stuck, now):
                    if self.pacer.take(visit := Visit(host, fetch, now)):
                        return visit
                    host.add(fetch)
                self.frontier.release(host, now)
        return None

    def put_back(self, visit: Visit, now: float) -> None:
        """Queues the fetch again, for when its host is ready. No attempt is counted."""
        self.pacer.finish(visit, None, now)
        self.blame.put_back(visit)
        self.frontier.release(visit.host, now)

    def finish(self, visit: Visit, response: Response, now: float) -> None:
        host, fetch, started = visit
        if fetch.may_be_passed:  # Whatever makes us ask again, the question stays the same.
            visit = Visit(host, fetch := replace(fetch, may_be_passed=False), started)
        retries = self.results.retries
        is_for_chain = fetch.issuer_for or Fallback.CERTIFICATES in fetch.fallbacks
        is_free = self.pacer.finish(visit, response, now) and not (fetch.probe or is_for_chain)
        if (wait := response.retry_after(now)) and not response.is_redirect:
            host.free_at = now + min(wait, self._settings.max_retry_after)
            if fetch.probe or is_free or self.blame.bans.state is not State.TRUSTING:
                retries.note_wait(host, fetch, response, now)
        if is_free:
            retries.repeat(host, fetch, now)
        if is_for_chain:
            self._chains.mend(visit, response, now)
        else:
            self._judge(visit, response, now, is_free)
        self.frontier.release(host, now)

    def tick(self, now: float) -> None:
        self._parser.deliver(now)
        self.blame.tick(now, min(self.frontier.next_request, self.pacer.next_time))

    def end_round(self, now: float) -> None:
        """Stores what is held only for want of later answers. The next round repeats the rest."""
        self.blame.bans.end_round(now)

    def _judge(
        self, visit: Visit, response: Response | None, now: float, is_free: bool = False
    ) -> None:
        """Without a response, the visit is to be made again."""
        host, fetch, _ = visit
        if response is None:
            self.blame.put_back(visit)
            return
        detail = judge_robots(response) if fetch.robots_for else detail_of(fetch, response)
        self.blame.observe(visit, detail, response, now)
        if spelling := _other_spelling(fetch, response):
            due = self.results.retries.time_to_follow(response.retry_after(now), now)
            host.add(replace(fetch, due=due, spellings=(*fetch.spellings, spelling)))
        elif not fetch.probe:
            if detail and not fetch.robots_for:
                self.results.retries.note_page(host, fetch, detail, response.status)
                visit = self._shortcuts.learn(visit, detail, response) if self._learns else visit
            self.blame.judge(visit, detail, response, is_free, now)

    def _awaits_probe(self, name: str) -> bool:
        probes = (*self.blame.outages.probes, *self.blame.bans.probes)
        return any(host_of(fetch.url) == name for fetch in probes)

    def _next_probe(self, now: float) -> Visit | None:
        """The probes for an outage go before all else, and also while the lane is paused."""
        for prober in (self.blame.outages, self.blame.bans):
            for fetch in prober.probes:
                if fetch.due > now or not (
                    host := self.frontier.borrow_named(host_of(fetch.url), now)
                ):
                    continue
                host.delay = max(host.delay, fetch.delay)
                if fetch.probe is Probe.CONNECTION and host.looked_up_at < fetch.due:
                    host.addresses = []  # The probe then tests DNS as well.
                if self.pacer.is_free(host, now):
                    prober.probes.remove(fetch)
                    visit = Visit(host, fetch, now)
                    if self._may_request(host, fetch, False, now) and self.pacer.take(visit):
                        return visit
                self.frontier.release(host, now)
        return None

    def _may_request(self, host: Host, fetch: Fetch, is_stuck: bool, now: float) -> bool:
        """Whether to send it. If not, it is now settled, deferred, or waiting for robots.txt."""
        if fetch.probe:
            is_forbidden = fetch.served is not None and self.results.gate.forbids(host, fetch.url)
            if is_forbidden:  # A site's refusals then count, and any other witness is silent.
                look = None if fetch.probe is Probe.SITE else looks.SILENCE
                self.blame.note_probe(Visit(host, fetch, now), look, now)
            return not is_forbidden
        if fetch.issuer_for:
            return True
        if fetch.robots_for:
            return not self.results.gate.reuse_rules(host, fetch, now)
        decision = self.results.gate.ask(host, fetch, now)
        if decision is Decision.GRANTED:
            if is_stuck and not self.results.retries.defer_host(host, fetch, now):
                self.results.settle(fetch, Detail.HOST_DOWN, Response(), now)
            return not (is_stuck or self._shortcuts.pass_over(host, fetch, now))
        if decision is not Decision.AWAITED and fetch.replay and fetch.replay.first:
            fetch, response = cookie_loops.result(fetch, None)
            self.results.settle(fetch, judge_page(fetch.url, response), response, now)
        elif isinstance(decision, Detail):
            self.results.settle(fetch, decision, Response(), now)
        return False


def _other_spelling(fetch: Fetch, response: Response) -> str | None:
    """A server may redirect a URL to another spelling of its escapes, such as `%d0` for `%D0`."""
    if fetch.probe or not response.is_redirect or len(fetch.spellings) == _MAX_SPELLINGS:
        return None
    spelling = response.own_spelling(fetch.url)
    return spelling if spelling not in (fetch.url, *fetch.spellings) else None
