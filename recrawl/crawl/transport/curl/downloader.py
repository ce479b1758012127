"""One transfer at a time, whose body may be of any size, since the caller pulls it."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pycurl

from recrawl.crawl.transport import authorities
from recrawl.crawl.transport.curl import options
from recrawl.settings import CrawlSettings
from recrawl.web.responses import Response


class Downloader:
    """A transfer that fails raises ConnectionError. `beat` is called while it waits."""

    def __init__(self, settings: CrawlSettings, scratch: Path, beat: Callable[[], None]) -> None:
        self._beat, self._multi = beat, pycurl.CurlMulti()
        self._body: Generator[bytes] | None = None
        self._options = options.common(
            settings, authorities.file_for_curl(settings.ca_file, scratch)
        )
        self._options |= {
            pycurl.TIMEOUT_MS: 0,
            pycurl.LOW_SPEED_LIMIT: 1,
            pycurl.LOW_SPEED_TIME: int(4 * settings.timeout) + 1,  # An index may search for long.
        }

    def get(
        self, url: str, address: str | None, span: str, signs_in: bool
    ) -> tuple[Response, Iterator[bytes]]:
        """`span` is a range of bytes such as 0-99, or empty. `signs_in` allows ~/.netrc."""
        own: dict[int, object] = {pycurl.URL: url, pycurl.NETRC: int(signs_in)}
        own |= {pycurl.CONNECT_TO: [f"::{address}"]} if address else {}
        own |= {pycurl.RANGE: span, pycurl.ACCEPT_ENCODING: "identity"} if span else {}
        if self._body:
            self._body.close()
        self._body = body = self._transfer(own, head := bytearray())
        first = next(body, b"")
        # A proxy's answer to CONNECT may come before the server's.
        (response := Response()).read_head(head[head.rfind(b"\nHTTP/") + 1 :])
        return response, chain([first], body)

    def _transfer(self, own: dict[int, object], head: bytearray) -> Generator[bytes]:
        curl, chunks = pycurl.Curl(), deque[bytes]()
        own |= {pycurl.HEADERFUNCTION: head.extend, pycurl.WRITEFUNCTION: chunks.append}
        for option, value in (self._options | own).items():
            curl.setopt(option, value)
        (multi := self._multi).add_handle(curl)
        try:
            while True:
                self._beat()
                multi.perform()
                _, succeeded, failed = multi.info_read()
                if not (chunks or succeeded or failed):
                    multi.select(0.1)
                while chunks:
                    yield chunks.popleft()
                for _, _, message in failed:
                    raise ConnectionError(message)
                if succeeded:
                    return
        finally:
            with suppress(pycurl.error):  # At exit, that may have been closed first.
                multi.remove_handle(curl)
