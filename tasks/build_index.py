from collections.abc import Sequence

import luigi

from recrawl.cli.summary import index_summary
from recrawl.extras import from_extra
from recrawl.search import catalog
from recrawl.storage import Run, Step, Workdir
from recrawl.tasks.public import RecrawlTask


class BuildIndex(RecrawlTask):
    """Index the crawled pages and their media for `recrawl search` and `recrawl serve`."""

    subject, leaves = "index", ()

    def stages(self, workdir: Workdir) -> Sequence[Step]:
        catalog.require_text(Run.load(workdir))
        return tuple(from_extra("search", "recrawl.search.indexing").STAGES)

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(catalog.file(self.folder))

    def summary(self, run: Run) -> str:
        return index_summary(run.workdir)
