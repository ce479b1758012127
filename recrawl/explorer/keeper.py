"""Keeps the cache up to date with a workdir that other processes change."""

import shutil
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from recrawl.checkpoints.publish import publish
from recrawl.errors import EXPECTED
from recrawl.explorer import preparing
from recrawl.explorer.cache import Cache
from recrawl.explorer.own_folder import OwnFolder
from recrawl.explorer.preparing import State
from recrawl.storage import Run, Workdir, database

_BRIEFLY = 2.0
"""Seconds to wait for newer rows of a crawl, where older ones can be shown."""
_REST = 10
"""Beside a running crawl, preparing takes at most one part in so many of the time."""
_ATTEMPTS = 4


class NotReady(Exception):
    pass


class Keeper:
    def __init__(self, workdir: Workdir, folder: str | None = None) -> None:
        """Without a `folder`, the cache lasts as long as the process."""
        self._workdir, self._is_kept = workdir, folder is not None
        self._own = OwnFolder(Path(folder).expanduser() if folder else Path(gettempdir()))
        self._lock, self._is_closed = threading.Lock(), False
        self._cache: Cache | None = None
        self._work: Future[None] = Future()
        self._work.set_result(None)
        self._busy: database.Connection | None = None
        self._rested_at, self._failures = 0.0, 0

    def cache(self, patience: float | None = None) -> Cache:
        """That of today's network. Raises NotReady if it takes more seconds than `patience`."""
        deadline = None if patience is None else time.monotonic() + patience
        while True:
            state = State.of(run := Run.load(self._workdir))
            with self._lock:
                if self._cache and self._cache.state.network != state.network:
                    self._cache = None
                old = self._cache
                if old and (old.state == state or time.monotonic() < self._rested_at):
                    return old
                if self._work.done() and not self._is_closed:
                    self._work = Future()
                    threading.Thread(target=self._renew, args=(run, state, self._work)).start()
                work = self._work
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            if wait([work], _BRIEFLY if old else left).done:
                work.result()
            if old:
                return self._cache or old
            if not work.done() or self._is_closed:
                raise NotReady

    def close(self) -> None:
        self._is_closed = True
        while not wait([self._work], 0.02).done:
            with suppress(database.SqlError):  # It may just have been closed.
                if busy := self._busy:
                    busy.interrupt()
        self._cache = None
        self._own.remove()

    def _renew(self, run: Run, state: State, work: Future[None]) -> None:
        started = time.monotonic()
        try:
            cache = self._opened(run, state)
        except BaseException as error:
            # Files may vanish as they are read. The caller then tries again with the new ones.
            self._failures += 1
            if self._failures < _ATTEMPTS and self._has_changed(state, is_exact=True):
                work.set_result(None)
            else:
                work.set_exception(error)
            return
        self._failures = 0
        if not self._has_changed(state, is_exact=False):
            seconds = time.monotonic() - started
            is_slow = seconds > _BRIEFLY
            self._cache, self._rested_at = cache, time.monotonic() + _REST * seconds * is_slow
        work.set_result(None)

    def _has_changed(self, state: State, is_exact: bool) -> bool:
        with suppress(*EXPECTED):
            now = State.of(Run.load(self._workdir))
            return now != state if is_exact else now.network != state.network
        return False

    def _opened(self, run: Run, state: State) -> Cache:
        own = self._own.path()
        file = (own.parent if self._is_kept else own) / state.file_name(self._workdir)
        if file.exists():
            with suppress(database.SqlError):  # It is damaged.
                return Cache(run, state, file, Path(mkdtemp(dir=own)))
        scratch = Path(mkdtemp(dir=own))
        try:
            with database.connect(scratch, preparing.memory_for(run)) as self._busy:
                preparing.prepare(self._busy, run, scratch / "draft.duckdb")
            for old in file.parent.glob(f"{file.name.partition('-')[0]}-*.duckdb"):
                old.unlink(missing_ok=True)
            (scratch / "draft.duckdb").chmod(0o600)  # The workdir may be private.
            publish(scratch / "draft.duckdb", file)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        return Cache(run, state, file, Path(mkdtemp(dir=own)))
