"""Deals the files to batches, each of which is one task. Luigi is slow with thousands of those."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence

from recrawl import terminal
from recrawl.archives import inventory, readings
from recrawl.archives.reader import Reader
from recrawl.archives.readings import ReadFile
from recrawl.archives.remote import extracts
from recrawl.archives.remote.planning import AskIndex, announce
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.errors import RecrawlError
from recrawl.storage import Run, Step, views
from recrawl.terminal import log

_BATCHES = (8, 256)
_BATCH_BYTES, _BATCH_REQUESTS = 2**28, 1000
_BEAT_EVERY, _LOG_EVERY = 0.5, 60.0


def is_read(run: Run, file: ArchiveFile) -> bool:
    """If the file is gone, a reading of older logic is kept."""
    return ReadFile(file.key).is_sound(run, any_logic=not file.is_at_hand)


def in_turn(run: Run, whole: Step) -> Iterator[Sequence[Step]]:
    """Each group must be done before the next is asked for."""
    yield _batches(whole, "batch", inventory.whole_files(run))
    for round in extracts.rounds(run):
        yield [AskIndex(whole, round)]
        if not (found := extracts.of_round(run, round)):
            return
        announce(run, [extract for extract in found if not is_read(run, extract)])
        yield _batches(whole, f"extracts-{round}", found)


def _batches(whole: Step, name: str, files: Sequence[ArchiveFile]) -> list["ReadArchives"]:
    fewest, most = _BATCHES
    by_size = sorted(files, key=lambda file: (-file.size, file.key))
    requests = sum(file.requests for file in files if isinstance(file, extracts.Extract))
    count = max(sum(file.size for file in files) // _BATCH_BYTES, requests // _BATCH_REQUESTS)
    count = min(max(count, fewest), most, len(files))
    return [ReadArchives(whole, f"{name}-{n}", by_size[n::count], count) for n in range(count)]


class ReadArchives(Step):
    """One batch of files. It has no receipt, since each of their readings has one."""

    whole: Step
    is_light = True

    def __init__(self, whole: Step, name: str, files: list[ArchiveFile], batches: int) -> None:
        self.whole, self.name, self._files, self._batches = whole, name, files, batches

    def is_done(self, run: Run) -> bool:
        return self.whole.is_done(run) or all(is_read(run, file) for file in self._files)

    def perform(self, run: Run, beat: Callable[[], None] = lambda: None) -> None:
        """`beat` is called about twice a second for as long as the reading is well."""
        if not (unread := [file for file in self._files if not is_read(run, file)]):
            return
        with (
            run.workdir.scratch(f"reading-{uuid.uuid4().hex}") as scratch,
            views.borrowed(scratch, readings.MEMORY) as db,
        ):
            progress = _Progress(run, beat)
            reader = Reader(run, db, scratch, progress.note, self._batches)
            for file in unread:
                if not file.is_at_hand:
                    raise RecrawlError(f"{file.path} has gone. The same command goes on without.")
                progress.offset, progress.size = 0, max(file.size, 1)
                reader.read(file, ReadFile(file.key, self.whole))
                log.debug("%s is read", file.path)


class _Progress:
    def __init__(self, run: Run, beat: Callable[[], None]) -> None:
        self.offset, self.size = 0, 1
        self._run, self._beat = run, beat
        self._shown_at = self._logged_at = time.monotonic()

    def note(self, offset: int) -> None:
        self.offset = offset or self.offset
        if (now := time.monotonic()) < self._shown_at + _BEAT_EVERY:
            return
        self._shown_at = now
        self._beat()
        done, total = inventory.count_read(self._run)
        words = f"{done:,} of {terminal.counted(total, 'file')} read"
        share = min((done + min(self.offset / self.size, 1)) / total, 1)
        if not terminal.draw_bar(share, words) and now >= self._logged_at + _LOG_EVERY:
            self._logged_at = now
            log.info("%s", words)
