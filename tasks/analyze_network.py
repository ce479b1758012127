from collections.abc import Sequence
from typing import Any, cast

import luigi

from recrawl.cli.summary import analysis_summary
from recrawl.extras import from_extra
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from tasks.base import StageTask
from tasks.command import Command


def _analysis() -> Any:
    return from_extra("analysis", "recrawl.analysis.stage")


class Measure(StageTask):
    name = luigi.Parameter()

    @property
    def stage(self) -> Stage:
        return cast(Stage, _analysis().measuring(self.name))


class WriteReport(StageTask):
    @property
    def stage(self) -> Stage:
        return cast(Stage, _analysis().WRITE_REPORT)


class AnalyzeNetwork(Command):
    """Rank the pages, measure the network's shape, and write a report."""

    def stages(self, workdir: Workdir) -> Sequence[Stage]:
        return tuple(_analysis().STAGES)

    def output(self) -> list[luigi.LocalTarget]:
        workdir = self.request().workdir
        return [luigi.LocalTarget(workdir.analysis_file), luigi.LocalTarget(workdir.report_file)]

    def subject(self, run: Run) -> str:
        return "analysis"

    def summary(self, run: Run) -> str:
        return analysis_summary(run, _analysis().read_totals(run.workdir))
