"""Luigi's events. A task's failure becomes one plain message and an exit code."""

import logging

import luigi

from recrawl.crawl.state.heartbeats import LeftBehind
from recrawl.errors import EXPECTED, NO_ROOM, TryAgain
from tasks.base import Task
from tasks.runtime.processes import TRY_AGAIN

log = logging.getLogger("recrawl.tasks")

_RESUME = "The same command resumes."


@Task.event_handler(luigi.Event.START)
def _on_start(task: Task) -> None:
    task.on_start()


@Task.event_handler(luigi.Event.FAILURE)
def report_failure(task: Task, error: BaseException) -> None:
    if isinstance(error, LeftBehind):  # That is mended at exit.
        return
    is_full = isinstance(error, OSError) and error.errno in NO_ROOM
    is_first = not task.processes.exit_code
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
    """Drops Luigi's traceback for a failure that `report_failure` puts into words."""
    ours = isinstance(record.args, tuple) and any(isinstance(arg, Task) for arg in record.args)
    return not (ours and record.exc_info and isinstance(record.exc_info[1], EXPECTED))


logging.getLogger("luigi-interface").addFilter(_is_unreported)
