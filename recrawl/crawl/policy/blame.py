"""Decides whose an answer is: its server's own, or that of an outage, a ban or a portal.

Each answer goes to the prober that could explain it, and is held there. If the verdict is that it
is the server's, it counts. Otherwise its fetch is queued again.
"""

import math
from functools import partial

from msgspec.structs import replace

from recrawl.crawl.fetches import Fetch, Probe, Served
from recrawl.crawl.policy.bans import Bans
from recrawl.crawl.policy.frontier import Frontier
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.outages import Outages
from recrawl.crawl.policy.prober import Doubt, Prober, State, Verdict
from recrawl.crawl.policy.results import Results
from recrawl.crawl.policy.site_bans import SiteBan
from recrawl.crawl.state.rounds import Round
from recrawl.schemas.tables import Page
from recrawl.settings import CrawlSettings
from recrawl.web import looks
from recrawl.web.looks import Kind, Look
from recrawl.web.outcomes import WHOLE, Detail
from recrawl.web.responses import Response
from recrawl.web.urls import host_of

_WAIT_AMONG_LANES = 1.0  # Seconds that one of several lanes waits for a first witness.
_MAX_HELD = 2000
_MAX_HELD_BODY = 2**20
_MAX_BREAKS = 4  # A request that brings down the only witness would pause the crawl for ever.
_SWEEP_EVERY = 1.0
_AFTER_SENDING = (Detail.CONNECTION_LOST, Detail.TIMEOUT)
_OF_LOOK_UPS = (Detail.DNS_ERROR, Detail.NO_SUCH_HOST)
_SERVED = (Detail.HTML.label, Detail.NOT_MODIFIED.label)


class Blame:
    def __init__(
        self,
        planned: Round,
        lane: int,
        settings: CrawlSettings,
        frontier: Frontier,
        results: Results,
    ) -> None:
        self._is_only_lane = planned.lanes == 1
        self._settings = settings
        self._frontier = frontier
        self._results = results
        # A lane without a witness leaves its failures to a later round, if it is one of several.
        wait = settings.retry_delay if self._is_only_lane else _WAIT_AMONG_LANES
        self.outages = Outages(planned.witnesses[lane], wait, self._resolve)
        self.bans = Bans(planned, lane, self._pass_on, results.gate.pending_beside)
        self._site_bans: dict[Host, SiteBan] = {}
        self._up_since = self._sweep_at = 0.0

    @property
    def down_since(self) -> float | None:
        """When the outage began, if there is one of either kind."""
        return self.outages.down_since or self.bans.down_since

    @property
    def is_paused(self) -> bool:
        """Only probes may go out."""
        return bool(self.down_since) or len(self.bans.held) >= _MAX_HELD

    @property
    def lacks_witness(self) -> bool:
        has_deferred = self.bans.first.has_deferred and not self.bans.witnesses
        return has_deferred or self.outages.lacks_witness

    def observe(self, visit: Visit, detail: Detail | None, response: Response, now: float) -> None:
        """Takes what any response, a probe's too, shows about our connection and about bans."""
        if response.status and response.error is not Detail.CONNECT_FAILED:
            self.outages.note_answer(visit)
            visit.host.is_silent = False
        if visit.fetch.probe:
            self.note_probe(visit, _look_of(visit.fetch, detail, response), now)

    def note_probe(self, visit: Visit, look: Look | None, now: float) -> None:
        if self.down_since:
            self._up_since = now
        self._prober_of(visit).note_probe(visit, look, now)
        self._tend(visit.host, now)

    def put_back(self, visit: Visit) -> None:
        if visit.fetch.probe in (Probe.CONNECTION, Probe.BAN):
            self._prober_of(visit).probes.append(visit.fetch)
        else:
            visit.host.add(visit.fetch)

    def judge(
        self, visit: Visit, detail: Detail | None, response: Response, is_free: bool, now: float
    ) -> None:
        """Makes the response count as an attempt once it is theirs, unless it `is_free`."""
        host, fetch, _ = visit
        accept = partial(self._results.conclude, host, fetch, detail, response, now)
        host.held += not is_free
        is_uncacheable = looks.is_uncacheable(response)
        if detail in WHOLE and not (fetch.is_sitemap or fetch.replay):
            # It is parsed first, since a row takes far less room than a body.
            answer = replace(fetch, attempts=fetch.attempts + 1).answered(detail, response, now)
            self._results.parser.read(answer, partial(self._doubt_page, visit, is_uncacheable))
            return
        look = _look_of(fetch, detail, response)
        doubt = Doubt(visit, look or looks.GONE, now, None if is_free else accept)
        if look is None or (look.kind is Kind.SILENCE and len(response.body) > _MAX_HELD_BODY):
            self._resolve(Verdict.THEIRS, doubt, now)
        elif look.kind is Kind.SILENCE:
            # The first request to go unanswered may be what has brought its server down.
            is_culprit = not host.is_silent and response.error in _AFTER_SENDING
            host.is_silent = True
            self._hold(doubt._replace(is_suspicious=is_culprit), now)
        elif look.kind is Kind.BUSY and self.bans.state is State.TRUSTING:
            self._resolve(Verdict.THEIRS, doubt, now)  # It costs only an attempt.
            self._hold(doubt._replace(accept=None), now)
        else:
            is_odd = look.kind in looks.REFUSING or (is_uncacheable and look is not looks.GONE)
            self._hold(doubt._replace(is_suspicious=is_odd or bool(fetch.robots_for)), now)

    def tick(self, now: float, next_request: float) -> None:
        """`next_request` is when the lane will next have a request under way."""
        next_request = math.inf if self.is_paused else next_request
        is_idle = next_request == math.inf
        if self.bans.down_since:
            self.bans.release(Verdict.OURS, now)
        self.bans.tick(now, next_request, is_parsing=bool(self._results.parser.pending))
        if self.down_since:
            self.outages.release(Verdict.OURS, now)
        elif self.bans.state is State.TRUSTING:  # A portal's answers must not prove anything.
            self.outages.tick(now, is_idle)
        if self._site_bans and (is_idle or now >= self._sweep_at):
            self._sweep_at = now + _SWEEP_EVERY
            for host in [*self._site_bans]:
                self._tend(host, now)

    def _prober_of(self, probe: Visit) -> Prober:
        if probe.fetch.probe is Probe.SITE:
            return self._site_bans[probe.host]
        return self.bans if probe.fetch.probe is Probe.BAN else self.outages

    def _doubt_page(self, visit: Visit, is_uncacheable: bool, page: Page, now: float) -> None:
        accept, look = partial(self._accept_page, visit, page, now), looks.of_row(page)
        is_suspicious = is_uncacheable or look.kind is Kind.REFUSAL
        likeness = None if self.bans.witnesses else looks.likeness(page, is_suspicious)
        self._hold(Doubt(visit, look, now, accept, is_suspicious, likeness), now)

    def _accept_page(self, visit: Visit, page: Page, now: float) -> None:
        host, fetch, _ = visit
        if page.detail in _SERVED and not (fetch.check_kind or page.redirect_url):
            host.served = Served.of(fetch, page, host.delay)
            self.bans.witnesses.add(host.served)
        self._results.store(fetch, page, now)

    def _hold(self, doubt: Doubt, now: float) -> None:
        if self._settings.accept_failures:
            self._resolve(Verdict.THEIRS, doubt, now)
        elif doubt.visit.started < self._up_since:
            self._resolve(Verdict.OURS, doubt, now)
        elif doubt.look.kind is Kind.SILENCE:
            self.outages.held.append(doubt)
        elif not self.bans.hold(doubt):
            self._pass_on(Verdict.THEIRS, doubt, now)

    def _pass_on(self, verdict: Verdict, doubt: Doubt, now: float) -> None:
        """Takes a verdict on all hosts' answers. A refusal may still be its own server's ban."""
        (host, fetch, started), kind = doubt.visit, doubt.look.kind
        if fetch.robots_for:
            # What answers for all URLs has not sent this 404, and the probes need its rules.
            is_own = doubt.look is looks.GONE and looks.GONE not in self.bans.changes
            verdict = Verdict.THEIRS if is_own and self.bans.down_since else verdict
        elif verdict is Verdict.THEIRS and kind not in looks.REFUSING:
            host.served_at = max(host.served_at, started)
        elif verdict is Verdict.THEIRS and kind is Kind.REFUSAL and host.served:
            if host not in self._site_bans:
                retries = self._results.retries
                self._site_bans[host] = SiteBan(host, retries, self._settings, self._resolve)
            self._site_bans[host].held.append(doubt)
            self._tend(host, now)
            return
        self._resolve(verdict, doubt, now)
        self._tend(host, now)

    def _tend(self, host: Host, now: float) -> None:
        if ban := self._site_bans.get(host):
            ban.tick(now, self._frontier.is_lent(host))
            if not ban.held:
                del self._site_bans[host]
            if host.is_barred or not ban.held:
                self._frontier.reschedule(self._frontier.host(host.name), now)

    def _resolve(self, verdict: Verdict, doubt: Doubt, now: float) -> None:
        (host, fetch, _), is_silence = doubt.visit, doubt.look.kind is Kind.SILENCE
        if verdict is not Verdict.THEIRS:
            host.streak = 0
        if not doubt.accept:
            return
        if verdict is Verdict.OURS and is_silence and doubt.is_suspicious:
            fetch = replace(fetch, due=now, breaks=fetch.breaks + 1)
            verdict = Verdict.THEIRS if fetch.breaks > _MAX_BREAKS else verdict
        retries = self._settings.retries if is_silence and self._is_only_lane else 0
        if verdict is Verdict.THEIRS:
            doubt.accept()
        elif verdict is not Verdict.UNKNOWN:
            fetch = replace(fetch, is_repeat=fetch.is_repeat or verdict is Verdict.AGAIN)
            self._frontier.add(host.name, fetch, now)
        elif fetch.unjudged < retries:
            self._frontier.add(host.name, replace(fetch, unjudged=fetch.unjudged + 1), now)
        else:
            owner = self._frontier.host(host_of(f"{fetch.robots_for or fetch.url}/"))
            owner.drop_pages()
            owner.awaits_robots = False
            self._frontier.reschedule(owner, now)
        self._frontier.let_go(host, now)


def _look_of(fetch: Fetch, detail: Detail | None, response: Response) -> Look | None:
    if detail and detail.temporary and response.error and response.error.temporary:
        return looks.NO_NAME if response.error in _OF_LOOK_UPS else looks.SILENCE
    has_rules = fetch.robots_for and looks.has_rules(response)
    return None if has_rules else looks.of_response(fetch.url, response)
