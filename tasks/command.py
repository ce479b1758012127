"""What the tasks that users name have in common."""

import atexit
import logging
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import luigi
from luigi.interface import core

from recrawl.cli.summary import summary
from recrawl.errors import EXPECTED
from recrawl.runs.crawl_request import Order, standing_order
from recrawl.runs.history import Worker
from recrawl.runs.import_request import Import
from recrawl.storage.workdir import Workdir
from tasks.base import Stage, Task
from tasks.crawl import Crawl
from tasks.runtime import events, luigid  # noqa: F401  Importing events registers its handlers.
from tasks.runtime.flags import given_settings, refuse_unknown_keys
from tasks.runtime.processes import FAMILIES, Family
from tasks.stages import BuildGraph, ReadList, ReadPrevious, TrainClassifier

log = logging.getLogger("recrawl.tasks")


class Command(Task):
    """Brings the network up to date, runs its own stages on it, and prints a summary."""

    workdir = luigi.OptionalPathParameter(
        default=None,
        positional=False,
        description="Directory for the checkpoints and results (default: work)",
    )

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: Any) -> Any:
        # Luigi hands out one instance for equal values, and each call is a run of its own.
        return super().get_param_values(params, args, {"run_id": uuid.uuid4().hex, **kwargs})

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        FAMILIES[self.run_id] = Family()
        if luigid.is_under_luigid():
            with suppress(*EXPECTED):  # `run` meets it again, where it can be reported.
                atexit.register(luigid.leave, self.order().workdir, self.run_id)

    def order(self) -> Order | Import:
        """How the network comes about. By default, as the manifest says."""
        return standing_order(self.workdir, self.given())

    def stages(self, workdir: Workdir) -> Sequence[Stage]:
        return ()

    def summary(self, workdir: Workdir) -> str:
        raise NotImplementedError

    def subject(self, workdir: Workdir) -> str:
        return "network"

    def given(self) -> dict[str, Any]:
        refuse_unknown_keys(self.task_family, sorted({*self.get_param_names()} - {"run_id"}))
        return given_settings()

    def complete(self) -> bool:
        try:
            order = self.order()
            stages = self.stages(order.workdir)
            return order.is_fulfilled(self.run_id) and all(stage.complete() for stage in stages)
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False

    def run(self) -> Iterator[Stage]:
        # The stages are yielded, as whether one is complete depends on the run before it.
        order = self.order()
        stages = self.stages(order.workdir)
        if not order.is_fulfilled(self.run_id):
            yield from self._fulfil(order)
        self.family.lock.release()
        for stage in stages:  # noqa: UP028  Luigi sends a value back, which a list would not take.
            yield stage
        print(self.summary(order.workdir), flush=True)

    def _fulfil(self, order: Order | Import) -> Iterator[Stage]:
        if isinstance(order, Import):
            order.carry_out(Worker(self.run_id), self.family.lock.take)
            return
        worker = Worker(self.run_id, core().workers, shares=luigid.is_under_luigid())
        order.begin(worker, self.family.lock.take)
        # These two come first, since a workdir whose list has been read refuses other values.
        stages: list[type[Stage]] = []
        if order.workdir.settings().focus.on_topic:
            stages.append(TrainClassifier)
        if order.workdir.manifest().previous:
            stages.append(ReadPrevious)
        stages += [ReadList, Crawl, BuildGraph]
        for stage in stages:
            yield stage(str(order.workdir.root), run_id=self.run_id)
        order.finish()


class NetworkCommand(Command):
    """A command whose result is the network itself."""

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.order().workdir.network_file)

    def summary(self, workdir: Workdir) -> str:
        return summary(workdir)


@Command.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _on_already_done(task: Command) -> None:
    task.prepare_messages()
    workdir = task.order().workdir
    log.info("Nothing to do in %s. The %s is up to date.", workdir.root, task.subject(workdir))
    print(task.summary(workdir), flush=True)
