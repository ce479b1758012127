"""The data that the parts of a lane hand to each other: a request to make, and its answer."""

import math
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import msgspec

from recrawl.parsing.answer import Answer
from recrawl.schemas.tables import Page
from recrawl.settings import CrawlSettings
from recrawl.web import looks
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, if_none_match

NO_PRIORITY = -math.inf
_MAX_DOUBLINGS = 6
_look_of_page = lru_cache(maxsize=1024)(looks.of_page)  # Each answer is compared with a few.


class Fallback(Enum):
    """Other ways to make a request, for a server whose usual answer curl cannot read."""

    HTTP1 = auto()
    UNDECODED = auto()
    UNCOUNTED = auto()
    CERTIFICATES = auto()
    """It only reads the certificates that the server shows, and sends no request."""


class Probe(Enum):
    """What a request is to show, if it is not made for its own sake."""

    CONNECTION = auto()
    BAN = auto()
    SITE = auto()


class Served(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A page that its host has served, and what it looked like."""

    url: str
    title: str | None
    fingerprint: str | None
    etag: str | None = None
    """With this a probe needs no body. A date would not do: a portal may answer it with 304."""
    is_old: bool = False
    """It was served long ago, or is being asked for again, and so may well be gone."""
    conditions: tuple[str, ...] = ()
    """The headers to which it answered 304, in which case its look is not known."""
    delay: float = 0.0

    @classmethod
    def of(cls, fetch: "Fetch", page: Page, delay: float) -> "Served":
        conditions = fetch.conditions if page.reused else ()
        return cls(
            fetch.spelt_url, page.title, page.fingerprint, page.etag, False, conditions, delay
        )

    @property
    def look(self) -> looks.Look:
        return _look_of_page(self.url, self.title, self.fingerprint)


class Replay(NamedTuple):
    """The progress of following a redirect loop with cookies. See policy/cookie_loops.py."""

    url: str
    first: Response | None = None
    cookies: tuple[str, ...] = ()
    steps: int = 0


class Fetch(msgspec.Struct, frozen=True, gc=False):
    """A request that is yet to be made. Fetches sort by the time at which they are due."""

    due: float
    url: str
    hops: int = 0
    """The number of redirects that led here from a listed URL, or from /robots.txt."""
    attempts: int = 0
    robots_for: str = ""
    """The origin whose rules this request is to bring; empty for a page."""
    issuer_for: str = ""
    """The URL of the missing certificate that this request is to bring."""
    probe: Probe | None = None
    served: Served | None = None
    """The page that a probe asks for again."""
    delay: float = 0.0
    """The delay of a probe's host, which the lane may have forgotten."""
    is_repeat: bool = False
    """Its first answer came in a run of equal ones, which may have been a short ban."""
    spellings: tuple[str, ...] = ()
    """The spellings of the URL to which its server has redirected it. The last is requested."""
    has_moved: bool = False
    """Its first answer came from an address that its host had left."""
    has_crashed: bool = False
    """A lane died while parsing this page."""
    unjudged: int = 0
    """Failures that were not counted, because no witness could tell whether we were online."""
    free_retries: int = 0
    """Failures that cost no attempt, since our own pace may have caused them."""
    breaks: int = 0
    """Outages that began with this request, which may be what brings its server down."""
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
    may_be_passed: bool = False
    """The plan allows a shortcut for it, and it has not been requested yet."""
    former_way: str = ""
    """The other origin at which the previous crawl found its page, under the same path."""
    is_evidence: bool = False
    """Its answer has added to the pattern of its origin. See policy/shortcuts.py."""

    def __lt__(self, other: "Fetch") -> bool:
        return self.due < other.due

    @classmethod
    def probing(cls, purpose: Probe, page: Served, now: float) -> "Fetch":
        by_etag = (f"If-None-Match: {if_none_match(page.etag)}",) if page.etag else ()
        conditions = page.conditions or by_etag
        return cls(
            now, page.url, probe=purpose, served=page, delay=page.delay, conditions=conditions
        )

    @property
    def spelt_url(self) -> str:
        return self.spellings[-1] if self.spellings else self.url

    @property
    def purpose(self) -> str | None:
        """Why it is requested, unless that is for its own row of `pages`."""
        if self.probe or (self.replay and self.replay.url != self.url):
            return "probe"
        if self.issuer_for:
            return "certificate"
        return "robots" if self.robots_for else "sitemap" if self.is_sitemap else self.check_kind

    def answered(self, detail: Detail, response: Response, now: float) -> Answer:
        return Answer(
            self.url,
            detail,
            response,
            now,
            self.attempts,
            self.hops,
            self.depth,
            self.check_kind,
            self.has_crashed,
        )


def retry_time(failed_at: float, attempts: int, settings: CrawlSettings) -> float:
    """When the next attempt is due. The wait doubles with each attempt that has failed."""
    if not attempts:
        return 0.0
    return failed_at + settings.retry_delay * 2.0 ** min(attempts - 1, _MAX_DOUBLINGS)
