"""What all our tasks share: where they work, and how they report."""

import argparse
import gc
import multiprocessing
from typing import Any, ClassVar

import luigi

from checkpoints.receipts import Receipt
from recrawl import terminal
from recrawl.crawl.state.heartbeats import Heartbeat
from recrawl.errors import EXPECTED, RecrawlError
from recrawl.storage.workdir import Workdir
from tasks.runtime.processes import RUNS, RunProcesses, follow_parent


class Halted(RecrawlError):
    """Another task of this run has failed, and has said why."""


class Task(luigi.Task):
    run_id = luigi.Parameter(positional=False, description=argparse.SUPPRESS)

    retry_count = 1
    is_run_again: ClassVar[bool] = False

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
    """Finds its settings in the manifest, so that any worker can run it."""

    workdir = luigi.Parameter()

    @property
    def place(self) -> Workdir:
        return Workdir(self.workdir)

    def prepare_messages(self) -> None:
        terminal.show_messages(self.place.log_file)

    def on_start(self) -> None:
        super().on_start()
        Heartbeat(self.place, self.run_id).start()


class Stage(WorkdirTask):
    """Is complete while its receipt holds."""

    def receipt(self) -> Receipt:
        raise NotImplementedError

    def make(self) -> None:
        raise NotImplementedError

    def is_made(self) -> bool:
        return self.receipt().holds()

    def run(self) -> Any:
        with self.place.lock():
            if not self.is_made():  # Another machine may have been first.
                self.make()

    def complete(self) -> bool:
        try:
            return self.is_made()
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False


class DerivedStage(Stage):
    """Is made from the network. No run's start looks for damage to its files, so it does."""

    def is_made(self) -> bool:
        return super().is_made() and not self.receipt().damaged()
