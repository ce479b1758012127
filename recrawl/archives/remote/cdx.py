"""A CDX server, such as the Wayback Machine's or pywb's, and the raw captures that it replays."""

import json
import re
import string
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import quote, unquote_plus

from recrawl.archives import captures
from recrawl.archives.remote.index import SITE, Entry, gap_for
from recrawl.archives.remote.service import Body, Refused, Service, start_of, text_of
from recrawl.errors import RecrawlError, TryAgain
from recrawl.storage import Run
from recrawl.terminal import log
from recrawl.web.responses import Response
from recrawl.web.urls import canonical, host_of, path_of

LIMIT = 10_000
_ROUND = 1000  # An answer with a multiple of this may have been cut at a lower limit.
_LAST_SECOND = 2**32
_MOST_REFUSED = 10
_WAY_OUT = "To go on without such captures, add --crawl-accept-failures true."
_ORIGINAL = re.compile(r'<([^<>]+)>; *rel="original"')
_REPLAYED = re.compile(r"^.*?/\d{14}id_/")
_OF_ORIGIN = "x-archive-orig-"

Row = dict[str, Any]


class CdxServer:
    def __init__(self, url: str, run: Run, service: Service) -> None:
        self._url, self._service, self._settings = url, service, run.settings
        self._replay = re.sub(
            "[/-]cdx$", "", url.partition("?")[0].replace("/cdx/search/cdx", "/web")
        )
        self._refused = 0
        self._gap = partial(gap_for, "cdx:", run.settings.crawl)

    def ask(self, query: str, cursor: str) -> Iterator[tuple[list[Entry], str]]:
        """The Wayback Machine says where to go on. pywb may have pages, and cuts each silently."""
        asked: Row = {"url": (url := query.removeprefix(SITE)), "matchType": "exact"}
        if is_site := url != query:
            path = path_of(url).partition("?")[0].rstrip("/")
            asked = {"url": host_of(url) + path, "matchType": "prefix" if path else "domain"}
            if "." not in host_of(url) and "//web.archive.org/" in self._url:
                raise RecrawlError("The Wayback Machine lists domains, but no whole ending.")
        asked |= {"output": "json", "limit": LIMIT, "showResumeKey": "true"}
        start, stop = self._settings.archive.period
        waiting = json.loads(cursor or "[]") or [[max(start, 0), min(stop, _LAST_SECOND) - 1, {}]]
        while waiting:
            since, until, more = waiting.pop()
            first, last = asked["from"], asked["to"] = _timestamp(since), _timestamp(until)
            unknown = None if is_site else Entry(url, min(last, _timestamp(time.time())), "", "599")
            entries, key = self._get(asked | more, partial(_entries, unknown))
            if key is None and is_site and not more:
                pages = self._get(asked | {"showNumPages": "true"}, _pages)
                waiting += [[since, until, {"page": page}] for page in range(1, pages)]
            is_cut = key is None and entries and len(entries) % _ROUND == 0
            if (is_cut and since >= until) or (key and key == more.get("resumeKey")):
                raise RecrawlError(f"{self._url} does not give all its captures of {url}.")
            if is_cut:
                median = captures.moment(sorted(it.timestamp for it in entries)[len(entries) // 2])
                middle, more = min(max(median or 0, since), until - 1), {"page": 0} | more
                waiting += [[since, middle, more], [middle + 1, until, more]]
            waiting += [[since, until, {"resumeKey": key}]] if key else []
            in_time = [entry for entry in entries if first <= entry.timestamp <= last]
            yield in_time, json.dumps(waiting) if waiting else ""

    def fetch(self, entries: list[Entry]) -> Iterator[tuple[str, bytes]]:
        """A capture that cannot be replayed is one without an answer, and so not a missing one."""
        for entry in entries:
            spelling = quote(entry.spelling, string.punctuation.replace("#", ""))
            url = f"{self._replay}/{entry.timestamp}id_/{spelling}"
            date, block = self._capture(url, entry) if spelling else (entry.timestamp, b"")
            head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {entry.url}\r\n"
            head += f"WARC-Date: {date}\r\nContent-Length: {len(block)}\r\n\r\n"
            yield url, head.encode() + block + b"\r\n\r\n"

    def _capture(self, url: str, entry: Entry) -> tuple[str, bytes]:
        take, accepts = partial(self._replayed, entry), self._settings.crawl.accept_failures
        try:
            capture = self._service.get(url, take, gap=self._gap(), gives_up=accepts)
            self._refused = 0
        except (Refused, TryAgain) as error:
            capture, self._refused = (entry.timestamp, b""), self._refused + 1
            if not accepts and (self._refused >= _MOST_REFUSED or isinstance(error, TryAgain)):
                raise type(error)(f"{error} {_WAY_OUT}") from None
        if not capture[1]:
            log.warning("The archive does not replay %s", url)
        return capture

    def _get(self, query: Row, take: Any) -> Any:
        return self._service.get(self._url, take, query, gap=self._gap(is_query=True))

    def _replayed(self, entry: Entry, response: Response, body: Body) -> tuple[str, bytes]:
        """The date of the capture, and the answer as it once was (RFC 7089)."""
        headers, content = response.headers, start_of(body, 2 * self._settings.crawl.max_bytes)
        location = _REPLAYED.sub("", headers.get("location", ""))
        if date := headers.get("memento-datetime"):
            served = [entry.url, *_ORIGINAL.findall(response.header_as_url_text("link"))][-1]
        elif response.is_redirect and location != headers.get("location", ""):
            served = location
        elif "AccessControlException" in headers.get("x-archive-wayback-runtime-error", ""):
            served = entry.url
        else:
            raise ValueError("its answer is no capture")
        target = canonical(served)
        if target != entry.url and isinstance(target, str) and entry.status[:1] in ("3", ""):
            # A replay skips a redirect to https, www. or a closing slash, and gives its target.
            moved = f"HTTP/1.1 {entry.status or 301}\r\nLocation: {target}\r\n\r\n"
            return entry.timestamp, moved.encode()
        if target != entry.url or not date:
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


def _entries(
    unknown: Entry | None, response: Response, body: Body
) -> tuple[list[Entry], str | None]:
    """Also returns the key by which to resume, which is None if the server knows no such keys.

    `unknown` stands for the captures of a URL that the server cannot look up.
    """
    text = text_of(response, body)
    if unknown and response.status in (400, 414):
        log.warning("The index cannot look up %.200s", unknown.url)
        return [unknown], ""
    if response.status == 403 and b"AccessControlException" in text:
        log.warning("The archive withholds the captures of a site, which count as not archived.")
        return [], ""
    if response.status == 404 and b"No Captures" in text:
        return [], ""
    if response.status != 200 or not re.match(rb'\[|\{.*"timestamp"|$', text):
        raise ValueError("its answer is no list of captures")
    if not text.startswith(b"["):
        return [Entry.of(json.loads(line)) for line in text.splitlines()], None
    names, *rows = json.loads(text) or [[]]
    rows, key = (rows[:-2], rows[-1][0]) if rows[-2:-1] == [[]] else (rows, "")
    entries = [Entry.of(dict(zip(names, row, strict=True))) for row in rows]
    return entries, unquote_plus(key) if "%" in key else key


def _pages(response: Response, body: Body) -> int:
    """An index without pages answers with all its captures."""
    if response.status != 200:
        raise ValueError("its answer is no number of pages")
    found = re.match(rb'(?:\{[^\n]*"pages": *)?(\d+)', text_of(response, body, 1024))
    return int(found[1]) if found else 1
