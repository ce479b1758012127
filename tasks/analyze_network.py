from collections.abc import Sequence

import luigi

from recrawl.cli.summary import analysis_summary
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from recrawl.tasks.public import RecrawlTask
from recrawl.tasks.stages import analysis


class AnalyzeNetwork(RecrawlTask):
    """Rank the pages, measure the network's shape, and write a report."""

    leaves = ("search.",)

    def stages(self, workdir: Workdir) -> Sequence[Stage]:
        return tuple(analysis().STAGES)

    def output(self) -> list[luigi.LocalTarget]:
        workdir = self.place
        return [luigi.LocalTarget(workdir.analysis_file), luigi.LocalTarget(workdir.report_file)]

    def subject(self, run: Run) -> str:
        return "analysis"

    def summary(self, run: Run) -> str:
        return analysis_summary(run, analysis().read_totals(run.workdir))
