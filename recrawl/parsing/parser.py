"""Turns answers into rows, so that no page can take down a lane or a reader of archives.

A page that is very large, is slow or fails to parse, or was being parsed when one of those died,
goes to a process of its own with limits on memory and time. Run as a module, this is that process.
"""

import mmap
import os
import pickle
import resource
import subprocess
import sys
import time
from collections import deque
from concurrent.futures import Executor, Future
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from recrawl.parsing import extractor
from recrawl.parsing.answer import Answer, OnPage
from recrawl.parsing.extractor import Extractor, is_for_extractor
from recrawl.schemas.tables import Page
from recrawl.settings import CrawlSettings
from recrawl.terminal import log
from recrawl.web.markup.content import is_plain_or_xml
from recrawl.web.pages import Guard
from recrawl.web.responses import Response
from recrawl.web.urls import MAX_LENGTH

MAX_TAGS_IN_LANE = 50_000  # A tag can cost the parser 2 kB, if it has to repair the tree.
MAX_BYTES_IN_LANE = 4 * 2**20
SECONDS_IN_LANE = 0.5
CPU_SECONDS = 30
_MEMORY = (192 * 2**20, 24)  # A fixed part, and so many bytes for each byte of the page.
_MAX_WAITING = 32
_PADDING = bytes(16)


class Parser:
    def __init__(
        self,
        marker: Path,
        scratch: Path,
        background: Executor,
        reads_text: bool,
        settings: CrawlSettings,
    ) -> None:
        self._reads_text = reads_text
        self._agent = settings.agent
        self._extractor = Extractor(settings.extractor) if settings.extractor else None
        self._patience = settings.stall_time
        # A mapped file outlives a crash, and writing it needs no system call.
        marker.write_bytes(b"\n" * (MAX_LENGTH + 1))
        with marker.open("r+b") as file:
            self._marker = mmap.mmap(file.fileno(), 0)
        self._files = (scratch / f"answer-{number}" for number in count())
        self._background = background
        self._waiting: deque[tuple[OnPage, Future[Page]]] = deque()
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pending(self) -> int:
        return len(self._waiting)

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= _MAX_WAITING

    def read(self, answer: Answer, then: OnPage) -> None:
        """Calls `then` at once, or from `deliver` if the page goes to another process."""
        if self._reads_text or self._agent != answer.agent:
            answer = replace(answer, keeps_content=self._reads_text, agent=self._agent)
        if page := self._read_here(answer):
            then(page, answer.at)
            return
        path = next(self._files)
        path.write_bytes(pickle.dumps(answer))
        row = self._background.submit(self._read_apart, path, answer.as_failure())
        self._waiting.append((then, row))

    def deliver(self, now: float) -> None:
        while self._waiting and self._waiting[0][1].done():
            then, row = self._waiting.popleft()
            then(row.result(), now)

    def close(self) -> None:
        self._marker.close()
        for _, row in self._waiting:
            row.cancel()
        if self._process:
            self._process.kill()

    def _read_here(self, answer: Answer) -> Page | None:
        if answer.detail.outcome != "ok" or not _is_parsed(answer.response):
            return answer.page()
        body = answer.response.body
        if body.endswith(_PADDING):  # A compression bomb has zeros, which are slow to parse.
            body = answer.response.body = body.rstrip(b"\0") + _PADDING
        if _is_large(body) or answer.has_crashed:
            return None
        line = answer.url.encode() + b"\n"
        self._marker[: len(line)] = line
        try:
            page = answer.page(guard := _LaneGuard(body))
            if self._extractor and is_for_extractor(page, answer):
                guard.check_size()  # It may ask for the tree.
                page.extra, page.extra_error = self._extractor.extract(answer)
            return page
        except Exception:
            log.debug("Cannot parse %s in its lane", answer.url, exc_info=True)
            return None
        finally:
            self._marker[0] = ord("\n")

    def _read_apart(self, path: Path, failure: Page) -> Page:
        # Twice, since it may be killed for reasons that are not the page's.
        for _ in range(2):
            process = self._start(__name__, path)
            row, error = process.communicate()
            if process.returncode == 0:
                page = msgspec.json.decode(row, type=Page)
                if self._extractor and is_for_extractor(page, pickle.loads(path.read_bytes())):
                    page = self._extract_apart(page, path, self._extractor.path)
                path.unlink()
                return page
            if self._marker.closed:
                break
        log.debug("Cannot parse %s: %s", failure.url, error[-500:].decode(errors="replace"))
        path.unlink()  # This raises if the failure was only that the file had gone.
        return failure

    def _extract_apart(self, page: Page, path: Path, function: str) -> Page:
        """Uses a second process, so that the page keeps its links whatever the extractor does."""
        process = self._start(extractor.__name__, path, function, *sys.path)
        try:
            found, _ = process.communicate(timeout=self._patience)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
            return replace(page, extra_error=f"It took more than {self._patience:g} seconds")
        if process.returncode:
            return replace(page, extra_error=f"Its process ended with code {process.returncode}")
        page.extra, page.extra_error = msgspec.json.decode(found)
        return page

    def _start(self, module: str, *arguments: str | Path) -> subprocess.Popen[bytes]:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # NumPy takes memory for each.
            process_group=0,  # Out of Ctrl-C's reach.
        )
        return self._process


def _is_parsed(response: Response) -> bool:
    return response.may_be_html or is_plain_or_xml(response.media_type)


def _is_large(body: bytes) -> bool:
    return len(body) > MAX_BYTES_IN_LANE


class _LaneGuard(Guard):
    def __init__(self, body: bytes) -> None:
        self._body = body
        self._deadline = time.monotonic() + SECONDS_IN_LANE

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError

    def check_size(self) -> None:
        if len(self._body) <= MAX_TAGS_IN_LANE:
            return
        is_tag = np.frombuffer(self._body, np.uint8) == ord("<")  # bytes.count is slower.
        if np.count_nonzero(is_tag) > MAX_TAGS_IN_LANE:
            raise MemoryError


def _main(path: Path) -> None:
    fixed, per_byte = _MEMORY
    for kind, limit in (
        (resource.RLIMIT_DATA, fixed + per_byte * path.stat().st_size),
        (resource.RLIMIT_CPU, CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(kind)[1]
        limit = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.setrlimit(kind, (limit, limit))
    sys.stdout.buffer.write(msgspec.json.encode(pickle.loads(path.read_bytes()).page()))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
