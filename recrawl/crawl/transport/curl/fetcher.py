"""Many transfers at a time, each ending in a Response.

`Fetcher` drives curl's multi interface from a selector. curl is given an address to connect to, and
follows no redirect, so that every request passes through the crawler's politeness. For the same
reason a transfer is aborted when curl would send it a second time on its own.
"""

import selectors
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import pycurl

from recrawl.crawl.transport import authorities
from recrawl.crawl.transport.curl import options
from recrawl.crawl.transport.curl.transfer import Request, Result, Transfer
from recrawl.crawl.transport.open_files import allowance
from recrawl.settings import CrawlSettings
from recrawl.web.limits import BodyLimits

T = TypeVar("T")

_TIME_SLICE = 0.02
_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}


def curl_version() -> str:
    return pycurl.version


class Fetcher(Generic[T]):
    """Runs transfers, each with a tag of the caller's that comes back with its result.

    `confirm` is called just before each request goes out. It stops the lane by raising an OSError.
    """

    def __init__(
        self, settings: CrawlSettings, scratch: Path, confirm: Callable[[], None], reads_text: bool
    ) -> None:
        limits = BodyLimits(settings.max_bytes, reads_text, settings.warc)
        common = options.common(settings, authorities.file_for_curl(settings.ca_file, scratch))
        self._new_transfer = partial(Transfer, settings, common, scratch, confirm, limits)
        self._idle: list[Transfer] = []
        self._active: dict[pycurl.Curl, tuple[Transfer, T]] = {}
        self._ended: deque[tuple[pycurl.Curl, int, str]] = deque()
        self._selector = selectors.DefaultSelector()
        self._watched: set[int] = set()
        self._timer: float | None = None
        self.is_behind = False
        """The last wait found work waiting, and so did not sleep."""
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, allowance(settings.connections).connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)

    @property
    def active(self) -> int:
        return len(self._active)

    def start(self, request: Request, tag: T) -> None:
        if self._idle and _is_ordinary(request):
            transfer = self._idle.pop()
        else:
            transfer = self._new_transfer()
        transfer.prepare(request)
        self._active[transfer.curl] = transfer, tag
        self._multi.add_handle(transfer.curl)

    def wait(self, seconds: float) -> Iterator[tuple[T, Result]]:
        """Works for up to that long, and yields the transfers that have ended, one at a time."""
        if self._ended:
            seconds = 0
        elif self._timer is not None:
            seconds = min(seconds, self._timer - time.monotonic())
        ready = self._selector.select(0)
        self.is_behind = bool(ready or self._ended)
        for key, events in ready or self._selector.select(max(seconds, 0.0)):
            readable = pycurl.CSELECT_IN if events & selectors.EVENT_READ else 0
            writable = pycurl.CSELECT_OUT if events & selectors.EVENT_WRITE else 0
            self._multi.socket_action(key.fd, readable | writable)
        if self._timer is not None and self._timer <= time.monotonic():
            self._timer = None
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)

        _, succeeded, failed = self._multi.info_read()
        self._ended += [(curl, 0, "") for curl in succeeded] + failed
        # The caller's work on a long run of answers must not starve the other transfers.
        slice_ends = time.monotonic() + _TIME_SLICE
        while self._ended and time.monotonic() < slice_ends:
            curl, code, message = self._ended.popleft()
            self._multi.remove_handle(curl)
            transfer, tag = self._active.pop(curl)
            result = transfer.result(code, message)
            if _is_ordinary(transfer.request):
                self._idle.append(transfer)
            else:
                transfer.close()
            yield tag, result

    def close(self) -> None:
        for curl, (transfer, _) in self._active.items():
            self._multi.remove_handle(curl)
            self._idle.append(transfer)
        self._multi.close()
        for transfer in self._idle:
            transfer.close()
        self._selector.close()

    def _watch(self, what: int, descriptor: int, *_: Any) -> None:
        if descriptor in self._watched:
            self._watched.remove(descriptor)
            self._selector.unregister(descriptor)
        if what in _EVENTS:
            self._watched.add(descriptor)
            self._selector.register(descriptor, _EVENTS[what])

    def _set_timer(self, milliseconds: int) -> None:
        self._timer = None if milliseconds < 0 else time.monotonic() + milliseconds / 1000


def _is_ordinary(request: Request) -> bool:
    """Only ordinary requests share handles, so that no special option or cookie lingers."""
    return request.cookies is None and not (
        request.fallbacks or request.is_verbatim or request.issuers
    )
