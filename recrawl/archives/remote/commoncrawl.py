"""The static index of one of Common Crawl's crawls, which spares its index server.

It is in the format ZipNum: lines of CDXJ that are sorted by their SURT keys, in gzipped blocks.
cluster.idx has the first key of each block.
"""

import gzip
import mmap
import re
import string
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import msgspec

from recrawl.archives.remote.file import Place, contents, download
from recrawl.archives.remote.index import SITE, Entry
from recrawl.archives.remote.listing import below
from recrawl.archives.remote.service import Service
from recrawl.checkpoints.publish import publish
from recrawl.errors import RecrawlError
from recrawl.storage import Run
from recrawl.terminal import amount_of_bytes, counted, log
from recrawl.web.urls import host_of, origin_of, path_of

_BLOCKS_AT_ONCE, _LINES = 16, 3000
_LAST = b"\xff"  # It sorts after every key with the same start.
_SAFE = re.sub("[#%]", "", string.punctuation)
# Writers of indexes differ in which IDs of sessions they leave out of a key.
_SESSION = re.compile(r"/?;jsessionid|/\(\w+[()]|\?(?=.*(?:sid|sess\w*|cfid)=)")


class CommonCrawl:
    def __init__(self, crawl: str, run: Run, service: Service, scratch: Path) -> None:
        self._service, self._base, self._scratch = service, run.settings.archive.base_url, scratch
        self._folder = below(self._base, f"cc-index/collections/{crawl}/indexes")
        self._copy = run.workdir.answers / f"{crawl}.idx"
        self._lines = lru_cache(maxsize=2)(self._read)

    def ask(self, query: str, cursor: str) -> Iterator[tuple[list[Entry], str]]:
        starts = key_starts(query)
        blocks = sorted({place for start in starts for place in self._blocks(start)})
        if len(blocks) > _BLOCKS_AT_ONCE:
            size, total = amount_of_bytes(sum(it.length for it in blocks)), _LINES * len(blocks)
            log.info("Reading %s of the index, with about %s", size, counted(total, "capture"))
        for first in range(int(cursor or 0), len(blocks) or 1, _BLOCKS_AT_ONCE):
            lines, entries = self._lines(*blocks[first : (stop := first + _BLOCKS_AT_ONCE)]), []
            for start in starts:
                for line in lines[bisect_left(lines, start) : bisect_left(lines, start + _LAST)]:
                    _, timestamp, rest = line.decode(errors="replace").split(" ", 2)
                    fields = msgspec.json.decode(rest) | {"timestamp": timestamp}
                    entries.append(Entry.of(fields, fields["filename"]))
            yield entries, str(stop) if stop < len(blocks) else ""

    def fetch(self, entries: list[Entry]) -> Iterator[tuple[str, bytes]]:
        places = (Place(below(self._base, it.file), it.offset, it.length) for it in entries)
        return zip((it.file for it in entries), contents(self._service, places), strict=True)

    def _blocks(self, start: bytes) -> Iterator[Place]:
        """The block before the first such key may end with some."""
        text = self._summary

        def line_at(at: int) -> bytes:
            return text[text.rfind(b"\n", 0, at) + 1 : text.find(b"\n", at)]

        first, stop = (
            bisect_left(range(len(text)), it, key=line_at) for it in (start, start + _LAST)
        )
        for line in text[text.rfind(b"\n", 0, max(first - 1, 0)) + 1 : stop].splitlines():
            name, offset, length = line.decode().split("\t")[1:4]
            yield Place(below(self._folder, name), int(offset), int(length))

    @cached_property
    def _summary(self) -> mmap.mmap:
        if not self._copy.exists():
            with (draft := self._scratch / "cluster.idx").open("w+b") as file:
                file.writelines(download(self._service, url := f"{self._folder}/cluster.idx"))
                file.seek(0)
                if not re.match(rb".+\t.+\t\d+\t\d+.*\n", file.readline(2**16)):
                    raise RecrawlError(f"{url} is no index. Check archive.base_url.")
            self._copy.parent.mkdir(exist_ok=True)
            publish(draft, self._copy)
        with self._copy.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def _read(self, *blocks: Place) -> list[bytes]:
        try:
            return gzip.decompress(b"".join(contents(self._service, blocks))).splitlines()
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise RecrawlError(
                f"{blocks[0].url} is damaged, or does not fit {self._copy}."
            ) from None


def key_starts(query: str) -> list[bytes]:
    """How the keys of its captures may begin. The key of www.a.example/B/ is example,a)/b."""
    url = query.removeprefix(SITE)
    host = ",".join(reversed(re.sub(r"^www\d*\.", "", host_of(url)).strip(".").split(".")))
    port = origin_of(url).partition(host_of(url))[2] if ":" in origin_of(url)[6:] else ""
    path, _, parameters = map(_plain, path_of(url).partition("?"))
    path = re.sub("/+", "/", path).rstrip("/")
    if url != query:
        return [f"{host}{it}".encode() for it in (f"){path}", ":", *([] if path else [","]))]
    parameters = "&".join(sorted(parameters.split("&"), key=lambda it: it.split("=", 1)))
    key = f"{host}{port}){path or '/'}{parameters and '?'}{parameters} "
    return [_SESSION.split(key)[0].encode()]


def _plain(text: str) -> str:
    data = text.encode()
    while data != (data := unquote_to_bytes(data)):
        pass
    return quote(data, _SAFE).lower()
