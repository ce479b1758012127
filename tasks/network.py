import atexit
import logging
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import luigi
from luigi.interface import core

from recrawl.errors import EXPECTED, RecrawlError
from recrawl.runs import Extent, Order, Worker
from recrawl.summary import summary
from tasks import cluster
from tasks.base import Stage, Task
from tasks.crawl import Crawl
from tasks.graph import BuildGraph
from tasks.settings import given_settings, refuse_unknown_keys
from tasks.stops import FAMILIES, Family
from tasks.urllist import ReadList

log = logging.getLogger("recrawl.tasks")


class BuildNetwork(Task):
    """Fetch a list's pages, and build the link network between them."""

    urls = luigi.OptionalPathParameter(
        default=None, description="File of URLs: text, CSV, JSON Lines, Parquet or a sitemap"
    )
    workdir = luigi.OptionalPathParameter(
        default=None, description="Directory for the checkpoints and results (default: work)"
    )
    sample = luigi.OptionalIntParameter(
        default=None, description="Crawl only this many of the URLs, and project the full run"
    )
    partial = luigi.BoolParameter(description="Build from what is settled, and fetch nothing")
    retry_unreachable = luigi.BoolParameter(description="Ask again for the unreachable URLs")

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: Any) -> Any:
        # Luigi hands out one instance for equal values, and each call is a run of its own.
        return super().get_param_values(params, args, {"run_id": uuid.uuid4().hex, **kwargs})

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        FAMILIES[self.run_id] = Family()
        if cluster.is_under_luigid():
            with suppress(*EXPECTED):  # `run` meets it again, where it can be reported.
                atexit.register(cluster.leave, self.order().workdir, self.run_id)

    def order(self) -> Order:
        refuse_unknown_keys(self.task_family, sorted({*self.get_param_names()} - {"run_id"}))
        if self.sample is not None and self.sample < 1:
            raise RecrawlError(f"--sample is {self.sample}, but must be at least 1.")
        extent = Extent(self.sample, self.partial, self.retry_unreachable)
        return Order.of(self.workdir, self.urls, given_settings(), extent)

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.order().workdir.network_file)

    def complete(self) -> bool:
        try:
            return self.order().is_fulfilled(self.run_id)
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False

    def run(self) -> Iterator[Stage]:
        # The stages are yielded, as whether one is complete depends on the run before it.
        order = self.order()
        worker = Worker(self.run_id, core().workers, shares=cluster.is_under_luigid())
        order.begin(worker, self.family.lock.take)
        for stage in (ReadList, Crawl, BuildGraph):
            yield stage(str(order.workdir.root), run_id=self.run_id)
        order.finish()
        self.family.lock.release()
        print(summary(order.workdir), flush=True)


@BuildNetwork.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _on_already_built(task: BuildNetwork) -> None:
    task.prepare_messages()
    workdir = task.order().workdir
    of_sample = " of the sample web" if workdir.manifest().source.is_sample_web else ""
    log.info("Nothing to do in %s. The network%s is up to date.", workdir.root, of_sample)
    print(summary(workdir), flush=True)
