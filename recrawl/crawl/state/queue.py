"""A lane's view of its round's files, which rounds.py describes. None is loaded as a whole.

The queue is read a line at a time, from the offset that is kept for each host. The files `hosts`
and `known` are sorted, so they are mapped into memory and searched by bisection.
"""

import hashlib
import mmap
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from recrawl.crawl.fetches import NO_PRIORITY, Fetch, Replay, Served, retry_time
from recrawl.crawl.state.rounds import LaneFiles
from recrawl.settings import CrawlSettings
from recrawl.web.responses import if_none_match


class StoredRules(msgspec.Struct):
    """What an earlier round read in an origin's robots.txt."""

    origin: str
    fetched_at: float
    failure: str | None
    allow: str
    disallow: str
    crawl_delay: float
    sitemaps: str


class RobotsRetry(msgspec.Struct):
    origin: str
    attempts: int
    failed_at: float


class Route(msgspec.Struct, gc=False):
    """Where an origin's answers have led. policy/shortcuts.py has the words."""

    origin: str
    way: str
    """It is empty if they have had more than one."""
    evidence: int = 0
    hsts: bool = False


class HostPlan(msgspec.Struct):
    lane: int | None = None
    urls: int = 0
    offset: int = 0
    priority: float | None = None
    free_at: float = 0.0
    delay: float = 0.0
    """The longer delay of a host that has banned us lately."""
    has_answered: bool = False
    served: Served | None = None
    robots: list[StoredRules] = []
    robots_retries: list[RobotsRetry] = []
    routes: list[Route] = []

    @property
    def top_priority(self) -> float:
        return NO_PRIORITY if self.priority is None else self.priority


Rank = tuple[float, int, str]
"""Sorts the most urgent host first: its top priority and queue length, negated, and its name."""

_CONDITIONS = {"e": "If-None-Match", "m": "If-Modified-Since"}


def short_hash(url: str) -> bytes:
    """The low 48 bits of DuckDB's md5_number, in hexadecimal."""
    return hashlib.md5(url.encode(), usedforsecurity=False).digest()[5::-1].hex().encode()


class LaneQueue:
    """Its files stay open until `stack` is closed."""

    def __init__(self, files: LaneFiles, settings: CrawlSettings, stack: ExitStack) -> None:
        self._settings = settings
        self._names = stack.enter_context(files.taken.open(encoding="ascii"))
        self._queue = stack.enter_context((files.folder / "queue").open("rb", buffering=1024))
        self._hosts = _SortedLines(files.folder / "hosts", stack)
        self._known = _SortedLines(files.folder / "known", stack)
        self._decode = msgspec.json.Decoder(HostPlan).decode

    def ranked_hosts(self) -> Iterator[Rank]:
        """The lane's hosts in the order in which to open them, which is ascending by rank."""
        for name, urls, *priority in map(str.split, self._names):
            yield -(float(priority[0]) if priority else NO_PRIORITY), -int(urls), name

    def host_plan(self, name: str) -> HostPlan:
        found = self._hosts.find(name.encode() + b" ")
        return self._decode(found) if found else HostPlan()

    def fetch_at(self, offset: int) -> tuple[Fetch, int]:
        """A line of the queue, and the offset of the next."""
        self._queue.seek(offset)
        line = self._queue.readline()
        url, hops, depth, attempts, failed_at, marks, *more = line.decode().split()
        fetch = Fetch(
            retry_time(float(failed_at), int(attempts), self._settings),
            url,
            int(hops),
            int(attempts),
            depth=int(depth),
            may_be_passed="p" in marks,
        )
        if marks not in ("-", "-p") or more:
            values = {word[0]: unquote(word[1:]) for word in more}
            if "e" in values:
                values["e"] = if_none_match(values["e"])
            fetch = replace(
                fetch,
                due=max(fetch.due, float(values.get("w", 0))),
                has_crashed="s" in marks,
                replay=Replay(url) if "c" in marks else None,
                is_sitemap="m" in marks,
                check_kind=values.get("k"),
                was_node="n" in marks,
                former_way=values.get("f", ""),
                priority=float(values.get("p", NO_PRIORITY)),
                conditions=tuple(
                    f"{h}: {values[k]}" for k, h in _CONDITIONS.items() if k in values
                ),
            )
        return fetch, offset + len(line)

    def may_know(self, key: bytes) -> bool:
        """Whether a URL with this hash is pending or settled. A collision only delays it."""
        return self._known.find(key) is not None


class _SortedLines:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        with path.open("rb") as file:
            self._text = stack.enter_context(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))

    def find(self, prefix: bytes) -> bytes | None:
        """The rest of the line that has this prefix."""
        text, length = self._text, len(prefix)

        def prefix_of_line_at(position: int) -> bytes:
            start = text.rfind(b"\n", 0, position) + 1
            return text[start : start + length]

        start = bisect_left(range(len(text)), prefix, key=prefix_of_line_at)
        if text[start : start + length] != prefix:
            return None
        return text[start + length : text.find(b"\n", start)]
