"""A lane as a process: it sets up the parts of the loop, and is that loop's surroundings.

The crawler's rows go to the recorder. Four times a second the lane also reports its progress, and
checks whether something outside it has ended the round.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

from recrawl.crawl.lane.loop import Loop
from recrawl.crawl.lane.progress import ProgressReporter
from recrawl.crawl.lane.recorder import Recorder
from recrawl.crawl.policy.crawler import Crawler
from recrawl.crawl.policy.host import Visit
from recrawl.crawl.state import exclusions, heartbeats, rounds
from recrawl.crawl.state.counters import Counters
from recrawl.crawl.state.queue import LaneQueue
from recrawl.crawl.state.rounds import LaneFiles, Round, Slowed
from recrawl.crawl.transport import authorities
from recrawl.crawl.transport.client import Client
from recrawl.crawl.transport.curl.fetcher import Fetcher
from recrawl.crawl.transport.dns import LookUp, Resolver, system_look_up
from recrawl.crawl.transport.open_files import allowance
from recrawl.errors import TryAgain
from recrawl.focus import PageText
from recrawl.focus.scoring import scorer_of
from recrawl.parsing.extractor import FirstPages
from recrawl.parsing.parser import Parser
from recrawl.schemas.tables import Page, Row
from recrawl.storage import Run
from recrawl.terminal import log
from recrawl.web.responses import Response

_CHECK_EVERY = 0.25


@dataclass(frozen=True)
class LaneHooks:
    """How a lane reaches the process around it."""

    look_up: LookUp = system_look_up
    is_stopped: Callable[[], bool] = lambda: False
    beat: Callable[[], None] = lambda: None
    """Called several times a second for as long as the lane is well."""


def crawl_lane(run: Run, number: int, lane: int, hooks: LaneHooks) -> None:
    """Fetch what round `number` dealt to this lane, until done or the round ends."""
    files = LaneFiles(run.workdir, number, lane)
    if not files.claim():
        return
    try:
        with ExitStack() as stack:
            is_online = _Lane(run, files, lane, hooks, stack).run()
        if hooks.is_stopped() or not is_online:
            files.give_up()
        else:
            files.taken.unlink()
    except Exception:
        if files.folder.exists():
            raise
        log.debug("Round %d was closed while lane %d was away", number, lane, exc_info=True)


class _Lane:
    longest_wait = 0.1

    def __init__(
        self,
        run: Run,
        files: LaneFiles,
        lane: int,
        hooks: LaneHooks,
        stack: ExitStack,
    ) -> None:
        self._workdir = workdir = run.workdir
        self._files = files
        self._hooks = hooks
        if not (planned := Round.latest(workdir)):
            raise TryAgain(f"{Round.file(workdir)} is damaged. The same command resumes.")
        if planned.retry_delay is not None:
            run = run.with_crawl_settings(retry_delay=planned.retry_delay)
        self._settings = settings = run.settings.crawl
        # The time of day for the records, but proof against a step of the clock since the plan.
        self._epoch = max(time.time(), planned.planned_at) - time.monotonic()
        self._check_at = now = self._now()
        self._planned = planned
        self._is_shared = run.record.shared
        self._exclusions = exclusions.version(settings.exclude)
        self.is_called_off = exclusions.read(settings.exclude) != planned.excluded

        files.scratch.mkdir()
        # This thread seals journals and parses large pages, in turn, as each takes much memory.
        background = stack.enter_context(ThreadPoolExecutor(max_workers=1))
        recorder = Recorder(run, rounds.lane_name(planned.number, lane), files, background, now)
        self._recorder = stack.enter_context(closing(recorder))
        self._scorer = scorer_of(run)
        reads_text = settings.store_text or self._scorer is not None
        fetcher = Fetcher[Visit](settings, files.scratch, files.confirm, reads_text)
        threads = allowance(settings.connections).look_ups
        resolver = Resolver[Visit](hooks.look_up, settings.allow_private, settings.timeout, threads)
        client = stack.enter_context(closing(Client(settings, fetcher, resolver, self._now)))
        parser = Parser(files.parsing, files.scratch, background, reads_text, settings)
        stack.enter_context(closing(parser))
        source = LaneQueue(files, settings, stack)
        record: Callable[[Row], None] = self._record_with_text if reads_text else recorder.add
        if settings.extractor:
            record = FirstPages(settings.extractor, workdir.extractor_mark, record).record
        roots = partial(authorities.read, settings.ca_file)
        self._crawler = Crawler(source, planned, lane, settings, parser, record, roots, now)
        progress = ProgressReporter(workdir, planned, lane, self._crawler, recorder, now)
        self._progress = stack.enter_context(closing(progress))
        self._loop = Loop(self._crawler, client, planned, settings, self._now, self)

    @property
    def has_settled(self) -> bool:
        return bool(self._recorder.outcomes)

    def run(self) -> bool:
        """Returns whether the lane was online at the end."""
        while not self._hooks.is_stopped() and self._loop.step():
            self._recorder.flush()
        self._crawler.end_round(self._now())
        self._progress.report(self._now(), is_last=True)
        return self._crawler.blame.down_since is None

    def slowed_by_others(self) -> Iterator[Slowed]:
        for lane in range(self._planned.lanes):
            file = LaneFiles(self._workdir, self._planned.number, lane).counters
            if file != self._files.counters and (counters := Counters.read(file)):
                yield from counters.slowed

    def note_answer(self, visit: Visit, response: Response, now: float) -> None:
        if self._settings.warc and response.status:
            self._recorder.archive.add(visit.fetch.spelt_url, response, now, visit.fetch.purpose)

    def keep_up(self, now: float) -> None:
        self._recorder.tick(now)
        if now >= self._check_at:
            self._check_at = now + _CHECK_EVERY
            self._hooks.beat()
            self._progress.report(now)
            self.is_called_off = self.is_called_off or self._is_plan_outdated()

    def _record_with_text(self, row: Row) -> None:
        if isinstance(row, Page) and row.content:
            if self._scorer:
                row.score = self._scorer(PageText(row.url, row.title or "", row.content.text))
            if row.noindex or not self._settings.store_text:
                row.content = None
        self._recorder.add(row)

    def _is_plan_outdated(self) -> bool:
        if self._is_shared:
            holders = heartbeats.holders(self._workdir, self._settings)
            if sorted(holders) != sorted(self._planned.holders):
                return True
        is_edited = exclusions.version(self._settings.exclude) != self._exclusions
        return is_edited or rounds.has_lost_lane(self._files.folder)

    def _now(self) -> float:
        return self._epoch + time.monotonic()
