"""What all our tasks share: where they work, and how they report."""

import argparse
import gc
import multiprocessing
from typing import Any, ClassVar

import luigi

from recrawl import terminal
from recrawl.crawl.state.heartbeats import Heartbeat
from recrawl.errors import EXPECTED, RecrawlError
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from tasks.runtime.processes import RUNS, RunProcesses, follow_parent


class Halted(RecrawlError):
    """Another task of this run has failed, and has said why."""


class Task(luigi.Task):
    run_id = luigi.Parameter(positional=False, description=argparse.SUPPRESS)

    retry_count = 1
    is_run_again: ClassVar[bool] = False
    """Whether the run goes on after this task has failed."""

    @property
    def processes(self) -> RunProcesses:
        return RUNS[self.run_id]

    def prepare_messages(self) -> None:
        terminal.show_messages()

    def on_start(self) -> None:
        self.prepare_messages()
        follow_parent()
        if multiprocessing.parent_process():
            gc.freeze()  # A collection would copy each page of memory that the fork shares.

    def halt(self, exit_code: int) -> None:
        self.processes.halt(exit_code)
        if not self.is_run_again:
            self.processes.lock.release()


class WorkdirTask(Task):
    """A task that finds its settings in the manifest, so that any worker can run it."""

    workdir = luigi.Parameter()

    @property
    def place(self) -> Workdir:
        return Workdir(self.workdir)

    def prepare_messages(self) -> None:
        terminal.show_messages(self.place.log_file)

    def on_start(self) -> None:
        super().on_start()
        Heartbeat(self.place, self.run_id).start()


class StageTask(WorkdirTask):
    """Runs one of the library's stages. Its class has the name that the stage gives as `task`."""

    @property
    def stage(self) -> Stage:
        raise NotImplementedError

    def run(self) -> Any:
        self.stage.carry_out(self.place)

    def complete(self) -> bool:
        try:
            return self.stage.is_done(Run.load(self.place))
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False
