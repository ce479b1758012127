from collections.abc import Iterator
from pathlib import Path

import luigi

from recrawl.cli.summary import files_summary
from recrawl.exchange.exports import Export, export_step
from recrawl.storage import Run, Workdir
from recrawl.storage.workdir import EXPORTS, LEVELS
from recrawl.tasks import makers
from recrawl.tasks.public import RecrawlTask


class ExportNetwork(RecrawlTask):
    """Write the network in the format of another tool."""

    format = luigi.OptionalParameter(
        default=None, description=f"Format to write: {', '.join(EXPORTS)}"
    )
    level = luigi.OptionalParameter(
        default=None,
        description=f"What a row is: {', '.join(LEVELS)} (default: page, but host for commoncrawl)",
    )

    subject = "export"

    def stages(self, workdir: Workdir) -> list[Export]:
        return [export_step(self.format, self.level)]

    def upstream(self) -> list[RecrawlTask]:
        """The export has the ranks, so an analysis in another branch of a pipeline goes first."""
        self._analysis = makers.maker_of(self.folder, "analysis")  # Kept, for a spawned process.
        return [*super().upstream(), *filter(None, [self._analysis])]

    def run(self) -> Iterator[list[RecrawlTask]]:
        yield self.upstream()  # Some of them may have been constructed after this was scheduled.
        if not self.complete():
            super().run()

    def output(self) -> list[luigi.LocalTarget]:
        files = (step := self.stages(self.folder)[0]).files(self.folder)
        return [*map(luigi.LocalTarget, files[:1] if step.format == "package" else files)]

    def summary(self, run: Run) -> str:
        return files_summary(filter(Path.exists, self.stages(run.workdir)[0].files(run.workdir)))
