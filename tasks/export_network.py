from collections.abc import Sequence

import luigi

from recrawl.cli.summary import files_summary
from recrawl.exchange.exports import LEVELS, Export
from recrawl.exchange.formats import FORMATS
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from recrawl.tasks.public import RecrawlTask
from recrawl.tasks.stages import renewed_analysis


class ExportNetwork(RecrawlTask):
    """Write the network in the format of another tool."""

    format = luigi.OptionalParameter(
        default=None, description=f"Format to write: {', '.join(FORMATS)}"
    )
    level = luigi.OptionalParameter(
        default=None,
        description=f"What a node is: {', '.join(LEVELS)} "
        "(default: page, but host for commoncrawl)",
    )

    def export(self, workdir: Workdir) -> Export:
        return Export.of(workdir, self.format, self.level)

    def stages(self, workdir: Workdir) -> list[Stage]:
        return [self.export(workdir).stage]

    def renewals(self, run: Run) -> Sequence[Stage]:
        return renewed_analysis(run)

    def has_results(self, run: Run) -> bool:
        """An analysis in another branch of a pipeline must not make this task incomplete again."""
        return self.export(run.workdir).stage.receipt(run).holds(any_inputs=True)

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(file) for file in self.export(self.place).files]

    def subject(self, run: Run) -> str:
        return "export"

    def summary(self, run: Run) -> str:
        return files_summary(self.export(run.workdir).files)
