"""What all our tasks share: where they work, and how they report."""

import logging
from collections.abc import Callable
from typing import ClassVar

import luigi

from checkpoints.receipts import Receipt
from recrawl import terminal
from recrawl.errors import EXPECTED
from recrawl.workdir import Workdir
from tasks.stops import follow_parent

log = logging.getLogger("recrawl.tasks")

_RESUME = "The same command resumes."


class Task(luigi.Task):
    def prepare_messages(self) -> None:
        terminal.show_messages()


class WorkdirTask(Task):
    """Finds its settings in the manifest, so that any worker can run it."""

    workdir = luigi.Parameter()

    @property
    def place(self) -> Workdir:
        return Workdir(self.workdir)

    def prepare_messages(self) -> None:
        terminal.show_messages(self.place.log_file)


class Stage(WorkdirTask):
    """Is complete while its receipt holds."""

    receipt: ClassVar[Callable[[Workdir], Receipt]]

    def complete(self) -> bool:
        return type(self).receipt(self.place).holds()


@Task.event_handler(luigi.Event.START)
def _on_start(task: Task) -> None:
    task.prepare_messages()
    follow_parent()


@Task.event_handler(luigi.Event.FAILURE)
def _on_failure(task: Task, error: BaseException) -> None:
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        log.error("%s%s. %s", place, error.strerror or error, _RESUME)
    elif isinstance(error, EXPECTED):
        log.error("%s", error)
    else:  # Luigi prints the traceback. This is for the log file.
        log.debug("%s failed", task, exc_info=error)


@Task.event_handler(luigi.Event.PROCESS_FAILURE)
def _on_death(task: Task, message: str) -> None:
    task.prepare_messages()
    log.error("The process of %s was killed. %s", task.task_family, _RESUME)
    log.debug("%s", message)


def _is_unreported(record: logging.LogRecord) -> bool:
    """Drops Luigi's traceback for a failure that `_on_failure` puts into words."""
    ours = isinstance(record.args, tuple) and any(isinstance(arg, Task) for arg in record.args)
    return not (ours and record.exc_info and isinstance(record.exc_info[1], EXPECTED))


logging.getLogger("luigi-interface").addFilter(_is_unreported)
