"""Each lane publishes its counters. One of them, whichever holds a lock, shows the sum."""

import logging
from collections import Counter, deque

import msgspec

from checkpoints.locks import try_lock
from recrawl import terminal
from recrawl.crawl import rounds
from recrawl.crawl.rounds import Round
from recrawl.web.outcomes import OUTCOMES
from recrawl.workdir import Workdir

log = logging.getLogger(__name__)

_EVERY = 0.5
_RATE_SAMPLES = 120
_LINE_EVERY = (2.0, 60.0)  # Lines come often at first, and then sparingly enough for weeks.


class Counters(msgspec.Struct):
    outcomes: dict[str, int]
    followed: int
    """URLs that the lane took on beyond the plan."""
    seconds_needed: float
    retrying: int


class Progress:
    def __init__(self, workdir: Workdir, planned: Round, lane: int, now: float) -> None:
        self._planned = planned
        self._folder = rounds.directory(workdir, planned.number)
        self._file = self._folder / f"counters-{lane}.json"
        self._lock = (self._folder / "display.lock").open("ab")
        self._shows = False
        self._started = now
        self._report_at = now + _EVERY
        self._line_at = now + _LINE_EVERY[0]
        self._history = deque([(now, self._settled()[0].total())], maxlen=_RATE_SAMPLES)

    def is_due(self, now: float) -> bool:
        return now >= self._report_at

    def report(self, counters: Counters, now: float) -> None:
        self._report_at = now + _EVERY
        # Not synced: after a crash nobody reads them.
        draft = self._file.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(counters))
        draft.replace(self._file)
        self._shows = self._shows or try_lock(self._lock)
        outcomes, lanes = self._settled()
        self._history.append((now, outcomes.total()))
        if self._shows:
            self._show(outcomes, lanes, now)

    def close(self) -> None:
        if self._shows:
            terminal.clear_bar()
        self._lock.close()

    def _settled(self) -> tuple[Counter[str], list[Counters]]:
        files = self._folder.glob("counters-*.json")
        lanes = [msgspec.json.decode(file.read_bytes(), type=Counters) for file in files]
        in_lanes = (Counter(lane.outcomes) for lane in lanes)
        return sum(in_lanes, Counter(self._planned.settled)), lanes

    def _show(self, outcomes: Counter[str], lanes: list[Counters], now: float) -> None:
        planned, done = self._planned, outcomes.total()
        total = sum(planned.settled.values()) + planned.pending + sum(n.followed for n in lanes)
        then, done_then = self._history[0]
        rate = (done - done_then) / (now - then)
        parts = [f"{done:,}/{total:,}", f"{rate:,.{0 if rate >= 10 else 1}f} pages/s"]
        if rate:
            # The rate alone would hide the long tail of the largest host.
            left = max((total - done) / rate, *(lane.seconds_needed for lane in lanes))
            parts.append(f"{terminal.duration(left)} left")
        parts.append(", ".join(f"{outcomes[name]:,} {name}" for name in OUTCOMES if outcomes[name]))
        if retrying := sum(lane.retrying for lane in lanes):
            parts.append(f"{retrying:,} to retry")
        text = "  ".join(parts).rstrip()

        drawn = terminal.draw_bar(done / total, text)
        if now >= self._line_at:
            log.log(logging.DEBUG if drawn else logging.INFO, "%3d%%  %s", 100 * done / total, text)
            soonest, latest = _LINE_EVERY
            self._line_at = now + min(max((now - self._started) / 4, soonest), latest)
