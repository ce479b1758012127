"""The data that the parts of a lane hand to each other: a request to make, and its answer."""

import math
import time
from enum import Enum, auto
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from recrawl.settings import CrawlSettings
from recrawl.web.outcomes import Detail
from recrawl.web.pages import read_page
from recrawl.web.responses import Response
from schemas.tables import Page

MAX_FREE_RETRIES = 4
NO_PRIORITY = -math.inf
_MAX_DOUBLINGS = 6


class Fallback(Enum):
    """Other ways to make a request, for a server whose usual answer curl cannot read."""

    HTTP1 = auto()
    UNDECODED = auto()
    UNCOUNTED = auto()


class Replay(NamedTuple):
    """The progress of following a redirect loop with cookies. See policy/cookie_loops.py."""

    url: str
    first: Response | None = None
    cookies: tuple[str, ...] = ()
    steps: int = 0


class Job(msgspec.Struct, frozen=True, gc=False):
    """A request that is yet to be made. Jobs sort by the time at which they are due."""

    due: float
    url: str
    hops: int = 0
    """The number of redirects that led here from a listed URL, or from /robots.txt."""
    attempts: int = 0
    robots_for: str = ""
    """The origin whose rules this request is to bring; empty for a page."""
    is_probe: bool = False
    """The request serves only to see whether we are online."""
    is_suspect: bool = False
    """A lane died while parsing this page."""
    unjudged: int = 0
    """Failures that were not counted, because no witness could tell whether we were online."""
    free_retries: int = 0
    """Failures that cost no attempt, though the request may have caused them."""
    fallbacks: tuple[Fallback, ...] = ()
    replay: Replay | None = None
    depth: int = 0
    priority: float = NO_PRIORITY
    is_sitemap: bool = False
    check_kind: str | None = None
    was_node: bool = False
    """In a refresh, the page was a node of the previous crawl."""
    conditions: tuple[str, ...] = ()
    """The headers that ask whether the page has changed since the previous crawl."""

    def __lt__(self, other: "Job") -> bool:
        return self.due < other.due


class Answer(msgspec.Struct, frozen=True):
    """The final response to a job, which has yet to be turned into a row of `pages`."""

    job: Job
    detail: Detail
    response: Response
    at: float
    keeps_content: bool = False

    def page(self, seconds: float = math.inf) -> Page:
        """Raises TimeoutError if parsing takes longer than `seconds`."""
        job = self.job
        deadline = time.monotonic() + seconds

        def check() -> None:
            if time.monotonic() > deadline:
                raise TimeoutError

        return read_page(
            job.url,
            self.detail,
            self.response,
            hops=job.hops,
            depth=job.depth,
            check_kind=job.check_kind,
            keeps_content=self.keeps_content and job.check_kind not in ("made_up", "short_link"),
            attempts=job.attempts,
            now=self.at,
            on_progress=check,
        )

    def as_failure(self) -> Page:
        return replace(self, detail=Detail.PARSER_FAILURE).page()


def retry_time(failed_at: float, attempts: int, settings: CrawlSettings) -> float:
    """When the next attempt is due. The wait doubles with each attempt that has failed."""
    if not attempts:
        return 0.0
    return failed_at + settings.retry_delay * 2.0 ** min(attempts - 1, _MAX_DOUBLINGS)
