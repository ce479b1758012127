"""The one module that touches pycurl: many transfers at a time, each ending in a Response.

`Fetcher` drives curl's multi interface from a selector. curl is given an address to connect to, and
follows no redirect, so that every request passes through the crawler's politeness. For the same
reason a transfer is aborted when curl would send it a second time on its own.
"""

import math
import os
import selectors
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

import pycurl
from msgspec import Struct

from recrawl.crawl.fetches import Fallback
from recrawl.crawl.transport import authorities, curl_errors
from recrawl.crawl.transport.body import Body
from recrawl.crawl.transport.open_files import allowance
from recrawl.errors import RecrawlError
from recrawl.settings import CrawlSettings
from recrawl.web import compression
from recrawl.web.compression import End
from recrawl.web.limits import BodyLimits
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.web.urls import path_of

T = TypeVar("T")

BODY_BUDGET = 128 * 2**20  # All transfers share it. A body beyond its share goes to a file.
_LINGER = 5  # Seconds beyond the delay. Each idle connection slows curl's search for a free one.
_TIME_SLICE = 0.02
# With the default, each handshake would begin with a further key, which is proof against quantum
# computers. We send no secret.
_CURVES = "X25519:P-256:P-384:P-521:X448:ffdhe2048:ffdhe3072"
_VERSION = version("recrawl")

_ACCEPT = "Accept: text/html,application/xhtml+xml,*/*;q=0.8"

_FALLBACK_OPTIONS: dict[Fallback, dict[int, object]] = {
    Fallback.HTTP1: {pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1},
    Fallback.UNDECODED: {pycurl.ACCEPT_ENCODING: "identity"},
    Fallback.UNCOUNTED: {pycurl.IGNORE_CONTENT_LENGTH: True},
    # curl tells the certificates only of a handshake that succeeds.
    Fallback.CERTIFICATES: {pycurl.SSL_VERIFYPEER: False, pycurl.OPT_CERTINFO: True},
}
_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}


class Request(Struct, frozen=True):
    url: str
    address: str | None
    """ADDRESS:PORT, or ADDRESS: for the URL's own port, or None for the proxy."""
    whole: int
    """Bytes of the body to read whatever its type, as of robots.txt. 0 for a page."""
    fallbacks: tuple[Fallback, ...]
    cookies: tuple[str, ...] | None
    headers: tuple[str, ...] = ()
    is_verbatim: bool = False
    """Its path is sent as it is spelt, where curl would put the escapes in capitals."""
    issuers: bytes | None = None
    """Verified certificates that the server leaves out. They are then the only ones trusted."""


class Result(Struct, frozen=True):
    response: Response | None
    """It is None if a kept connection turned out to be broken, which is nobody's failure."""
    fallback: Fallback | None = None
    """Another way to make the request, which has not been tried and may do better."""
    is_refused_by_proxy: bool = False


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
        options = _common_options(settings, authorities.file_for_curl(settings.ca_file, scratch))
        self._new_transfer = partial(_Transfer, settings, options, scratch, confirm, limits)
        self._idle: list[_Transfer] = []
        self._active: dict[pycurl.Curl, tuple[_Transfer, T]] = {}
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


def _usual_headers(settings: CrawlSettings) -> list[str]:
    given = settings.headers.split(" | ") if settings.headers else []
    has_accept = any(line.lower().startswith("accept:") for line in given)
    return given if has_accept else [_ACCEPT, *given]


def _common_options(settings: CrawlSettings, trusted: str | None) -> dict[int, object]:
    contact = f" (+{settings.contact})" if settings.contact else ""
    options: dict[int, object] = {
        pycurl.USERAGENT: f"{settings.agent}/{_VERSION}{contact}",
        pycurl.HTTPHEADER: _usual_headers(settings),
        pycurl.ACCEPT_ENCODING: compression.ACCEPTED,
        pycurl.HTTP_CONTENT_DECODING: False,  # curl's zlib would take half of a page's time.
        pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
        # Both are set, or the environment would have a say.
        pycurl.PROXY: settings.proxy or "",
        pycurl.NOPROXY: "",
        pycurl.PATH_AS_IS: True,
        pycurl.TIMEOUT_MS: int(settings.timeout * 1000),
        pycurl.CONNECTTIMEOUT_MS: int(settings.connect_timeout * 1000),
        pycurl.BUFFERSIZE: 2**17,  # All transfers share it, and most pages then take one read.
        pycurl.NOSIGNAL: True,
        pycurl.SSL_EC_CURVES: _CURVES,
        pycurl.MAXAGE_CONN: math.ceil(settings.delay) + _LINGER,
    }
    if not settings.proxy:
        options[pycurl.DNS_CACHE_TIMEOUT] = 0  # It only ever sees addresses.
    elif credentials := os.environ.get("RECRAWL_PROXY_AUTH"):
        # The two go apart, since in one value curl would take their percent signs for escapes.
        user, _, password = os.fsencode(credentials).partition(b":")
        options |= {pycurl.PROXYUSERNAME: user, pycurl.PROXYPASSWORD: password}
    if trusted:
        options |= {pycurl.CAINFO: trusted, pycurl.CAPATH: None}
    if settings.insecure_tls:
        options |= {
            pycurl.SSL_VERIFYPEER: False,
            pycurl.SSL_VERIFYHOST: 0,
            pycurl.SSLVERSION: pycurl.SSLVERSION_TLSv1_0,
            pycurl.SSL_CIPHER_LIST: "DEFAULT:@SECLEVEL=0",
        }
    return options


class _Transfer:
    """A curl handle, used again and again, and the answer that it is receiving."""

    def __init__(
        self,
        settings: CrawlSettings,
        options: dict[int, object],
        scratch: Path,
        confirm: Callable[[], None],
        limits: BodyLimits,
    ) -> None:
        self._confirm = confirm
        self._limits = limits
        self._usual_headers = _usual_headers(settings)
        self._headers: tuple[str, ...] = ()
        self._head = bytearray()
        self._body = Body(BODY_BUDGET // settings.connections, scratch)
        self._address: str | None = None
        self._disk_error: OSError | None = None
        self.curl = pycurl.Curl()
        self._set(options)
        self.curl.setopt(pycurl.HEADERFUNCTION, self._head.extend)  # curl limits their size.
        self.curl.setopt(pycurl.WRITEFUNCTION, self._receive)
        self.curl.setopt(pycurl.PREREQFUNCTION, self._before_sending)

    def prepare(self, request: Request) -> None:
        self.request = request
        self._head.clear()
        self._response = Response()
        self._has_body = False
        self._sends = 0
        self.curl.setopt(pycurl.URL, request.url)
        if request.is_verbatim:
            is_for_proxy = request.address is None and request.url.startswith("http:")
            target = request.url if is_for_proxy else path_of(request.url)
            self.curl.setopt(pycurl.REQUEST_TARGET, target)
        if request.address != self._address:
            self._address = request.address
            self.curl.setopt(pycurl.CONNECT_TO, [f"::{request.address}"])
        headers = request.headers
        if Fallback.UNCOUNTED in request.fallbacks:
            headers += ("Connection: close",)
        if headers != self._headers:
            self._headers = headers
            lines = (*self._usual_headers, *headers)
            self.curl.setopt(pycurl.HTTPHEADER, [line.encode("latin-1") for line in lines])
        for fallback in request.fallbacks:
            self._set(_FALLBACK_OPTIONS[fallback])
        if request.issuers:
            self.curl.setopt(pycurl.CAINFO_BLOB, request.issuers)
        if request.cookies is not None:
            self.curl.setopt(pycurl.COOKIEFILE, "")  # An empty jar.
            for cookie in request.cookies:
                self.curl.setopt(pycurl.COOKIELIST, cookie.encode("latin-1"))

    def result(self, code: int, message: str) -> Result:
        if self._disk_error:
            raise self._disk_error
        response, end = self._whole_response()
        if self.request.address is None and self._status_of_proxy(response) == 407:
            return Result(response, is_refused_by_proxy=True)
        if Fallback.CERTIFICATES in self.request.fallbacks and self._sends:
            chain = self.curl.getinfo_raw(pycurl.INFO_CERTINFO)
            shown = tuple(dict(fields)[b"Cert"] for fields in chain)
            return Result(Response(error=Detail.TLS_INCOMPLETE_CHAIN, certificates=shown))
        is_flawed = end is End.BROKEN or (end is End.CUT and code == pycurl.E_OK)
        if is_flawed or (end is End.JUNK and not response.body):
            response.error = Detail.BAD_ENCODING
        if is_flawed and response.succeeded:
            return Result(response, Fallback.UNDECODED)
        if code == pycurl.E_OK or response.error or end is End.JUNK:
            return Result(response)
        if code in curl_errors.OURS:
            raise RecrawlError(f"{curl_errors.OURS[code]} ({message}). The same command resumes.")
        verified = self.curl.getinfo(pycurl.SSL_VERIFYRESULT)
        response.error = curl_errors.detail_of(code, message, verified, response)
        if self.request.issuers and response.error is Detail.TLS_SELF_SIGNED:
            response.error = Detail.TLS_INCOMPLETE_CHAIN  # It may show another trusted root now.
        # A kept connection may have been closed, or hold the tail of the previous answer.
        is_spoilt = self._sends > 1 or response.error is Detail.BAD_RESPONSE
        if is_spoilt and self.curl.getinfo(pycurl.NUM_CONNECTS) < self._sends:
            return Result(None)
        fallback = curl_errors.fallback_for(code, message, response)
        untried = None if fallback in self.request.fallbacks else fallback
        response.has_connected = self._sends > 0
        return Result(response, untried)

    def close(self) -> None:
        self.curl.close()
        self._body.close()

    def _set(self, options: dict[int, object]) -> None:
        for option, value in options.items():
            self.curl.setopt(option, value)

    def _status_of_proxy(self, response: Response) -> int | None:
        """Without a tunnel, the proxy's own answers cannot be told from the server's."""
        is_tunnelled = self.request.url.startswith("https:")
        return self.curl.getinfo(pycurl.HTTP_CONNECTCODE) if is_tunnelled else response.status

    def _whole_response(self) -> tuple[Response, End]:
        response = self._response
        del self._response  # An idle handle keeps no body.
        if response.status is None and self._sends:
            response.read_head(self._head)
        response.body, end = self._body.take()
        response.error = Detail.SIZE_LIMIT if end is End.LIMIT else None
        if Fallback.UNDECODED in self.request.fallbacks and response.is_still_encoded:
            self._decode(response)
        if self.request.cookies is not None:
            jar = self.curl.getinfo_raw(pycurl.INFO_COOKIELIST)
            response.cookies = [cookie.decode("latin-1") for cookie in jar]
        response.size = self.curl.getinfo(pycurl.SIZE_DOWNLOAD_T)
        response.seconds = self.curl.getinfo(pycurl.TOTAL_TIME)
        return response, end

    def _decode(self, response: Response) -> None:
        """A server may send gzip although it was asked not to."""
        limit = self.request.whole or self._limits.max_bytes
        response.body, is_whole = compression.gunzip(response.body, limit)
        if len(response.body) == limit and not is_whole:
            response.error = Detail.SIZE_LIMIT
        elif not (response.body and is_whole):
            response.error = response.error or Detail.BAD_ENCODING

    def _before_sending(self, *_: object) -> int:
        try:
            self._confirm()
        except OSError as error:
            self._disk_error = error
            return pycurl.PREREQFUNC_ABORT
        # When a kept connection dies, curl sends again at once, which would break the delay.
        self._sends += 1
        self._head.clear()  # It may hold a proxy's answer to CONNECT.
        is_unverified = Fallback.CERTIFICATES in self.request.fallbacks
        return pycurl.PREREQFUNC_ABORT if self._sends > 1 or is_unverified else pycurl.PREREQFUNC_OK

    def _receive(self, chunk: bytes) -> int | None:
        """Returning 0 ends the transfer."""
        if not self._has_body:
            self._begin_body()
        try:
            return None if self._body.add(chunk) else 0
        except OSError as error:  # curl would swallow it, and the page would take the blame.
            self._disk_error = error
            return 0

    def _begin_body(self) -> None:
        response, self._has_body = self._response, True
        response.read_head(self._head)
        is_trusted = Fallback.UNDECODED not in self.request.fallbacks
        encoding = response.headers.get("content-encoding", "") if is_trusted else ""
        self._body.begin(*self._limits.for_body(response, self.request.whole), encoding)
