"""A round's files, and how a lane reads them without loading them.

    queue    `URL HOPS ATTEMPTS FAILED_AT` for each pending URL, a host's lines together
    hosts    `HOST JSON`, sorted: where the host's lines start, and what earlier rounds learned
    known    sorted short hashes of the URLs that are pending or settled
    lane-N   `HOST URLS` for the hosts dealt to lane N, longest queue first

They serve one round of one run. After any stop, the next run plans a round of its own.
"""

import hashlib
import mmap
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import msgspec

from recrawl.settings import CrawlSettings
from recrawl.workdir import Workdir
from schemas.tables import Robots

_MAX_DOUBLINGS = 6


class Job(NamedTuple):
    """A URL to request. Jobs sort by when they are due."""

    due: float
    url: str
    hops: int = 0
    """Redirects since the list, or since /robots.txt."""
    attempts: int = 0
    robots_for: str = ""
    """The origin whose rules this request is to bring; empty for a page."""


def retry_time(failed_at: float, attempts: int, settings: CrawlSettings) -> float:
    doublings = min(attempts - 1, _MAX_DOUBLINGS)
    return failed_at + settings.retry_delay * 2.0**doublings if attempts else 0.0


class RobotsRetry(msgspec.Struct):
    origin: str
    attempts: int
    failed_at: float


class HostPlan(msgspec.Struct):
    lane: int | None = None
    urls: int = 0
    offset: int = 0
    free_at: float = 0.0
    robots: list[Robots] = []
    robots_retries: list[RobotsRetry] = []


class Round(msgspec.Struct):
    number: int
    lanes: int
    quiet_since: float
    """Every earlier request had ended by then, also those that a kill left unrecorded."""
    pending: int
    settled: dict[str, int]
    """By outcome."""
    version: int = 1

    @staticmethod
    def file(workdir: Workdir) -> Path:
        return workdir.checkpoints / "round.json"

    @classmethod
    def latest(cls, workdir: Workdir) -> "Round | None":
        path = cls.file(workdir)
        return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else None


def directory(workdir: Workdir, number: int) -> Path:
    return workdir.checkpoints / "rounds" / f"{number:05}"


def lane_file(workdir: Workdir, number: int, lane: int) -> Path:
    return directory(workdir, number) / f"lane-{lane}"


def short_hash(url: str) -> bytes:
    """The low 48 bits of DuckDB's md5_number, in hexadecimal."""
    return hashlib.md5(url.encode(), usedforsecurity=False).digest()[5::-1].hex().encode()


class LaneInput:
    """Closed by `stack`."""

    def __init__(self, host_names: Path, settings: CrawlSettings, stack: ExitStack) -> None:
        self._settings = settings
        folder = host_names.parent
        self._names = stack.enter_context(host_names.open(encoding="ascii"))
        self._queue = stack.enter_context((folder / "queue").open("rb", buffering=1024))
        self._hosts = _SortedLines(folder / "hosts", stack)
        self._known = _SortedLines(folder / "known", stack)
        self._decode = msgspec.json.Decoder(HostPlan).decode

    def ranked_hosts(self) -> Iterator[tuple[int, str]]:
        """Minus the length of its queue and its name, for each host. They come sorted."""
        return ((-int(urls), name) for name, urls in map(str.split, self._names))

    def host_plan(self, name: str) -> HostPlan:
        found = self._hosts.find(name.encode() + b" ")
        return self._decode(found) if found else HostPlan()

    def job_at(self, offset: int) -> tuple[Job, int]:
        """A line of the queue, and the offset of the next."""
        self._queue.seek(offset)
        line = self._queue.readline()
        url, hops, attempts, failed_at = line.split()
        due = retry_time(float(failed_at), int(attempts), self._settings)
        return Job(due, url.decode(), int(hops), int(attempts)), offset + len(line)

    def may_know(self, key: bytes) -> bool:
        """A false yes only leaves a URL for the next round, whose plan is exact."""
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
