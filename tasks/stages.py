"""A Luigi task for each of the library's stages."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import luigi

from recrawl.errors import RecrawlError
from recrawl.exchange.exports import Export
from recrawl.extras import from_extra
from recrawl.graph import steps
from recrawl.graph.build import BUILD_GRAPH
from recrawl.inspection import outdated
from recrawl.runs.kinds import REQUESTS
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage, Step
from recrawl.tasks.archives import ReadArchives  # noqa: F401  `task_class` finds it here.
from recrawl.tasks.base import StageTask
from recrawl.tasks.crawl import Crawl  # noqa: F401  `task_class` finds it here.


def analysis() -> Any:
    return from_extra("analysis", "recrawl.analysis.stage")


def indexing() -> Any:
    return from_extra("search", "recrawl.search.indexing")


def renewed_analysis(run: Run, *, for_settings: bool = True) -> Sequence[Stage]:
    """New counts always reach the report. A task that shows the ranks also heeds new settings."""
    with suppress(RecrawlError):  # For want of the extra or of a setting's file, the old ones stay.
        if outdated.report(run) or (for_settings and outdated.analysis(run)):
            return tuple(analysis().STAGES)
    return ()


class NumberNodes(StageTask):
    @property
    def stage(self) -> Step:
        return steps.numbering(BUILD_GRAPH)


class JoinLinks(StageTask):
    part = luigi.Parameter()

    @property
    def stage(self) -> Step:
        return steps.joining(BUILD_GRAPH, int(self.part))


class EncodeEdges(StageTask):
    part = luigi.Parameter()

    @property
    def stage(self) -> Step:
        return steps.encoding(BUILD_GRAPH, int(self.part))


class Measure(StageTask):
    name = luigi.Parameter()

    @property
    def stage(self) -> Stage:
        return cast(Stage, analysis().measuring(self.name))


class WriteReport(StageTask):
    @property
    def stage(self) -> Stage:
        return cast(Stage, analysis().WRITE_REPORT)


class WriteIndex(StageTask):
    @property
    def stage(self) -> Stage:
        return cast(Stage, indexing().WRITE_INDEX)


class WriteExport(StageTask):
    format = luigi.Parameter()
    level = luigi.Parameter()

    @property
    def stage(self) -> Stage:
        return Export(self.place, self.format, self.level).stage


def task_class(stage: Step) -> type[StageTask]:
    return cast(type[StageTask], globals()[stage.task])


# Luigi and pickle both find a task's class by its name, so each stage needs a class.
for _stage in (stage for request in REQUESTS.values() for stage in request.stages):
    if _stage.task not in globals():
        globals()[_stage.task] = type(
            _stage.task, (StageTask,), {"stage": _stage, "__module__": __name__}
        )
