import luigi

from checkpoints.receipts import Receipt
from recrawl.cli.summary import files_summary
from recrawl.graph.exchange.exports import LEVELS, Export
from recrawl.graph.exchange.formats import FORMATS
from recrawl.storage.workdir import Workdir
from tasks.base import DerivedStage
from tasks.command import Command


class WriteExport(DerivedStage):
    format = luigi.Parameter()
    level = luigi.Parameter()

    def receipt(self) -> Receipt:
        return Export(self.place, self.format, self.level).receipt()

    def make(self) -> None:
        Export(self.place, self.format, self.level).write()


class ExportNetwork(Command):
    """Write the network in the format of another tool."""

    format = luigi.OptionalParameter(default=None, description=", ".join(FORMATS))
    level = luigi.OptionalParameter(
        default=None, description=f"{', '.join(LEVELS)} (default: page, but host for commoncrawl)"
    )

    def export(self, workdir: Workdir) -> Export:
        return Export.of(workdir, self.format, self.level)

    def stages(self, workdir: Workdir) -> list[WriteExport]:
        export = self.export(workdir)
        return [WriteExport(str(workdir.root), export.format, export.level, run_id=self.run_id)]

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(file) for file in self.export(self.request().workdir).files]

    def subject(self, workdir: Workdir) -> str:
        return "export"

    def summary(self, workdir: Workdir) -> str:
        return files_summary(self.export(workdir).files)
