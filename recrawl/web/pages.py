"""From a response to the row that is stored for its URL."""

from collections.abc import Callable

from recrawl.web import html
from recrawl.web.domains import domain_of
from recrawl.web.links import LinkResolver, LinkSet
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.web.urls import host_of
from schemas.tables import Page

_MAX_VALIDATOR = 256
_BATCH = 32


def read_page(
    url: str,
    detail: Detail,
    response: Response,
    *,
    on_list: bool,
    attempts: int,
    now: float,
    on_progress: Callable[[], None] = lambda: None,
) -> Page:
    """`on_progress` is called now and then, and may raise to break off a slow page."""
    host = host_of(url)
    page = Page(
        url=url,
        host=host,
        domain=domain_of(host),
        on_list=on_list,
        outcome=detail.outcome,
        detail=detail.label,
        fetched_at=now,
        attempts=attempts,
        status=response.status,
        content_type=response.media_type,
        last_modified=_validator(response, "last-modified"),
        etag=_validator(response, "etag"),
        bytes=response.size,
        seconds=response.seconds,
        address=response.address,
        sets_cookie="set-cookie" in response.headers,
    )
    links = LinkSet()
    if detail.outcome == "ok":
        _read_content(page, response, links, on_progress)
    elif detail.outcome == "redirect" and (target := response.location(url)):
        _redirect(page, target, "redirect", links)
    page.links = list(links.by_url.values())
    page.distinct_links = len(page.links)
    page.repeated_links = links.repeated
    page.invalid_links = links.invalid
    page.non_http_links = links.non_http
    page.excess_links = links.excess
    return page


def _read_content(
    page: Page, response: Response, links: LinkSet, on_progress: Callable[[], None]
) -> None:
    document = html.read(response.body, page.url, response.charset) if response.is_html else None
    # A browser obeys the first valid refresh, and meets the header before any <base>.
    header = response.header_as_url_text("refresh")
    if header and (refresh := html.parse_refresh(header)):
        _refresh(page, refresh, LinkResolver(page.url), links)
    elif document and document.refresh:
        _refresh(page, document.refresh, document.resolver, links)
    if document:
        page.title = document.title
        resolve = document.resolver.resolve
        for start in range(0, len(document.references), _BATCH):
            on_progress()
            batch = document.references[start : start + _BATCH]
            links.add((resolve(text), kind, nofollow) for text, kind, nofollow in batch)


def _refresh(page: Page, refresh: html.Refresh, resolver: LinkResolver, links: LinkSet) -> None:
    target = resolver.resolve(refresh.target) if refresh.target else page.url
    if isinstance(target, str) and target != page.url:
        page.redirect_delay = refresh.delay
        _redirect(page, target, "refresh", links)


def _redirect(page: Page, target: str, kind: str, links: LinkSet) -> None:
    page.redirect_url = target
    page.redirect_domain = domain_of(host_of(target))
    links.add([(target, kind, False)])


def _validator(response: Response, name: str) -> str | None:
    value = response.headers.get(name)
    return value if value and len(value) <= _MAX_VALIDATOR else None
