"""A CDX server, such as the Wayback Machine's or pywb's, and the raw captures that it replays."""

import json
import re
import string
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote_plus

from recrawl.archives import captures
from recrawl.archives.remote.index import SITE, Entry, gap_for
from recrawl.archives.remote.service import Body, Refused, Service
from recrawl.errors import RecrawlError
from recrawl.storage import Run
from recrawl.terminal import log
from recrawl.web import compression
from recrawl.web.responses import Response
from recrawl.web.urls import canonical, host_of, path_of

LIMIT = 10_000
_ROUND = 1000  # An answer with a multiple of this may have been cut at a lower limit.
_MAX_ANSWER, _LAST_SECOND = 2**27, 2**32
_MOST_REFUSED = 10
_ORIGINAL = re.compile(r'<([^<>]+)>; *rel="original"')
_REPLAYED = re.compile(r"^.*?/\d{14}id_/")
_OF_ORIGIN = "x-archive-orig-"

Row = dict[str, Any]


class CdxServer:
    def __init__(self, url: str, run: Run, service: Service) -> None:
        self._url, self._service, self._settings = url, service, run.settings
        self._replay = re.sub("[/-]cdx$", "", url.replace("/cdx/search/cdx", "/web"))
        self._gap = partial(gap_for, "cdx:", run.settings.crawl)

    def ask(self, query: str, cursor: str) -> Iterator[tuple[list[Entry], str]]:
        """The Wayback Machine says where to go on. pywb may have pages, and cuts each silently."""
        asked: Row = {"url": (url := query.removeprefix(SITE)), "matchType": "exact"}
        if url != query:
            path = path_of(url).partition("?")[0].rstrip("/")
            asked = {"url": host_of(url) + path, "matchType": "prefix" if path else "domain"}
        first, stop = self._settings.archive.period
        waiting = json.loads(cursor or "[]") or [[max(first, 0), min(stop, _LAST_SECOND) - 1, {}]]
        while waiting:
            since, until, more = waiting.pop()
            dates = {"from": _timestamp(since), "to": _timestamp(until)}
            usual = asked | dates | {"output": "json", "limit": LIMIT, "showResumeKey": "true"}
            rows, resume_key = self._get(usual | more, _rows)
            if resume_key:
                waiting.append([since, until, {"resumeKey": resume_key}])
            elif resume_key is None and url != query and not more:
                pages = self._get(usual | {"showNumPages": "true"}, _pages)
                waiting += [[since, until, {"page": page}] for page in range(1, pages)]
            if resume_key is None and rows and len(rows) % _ROUND == 0:
                if since >= until:
                    raise RecrawlError(
                        f"{self._url} cuts its answer for {url}. Name smaller sites."
                    )
                median = captures.moment(sorted(row["timestamp"] for row in rows)[len(rows) // 2])
                middle, more = min(max(median or 0, since), until - 1), {"page": 0} | more
                waiting += [[since, middle, more], [middle + 1, until, more]]
            entries = [
                it for it in map(Entry.of, rows) if dates["from"] <= it.timestamp <= dates["to"]
            ]
            yield entries, json.dumps(waiting) if waiting else ""

    def fetch(self, entries: list[Entry]) -> Iterator[tuple[str, bytes]]:
        """A capture that cannot be replayed is one without an answer, and so not a missing one."""
        refused = 0
        for entry in entries:
            spelling = quote(entry.spelling, string.punctuation.replace("#", ""))
            url = f"{self._replay}/{entry.timestamp}id_/{spelling}"
            try:
                date, block = self._service.get(
                    url, partial(self._replayed, entry), gap=self._gap()
                )
                refused = 0
            except Refused as error:
                date, block, refused = entry.timestamp, b"", refused + 1
                if refused >= _MOST_REFUSED and not self._settings.crawl.accept_failures:
                    raise Refused(
                        f"{error} --crawl-accept-failures true goes on without."
                    ) from None
            if not block:
                log.warning("The archive does not replay %s", url)
            head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {entry.url}\r\n"
            head += f"WARC-Date: {date}\r\nContent-Length: {len(block)}\r\n\r\n"
            yield url, head.encode() + block + b"\r\n\r\n"

    def _get(self, query: Row, take: Any) -> Any:
        return self._service.get(self._url, take, query, gap=self._gap(is_query=True))

    def _replayed(self, entry: Entry, response: Response, body: Body) -> tuple[str, bytes]:
        """The date of the capture, and the answer as it once was (RFC 7089)."""
        headers, content = response.headers, _start(body, 2 * self._settings.crawl.max_bytes)
        location = _REPLAYED.sub("", headers.get("location", ""))
        if date := headers.get("memento-datetime"):
            served = [entry.url, *_ORIGINAL.findall(response.header_as_url_text("link"))][-1]
        elif response.is_redirect and location != headers.get("location", ""):
            served = location
        else:
            raise ValueError("its answer is no capture")
        if canonical(served) != entry.url and entry.status[:1] in ("3", ""):
            # A replay skips a redirect to https, www. or a closing slash, and gives its target.
            moved = f"HTTP/1.1 {entry.status or 301}\r\nLocation: {canonical(served)}\r\n\r\n"
            return entry.timestamp, moved.encode()
        if canonical(served) != entry.url or not date:
            return entry.timestamp, b""
        own = {it.removeprefix(_OF_ORIGIN): headers[it] for it in headers if _OF_ORIGIN in it}
        own = own if own.keys() & {"date", "server"} else headers | own  # pywb renames only a few.
        own |= {it: headers[it] for it in ("content-type", "content-encoding") if it in headers}
        own |= {"location": location, "content-length": "", "transfer-encoding": ""}
        lines = (f"{it}: {line}\r\n" for it in own for line in own[it].split("\n") if line)
        head = f"HTTP/1.1 {response.status}\r\n{''.join(lines)}\r\n".encode("latin-1")
        return parsedate_to_datetime(date).isoformat(), head + content


def _timestamp(seconds: float) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(seconds))


def _start(body: Body, most: int) -> bytes:
    content = bytearray()
    while len(content) < most and (chunk := next(body, None)) is not None:
        content += chunk
    return bytes(content)


def _text(response: Response, body: Body, most: int) -> bytes:
    codings = compression.codings(response.headers.get("content-encoding", ""))
    return compression.decode(_start(body, most), codings, _MAX_ANSWER)[0].strip()


def _rows(response: Response, body: Body) -> tuple[list[Row], str | None]:
    """Also returns the key by which to resume, which is None if the server knows no such keys."""
    text = _text(response, body, _MAX_ANSWER)
    if response.status == 403 and b"AccessControlException" in text:
        log.warning("The archive withholds the captures of a site, which count as not archived.")
        return [], ""
    if response.status != 200 and not (response.status == 404 and b"No Captures" in text):
        raise ValueError
    if not text.startswith(b"["):
        rows = [*map(json.loads, text.splitlines())] if response.succeeded else []
        if not all(isinstance(row, dict) and "timestamp" in row for row in rows):
            raise ValueError("it is no CDX server")
        return rows, None
    names, *lines = json.loads(text) or [[]]
    key = lines[-1][0] if lines[-2:-1] == [[]] else ""
    rows = [
        dict(zip(names, line, strict=True)) for line in islice(lines, len(lines) - 2 * bool(key))
    ]
    return rows, unquote_plus(key) if "%" in key else key


def _pages(response: Response, body: Body) -> int:
    """An index without pages answers with all its captures."""
    if response.status != 200:
        raise ValueError
    found = re.match(rb'(?:\{[^\n]*"pages": *)?(\d+)', _text(response, body, 1024))
    return int(found[1]) if found else 1
