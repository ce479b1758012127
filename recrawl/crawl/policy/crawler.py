"""A lane's decisions: what to request next, and what an answer leads to.

It touches no socket and reads no clock. lane/loop.py brings it the answers and the time:

1. `next_visit` borrows a ready host from the frontier and takes its next job. A page must pass the
   robots gate, which has the origin's robots.txt fetched first if need be.
2. `finish` takes the response. It is held if an outage, a ban or a portal could explain it. Once it
   counts as an attempt, it leads to a retry, to parking, or to the page's row.
3. `tick` applies the verdicts on what is held, and stores the pages that were parsed meanwhile.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from recrawl.crawl.jobs import MAX_FREE_RETRIES, Answer, Job, Probe, Served
from recrawl.crawl.policy import cookie_loops
from recrawl.crawl.policy.bans import Bans, Doubt
from recrawl.crawl.policy.frontier import Frontier, JobSource
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.outages import Held, Outages, Verdict
from recrawl.crawl.policy.retries import Retries
from recrawl.crawl.policy.robots_gate import Decision, RobotsGate
from recrawl.crawl.policy.site_bans import SiteBans
from recrawl.crawl.state.exclusions import is_excluded
from recrawl.crawl.state.queue import short_hash
from recrawl.crawl.state.rounds import Round
from recrawl.settings import CrawlSettings
from recrawl.web import looks, sitemaps
from recrawl.web.looks import Kind, Look
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page, judge_robots
from recrawl.web.urls import host_of
from schemas.tables import Page, Row

MAX_FOLLOWED = 1_000_000  # Redirect targets that a lane remembers; more wait for the next round.
_STEPS = 100  # Per call, so that a run of banned URLs cannot hold up the transfers.
_WAIT_AMONG_LANES = 1.0  # Seconds that one of several lanes waits for a first witness.
_MAX_SPELLINGS = 3
_AFTER_SENDING = (Detail.CONNECTION_LOST, Detail.TIMEOUT)
_WHOLE = (Detail.HTML, Detail.NOT_HTML, Detail.SIZE_LIMIT, Detail.NOT_MODIFIED)
_SERVED = (Detail.HTML.label, Detail.NOT_MODIFIED.label)


class PageReader(Protocol):
    """Turns answers into rows. The lane's parser is one."""

    @property
    def pending(self) -> int: ...

    @property
    def is_full(self) -> bool: ...

    def read(self, answer: Answer) -> Page | None:
        """Returns None if the row comes later, from `finished`."""

    def finished(self) -> Iterator[tuple[Job, Page]]: ...


class Crawler:
    def __init__(
        self,
        source: JobSource,
        planned: Round,
        lane: int,
        settings: CrawlSettings,
        parser: PageReader,
        record: Callable[[Row], None],
        now: float,
    ) -> None:
        self._source = source
        self._lane = lane
        self._is_only_lane = planned.lanes == 1
        self._excluded = frozenset(planned.excluded)
        self._settings = settings
        self._parser = parser
        self._round = planned.number
        self._write = record
        self.followed: set[bytes] = set()
        # A lane without a witness leaves its failures to a later round, if it is one of several.
        wait = settings.retry_delay if self._is_only_lane else _WAIT_AMONG_LANES
        self._outages = Outages(planned.witnesses[lane], wait)
        self._bans = Bans(planned.witness_pages or [[]] * planned.lanes, lane)
        # Every earlier request has ended by now, also those that a kill left unrecorded.
        quiet_since = now if planned.number > 1 else 0.0
        self.frontier = Frontier(source, lane, quiet_since, settings, self._awaits_probe)
        self._retries = Retries(self.frontier, settings, planned.is_last_call, self._record)
        self._gate = RobotsGate(self.frontier, self._retries, self._excluded, self._record)
        self._site_bans = SiteBans(self.frontier, self._retries, settings)

    @property
    def is_done(self) -> bool:
        return self.frontier.is_exhausted and not (self._parser.pending or self._bans.is_holding)

    @property
    def down_since(self) -> float | None:
        """When the outage began, if there is one of either kind."""
        return min(filter(None, (self._outages.down_since, self._bans.down_since)), default=None)

    @property
    def lacks_witness(self) -> bool:
        return self._outages.lacks_witness or self._bans.lacks_witness

    def next_time(self, may_open: bool) -> float:
        """When `next_visit` may next have something other than a probe."""
        is_paused = (
            self._outages.down_since is not None or self._bans.is_paused or self._parser.is_full
        )
        return math.inf if is_paused else self.frontier.next_time(may_open)

    def next_visit(self, now: float, may_open: bool) -> Visit | None:
        """A request that may start now. The caller must return it to `finish` or `put_back`.

        `may_open` says whether the resolver has room for the name of a further host.
        """
        for job in self._outages.probes:
            if host := self.frontier.borrow_named(host_of(job.url), now):
                self._outages.probes.remove(job)
                self._outages.prepare_probe(host)
                return Visit(host, job, now)
        for job in self._bans.probes:
            if host := self.frontier.borrow_named(host_of(job.url), now):
                self._bans.probes.remove(job)
                if self._may_probe(visit := Visit(host, job, now)):
                    return visit
                self.frontier.release(host, now)
                break
        for _ in range(_STEPS):
            if self.next_time(may_open) > now:
                break
            if host := self.frontier.borrow(now, may_open):
                is_stuck = host.is_stuck
                taken = host.take(now, self._source.job_at)
                if taken and self._may_request(host, taken, is_stuck, now):
                    return Visit(host, taken, now)
                self.frontier.release(host, now)
        return None

    def put_back(self, visit: Visit, now: float) -> None:
        """Queues the job again, for when its host is ready. No attempt is counted."""
        if visit.job.probe is Probe.CONNECTION:
            self._outages.probes.append(visit.job)
        elif visit.job.probe is Probe.BAN:
            self._bans.probes.append(visit.job)
        else:
            visit.host.add(visit.job)
        self.frontier.release(visit.host, now)

    def finish(self, visit: Visit, response: Response, now: float) -> None:
        host, job, _ = visit
        if (wait := response.retry_after(now)) and not response.is_redirect:
            host.free_at = now + min(wait, self._settings.max_retry_after)
            if job.probe:
                self._retries.note_refused_probe(host, job, response, now)
        is_answer = bool(response.status) and response.error is not Detail.CONNECT_FAILED
        if is_answer:
            self._outages.note_answer(visit, now)
        if job.probe is Probe.CONNECTION:
            if not is_answer:
                self._outages.note_failed_probe(visit, now)
        elif job.probe:
            look = looks.of_response(job.url, response)
            self._note_probe(visit, look, is_answer or look is not None, now)
        elif spelling := _other_spelling(job, response):
            due = self._retries.time_to_follow(wait, now)
            host.add(replace(job, due=due, spellings=(*job.spellings, spelling)))
        else:
            self._judge(visit, response, now)
        self.frontier.release(host, now)

    def tick(self, now: float) -> None:
        bans, next_request = self._bans, self.frontier.next_request
        if self._outages.down_since is not None or bans.is_paused:
            next_request = math.inf
        for verdict, doubt in bans.verdicts(now, next_request):
            self._resolve(verdict, doubt, now)
        if not bans.is_alarmed:  # A portal's answers must not prove that we are online.
            for verdict, held in self._outages.verdicts(now):
                self._apply(verdict, held, now)
        self._site_bans.sweep(now, is_idle=next_request == math.inf and not bans.is_holding)
        for job, page in self._parser.finished():
            self._store(job, page, now)

    def end_round(self, now: float) -> None:
        """Stores what is held only for want of later answers. The next round repeats the rest."""
        for doubt in self._bans.rest():
            self._resolve(Verdict.THEIRS, doubt, now)

    def _record(self, row: Row) -> None:
        row.round_number = self._round
        self._write(row)

    def _awaits_probe(self, name: str) -> bool:
        return any(host_of(job.url) == name for job in (*self._outages.probes, *self._bans.probes))

    def _may_probe(self, visit: Visit) -> bool:
        """Whether to ask for a served page again. If not, it counts as silent."""
        host, job, now = visit
        assert job.served
        host.delay = max(host.delay, job.served.delay)  # The host may have been forgotten.
        if is_forbidden := self._gate.forbids(host, job.url):
            self._note_probe(visit, None, job.probe is Probe.SITE, now)
        return not is_forbidden

    def _note_probe(self, visit: Visit, look: Look | None, is_answer: bool, now: float) -> None:
        if visit.job.probe is Probe.SITE:
            self._site_bans.note_probe(visit.host, visit.job, look, is_answer, now)
            return
        was_down = self._bans.down_since is not None
        self._bans.note_probe(visit, look, is_answer, now)
        if was_down:
            self._outages.excuse(now)

    def _may_request(self, host: Host, job: Job, is_stuck: bool, now: float) -> bool:
        """Whether to send the job. If not, it is now settled, parked, or waiting for robots.txt."""
        if job.probe:
            return self._may_probe(Visit(host, job, now))
        if job.robots_for:
            return not self._gate.reuse_rules(host, job, now)
        decision = self._gate.ask(host, job, now)
        if decision is Decision.GRANTED:
            if is_stuck and not self._retries.park_host(host, job, now):
                self._settle(job, Detail.HOST_DOWN, Response(), now)
            return not is_stuck
        if decision is not Decision.AWAITED and job.replay and job.replay.first:
            job, response = cookie_loops.result(job, None)
            self._settle(job, judge_page(job.url, response), response, now)
        elif isinstance(decision, Detail):
            self._settle(job, decision, Response(), now)
        return False

    def _judge(self, visit: Visit, response: Response, now: float) -> None:
        host, job, _ = visit
        detail = judge_robots(response) if job.robots_for else _judged(job, response)
        if detail and not job.robots_for:
            self._retries.note_page(host, job, detail, response.status)
        if self._settings.accept_failures:
            self._conclude(host, job, detail, response, now)
        elif detail and detail.temporary and self._outages.hold(visit, response, now):
            host.held += 1
        elif detail in _WHOLE and not (job.is_sitemap or job.replay):
            # It is parsed first, since a row takes far less room than a body.
            answer = Answer(replace(job, attempts=job.attempts + 1), detail, response, now)
            if page := self._parser.read(answer):
                accept = partial(self._accept_page, visit, page, now)
                self._doubt(visit, _look_of(page), response, accept, now)
        else:
            accept = partial(self._conclude, host, job, detail, response, now)
            self._doubt(visit, _look_of_response(job, response), response, accept, now)

    def _doubt(
        self,
        visit: Visit,
        look: Look | None,
        response: Response,
        accept: Callable[[], None],
        now: float,
    ) -> None:
        """Calls `accept` once the answer is known to be no ban's and no portal's."""
        if look is None:
            accept()
            return
        is_suspicious = look.kind in looks.REFUSING or (
            look.kind is not Kind.GONE and looks.is_uncacheable(response)
        )
        doubt = Doubt(visit, look, now, is_suspicious, accept)
        if not self._bans.hold(doubt):
            self._count(doubt)
        elif look.kind is Kind.BUSY:  # Its host must not seem stuck for want of a retry.
            visit.host.held += 1

    def _resolve(self, verdict: Verdict, doubt: Doubt, now: float) -> None:
        if not doubt.accept:
            return
        host, job, _ = doubt.visit
        if verdict is Verdict.THEIRS:
            self._count(doubt)
        elif verdict is Verdict.OURS:
            host.streak = 0
            self.frontier.add(host.name, job, now)
        else:
            owner = self.frontier.host(host_of(f"{job.robots_for or job.url}/"))
            owner.drop_pages()
            owner.awaits_robots = False
            self.frontier.reschedule(owner, now)
        if doubt.look.kind is Kind.BUSY:
            host.held -= 1
            self.frontier.reschedule(host, now)

    def _count(self, doubt: Doubt) -> None:
        """The answer is its server's own. A refusal may still be that server's ban."""
        (host, job, started), kind, accept = doubt.visit, doubt.look.kind, doubt.accept
        assert accept
        if job.robots_for:
            accept()
        elif kind is not Kind.REFUSAL:
            accept()
            if kind not in looks.REFUSING:
                self._site_bans.note_service(host, started)
        elif not self._site_bans.hold(host.name, job, accept, doubt.ended):
            accept()

    def _accept_page(self, visit: Visit, page: Page, now: float) -> None:
        host, job, _ = visit
        if page.detail in _SERVED and not job.check_kind:
            conditions = job.conditions if page.reused else ()
            host.served = host.served or Served(
                job.spelt_url, page.title, page.fingerprint, False, conditions, host.delay
            )
            self._bans.witnesses.add(page.domain, host.served)
        self._store(job, page, now)

    def _apply(self, verdict: Verdict, held: Held, now: float) -> None:
        (host, job, _), response, failed_at, is_first = held
        if verdict is Verdict.OURS and is_first and response.error in _AFTER_SENDING:
            # A request that brings down the only witness would pause the crawl for ever.
            job = replace(job, due=now, free_retries=job.free_retries + 1)
            verdict = Verdict.THEIRS if job.free_retries > MAX_FREE_RETRIES else verdict
        if verdict is Verdict.THEIRS:
            self._conclude(host, job, None, response, failed_at)
        else:
            host.streak = 0
            job = replace(job, unjudged=job.unjudged + (verdict is Verdict.UNKNOWN))
            if job.unjudged <= (self._settings.retries if self._is_only_lane else 0):
                host.add(job)
            else:
                host.drop_pages()
                host.awaits_robots = False
        host.held -= 1
        self.frontier.reschedule(host, now)

    def _conclude(
        self, host: Host, job: Job, detail: Detail | None, response: Response, now: float
    ) -> None:
        """Counts the response as an attempt, and then retries, parks or settles the job."""
        if job.replay:
            step = cookie_loops.next_step(job, response)
            if step and not is_excluded(name := host_of(step.url), self._excluded):
                due = self._retries.time_to_follow(response.retry_after(now), now)
                self.frontier.add(name, replace(step, due=due), now)
                return
            (job, response), detail = cookie_loops.result(job, response), None
        job = replace(job, attempts=job.attempts + 1)
        if job.robots_for:
            self._gate.finish(host, job, response, now)
            return
        detail = detail or _judged(job, response)
        if not self._retries.postpone(host, job, detail, response.status, now):
            self._settle(job, detail, response, now)

    def _settle(self, job: Job, detail: Detail, response: Response, now: float) -> None:
        if job.is_sitemap:
            self._record(sitemaps.row(job.url, detail, response, now))
        elif page := self._parser.read(Answer(job, detail, response, now)):
            self._store(job, page, now)

    def _store(self, job: Job, page: Page, now: float) -> None:
        if job.was_node and page.outcome == "unreachable":
            page.reused = "stale"
        self._record(page)
        if page.redirect_url and not job.check_kind and job.hops < self._settings.max_redirects:
            due = self._retries.time_to_follow(page.retry_after, now)
            onward = Job(
                due, page.redirect_url, job.hops + 1, depth=job.depth, priority=job.priority
            )
            self._follow(page, onward, now)

    def _follow(self, page: Page, job: Job, now: float) -> None:
        """Fetches a redirect's target in this round, if it is new and no other lane can own it.

        This only saves time. The next plan finds whatever is left, by the shortest way to it.
        """
        key, name = short_hash(job.url), host_of(job.url)
        if key in self.followed or len(self.followed) >= MAX_FOLLOWED:
            return
        if self._settings.exclude_urls:  # Only DuckDB, in the plan, can apply the pattern.
            return
        if not self._is_only_lane and name != page.host:
            owner = self._source.host_plan(name).lane
            if owner != self._lane and (owner is not None or page.redirect_domain != page.domain):
                return
        if not (is_excluded(name, self._excluded) or self._source.may_know(key)):
            self.followed.add(key)
            self.frontier.add(name, job, now)


def _judged(job: Job, response: Response) -> Detail:
    if response.status == 304 and job.conditions:
        return Detail.NOT_MODIFIED
    return (sitemaps.judge if job.is_sitemap else judge_page)(job.url, response)


def _other_spelling(job: Job, response: Response) -> str | None:
    """A server may redirect a URL to another spelling of its escapes, such as `%d0` for `%D0`."""
    if not response.is_redirect or len(job.spellings) == _MAX_SPELLINGS:
        return None
    spelling = response.own_spelling(job.url)
    return spelling if spelling not in (job.url, *job.spellings) else None


def _look_of(page: Page) -> Look:
    if page.reused:
        return Look(Kind.UNCHANGED)
    if page.outcome == "blocked":
        return looks.CHALLENGE
    is_unread = page.detail != "html" and not page.fingerprint
    return looks.of_page(page.title, page.url if is_unread else page.fingerprint)


def _look_of_response(job: Job, response: Response) -> Look | None:
    """Many sites have the same robots.txt or none, so of that only a stranger answer is doubted."""
    is_plain = response.status in (404, 410) or (response.succeeded and not response.is_html)
    return None if job.robots_for and is_plain else looks.of_response(job.url, response)
