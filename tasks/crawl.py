from collections.abc import Iterator
from contextlib import nullcontext

import luigi

from recrawl import sample
from recrawl.crawl import plan, rounds
from recrawl.crawl.lane import crawl_lane
from tasks.base import Stage, WorkdirTask


class CrawlLane(WorkdirTask):
    round = luigi.IntParameter()
    lane = luigi.IntParameter()

    def complete(self) -> bool:
        return not rounds.lane_file(self.place, self.round, self.lane).exists()

    def run(self) -> None:
        connect = sample.served if self.place.manifest().source.sample else nullcontext
        with connect(self.place.settings().crawl) as settings:
            crawl_lane(self.place, self.round, self.lane, settings)


class Crawl(Stage):
    receipt = plan.receipt

    def run(self) -> Iterator[list[CrawlLane]]:
        # Once the lanes are done Luigi starts this anew, which plans the next round.
        while planned := plan.plan_round(self.place):
            yield [CrawlLane(self.workdir, planned.number, lane) for lane in range(planned.lanes)]
