"""Stores a lane's rows: at once in a journal, and soon after in Parquet."""

from collections import Counter
from concurrent.futures import Executor, Future
from itertools import count
from pathlib import Path

from recrawl.checkpoints.journal import Journal
from recrawl.crawl.state import sealing
from recrawl.crawl.state.counters import CHECKS
from recrawl.crawl.state.rounds import LaneFiles
from recrawl.crawl.state.warc import WarcWriter
from recrawl.schemas.tables import TABLES, Page, Row
from recrawl.storage import Run, lookup

SYNC_EVERY = 0.5
SEAL_BYTES = 32 * 2**20  # Sealing takes several times that in memory.
# Pages are sealed each time the run's age doubles, within these seconds. So the views fill early,
# and a month still leaves few files.
SEAL_AFTER = (20.0, 3000.0)

_TABLE_OF = {TABLES[table]: table for table in ("pages", "robots", "setbacks", "sitemaps")}


class Recorder:
    def __init__(
        self, run: Run, name: str, files: LaneFiles, background: Executor, now: float
    ) -> None:
        self.outcomes: Counter[str] = Counter()
        self._run = run
        self._files = files
        self.archive = WarcWriter(run.workdir, files.folder, name)
        self._parts = (f"{name}-{number:04}" for number in count(1))
        self._journals: dict[str, Journal] = {}
        self._run_started = run.record.started.timestamp()
        self._is_full = False
        self.synced_at = now
        self._seal_at = self._next_seal(now)
        self._background = background
        self._seals: list[Future[None]] = []

    def add(self, row: Row) -> None:
        table = _TABLE_OF[type(row)]
        if table not in self._journals:
            path = sealing.journal_path(self._files.folder, table, next(self._parts))
            self._journals[table] = Journal(path)
        journal = self._journals[table]
        journal.append(row)
        self._is_full = self._is_full or journal.size >= SEAL_BYTES
        if isinstance(row, Page):
            self.outcomes[CHECKS if row.check_kind else row.outcome] += 1

    def flush(self) -> None:
        for journal in self._journals.values():
            journal.flush()

    def tick(self, now: float) -> None:
        if now < self.synced_at + SYNC_EVERY and not self._is_full:
            return
        self.synced_at, self._is_full = now, False
        self.archive.sync()
        for table, journal in list(self._journals.items()):
            journal.sync()
            if journal.size >= SEAL_BYTES or (table == "pages" and now >= self._seal_at):
                self._seal(table)
                if table == "pages":
                    self._seal_at = self._next_seal(now)
        while self._seals and self._seals[0].done():
            self._seals.pop(0).result()

    def close(self) -> None:
        self.archive.close()
        for table in list(self._journals):
            self._seal(table)
        for seal in self._seals:
            seal.result()

    def _seal(self, table: str) -> None:
        journal = self._journals.pop(table)
        journal.close()
        self._seals.append(
            self._background.submit(_seal_and_index, self._run, journal.path, self._files.scratch)
        )

    def _next_seal(self, now: float) -> float:
        soonest, latest = SEAL_AFTER
        return now + min(max(now - self._run_started, soonest), latest)


def _seal_and_index(run: Run, journal: Path, scratch: Path) -> None:
    sealing.seal(run, journal, scratch)
    lookup.update(run, in_lane=True)
