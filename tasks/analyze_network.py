from typing import Any

import luigi

from checkpoints.receipts import Receipt
from recrawl.cli.summary import analysis_summary
from recrawl.extras import from_extra
from recrawl.storage.workdir import Workdir
from tasks.base import DerivedStage
from tasks.command import Command


def _stage() -> Any:
    return from_extra("analysis", "recrawl.analysis.stage")


class Measure(DerivedStage):
    name = luigi.Parameter()

    def receipt(self) -> Receipt:
        receipt: Receipt = _stage().measure_receipt(self.place, self.name)
        return receipt

    def make(self) -> None:
        _stage().measure(self.place, self.name)


class WriteReport(DerivedStage):
    def receipt(self) -> Receipt:
        receipt: Receipt = _stage().receipt(self.place)
        return receipt

    def make(self) -> None:
        _stage().conclude(self.place)


class AnalyzeNetwork(Command):
    """Rank the pages, measure the network's shape, and write a report."""

    def stages(self, workdir: Workdir) -> list[DerivedStage]:
        root = str(workdir.root)
        measures = [Measure(root, name, run_id=self.run_id) for name in _stage().MEASURES]
        return [*measures, WriteReport(root, run_id=self.run_id)]

    def output(self) -> list[luigi.LocalTarget]:
        workdir = self.request().workdir
        return [luigi.LocalTarget(workdir.analysis_file), luigi.LocalTarget(workdir.report_file)]

    def subject(self, workdir: Workdir) -> str:
        return "analysis"

    def summary(self, workdir: Workdir) -> str:
        return analysis_summary(workdir)
