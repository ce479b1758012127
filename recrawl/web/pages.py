"""Turns a response into the row that is stored for its URL."""

from xxhash import xxh3_128_hexdigest

from recrawl.schemas.tables import LINK_MARKS, Excerpt, Page
from recrawl.web import challenges, directives
from recrawl.web.domains import domain_of
from recrawl.web.links import LinkResolver, LinkSet
from recrawl.web.markup import census, content, excerpts, html, main_text, notices, sketches
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.web.robots import AGENT
from recrawl.web.urls import host_of

_MAX_VALIDATOR = 256
_NOTICE = 300  # A page that shows nothing may have so long a request to turn on scripts.
_SMALL = 4096  # Reading and sketching every page would slow a crawl by a fifth.


class Guard:
    """Sets no limits. A subclass may raise in either method, to break off a costly page."""

    def check_time(self) -> None:
        """Called now and then."""

    def check_size(self) -> None:
        """Called before the page's tree is built, which takes far more memory than the page."""


NO_GUARD = Guard()


def read_page(
    url: str,
    detail: Detail,
    response: Response,
    *,
    now: float,
    attempts: int = 1,
    hops: int = 0,
    depth: int = 0,
    check_kind: str | None = None,
    keeps_content: bool = False,
    agent: str = AGENT,
    guard: Guard = NO_GUARD,
) -> Page:
    """Build the row for a URL, parsing the body for its links if the outcome is `ok`."""
    host = host_of(url)
    page = Page(
        url=url,
        host=host,
        domain=domain_of(host),
        on_list=not (hops or depth),
        hops=hops,
        depth=depth,
        check_kind=check_kind,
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
        hsts=response.has_hsts,
    )
    if response.record:
        page.warc_file, page.warc_offset, page.warc_length = response.record
    links = LinkSet()
    if detail is Detail.NOT_MODIFIED:
        page.reused = detail.label
    elif detail.outcome == "ok":
        _read_content(page, response, links, keeps_content, agent, guard)
        if _is_challenge(page, response, links):
            return read_page(
                url,
                Detail.BOT_CHALLENGE,
                response,
                now=now,
                attempts=attempts,
                hops=hops,
                depth=depth,
                check_kind=check_kind,
            )
    elif detail.outcome == "redirect" and (target := response.location(url)):
        _redirect(page, target, "redirect", links)
        page.retry_after = response.retry_after(now) or None
    page.links = list(links.marks)
    page.link_marks = "".join(links.marks.values())
    page.distinct_links = len(page.links)
    page.repeated_links = links.repeated
    page.invalid_links = links.invalid
    page.non_http_links = links.non_http
    page.excess_links = links.excess
    return page


def _read_content(
    page: Page,
    response: Response,
    links: LinkSet,
    keeps_content: bool,
    agent: str,
    guard: Guard,
) -> None:
    if response.body and not response.error:
        page.fingerprint = xxh3_128_hexdigest(response.body)
    tag = response.headers.get("x-robots-tag")
    wishes = directives.of_header(tag, agent) if tag else set()
    # A browser obeys the first valid timed refresh, and meets the header before any <base>.
    header = response.header_as_url_text("refresh")
    if timed_refresh := html.parse_timed_refresh(header) if header else None:
        _timed_refresh(page, timed_refresh, LinkResolver(page.url), links)
    if "link" in response.headers:
        page.canonical_url = response.canonical_link(page.url)
    if response.is_html:
        body = html.as_html(response.body, response.media_type)
        document = html.read(body, response.charset, agent, guard.check_size)
        resolver = LinkResolver(page.url, document.base, document.encoding, guard.check_time)
        if document.timed_refresh and not timed_refresh:
            _timed_refresh(page, document.timed_refresh, resolver, links)
        page.title, page.text_sketch = document.title, main_text.sketch(document.main_text)
        links.add(map(resolver.resolve, document.references), document.marks)
        if document.in_content is not None:
            cited = {*map(resolver.resolve, document.in_content)}
            page.content_links = [*filter(cited.__contains__, links.marks)]
        wishes |= document.directives
        max_text = _note_identity(page, response, document, resolver, len(links.marks))
        may_be_notice = notices.is_likely(page.title, body)
        if max_text or may_be_notice or keeps_content:
            guard.check_size()
            tree = document.tree or html.parse(body, response.charset)
            page.notice = notices.of(tree) if may_be_notice else None
            if max_text or may_be_notice:
                page.excerpt = excerpts.of(tree, resolver.resolve, max_text or excerpts.MAX_TEXT)
                page.excerpt.script_target = _onward(page, page.excerpt, links)
                is_shell = not page.excerpt.length and len(document.main_text or "") < _NOTICE
                page.text_sketch = page.text_sketch and ([] if is_shell else page.text_sketch)
            if keeps_content:
                page.content = content.of_html(tree, resolver.resolve, list(links.marks))
    elif keeps_content and response.media_type == "text/plain":
        page.content = content.of_plain_text(response.body, response.charset)
    elif keeps_content and content.is_plain_or_xml(response.media_type):
        page.content = content.of_xml(response.body)
    if wishes:
        page.noindex, page.nofollow = "noindex" in wishes, "nofollow" in wishes


def _onward(page: Page, excerpt: Excerpt, links: LinkSet) -> str | None:
    """Where a script or a lone frame takes the visitor, unless the page has other links."""
    if len(links.marks) == 1 and excerpt.scripts is None:
        [(url, mark)] = links.marks.items()
        # A page may embed a video or a form, and then has a title or words of its own.
        name = (page.title or page.domain).lower().removeprefix("www.")
        is_untitled = name == page.domain and not excerpt.length
        is_whole = mark == LINK_MARKS["frame"] or (mark == LINK_MARKS["iframe"] and is_untitled)
        return url if is_whole and domain_of(host_of(url)) != page.domain else None
    return excerpt.script_target if links.marks.keys() <= {excerpt.script_target} else None


def _is_challenge(page: Page, response: Response, links: LinkSet) -> bool:
    is_small = page.size is not None and page.size <= challenges.MAX_BYTES
    if not is_small or len(links.marks) > challenges.MAX_LINKS:
        return False
    return challenges.is_in_body(response.body, is_error=False)


def _note_identity(
    page: Page, response: Response, document: html.Document, resolver: LinkResolver, links: int
) -> int:
    """Store the little that tells copies and false pages from the others.

    Returns the most characters for the page's excerpt, or 0 if it needs none.
    """
    page.size, page.password_fields = len(response.body), document.password_fields
    if document.canonical and isinstance(url := resolver.resolve(document.canonical), str):
        page.canonical_url = url
    links -= bool(page.redirect_url)
    is_made_up = page.check_kind == "made_up"
    # A static file's copies have its fingerprint, and it is read only if it is nearly bare.
    may_vary = is_made_up or not response.is_static_file
    if may_vary:
        page.spaces, page.word_sum = census.of(response.body)
    if is_made_up or excerpts.is_bare(page.size, links) or (may_vary and page.size <= _SMALL):
        page.sketch = sketches.of(response.body)
        return excerpts.MAX_TEXT_OF_CHECK if is_made_up else excerpts.MAX_TEXT
    return 0


def _timed_refresh(
    page: Page, timed_refresh: html.TimedRefresh, resolver: LinkResolver, links: LinkSet
) -> None:
    target = resolver.resolve(timed_refresh.target) if timed_refresh.target else page.url
    if isinstance(target, str) and target != page.url:
        page.redirect_delay = timed_refresh.delay
        _redirect(page, target, "refresh", links)


def _redirect(page: Page, target: str, kind: str, links: LinkSet) -> None:
    page.redirect_url = target
    page.redirect_domain = domain_of(host_of(target))
    links.add([target], [LINK_MARKS[kind]])


def _validator(response: Response, name: str) -> str | None:
    """Return an ETag or Last-Modified header for a refresh to send back, unless it is too long."""
    value = response.headers.get(name)
    return value if value and len(value) <= _MAX_VALIDATOR else None
