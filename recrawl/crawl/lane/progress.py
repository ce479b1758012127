"""Shows a crawl's progress on the terminal.

Each lane writes its counters to a file. One lane of each command, whichever gets a lock first,
reads them all and shows their sum.
"""

import logging
from collections import Counter, deque

import msgspec

from recrawl import terminal
from recrawl.checkpoints.locks import try_lock
from recrawl.crawl.lane.recorder import Recorder
from recrawl.crawl.policy.crawler import Crawler
from recrawl.crawl.state import timeline
from recrawl.crawl.state.counters import Counters, CrawlProgress, busiest, heaviest
from recrawl.crawl.state.rounds import LaneFiles, Load, Round
from recrawl.storage import Workdir
from recrawl.terminal import log

_RATE_SAMPLES = 240
_SURVEY_SECONDS_PER_HOST = 1e-3  # Between two looks at all open hosts, which keeps them cheap.
_LINE_EVERY = (2.0, 60.0)  # Lines come often at first, and then sparingly enough for weeks.


class ProgressReporter:
    def __init__(
        self,
        workdir: Workdir,
        planned: Round,
        lane: int,
        crawler: Crawler,
        recorder: Recorder,
        now: float,
    ) -> None:
        self._workdir = workdir
        self._planned = planned
        self._files = files = LaneFiles(workdir, planned.number, lane)
        self._crawler = crawler
        self._recorder = recorder
        self._lock = (files.folder / f"display-{planned.holders[lane]}").open("ab")
        self._shows = False
        self._gained_at: float | None = None
        self._noted: timeline.Moment | None = None
        self._started = self._survey_at = now
        self._line_at = now + _LINE_EVERY[0]
        self._history = deque([(now, 0)], maxlen=_RATE_SAMPLES)

    def report(self, now: float, is_last: bool = False) -> None:
        if is_last or now >= self._survey_at:
            self._survey(now)
        done, down_since = self._recorder.outcomes.total(), self._crawler.blame.down_since
        if done > self._history[-1][1]:
            self._gained_at = now
        if down_since:  # The rate is 0 during a pause, and is measured anew after it.
            self._history.clear()
        self._history.append((now, done))
        then, done_then = self._history[0]
        counters = Counters(
            outcomes=dict(self._recorder.outcomes),
            followed=len(self._crawler.results.followed),
            retrying=self._retrying,
            rate=0.0 if self._crawler.is_done else (done - done_then) / max(now - then, 0.1),
            synced_at=self._recorder.synced_at,
            hosts=self._hosts,
            addresses=self._addresses,
            down_since=down_since,
            lacks_witness=self._crawler.blame.lacks_witness,
            slowed=self._slowed,
            gained_at=self._gained_at,
        )
        draft = self._files.counters.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(counters))
        draft.replace(self._files.counters)
        self._shows = self._shows or try_lock(self._lock)
        if self._shows:
            progress = CrawlProgress.read(self._workdir, self._planned)
            self._note(progress, now, is_last)
            self._show(progress, now)

    def close(self) -> None:
        if self._shows:
            terminal.clear_bar()
        self._lock.close()

    def _survey(self, now: float) -> None:
        hosts = list(self._crawler.frontier.working)
        self._survey_at = now + len(hosts) * _SURVEY_SECONDS_PER_HOST
        self._retrying = 0
        loads, by_address = [], Counter[str]()
        for host in hosts:
            fetches = (*host.robots_fetches, *host.page_fetches)
            self._retrying += sum(fetch.attempts + fetch.free_retries > 0 for fetch in fetches)
            if left := host.pages_left:
                loads.append(Load(host.name, left, left * host.delay))
                if host.addresses:
                    by_address[host.addresses[0]] += left
        self._hosts = heaviest(loads)
        pacer = self._crawler.pacer
        paced = (Load(name, left, left * pacer.gap_of(name)) for name, left in by_address.items())
        self._addresses = heaviest(load for load in paced if load.seconds)
        self._slowed = busiest(pacer.slowed())

    def _note(self, progress: CrawlProgress, now: float, is_last: bool) -> None:
        """The timeline gets a moment with each line of the log, and at both ends of a pause."""
        noted, since = self._noted, progress.down_since
        if not noted or is_last or now >= self._line_at or bool(since) != bool(noted.down_since):
            self._noted = timeline.Moment(now, self._planned.run, progress.done, since)
            timeline.note(self._workdir, self._noted)

    def _show(self, progress: CrawlProgress, now: float) -> None:
        done = progress.done
        total = max(done + progress.pending_in_run, 1)
        parts = [f"{done:,}/{total:,}", progress.rate_in_words()]
        if progress.down_since:
            parts.append(f"offline for {terminal.duration(now - progress.down_since)}")
        elif (left := progress.seconds_left) is not None:
            parts.append(f"{terminal.duration(left)} left")
        parts.append(progress.outcomes_in_words())
        if progress.retrying:
            parts.append(f"{progress.retrying:,} to retry")
        text = "  ".join(filter(None, parts))

        drawn = terminal.draw_bar(done / total, text)
        if now >= self._line_at:
            log.log(logging.DEBUG if drawn else logging.INFO, "%3d%%  %s", 100 * done / total, text)
            soonest, latest = _LINE_EVERY
            self._line_at = now + min(max((now - self._started) / 4, soonest), latest)
