"""What a lane knows of one host name: its clock, its jobs and its origins' rules."""

from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import NamedTuple

from recrawl.crawl.rounds import Job
from recrawl.web.outcomes import Detail
from recrawl.web.robots import LIFETIME, Matcher
from schemas.tables import Robots


class Permit(NamedTuple):
    """What an origin's robots.txt lets us do."""

    expires: float
    refusal: Detail | None
    matcher: Matcher
    delay: float

    @classmethod
    def of(cls, robots: Robots, longest_delay: float) -> "Permit":
        refusal = Detail.labelled(robots.failure) if robots.failure else None
        delay = robots.crawl_delay
        if delay > longest_delay:
            refusal, delay = Detail.ROBOTS_DELAY, 0.0
        matcher = Matcher(robots.allow, robots.disallow)
        return cls(robots.fetched_at + LIFETIME, refusal, matcher, delay)


@dataclass(slots=True, eq=False)
class Host:
    name: str
    delay: float
    last_request_end: float
    free_at: float = 0.0
    """A wait besides the delay: Retry-After, or a turn at a shared address."""

    permits: dict[str, Permit] = field(default_factory=dict)
    robots_attempts: dict[str, tuple[int, float]] = field(default_factory=dict)
    """By origin, the attempts that earlier rounds used, and when the next is due."""
    awaits_robots: bool = False

    robots_jobs: list[Job] = field(default_factory=list)
    page_jobs: list[Job] = field(default_factory=list)
    """Retries and redirect targets. The planned pages stay on disk until their turn."""
    unread: int = 0
    offset: int = 0

    addresses: list[str] = field(default_factory=list)
    addresses_expire: float = 0.0
    has_turn: bool = False

    @property
    def pages_left(self) -> int:
        return self.unread + len(self.page_jobs)

    @property
    def ready_at(self) -> float:
        return max(self.last_request_end + self.delay, self.free_at)

    def add(self, job: Job) -> None:
        heappush(self.robots_jobs if job.robots_for else self.page_jobs, job)

    def grant(self, origin: str, permit: Permit) -> None:
        self.permits[origin] = permit
        self.delay = max(self.delay, permit.delay)

    def due(self) -> float | None:
        """When it can next do something, or None if it has nothing to do for now."""
        times = [self.robots_jobs[0].due] if self.robots_jobs else []
        if not self.awaits_robots and self.pages_left:
            times.append(0.0 if self.unread else self.page_jobs[0].due)
        return max(min(times), self.ready_at) if times else None

    def take(self, now: float, job_at: Callable[[int], tuple[Job, int]]) -> Job | None:
        """The next job that is due, if there is one at hand."""
        if self.robots_jobs and self.robots_jobs[0].due <= now:
            return heappop(self.robots_jobs)
        if self.awaits_robots:
            return None
        if self.page_jobs and self.page_jobs[0].due <= now:
            return heappop(self.page_jobs)
        if self.unread:
            job, self.offset = job_at(self.offset)
            self.unread -= 1
            if job.due <= now:
                return job
            self.add(job)
        return None
