"""One port that serves any host, by HTTP and by HTTPS, and logs each request.

A request's `started` is noted late and its `ended` early. So a gap that is too short in the log
was too short on the wire.
"""

import contextlib
import socket
import socketserver
import ssl
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from http.client import parse_headers
from itertools import pairwise
from urllib.parse import urlsplit

import trustme

AUTHORITY = trustme.CA()


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    """A value of None leaves out a header that would be sent."""
    wait: float = 0.0

    def __call__(self, request):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {"Content-Type": "text/html", "Content-Length": len(body)} | self.headers
        lines = "".join(f"{k}: {v}\r\n" for k, v in headers.items() if v is not None)
        time.sleep(self.wait)
        request.send(f"HTTP/1.1 {self.status} X\r\n{lines}\r\n".encode("latin-1") + body)
        if headers["Content-Length"] != len(body) or headers.get("Connection") == "close":
            request.hang_up()


def page(*hrefs, head="", **options):
    return Reply(head + "".join(f'<a href="{href}">x</a>' for href in hrefs), **options)


def redirect(location, status=301, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def text(content):
    return Reply(content, headers={"Content-Type": "text/plain"})


def hang_up(request):
    request.hang_up()


def raw(data):
    def reply(request):
        request.send(data)
        request.hang_up()

    return reply


def stall(request):
    request.ended = time.time()
    request.connection.recv(1)  # Until the client gives up.
    request.hang_up()


def in_turn(*replies):
    """Each reply once, and then the last one for good."""
    waiting = list(replies)
    return lambda request: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(request)


@dataclass(eq=False)
class Request:
    url: str
    headers: object
    connection: socket.socket
    address: str
    """The one that the client connected to."""
    started: float = field(default_factory=time.time)
    ended: float | None = None
    keep_alive: bool = True

    @property
    def host(self):
        return urlsplit(self.url).hostname

    @property
    def is_probe(self):
        return "Cache-Control" in self.headers

    def send(self, data):
        self.ended = time.time()
        self.connection.sendall(data)

    def hang_up(self):
        self.ended = self.ended or time.time()
        self.keep_alive = False


class Web:
    """`pages` maps a URL to a reply: any function of the request. Other URLs answer 404."""

    def __init__(self, address="127.0.0.1"):
        self.pages = {}
        self.log = []
        self.answer_time = 0.0
        self.certificates = {}
        """By host, where it is not to have a good one."""
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.sni_callback = self._choose_certificate
        self.is_away = lambda host: False
        """A host that is away hangs up on each request, and logs it in `missed`."""
        self.missed = []
        self.stand_in = lambda request: None
        """If this gives a reply, that answers in the place of the page, as a ban or a portal."""
        self._servers = []
        self.port = 0
        self.listen(address)
        self.connect_to = f"{address}:{self.port}"

    def listen(self, address):
        """On a further loopback address, with the same port."""
        assert address.startswith("127.")
        server = _Server((address, self.port), _Handler)
        server.web, self.port = self, server.server_address[1]
        self._servers.append(server)
        threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()

    def close(self):
        for server in self._servers:
            with contextlib.suppress(OSError):  # This wakes its thread, which does not poll.
                server.socket.shutdown(socket.SHUT_RD)
            server.shutdown()
            server.server_close()

    def _choose_certificate(self, tls, name, _):
        tls.context = self.certificates.get(name) or _good_context(name or "127.0.0.1")

    def requested(self):
        """The URLs of pages, in order, without the requests that only look for a ban."""
        pages = (request for request in self.log if not request.url.endswith("/robots.txt"))
        return [request.url for request in pages if not request.is_probe]

    def gaps(self):
        """By host, the seconds from each answer to the next request. An overlap is negative."""
        by_host = defaultdict(list)
        for request in self.log:
            by_host[request.host].append(request)
        return {
            host: [b.started - (a.ended or float("inf")) for a, b in pairwise(requests)]
            for host, requests in by_host.items()
        }

    def shortest_gap(self):
        return min(gap for gaps in self.gaps().values() for gap in gaps)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 1024


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        web = self.server.web
        with contextlib.suppress(OSError):
            connection, scheme = self.request, "http"
            if connection.recv(1, socket.MSG_PEEK) == b"\x16":
                connection, scheme = web.tls.wrap_socket(connection, server_side=True), "https"
                if connection.selected_alpn_protocol() == "h2":
                    _reset_every_stream(connection)
            with connection, connection.makefile("rb") as stream:
                while line := stream.readline():
                    headers = parse_headers(stream)
                    url = line.split()[1].decode("latin-1")
                    if url.startswith("/"):  # Otherwise we are being used as a proxy.
                        url = f"{scheme}://{headers['Host']}{url}"
                    request = Request(url, headers, connection, self.server.server_address[0])
                    if web.is_away(request.host):
                        web.missed.append(request)
                        break
                    web.log.append(request)
                    time.sleep(web.answer_time)
                    (web.stand_in(request) or web.pages.get(url, Reply(status=404)))(request)
                    if not request.keep_alive:
                        break


def _reset_every_stream(connection):
    """Just enough HTTP/2 to fail."""
    stream = connection.makefile("rb")
    stream.read(24)
    connection.sendall(bytes([0, 0, 0, 4, 0, 0, 0, 0, 0]))  # SETTINGS
    while head := stream.read(9):
        stream.read(int.from_bytes(head[:3]))
        if head[3] == 1:  # HEADERS get RST_STREAM with PROTOCOL_ERROR.
            connection.sendall(bytes([0, 0, 4, 3, 0]) + head[5:] + bytes([0, 0, 0, 1]))


def tls_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


@cache
def _good_context(name):
    return tls_context(AUTHORITY.issue_cert(name))
