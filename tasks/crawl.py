from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any

import luigi

from recrawl.crawl.lane.process import LaneHooks, crawl_lane
from recrawl.crawl.planning.coordinator import next_assignment
from recrawl.crawl.state.counters import lane_progress
from recrawl.crawl.state.rounds import LaneFiles, Round
from recrawl.parsing.watchdog import watched
from recrawl.sample import server as sample
from recrawl.storage import Run
from recrawl.tasks.runtime.luigid import Luigid, reporting
from recrawl.tasks.runtime.processes import note_termination
from recrawl.tasks.steps import InnerTask, StepTask
from recrawl.terminal import log


class CrawlLane(InnerTask):
    """One lane of one round. If it dies, Luigi's second attempt only ends the round early."""

    round = luigi.IntParameter()
    lane = luigi.IntParameter()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._luigid = Luigid.if_named()

    @property
    def files(self) -> LaneFiles:
        return LaneFiles(self.folder, self.round, self.lane)

    def complete(self) -> bool:
        return self.files.is_over()

    def run(self) -> None:
        stored = Run.load(self.folder)
        with (
            sample.served(stored) if stored.source.is_sample_web else nullcontext(stored) as run,
            watched(run.settings.crawl.stall_time) as beat,
            self._reporting(),
        ):
            hooks = LaneHooks(is_stopped=note_termination(), beat=beat)
            crawl_lane(run, self.round, self.lane, hooks)

    def on_failure(self, exception: BaseException) -> Any:
        explanation = super().on_failure(exception)
        with suppress(OSError):
            self.files.give_up()  # The other lanes then end too.
        return explanation

    def on_death(self) -> None:
        log.warning("A lane died or stalled. Its work goes on in a new round.")

    def _reporting(self) -> AbstractContextManager[None]:
        if not self._luigid:
            return nullcontext()
        # One warning is enough for all lanes of a worker.
        planned = Round.latest(self.folder)
        is_first = planned is None or self.run_id not in planned.holders[: self.lane]
        progress = partial(lane_progress, self.folder, self.round, self.lane)
        return reporting(self, progress, self._luigid if is_first else None)


class Crawl(StepTask):
    """Plans a round, waits for its lanes, and repeats that until nothing is pending."""

    is_for_each_worker = True

    def run(self) -> Iterator[list[CrawlLane]]:
        # Once the lanes are done Luigi starts this anew, which plans the next round.
        while assignment := next_assignment(Run.load(self.folder), self.run_id):
            yield [
                self.clone(CrawlLane, round=assignment.round, lane=lane)
                for lane in assignment.lanes
            ]
