"""A file on a server, which is read as a stream and never saved.

Only its last few megabytes are kept, since readers step back a little. To seek further, or to go on
after a broken transfer, takes a new request for a range. A server may ignore that range.
"""

import io
import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from recrawl.archives.remote.service import Body, Service
from recrawl.archives.streams import read_at
from recrawl.errors import RecrawlError, TryAgain
from recrawl.web.responses import Response

NEAR = 2**14
"""So many bytes that nobody wants cost less than a further request."""
_KEPT = 2**21
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class Place(NamedTuple):
    url: str
    offset: int
    length: int


class RemoteFile(io.BufferedIOBase):
    def __init__(self, service: Service, url: str) -> None:
        self.stop: int | None = None
        """Where the next request ends, if that is before the end of the file."""
        self._service, self._url = service, url
        self._body: Body = iter(())
        self._data = bytearray()
        self._at = self._end = 0
        self._size, self._etag, self._reach = math.inf, "", float(NEAR)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self._size == math.inf:
            self._fetch()
        self._at = offset + int((0, self._at, self._size)[whence])
        return self._at

    def read(self, size: int | None = -1) -> bytes:
        at, end = self._at, math.inf if size is None or size < 0 else self._at + size
        if at < self._size and not self._end - len(self._data) <= at <= self._end + self._reach:
            self._body, self._data, self._end = iter(()), bytearray(), at
        while max(at, self._end) < min(end, self._size):
            self._fetch()
        start = len(self._data) - (self._end - at)
        with memoryview(self._data) as data:
            taken = bytes(data[start : int(min(start + end - at, len(data)))])
        self._at += len(taken)
        return taken

    def _fetch(self) -> None:
        try:
            chunk = next(self._body, None)
        except ConnectionError:
            chunk = None
            self._service.rest()
        if chunk is None:
            if self._at > self._end:
                self._data, self._end = bytearray(), self._at
            span = f"{self._end}-{self.stop - 1 if self.stop else ''}"
            self._body = self._service.get(self._url, self._take, span=span)
            return
        if (behind := len(self._data) - max(self._end - self._at, 0)) > 4 * _KEPT:
            del self._data[: behind - _KEPT]
        self._data += chunk
        self._end += len(chunk)

    def _take(self, response: Response, body: Body) -> Body:
        """An answer counts once it has brought a byte that was missing."""
        found = _CONTENT_RANGE.fullmatch(response.headers.get("content-range", ""))
        if response.status == 206 and found and int(found[1]) <= self._end:
            at, size = int(found[1]), int(found[2])
        elif response.status == 200 and response.length is not None and not response.is_html:
            at, size, self._reach = 0, response.length, math.inf
        elif response.status == 416 and not self._end:
            at = size = 0
        else:
            raise ValueError("it is a web page, or its server does not tell its size")
        etag = "" if self.stop else response.headers.get("etag", "")
        if self._size != math.inf and (size, etag) != (self._size, self._etag):
            raise TryAgain(f"{self._url} has changed meanwhile. The same command reads it anew.")
        self._size, self._etag = size, etag
        for chunk in body if self._end < size else ():
            if (at := at + len(chunk)) > self._end:
                return chain([chunk[self._end - at :]], body)
        if self._end < size:
            raise ConnectionError("the answer is too short")
        return iter(())


def joined(places: Iterable[Place]) -> Iterator[list[Place]]:
    """The places of each request. They are in the order of their files and offsets."""
    span: list[Place] = []
    for place in places:
        url, offset, length = span[-1] if span else place
        if url != place.url or place.offset > offset + length + NEAR:
            yield span
            span = []
        span.append(place)
    yield from [span] if span else []


def contents(service: Service, places: Iterable[Place]) -> Iterator[bytes]:
    for url, in_file in groupby(places, attrgetter("url")):
        file = RemoteFile(service, url)
        for span in joined(in_file):
            file.stop = max(offset + length for _, offset, length in span)
            for _, offset, length in span:
                if len(data := read_at(file, length, offset)) < length:
                    raise RecrawlError(f"{url} is shorter than its index says. Is its copy whole?")
                yield data


def download(service: Service, url: str) -> Iterator[bytes]:
    return iter(partial(RemoteFile(service, url).read, _KEPT), b"")
