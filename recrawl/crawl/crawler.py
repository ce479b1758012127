"""A lane's decisions: what to request next, and what an answer leads to.

It touches no socket and reads no clock. The loop in lane.py brings it the answers and the time.
"""

from collections.abc import Callable
from typing import NamedTuple

from recrawl.crawl.frontier import Frontier
from recrawl.crawl.host import Host
from recrawl.crawl.rounds import Job, LaneInput, Round, retry_time, short_hash
from recrawl.settings import CrawlSettings
from recrawl.web import robots
from recrawl.web.outcomes import Detail
from recrawl.web.pages import read_page
from recrawl.web.responses import Response, judge_page, judge_robots
from recrawl.web.urls import host_of, origin_of, path_of
from schemas.tables import Page, Robots, Setback

MAX_FOLLOWED = 1_000_000  # Redirect targets that a lane remembers; more wait for the next round.
_STEPS = 100  # Per call, so that a run of banned URLs cannot hold up the transfers.


class Visit(NamedTuple):
    """A job whose host is lent to it. It ends in `finish` or `put_back`."""

    host: Host
    job: Job


class Crawler:
    def __init__(
        self,
        source: LaneInput,
        planned: Round,
        lane: int,
        settings: CrawlSettings,
        record: Callable[[Page | Robots | Setback], None],
    ) -> None:
        self.frontier = Frontier(source, lane, planned.quiet_since, settings)
        self.followed: set[bytes] = set()
        self._source = source
        self._lane = lane
        self._is_only_lane = planned.lanes == 1
        self._settings = settings
        self._record = record

    def next_visit(self, now: float, may_open: bool = True) -> Visit | None:
        for _ in range(_STEPS):
            if self.frontier.next_time(may_open) > now:
                break
            if host := self.frontier.borrow(now, may_open):
                job = host.take(now, self._source.job_at)
                if job and (job.robots_for or self._may_request(host, job, now)):
                    return Visit(host, job)
                self.frontier.release(host, now)
        return None

    def put_back(self, visit: Visit, now: float) -> None:
        """To be asked again when the host is ready, without counting an attempt."""
        visit.host.add(visit.job)
        self.frontier.release(visit.host, now)

    def finish(self, visit: Visit, response: Response, now: float) -> None:
        host, job = visit
        job = job._replace(attempts=job.attempts + 1)
        if wait := response.retry_after(now):
            host.free_at = now + min(wait, self._settings.max_retry_after)
        if job.robots_for:
            self._finish_robots(host, job, response, now)
        else:
            detail = judge_page(job.url, response)
            if not self._retry(host, job, detail, response, now):
                self._settle(job, detail, response, now)
        self.frontier.release(host, now)

    def _may_request(self, host: Host, job: Job, now: float) -> bool:
        """If not, the page is settled, or waits for its origin's rules."""
        origin = origin_of(job.url)
        permit = host.permits.get(origin)
        if permit is None or permit.expires <= now:
            attempts, due = host.robots_attempts.pop(origin, (0, 0.0))
            host.add(Job(due, f"{origin}/robots.txt", attempts=attempts, robots_for=origin))
            host.add(job)
            host.awaits_robots = True
            return False
        if permit.refusal is None and permit.matcher.permits(path_of(job.url)):
            return True
        self._settle(job, permit.refusal or Detail.ROBOTS_BAN, Response(), now)
        return False

    def _settle(self, job: Job, detail: Detail, response: Response, now: float) -> None:
        on_list = job.hops == 0
        page = read_page(job.url, detail, response, on_list=on_list, attempts=job.attempts, now=now)
        self._record(page)
        if page.redirect_url and job.hops < self._settings.max_redirects:
            self._follow(page, Job(0.0, page.redirect_url, job.hops + 1), now)

    def _follow(self, page: Page, job: Job, now: float) -> None:
        """Fetch a redirect's target in this round, if it is new and no other lane can own it.

        This only saves time. The next plan finds whatever is left, by the shortest way to it.
        """
        key, name = short_hash(job.url), host_of(job.url)
        if key in self.followed or len(self.followed) >= MAX_FOLLOWED:
            return
        if not self._is_only_lane and name != page.host:
            owner = self._source.host_plan(name).lane
            if owner != self._lane and (owner is not None or page.redirect_domain != page.domain):
                return
        if not self._source.may_know(key):
            self.followed.add(key)
            self.frontier.add(name, job, now)

    def _finish_robots(self, host: Host, job: Job, response: Response, now: float) -> None:
        origin = job.robots_for
        target = response.location(job.url) if response.is_redirect else None
        if target and job.hops < robots.MAX_REDIRECTS:
            onward = Job(0.0, target, job.hops + 1, job.attempts - 1, origin)
            self.frontier.add(host_of(target), onward, now)
            return

        failure = judge_robots(response)
        if failure and job.hops and failure.outcome == "gone":
            failure = Detail.ROBOTS_UNREACHABLE  # The host that is gone is not the origin's.
        if failure and self._retry(host, job, failure, response, now):
            return
        content = response.body if response.succeeded and not failure else b""
        rules = robots.parse(content.rpartition(b"\n")[0] if response.error else content)
        reading = Robots(
            origin=origin,
            host=host_of(f"{origin}/"),
            fetched_at=now,
            status=response.status,
            failure=failure.label if failure else None,
            allow=rules.allow,
            disallow=rules.disallow,
            crawl_delay=rules.crawl_delay,
        )
        self._record(reading)
        owner = self.frontier.host(reading.host)
        self.frontier.grant(owner, reading)
        owner.awaits_robots = False
        self.frontier.reschedule(owner, now)

    def _retry(self, host: Host, job: Job, detail: Detail, response: Response, now: float) -> bool:
        """Note a temporary failure, and queue another attempt if one is left."""
        if not detail.temporary:
            return False
        due = retry_time(now, job.attempts, self._settings)
        self._record(
            Setback(
                url=job.url,
                host=host.name,
                robots_for=job.robots_for or None,
                detail=detail.label,
                status=response.status,
                attempts=job.attempts,
                failed_at=now,
                host_free_at=host.free_at,
            )
        )
        if job.attempts > self._settings.retries:
            return False
        if job.robots_for:
            job = job._replace(url=f"{job.robots_for}/robots.txt", hops=0)
        self.frontier.add(host_of(job.url), job._replace(due=due), now)
        return True
