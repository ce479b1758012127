from collections.abc import Sequence
from types import ModuleType

import luigi

from recrawl.cli.summary import analysis_summary
from recrawl.extras import from_extra
from recrawl.storage import Run, Step, Workdir
from recrawl.tasks.public import RecrawlTask


def _analysis() -> ModuleType:
    return from_extra("analysis", "recrawl.analysis.stage")


class AnalyzeNetwork(RecrawlTask):
    """Rank the pages, measure the network's shape, and write a report."""

    subject, leaves = "analysis", ("search.",)

    @property
    def is_awaited(self) -> bool:  # type: ignore[override]
        """A subclass with needs of its own may well come after the export."""
        return type(self).requires is RecrawlTask.requires

    def stages(self, workdir: Workdir) -> Sequence[Step]:
        return tuple(_analysis().STAGES)

    def output(self) -> list[luigi.LocalTarget]:
        workdir = self.folder
        return [luigi.LocalTarget(workdir.analysis_file), luigi.LocalTarget(workdir.report_file)]

    def summary(self, run: Run) -> str:
        return analysis_summary(run, _analysis().read_totals(run.workdir))
