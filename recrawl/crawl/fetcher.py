"""The one module that touches pycurl: many transfers at a time, each ending in a Response."""

import contextlib
import resource
import selectors
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, TypeVar

import pycurl

from recrawl.errors import RecrawlError
from recrawl.settings import CrawlSettings
from recrawl.web import robots
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response

T = TypeVar("T")

BODY_BUDGET = 256 * 2**20  # For all transfers. A body beyond its share goes to a temporary file.
IDLE_CONNECTIONS = 2048
_SPARE_FILES = 256
_VERSION = version("recrawl")
_DRAIN = 64 * 1024  # An unwanted body up to this size is read, which keeps the connection.

_ERRORS = {
    pycurl.E_URL_MALFORMAT: Detail.BAD_URL,
    pycurl.E_COULDNT_RESOLVE_HOST: Detail.DNS_ERROR,
    pycurl.E_COULDNT_CONNECT: Detail.CONNECT_FAILED,
    pycurl.E_OPERATION_TIMEDOUT: Detail.TIMEOUT,
    pycurl.E_SSL_CONNECT_ERROR: Detail.TLS_HANDSHAKE,
    pycurl.E_PEER_FAILED_VERIFICATION: Detail.TLS_CERTIFICATE,
    pycurl.E_BAD_CONTENT_ENCODING: Detail.BAD_ENCODING,
    pycurl.E_WRITE_ERROR: Detail.BAD_ENCODING,
    pycurl.E_UNSUPPORTED_PROTOCOL: Detail.BAD_RESPONSE,  # The answer was not HTTP.
    pycurl.E_FTP_WEIRD_SERVER_REPLY: Detail.BAD_RESPONSE,  # Despite its name, for HTTP too.
    100: Detail.BAD_RESPONSE,  # CURLE_TOO_LARGE, of the headers.
}
_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}


def curl_version() -> str:
    return pycurl.version


class Fetcher(Generic[T]):
    def __init__(self, settings: CrawlSettings, scratch: Path) -> None:
        self._settings = settings
        self._scratch = scratch
        self._idle: list[_Transfer] = []
        self._active: dict[pycurl.Curl, tuple[_Transfer, T]] = {}
        self._selector = selectors.DefaultSelector()
        self._timer: float | None = None
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, _connection_allowance(settings.connections))
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)

    @property
    def active(self) -> int:
        return len(self._active)

    @property
    def has_room(self) -> bool:
        return len(self._active) < self._settings.connections

    def start(self, url: str, address: str, tag: T, *, is_robots: bool = False) -> None:
        """Connect to `address`, as ADDRESS:PORT or ADDRESS: for the URL's own port.

        A page's body is read only if it may be HTML, that of a robots.txt whatever its type.
        """
        transfer = self._idle.pop() if self._idle else _Transfer(self._settings, self._scratch)
        transfer.prepare(url, address, is_robots)
        self._active[transfer.curl] = transfer, tag
        self._multi.add_handle(transfer.curl)

    def wait(self, seconds: float) -> Iterator[tuple[T, Response | None]]:
        """Work for up to that long, and yield what has ended, a body at a time.

        None stands for a kept connection that the server had closed, which is nobody's failure.
        """
        if self._timer is not None:
            seconds = min(seconds, self._timer - time.monotonic())
        for key, events in self._selector.select(max(seconds, 0.0)):
            readable = pycurl.CSELECT_IN if events & selectors.EVENT_READ else 0
            writable = pycurl.CSELECT_OUT if events & selectors.EVENT_WRITE else 0
            self._multi.socket_action(key.fd, readable | writable)
        if self._timer is not None and self._timer <= time.monotonic():
            self._timer = None
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)

        _, succeeded, failed = self._multi.info_read()
        codes = dict.fromkeys(succeeded, pycurl.E_OK) | {curl: code for curl, code, _ in failed}
        for curl, code in codes.items():
            self._multi.remove_handle(curl)
            transfer, tag = self._active.pop(curl)
            self._idle.append(transfer)
            yield tag, transfer.result(code)

    def close(self) -> None:
        for curl, (transfer, _) in self._active.items():
            self._multi.remove_handle(curl)
            self._idle.append(transfer)
        self._multi.close()
        for transfer in self._idle:
            transfer.close()
        self._selector.close()

    def _watch(self, what: int, descriptor: int, *_: Any) -> None:
        with contextlib.suppress(KeyError):
            self._selector.unregister(descriptor)
        if what in _EVENTS:
            self._selector.register(descriptor, _EVENTS[what])

    def _set_timer(self, milliseconds: int) -> None:
        self._timer = None if milliseconds < 0 else time.monotonic() + milliseconds / 1000


class _Transfer:
    """A curl handle, used again and again, and the answer that it is receiving."""

    def __init__(self, settings: CrawlSettings, scratch: Path) -> None:
        self._max_page_bytes = settings.max_bytes
        self._body_share = BODY_BUDGET // settings.connections
        self._scratch = str(scratch)
        self._head: list[bytes] = []
        self._body: SpooledTemporaryFile[bytes] | None = None
        self._disk_error: OSError | None = None
        contact = f" (+{settings.contact})" if settings.contact else ""
        options: dict[int, object] = {
            pycurl.USERAGENT: f"{robots.AGENT}/{_VERSION}{contact}",
            pycurl.HTTPHEADER: ["Accept: text/html,application/xhtml+xml,*/*;q=0.8"],
            pycurl.ACCEPT_ENCODING: "",  # All that this curl can decode.
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.PROXY: "",  # Or the environment could name one.
            pycurl.PATH_AS_IS: True,
            pycurl.DNS_CACHE_TIMEOUT: 0,  # It only ever sees addresses.
            pycurl.TIMEOUT_MS: int(settings.timeout * 1000),
            pycurl.NOSIGNAL: True,
            pycurl.HEADERFUNCTION: self._head.append,
            pycurl.WRITEFUNCTION: self._receive,
            pycurl.PREREQFUNCTION: self._before_sending,
        }
        self.curl = pycurl.Curl()
        for option, value in options.items():
            self.curl.setopt(option, value)
        if settings.ca_file:
            self.curl.setopt(pycurl.CAINFO, settings.ca_file)
            self.curl.unsetopt(pycurl.CAPATH)

    def prepare(self, url: str, address: str, is_robots: bool) -> None:
        self._head.clear()
        self._response = Response()
        self._is_robots = is_robots
        self._room: int | None = None
        self._sends = 0
        self.curl.setopt(pycurl.URL, url)
        self.curl.setopt(pycurl.CONNECT_TO, [f"::{address}"])

    def result(self, code: int) -> Response | None:
        if self._disk_error:
            raise self._disk_error
        response = self._response
        if self._sends > 1:
            reused = self.curl.getinfo(pycurl.NUM_CONNECTS) < self._sends
            return None if reused else Response(error=Detail.CONNECTION_LOST)
        if response.status is None:
            response.read_head(self._head)
        if code != pycurl.E_OK and response.error is None:
            response.error = _ERRORS.get(code, Detail.CONNECTION_LOST)
        if self._body:
            with self._body as body:
                body.seek(0)
                response.body, self._body = body.read(), None
        response.size = self.curl.getinfo(pycurl.SIZE_DOWNLOAD_T)
        response.seconds = self.curl.getinfo(pycurl.TOTAL_TIME)
        return response

    def close(self) -> None:
        self.curl.close()
        if self._body:
            self._body.close()

    def _before_sending(self, *_: object) -> int:
        # When a kept connection dies, curl sends again at once, which would break the delay.
        self._sends += 1
        return pycurl.PREREQFUNC_OK if self._sends == 1 else pycurl.PREREQFUNC_ABORT

    def _receive(self, chunk: bytes) -> int | None:
        """Returning 0 ends the transfer."""
        room = self._begin_body() if self._room is None else self._room
        self._room = room - len(chunk)
        if self._body:
            try:
                self._body.write(chunk[:room])
            except OSError as error:  # curl would swallow it, and the page would take the blame.
                self._disk_error = error
                return 0
        if self._room < 0:
            self._response.error = Detail.SIZE_LIMIT
            return 0
        return None

    def _begin_body(self) -> int:
        """Decide whether to keep the body. Returns how many bytes to accept."""
        response = self._response
        response.read_head(self._head)
        if response.succeeded and (self._is_robots or response.may_be_html):
            self._body = SpooledTemporaryFile(self._body_share, dir=self._scratch)  # noqa: SIM115
            return robots.MAX_BYTES if self._is_robots else self._max_page_bytes
        if (length := response.length) is None:
            return 0 if response.succeeded else _DRAIN  # A success may be an endless stream.
        return 0 if length > _DRAIN else _DRAIN


def _connection_allowance(transfers: int) -> int:
    """Raise the limit on open files as far as needed. Returns how many connections may be open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 2 * transfers + _SPARE_FILES  # A socket each, and perhaps a file for the body.
    limit = needed + IDLE_CONNECTIONS
    if hard != resource.RLIM_INFINITY:
        limit = min(limit, hard)
    if limit < needed:
        raise RecrawlError(
            f"crawl.connections = {transfers} needs {needed} open files, and the limit is {hard}. "
            "Lower the setting, or raise the limit (ulimit -Hn)."
        )
    if soft != resource.RLIM_INFINITY and soft < limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return transfers + limit - needed
