"""Tells which of the workers that share a run are alive. A worker is one `luigi` command.

Each has a heartbeat: a file in checkpoints/crew named ID.PROCESSES, which it keeps touching. Any
worker that finds a heartbeat older than crawl.takeover_time renames it to ID.lost. That is final,
so a worker that wakes up later has to join under a new ID.
"""

import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from recrawl.errors import TryAgain
from recrawl.settings import CrawlSettings
from recrawl.storage import Workdir
from recrawl.terminal import log

_TOUCH_EVERY = 0.5


class LeftBehind(TryAgain):
    """The others took this worker for dead."""


class Heartbeat:
    def __init__(self, workdir: Workdir, worker: str) -> None:
        self._folder = _folder(workdir)
        self._worker = worker
        self._is_started = False

    @property
    def is_lost(self) -> bool:
        return bool(self._files("lost"))

    def create(self, processes: int) -> None:
        self._folder.mkdir(exist_ok=True)
        (self._folder / f"{self._worker}.{processes}").touch()

    def start(self) -> None:
        """Keeps touching the file for as long as this process runs."""
        for file in [] if self._is_started else self._files("[0-9]*"):
            self._is_started = True
            threading.Thread(target=_keep_touching, args=(file,), daemon=True).start()

    def remove(self) -> None:
        for file in self._files("*"):
            file.unlink(missing_ok=True)

    def _files(self, suffix: str) -> list[Path]:
        return list(self._folder.glob(f"{self._worker}.{suffix}"))


def present(workdir: Workdir, settings: CrawlSettings) -> dict[str, int]:
    """The number of processes of each worker that is alive."""
    touched = {}
    for file in _folder(workdir).glob("*.[0-9]*"):
        with suppress(FileNotFoundError):
            touched[file] = file.stat().st_mtime
    if not touched:
        return {}
    # Only the file server's clock counts. One from the future is from before that was set back.
    os.utime(_folder(workdir))
    limit = _folder(workdir).stat().st_mtime + settings.takeover_time
    too_old = max((at for at in touched.values() if at < limit), default=0) - settings.takeover_time
    alive = {file for file, at in touched.items() if too_old <= at < limit}
    for file in touched.keys() - alive:
        with suppress(FileNotFoundError):
            file.rename(file.with_suffix(".lost"))
            log.warning("A worker has gone silent. The others take over its lanes.")
    return {file.stem: int(file.suffix[1:]) for file in alive}


def holders(workdir: Workdir, settings: CrawlSettings) -> list[str]:
    """The worker for each lane that can run now. Each gets one lane before any gets a second."""
    workers = present(workdir, settings)
    places = sorted((n, worker) for worker, processes in workers.items() for n in range(processes))
    if not places:
        raise LeftBehind
    return [worker for _, worker in places[: settings.lanes]]


def clear(workdir: Workdir) -> None:
    shutil.rmtree(_folder(workdir), ignore_errors=True)


def _folder(workdir: Workdir) -> Path:
    return workdir.checkpoints / "crew"


def _keep_touching(file: Path) -> None:
    while True:
        with suppress(OSError):
            os.utime(file)
        time.sleep(_TOUCH_EVERY)
