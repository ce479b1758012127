"""Asks a server of archives for one thing at a time, at the crawl's pace, until it answers."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode

import ada_url

from recrawl.archives.remote import s3
from recrawl.crawl.fetches import Fetch
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.pace import Pace
from recrawl.crawl.state import heartbeats
from recrawl.crawl.transport import dns
from recrawl.crawl.transport.curl.downloader import Downloader
from recrawl.errors import RecrawlError, TryAgain
from recrawl.settings import CrawlSettings
from recrawl.storage import Run
from recrawl.terminal import duration, log
from recrawl.web import compression
from recrawl.web.addresses import is_plainly_private, literal_address
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.web.urls import host_of

T = TypeVar("T")
Body = Iterator[bytes]

_MAX_REDIRECTS, _MAX_TEXT = 10, 2**27
_BUSY = (408, 429, *range(500, 600))
_OF_COMMON_CRAWL = re.compile("/cc-index/|//data.commoncrawl.org/")  # It limits its users by 403.
_ADVICE = {401: "Check ~/.netrc.", 403: "Check your credentials.", 404: "Check the name."}


class Refused(RecrawlError):
    """The server has given an answer of no use several times, and waiting would not help."""


class Service:
    """`sharers` tells how many processes divide the rate among them.

    Until it `has_answered`, a server that cannot be reached is taken for a slip of the user's.
    """

    def __init__(
        self,
        settings: CrawlSettings,
        scratch: Path,
        beat: Callable[[], None] = lambda: None,
        sharers: Callable[[], int] = lambda: 1,
        has_answered: bool = False,
    ) -> None:
        self._has_answered = has_answered
        self._settings, self._beat, self._sharers = settings, beat, sharers
        self._downloader = Downloader(settings, scratch, beat)
        self._pace = Pace("", 1, 0, 1)
        self._rested_at = time.time()
        self._addresses: dict[str, list[str]] = {}
        self._regions: dict[str, str] = {}

    def get(
        self,
        url: str,
        take: Callable[[Response, Body], T],
        query: Mapping[str, object] = {},
        *,
        span: str = "",
        gap: float = 0.0,
        gives_up: bool = False,
    ) -> T:
        """`take` raises ValueError if an answer is of no use. Only files are asked for a `span`.

        If it `gives_up`, even an error that may pass ends after crawl.retries.
        """
        settings, pace, began = self._settings, self._pace, time.time()
        for attempt in count():
            pace.least_gap = max(gap, settings.ip_delay) * self._sharers()
            pace.gap, response = max(pace.gap, pace.least_gap), Response()
            while (left := max(pace.ready_at, self._rested_at + pace.least_gap) - time.time()) > 0:
                self._beat()
                time.sleep(min(left, 0.25))
            fetch = Fetch(0, f"{url} {query} {span}", free_retries=attempt)
            pace.start(visit := Visit(Host("", 0, 0), fetch, time.time()), has_waited=False)
            try:
                response, body = self._request(url, query, span)
                taken = take(response, body)
                break
            except (ConnectionError, ValueError) as error:
                pace.note_failure(visit, response, settings.outage_patience, time.time())
                name = f"{url} (asked for {query['url']!s:.200})" if "url" in query else url
                patience = None if gives_up else settings.outage_patience - (time.time() - began)
                self._weigh(name, error, response, attempt, patience)
        pace.note_answer(visit, response, time.time())
        self._has_answered = True
        return taken

    def rest(self, seconds: float = 0.0, attempt: int = 0) -> None:
        """Common Crawl asks for no more than one retry a second."""
        least = min(1, self._settings.retry_delay) * 2 ** min(attempt, 6)
        self._rested_at = time.time() + max(min(seconds, self._settings.max_retry_after), least)

    def _weigh(
        self, url: str, error: Exception, got: Response, attempt: int, patience: float | None
    ) -> None:
        """Raises unless the request is to be made again. `patience` has the seconds left."""
        settings, status = self._settings, got.status or 0
        self._addresses = {host: it[1:] for host, it in self._addresses.items() if it[1:]}
        is_known = self._has_answered or _OF_COMMON_CRAWL.search(url)
        is_pressed = status == 403 and is_known and not url.startswith("s3:")
        is_silent = isinstance(error, ConnectionError) and (self._has_answered or status)
        cause = f"{url} answers {status}" if status >= 300 else f"{url} cannot be read ({error})"
        if patience is None or not (is_silent or is_pressed or status in _BUSY):
            if attempt >= settings.retries:
                raise Refused(f"{cause}. {_ADVICE.get(status, '')}".strip())
        elif patience <= 0:
            lasted = duration(settings.outage_patience)
            raise TryAgain(f"{cause}, and has for {lasted}. The same command resumes.")
        (log.warning if attempt == 3 else log.debug)("%s. Asking again, more slowly.", cause)
        self.rest(got.retry_after(time.time()) or settings.retry_delay * (status == 429), attempt)

    def _request(self, url: str, query: Mapping[str, object], span: str) -> tuple[Response, Body]:
        """A file may redirect to another host, which gets no credentials."""
        is_s3, bucket = url.startswith("s3://"), url.split("/")[2]
        target = url + f"{'&' if '?' in url else '?'}{urlencode(query)}" * bool(query)
        target = s3.signed(url, query, self._regions.get(bucket)) if is_s3 else target
        for hop in range(_MAX_REDIRECTS):
            time.sleep(self._pace.least_gap if hop else 0)
            signs_in = (
                not is_s3
                and host_of(target) == host_of(url)
                and target.startswith((url[:5], "https"))
            )
            answer = self._downloader.get(target, self._address(target), span, signs_in)
            response, region = answer[0], answer[0].headers.get("x-amz-bucket-region")
            if is_s3 and not response.succeeded and region not in (None, self._regions.get(bucket)):
                self._regions[bucket] = str(region)
                target = s3.signed(url, query, region)
            elif response.is_redirect and (span or query) and response.location(target):
                target = ada_url.join_url(target, response.header_as_url_text("location"))
            else:
                break
        return answer

    def _address(self, url: str) -> str | None:
        settings, host = self._settings, host_of(ada_url.normalize_url(url))
        if settings.connect_to:
            return settings.connect_to
        if settings.proxy:
            if settings.allow_private or not is_plainly_private(host):
                return None
            found: list[str] | Detail = Detail.PRIVATE_ADDRESS
        else:
            name = literal_address(host) or host
            found = self._addresses.get(host) or dns.resolve(name, settings.allow_private)
        if found is Detail.PRIVATE_ADDRESS:
            raise RecrawlError(
                f"{host} is private. If it is yours, add --crawl-allow-private true."
            )
        if isinstance(found, Detail):
            raise ConnectionError(found.label.replace("_", " "))
        self._addresses[host] = found
        return dns.for_curl(found[0])


def start_of(body: Body, most: int) -> bytes:
    content = bytearray()
    while len(content) < most and (chunk := next(body, None)) is not None:
        content += chunk
    return bytes(content)


def text_of(response: Response, body: Body, most: int = _MAX_TEXT) -> bytes:
    codings = compression.codings(response.headers.get("content-encoding", ""))
    text, end = compression.decode(sent := start_of(body, most), codings, _MAX_TEXT)
    if end is not compression.End.WHOLE and len(sent) < most:
        raise ConnectionError("its answer is cut short")
    return text.strip()


def sharers(run: Run, batches: int) -> int:
    """The processes of all workers, as far as there are batches for them."""
    processes = sum(heartbeats.present(run.workdir, run.settings.crawl).values())
    return min(processes or run.record.workers, batches)
