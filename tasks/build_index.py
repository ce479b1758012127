from collections.abc import Sequence

import luigi

from recrawl.cli.summary import index_summary
from recrawl.search import catalog
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from recrawl.tasks.public import RecrawlTask
from recrawl.tasks.stages import indexing, renewed_analysis


class BuildIndex(RecrawlTask):
    """Index the crawled pages and their media for `recrawl search` and `recrawl serve`."""

    leaves = ()

    def stages(self, workdir: Workdir) -> Sequence[Stage]:
        catalog.require_text(Run.load(workdir))
        return tuple(indexing().STAGES)

    def renewals(self, run: Run) -> Sequence[Stage]:
        return renewed_analysis(run)

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(catalog.file(self.place))

    def subject(self, run: Run) -> str:
        return "index"

    def summary(self, run: Run) -> str:
        return index_summary(run.workdir)
