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
from recrawl.crawl.planning import archive
from recrawl.errors import EXPECTED
from recrawl.graph import store
from recrawl.runs.history import Worker
from recrawl.runs.kinds import last_request, warn_of_ignored
from recrawl.runs.request import Request
from recrawl.storage import views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from tasks.base import StageTask, Task
from tasks.runtime import events, luigid
from tasks.runtime.flags import given_settings, refuse_unknown_keys
from tasks.runtime.processes import RUNS, RunProcesses
from tasks.stages import task_for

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

    def request(self) -> Request:
        """How the network comes about. By default, in the way that the manifest has recorded."""
        return last_request(self.workdir, self.given())

    def stages(self, workdir: Workdir) -> Sequence[Stage]:
        """The stages that follow once the network is up to date."""
        return ()

    def summary(self, run: Run) -> str:
        raise NotImplementedError

    def subject(self, run: Run) -> str:
        """Completes "The ... is up to date"."""
        return "network"

    def given(self) -> dict[str, Any]:
        refuse_unknown_keys(self.task_family, sorted({*self.get_param_names()} - {"run_id"}))
        return given_settings()

    def complete(self) -> bool:
        try:
            request = self.request()
            stages = self.stages(request.workdir)
            if not request.is_fulfilled(self.run_id):
                return False
            run = Run.load(request.workdir)
            return all(stage.is_done(run) for stage in stages)
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False

    def run(self) -> Iterator[StageTask]:
        # The stages are yielded, as whether one is complete depends on the run before it.
        request = self.request()
        workdir, stages = request.workdir, self.stages(request.workdir)
        if self.processes.is_first_start():
            warn_of_ignored(request, self.given())
        if not request.is_fulfilled(self.run_id):
            worker = Worker(self.run_id, core().workers, shares=luigid.is_under_luigid())
            for stage in request.carry_out(worker, self.processes.lock.take):
                yield task_for(stage, workdir, self.run_id)
        self.processes.lock.release()
        store.discard_orphans(workdir)
        for stage in stages:
            yield task_for(stage, workdir, self.run_id)
        self.conclude(Run.load(workdir))

    def conclude(self, run: Run) -> None:
        views.update(run, is_thorough=True)  # Even with nothing to do, as after a move.
        archive.warn_of_absent_files(run)
        print(self.summary(run), flush=True)


class NetworkCommand(Command):
    """A command whose result is the network itself."""

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.request().workdir.network_file)

    def summary(self, run: Run) -> str:
        return summary(run)


@Command.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _on_already_done(task: Command) -> None:
    task.prepare_messages()
    try:
        run = Run.load(task.request().workdir)
        log.info("Nothing to do in %s. The %s is up to date.", run.workdir.root, task.subject(run))
        warn_of_ignored(task.request(), task.given())
        store.discard_orphans(run.workdir)
        task.conclude(run)
    except Exception as error:  # Luigi would log it, and exit with 0.
        events.report_failure(task, error)
        task.processes.is_unknown_to_luigi = True
        if not isinstance(error, EXPECTED):
            raise
