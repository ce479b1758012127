from typing import Any

import luigi

from checkpoints.receipts import Receipt
from recrawl.cli.summary import index_summary
from recrawl.extras import from_extra
from recrawl.search import catalog
from recrawl.storage.workdir import Workdir
from tasks.analyze_network import Measure
from tasks.base import DerivedStage
from tasks.command import Command


def _indexing() -> Any:
    return from_extra("search", "recrawl.search.indexing")


class WriteIndex(DerivedStage):
    def receipt(self) -> Receipt:
        receipt: Receipt = _indexing().receipt(self.place)
        return receipt

    def make(self) -> None:
        _indexing().build(self.place)


class BuildIndex(Command):
    """Index the crawled pages and their media for `recrawl search` and `recrawl serve`."""

    def stages(self, workdir: Workdir) -> list[DerivedStage]:
        catalog.require_text(workdir)
        _indexing()
        root = str(workdir.root)
        return [Measure(root, "pagerank", run_id=self.run_id), WriteIndex(root, run_id=self.run_id)]

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(catalog.file(self.request().workdir))

    def subject(self, workdir: Workdir) -> str:
        return "index"

    def summary(self, workdir: Workdir) -> str:
        return index_summary(workdir)
