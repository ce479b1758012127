"""What all our tasks share: where they work, and how they report."""

import argparse
import gc
import logging
import multiprocessing
from typing import Any, ClassVar

import luigi

from checkpoints.receipts import Receipt
from recrawl import terminal
from recrawl.crawl.crew import LeftBehind, Seat
from recrawl.errors import EXPECTED, NO_ROOM, RecrawlError, TryAgain
from recrawl.workdir import Workdir
from tasks.stops import FAMILIES, TRY_AGAIN, Family, follow_parent

log = logging.getLogger("recrawl.tasks")

_RESUME = "The same command resumes."


class Halted(RecrawlError):
    """Another task of this run has failed, and has said why."""


class Task(luigi.Task):
    run_id = luigi.Parameter(positional=False, description=argparse.SUPPRESS)

    retry_count = 1
    is_run_again: ClassVar[bool] = False

    @property
    def family(self) -> Family:
        return FAMILIES[self.run_id]

    def prepare_messages(self) -> None:
        terminal.show_messages()

    def on_start(self) -> None:
        self.prepare_messages()
        follow_parent()
        if multiprocessing.parent_process():
            gc.freeze()  # A collection would copy each page of memory that the fork shares.

    def halt(self, exit_code: int) -> None:
        self.family.halt(exit_code)
        if not self.is_run_again:
            self.family.lock.release()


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
        Seat(self.place, self.run_id).keep_warm()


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


@Task.event_handler(luigi.Event.START)
def _on_start(task: Task) -> None:
    task.on_start()


@Task.event_handler(luigi.Event.FAILURE)
def _on_failure(task: Task, error: BaseException) -> None:
    if isinstance(error, LeftBehind):  # That is mended at exit.
        return
    is_full = isinstance(error, OSError) and error.errno in NO_ROOM
    is_first = not task.family.exit_code
    task.halt(TRY_AGAIN if is_full or isinstance(error, TryAgain) else 1)
    if not isinstance(error, EXPECTED):  # Luigi prints the traceback. This is for the log file.
        log.debug("%s failed", task, exc_info=error)
    elif is_first:
        log.error("%s", _in_words(error, is_full))


def _in_words(error: BaseException, is_full: bool) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if is_full:
        return (
            f"The workdir's disk is full ({error.strerror}). Nothing is lost: make room. {_RESUME}"
        )
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. {_RESUME}"


@Task.event_handler(luigi.Event.PROCESS_FAILURE)
def _on_death(task: Task, message: str) -> None:
    task.prepare_messages()
    log.debug("%s", message)
    if task.is_run_again:
        log.warning("A lane died or stalled. Its work goes on in a new round.")
    else:
        log.error("The process of %s was killed. %s", task.task_family, _RESUME)
        task.halt(TRY_AGAIN)


def _is_unreported(record: logging.LogRecord) -> bool:
    """Drops Luigi's traceback for a failure that `_on_failure` puts into words."""
    ours = isinstance(record.args, tuple) and any(isinstance(arg, Task) for arg in record.args)
    return not (ours and record.exc_info and isinstance(record.exc_info[1], EXPECTED))


logging.getLogger("luigi-interface").addFilter(_is_unreported)
