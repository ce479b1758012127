"""What an answer looks like, for telling a ban or a portal from the servers' own answers.

Whatever answers in the servers' place gives the same look for every URL: one refusal, one page, or
a redirect to one place. Pages are alike if their titles are, since their bodies may hold the URL.
A title may still name the host or a reference number, so those are left out of it.
"""

import re
from collections.abc import Hashable
from contextlib import suppress
from enum import IntEnum, auto
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from recrawl.schemas.tables import Page
from recrawl.web.domains import domain_of
from recrawl.web.markup import html
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import canonical, host_of, path_of

_HEAD = 65_536
_LONGEST_NOTICE = 16_384
_REFERENCE = re.compile(r"[0-9][0-9a-fA-F.:-]{4,}+")


class Kind(IntEnum):  # A plain Enum is slow to hash.
    PAGE = auto()
    UNCHANGED = auto()
    """A 304, which nothing but the server itself would send."""
    MOVE = auto()
    GONE = auto()
    REFUSAL = auto()
    BUSY = auto()
    OBSTACLE = auto()
    """The request was not sent, because the address or the certificate is not the server's."""
    SILENCE = auto()


class Look(NamedTuple):
    kind: Kind
    text: str = ""

    @property
    def in_words(self) -> str:
        return "one page" if self.kind is Kind.PAGE else self.text


CHALLENGE = Look(Kind.REFUSAL, "a challenge")
GONE = Look(Kind.GONE, "status 404")
PRIVATE = Look(Kind.OBSTACLE, "a private address")
SILENCE = Look(Kind.SILENCE)
NO_NAME = Look(Kind.SILENCE, "a failed look-up")
REFUSING = (Kind.REFUSAL, Kind.BUSY, Kind.OBSTACLE)
FINAL = (Kind.PAGE, Kind.MOVE, Kind.REFUSAL, Kind.OBSTACLE)
"""The kinds that a ban or a portal is likely to have, and that no retry would mend."""


def of_page(
    url: str, title: str | None, fingerprint: str | None, refresh_target: str | None = None
) -> Look:
    if refresh_target and (move := _of_move(url, refresh_target, is_lasting=True)):
        return move
    if title:
        return Look(Kind.PAGE, _REFERENCE.sub("#", title.replace(host_of(url), "#")))
    return Look(Kind.PAGE, fingerprint or "")


def of_row(page: Page) -> Look:
    if page.reused:
        return Look(Kind.UNCHANGED)
    if page.outcome == "blocked":
        return CHALLENGE
    is_unread = page.detail != "html" and not page.fingerprint
    fingerprint = page.url if is_unread else page.fingerprint
    return of_page(page.url, page.title, fingerprint, page.redirect_url)


def likeness(page: Page, is_uncacheable: bool) -> Hashable:
    """What must be equal too before pages of one look are taken for one page.

    A portal's page may hold a token or the URL. It then has the same words and the same links out.
    """
    others = frozenset(map(host_of, page.links)) - {page.host}
    may_vary = (others or is_uncacheable) and page.spaces is not None
    return (others, page.spaces, page.word_sum) if may_vary else page.fingerprint


def of_response(url: str, response: Response) -> Look | None:
    """Silence has no look, and neither has an answer that no portal gives, such as to https."""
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
            return GONE
        case Detail.HTTP_REDIRECT:
            return _of_move(url, response.location(url) or url, response.status in (301, 308))
        case Detail.PRIVATE_ADDRESS:
            return PRIVATE
    if detail.outcome == "ok":
        return _of_body(url, response)
    is_certificate = detail.label.startswith("tls_") and not detail.temporary
    return Look(Kind.OBSTACLE, "a bad certificate") if is_certificate else None


def has_rules(response: Response) -> bool:
    """Whether it is a true robots.txt, which nothing sends in a server's place."""
    body = response.body
    is_text = response.succeeded and not body.lstrip().startswith(b"<")
    return is_text and (len(body) > _LONGEST_NOTICE or b"user-agent" in body.lower())


def is_uncacheable(response: Response) -> bool:
    """A portal must forbid caching, or its page would stick to the URL (RFC 6585, section 6)."""
    wishes = response.headers.get("cache-control") or response.headers.get("pragma")
    return wishes is not None and ("no-store" in wishes or "no-cache" in wishes)


def _of_move(url: str, target: str, is_lasting: bool) -> Look | None:
    """Lasting redirects are everywhere, so only one to another site's one place has a look."""
    is_foreign = domain_of(host_of(target)) != domain_of(host_of(url))
    here, there = (path_of(end).partition("?")[0] for end in (url, target))
    if is_foreign and not (is_lasting and path_of(url) == path_of(target)):
        return Look(Kind.MOVE, f"a redirect to {host_of(target)}")
    return Look(Kind.MOVE, f"a redirect to {there}") if here != there and not is_lasting else None


def _of_body(url: str, response: Response) -> Look:
    is_whole = response.body and not response.error
    fingerprint = xxh3_128_hexdigest(response.body) if is_whole else None
    title, header = None, response.header_as_url_text("refresh")
    refresh = html.parse_timed_refresh(header) if header else None
    if response.is_html:
        with suppress(ValueError):
            document = html.read(response.body[:_HEAD], response.charset)
            title, refresh = document.title, refresh or document.timed_refresh
    target = canonical(refresh.target, url) if refresh and refresh.target else None
    return of_page(url, title, fingerprint, target if isinstance(target, str) else None)
