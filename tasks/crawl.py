from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

import luigi

from recrawl.crawl.lane.loop import LaneHooks, crawl_lane
from recrawl.crawl.lane.watchdog import watched
from recrawl.crawl.planning import plan
from recrawl.crawl.planning.coordinator import next_assignment
from recrawl.crawl.state.counters import lane_progress
from recrawl.crawl.state.rounds import LaneFiles
from recrawl.sample import server as sample
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from tasks.base import Halted, StageTask, WorkdirTask
from tasks.runtime.luigid import reporting
from tasks.runtime.processes import note_termination


class CrawlLane(WorkdirTask):
    """One lane of one round. If it fails, Luigi's second attempt only ends the round early."""

    round = luigi.IntParameter()
    lane = luigi.IntParameter()

    retry_count = 10
    is_run_again = True

    @property
    def files(self) -> LaneFiles:
        return LaneFiles(self.place, self.round, self.lane)

    def complete(self) -> bool:
        return self.files.is_over()

    def run(self) -> None:
        if self.processes.exit_code:
            self.files.give_up()
            return
        stored = Run.load(self.place)
        with (
            sample.served(stored) if stored.source.is_sample_web else nullcontext(stored) as run,
            watched(run.settings.crawl.stall_time) as beat,
            reporting(self, partial(lane_progress, self.place, self.round, self.lane)),
        ):
            hooks = LaneHooks(is_stopped=note_termination(), beat=beat)
            crawl_lane(run, self.round, self.lane, hooks)


class Crawl(StageTask):
    """Plans a round, waits for its lanes, and repeats that until nothing is pending."""

    @property
    def stage(self) -> Stage:
        return plan.CRAWL

    def run(self) -> Iterator[list[CrawlLane]]:
        if self.processes.exit_code:
            raise Halted
        # Once the lanes are done Luigi starts this anew, which plans the next round.
        while assignment := next_assignment(Run.load(self.place), self.run_id):
            yield [
                self.clone(CrawlLane, round=assignment.round, lane=lane)
                for lane in assignment.lanes
            ]
