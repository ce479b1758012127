from collections.abc import Sequence
from typing import Any, cast

import luigi

from recrawl.cli.summary import index_summary
from recrawl.extras import from_extra
from recrawl.search import catalog
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from tasks import analyze_network  # noqa: F401  It defines the task that measures PageRank.
from tasks.base import StageTask
from tasks.command import Command


def _indexing() -> Any:
    return from_extra("search", "recrawl.search.indexing")


class WriteIndex(StageTask):
    @property
    def stage(self) -> Stage:
        return cast(Stage, _indexing().WRITE_INDEX)


class BuildIndex(Command):
    """Index the crawled pages and their media for `recrawl search` and `recrawl serve`."""

    def stages(self, workdir: Workdir) -> Sequence[Stage]:
        catalog.require_text(Run.load(workdir))
        return tuple(_indexing().STAGES)

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(catalog.file(self.request().workdir))

    def subject(self, run: Run) -> str:
        return "index"

    def summary(self, run: Run) -> str:
        return index_summary(run.workdir)
