import logging
import uuid
from collections.abc import Iterator
from typing import Any

import luigi
from luigi.interface import core

from recrawl.errors import EXPECTED
from recrawl.runs import Order
from recrawl.summary import summary
from tasks.base import Stage, Task
from tasks.crawl import Crawl
from tasks.graph import BuildGraph
from tasks.settings import given_settings, refuse_unknown_keys
from tasks.urllist import ReadList

log = logging.getLogger("recrawl.tasks")


class BuildNetwork(Task):
    """Fetch a list's pages, and build the link network between them."""

    urls = luigi.OptionalPathParameter(
        default=None, description="File of URLs, one on each line; plain, .gz or .zst"
    )
    workdir = luigi.OptionalPathParameter(
        default=None, description="Directory for the checkpoints and results (default: work)"
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.run_id = uuid.uuid4().hex

    def order(self) -> Order:
        refuse_unknown_keys(self.task_family, self.get_param_names())
        return Order.of(self.workdir, self.urls, given_settings())

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.order().workdir.network_file)

    def complete(self) -> bool:
        try:
            return self.order().is_fulfilled()
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False

    def run(self) -> Iterator[Stage]:
        # The stages are yielded, as whether one is complete depends on the run before it.
        order = self.order()
        order.begin(self.run_id, core().workers)
        for stage in (ReadList, Crawl, BuildGraph):
            yield stage(str(order.workdir.root))
        order.finish()
        print(summary(order.workdir), flush=True)


@BuildNetwork.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _on_already_built(task: BuildNetwork) -> None:
    task.prepare_messages()
    order = task.order()
    what = (
        "The network of the sample web" if order.workdir.manifest().source.sample else "The network"
    )
    log.info("Nothing to do in %s. %s is up to date.", order.workdir.root, what)
    print(summary(order.workdir), flush=True)
