"""Deals the files to batches, each of which is one task. Luigi is slow with thousands of those."""

import time
import uuid
from collections.abc import Callable
from pathlib import Path

from recrawl import terminal
from recrawl.archives import readings
from recrawl.archives.reader import Reader
from recrawl.archives.readings import ReadFile
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.errors import RecrawlError
from recrawl.storage import Run, Step, views
from recrawl.terminal import log

_BATCHES = (8, 256)
_BATCH_BYTES = 2**28
_BEAT_EVERY, _LOG_EVERY = 0.5, 60.0


def files(run: Run) -> list[ArchiveFile]:
    assert run.manifest.archives
    return run.manifest.archives.files


def is_read(run: Run, file: ArchiveFile) -> bool:
    """If the file is gone, a reading of older logic is kept."""
    return ReadFile(file.key).is_sound(run, any_logic=not Path(file.path).exists())


def batches(run: Run, whole: Step) -> list["ReadArchives"]:
    return [ReadArchives(whole, number) for number in range(_count(run))]


def _count(run: Run) -> int:
    fewest, most = _BATCHES
    by_size = sum(file.size for file in files(run)) // _BATCH_BYTES
    return min(max(by_size, fewest), most, len(files(run)))


class ReadArchives(Step):
    """One batch of files. It has no receipt, since each of their readings has one."""

    whole: Step
    is_light = True

    def __init__(self, whole: Step, number: int) -> None:
        self.whole, self._number, self.name = whole, number, f"batch-{number}"

    def is_done(self, run: Run) -> bool:
        return self.whole.is_done(run) or all(is_read(run, file) for file in self._files(run))

    def perform(self, run: Run, beat: Callable[[], None] = lambda: None) -> None:
        """`beat` is called about twice a second for as long as the reading is well."""
        if not (unread := [file for file in self._files(run) if not is_read(run, file)]):
            return
        with (
            run.workdir.scratch(f"reading-{uuid.uuid4().hex}") as scratch,
            views.borrowed(scratch, readings.MEMORY) as db,
        ):
            progress = _Progress(run, beat)
            reader = Reader(run, db, scratch, progress.note)
            for file in unread:
                if not Path(file.path).exists():
                    raise RecrawlError(f"{file.path} has gone. The same command goes on without.")
                progress.size = file.size
                reader.read(file, ReadFile(file.key, self.whole))
                log.debug("%s is read", file.path)

    def _files(self, run: Run) -> list[ArchiveFile]:
        by_size = sorted(files(run), key=lambda file: (-file.size, file.key))
        return by_size[self._number :: _count(run)]


class _Progress:
    def __init__(self, run: Run, beat: Callable[[], None]) -> None:
        self.size = 1
        self._run, self._beat = run, beat
        self._shown_at = self._logged_at = time.monotonic()

    def note(self, offset: int) -> None:
        if (now := time.monotonic()) < self._shown_at + _BEAT_EVERY:
            return
        self._shown_at = now
        self._beat()
        done, total = readings.count_read(self._run), len(files(self._run))
        words = f"{done:,} of {terminal.counted(total, 'file')} read"
        share = min((done + min(offset / self.size, 1)) / total, 1)
        if not terminal.draw_bar(share, words) and now >= self._logged_at + _LOG_EVERY:
            self._logged_at = now
            log.info("%s", words)
