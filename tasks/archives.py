import luigi

from recrawl.archives.choosing import CHOOSE_CAPTURES
from recrawl.archives.steps import Batch
from recrawl.parsing.watchdog import watched
from recrawl.storage.run import Run
from recrawl.tasks.base import StageTask
from recrawl.tasks.runtime import failures


class ReadArchives(StageTask):
    """One batch of files. If it dies, Luigi's next attempt goes on with the file that it had."""

    is_light = True

    part = luigi.Parameter()

    @property
    def stage(self) -> Batch:
        return Batch(CHOOSE_CAPTURES, int(self.part))

    def run(self) -> None:
        run = Run.load(self.place)
        with watched(run.settings.crawl.stall_time) as beat:
            self.stage.make(run, beat)

    def on_death(self) -> None:
        failures.log.warning("A reader of archives died or stalled. Its file is read again.")
