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
from recrawl.runs.crawl_request import CrawlRequest, last_request
from recrawl.runs.history import Worker
from recrawl.runs.import_request import ImportRequest
from recrawl.storage.workdir import Workdir
from tasks.base import Stage, Task
from tasks.crawl import Crawl
from tasks.runtime import events, luigid  # noqa: F401  Importing events registers its handlers.
from tasks.runtime.flags import given_settings, refuse_unknown_keys
from tasks.runtime.processes import RUNS, RunProcesses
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
        RUNS[self.run_id] = RunProcesses()
        if luigid.is_under_luigid():
            with suppress(*EXPECTED):  # `run` meets it again, where it can be reported.
                atexit.register(luigid.leave, self.request().workdir, self.run_id)

    def request(self) -> CrawlRequest | ImportRequest:
        """How the network comes about. By default, as the manifest says."""
        return last_request(self.workdir, self.given())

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
            request = self.request()
            stages = self.stages(request.workdir)
            return request.is_fulfilled(self.run_id) and all(stage.complete() for stage in stages)
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False

    def run(self) -> Iterator[Stage]:
        # The stages are yielded, as whether one is complete depends on the run before it.
        request = self.request()
        stages = self.stages(request.workdir)
        if not request.is_fulfilled(self.run_id):
            yield from self._fulfil(request)
        self.processes.lock.release()
        for stage in stages:  # noqa: UP028  Luigi sends a value back, which a list would not take.
            yield stage
        print(self.summary(request.workdir), flush=True)

    def _fulfil(self, request: CrawlRequest | ImportRequest) -> Iterator[Stage]:
        if isinstance(request, ImportRequest):
            request.carry_out(Worker(self.run_id), self.processes.lock.take)
            return
        worker = Worker(self.run_id, core().workers, shares=luigid.is_under_luigid())
        request.begin(worker, self.processes.lock.take)
        # These two come first, since a workdir whose list has been read refuses other values.
        stages: list[type[Stage]] = []
        if request.workdir.settings().focus.on_topic:
            stages.append(TrainClassifier)
        if request.workdir.manifest().previous:
            stages.append(ReadPrevious)
        stages += [ReadList, Crawl, BuildGraph]
        for stage in stages:
            yield stage(str(request.workdir.root), run_id=self.run_id)
        request.finish()


class NetworkCommand(Command):
    """A command whose result is the network itself."""

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.request().workdir.network_file)

    def summary(self, workdir: Workdir) -> str:
        return summary(workdir)


@Command.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _on_already_done(task: Command) -> None:
    task.prepare_messages()
    workdir = task.request().workdir
    log.info("Nothing to do in %s. The %s is up to date.", workdir.root, task.subject(workdir))
    print(task.summary(workdir), flush=True)
