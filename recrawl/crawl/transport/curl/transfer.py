"""One request in curl, and what is made of its answer or its error."""

from collections.abc import Callable
from pathlib import Path

import pycurl
from msgspec import Struct

from recrawl.crawl.fetches import Fallback
from recrawl.crawl.transport.curl import errors, options
from recrawl.crawl.transport.curl.body import Body
from recrawl.errors import RecrawlError
from recrawl.settings import CrawlSettings
from recrawl.web import compression
from recrawl.web.compression import End
from recrawl.web.limits import BodyLimits
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.web.urls import path_of

BODY_BUDGET = 128 * 2**20  # All transfers share it. A body beyond its share goes to a file.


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


class Transfer:
    """A curl handle, used again and again, and the answer that it is receiving."""

    def __init__(
        self,
        settings: CrawlSettings,
        common: dict[int, object],
        scratch: Path,
        confirm: Callable[[], None],
        limits: BodyLimits,
    ) -> None:
        self._confirm = confirm
        self._limits = limits
        self._usual_headers = options.usual_headers(settings)
        self._headers: tuple[str, ...] = ()
        self._head = bytearray()
        self._body = Body(BODY_BUDGET // settings.connections, scratch)
        self._address: str | None = None
        self._disk_error: OSError | None = None
        self.curl = pycurl.Curl()
        self._set(common)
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
            self._set(options.OF_FALLBACK[fallback])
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
        if code in errors.OURS:
            raise RecrawlError(f"{errors.OURS[code]} ({message}). The same command resumes.")
        verified = self.curl.getinfo(pycurl.SSL_VERIFYRESULT)
        response.error = errors.detail_of(code, message, verified, response)
        if self.request.issuers and response.error is Detail.TLS_SELF_SIGNED:
            response.error = Detail.TLS_INCOMPLETE_CHAIN  # It may show another trusted root now.
        # A kept connection may have been closed, or hold the tail of the previous answer.
        is_spoilt = self._sends > 1 or response.error is Detail.BAD_RESPONSE
        if is_spoilt and self.curl.getinfo(pycurl.NUM_CONNECTS) < self._sends:
            return Result(None)
        fallback = errors.fallback_for(code, message, response)
        untried = None if fallback in self.request.fallbacks else fallback
        response.has_connected = self._sends > 0
        return Result(response, untried)

    def close(self) -> None:
        self.curl.close()
        self._body.close()

    def _set(self, values: dict[int, object]) -> None:
        for option, value in values.items():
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
