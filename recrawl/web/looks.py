"""What an answer looks like, for telling a ban or a portal from the servers' own answers.

Whatever answers in the servers' place gives the same look for every URL: one refusal, one page, or
a redirect to one place. Pages are alike if their titles are, since their bodies may hold the URL.
"""

from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from recrawl.web import html
from recrawl.web.domains import domain_of
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import host_of, path_of

_HEAD = 65_536


class Kind(Enum):
    PAGE = auto()
    UNCHANGED = auto()
    """A 304, which nothing but the server itself would send."""
    MOVE = auto()
    GONE = auto()
    REFUSAL = auto()
    BUSY = auto()
    OBSTACLE = auto()
    """The request was not sent, because the address or the certificate is not the server's."""


class Look(NamedTuple):
    kind: Kind
    text: str = ""


CHALLENGE = Look(Kind.REFUSAL, "a challenge")
REFUSING = (Kind.REFUSAL, Kind.BUSY, Kind.OBSTACLE)


def of_page(title: str | None, fingerprint: str | None) -> Look:
    return Look(Kind.PAGE, title or fingerprint or "")


def of_response(url: str, response: Response) -> Look | None:
    """None for silence, and for the answers that no portal gives, such as a lasting redirect."""
    if response.status == 304:
        return Look(Kind.UNCHANGED)
    match detail := judge_page(url, response):
        case Detail.BOT_CHALLENGE:
            return CHALLENGE
        case Detail.HTTP_ERROR:
            return Look(Kind.REFUSAL, f"status {response.status}")
        case Detail.SERVER_ERROR | Detail.RATE_LIMITED:
            return Look(Kind.BUSY, f"status {response.status}")
        case Detail.NOT_FOUND:
            return Look(Kind.GONE, "status 404")
        case Detail.HTTP_REDIRECT if response.status not in (301, 308):
            return _of_move(url, response.location(url) or url)
        case Detail.PRIVATE_ADDRESS:
            return Look(Kind.OBSTACLE, "a private address")
    if detail.outcome == "ok":
        is_whole = response.body and not response.error
        return of_page(_title(response), xxh3_128_hexdigest(response.body) if is_whole else None)
    is_certificate = detail.label.startswith("tls_") and not detail.temporary
    return Look(Kind.OBSTACLE, "a bad certificate") if is_certificate else None


def is_uncacheable(response: Response) -> bool:
    """A portal must forbid caching, or its page would stick to the URL (RFC 6585, section 6)."""
    wishes = response.headers.get("cache-control") or response.headers.get("pragma")
    return wishes is not None and ("no-store" in wishes or "no-cache" in wishes)


def _of_move(url: str, target: str) -> Look | None:
    if domain_of(host_of(target)) != domain_of(host_of(url)):
        return Look(Kind.MOVE, f"a redirect to {host_of(target)}")
    here, there = (path_of(end).partition("?")[0] for end in (url, target))
    return Look(Kind.MOVE, f"a redirect to {there}") if here != there else None


def _title(response: Response) -> str | None:
    with suppress(ValueError):
        return (
            html.read(response.body[:_HEAD], response.charset).title if response.is_html else None
        )
    return None
