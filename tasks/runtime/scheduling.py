"""Has Luigi run the tasks of one stage, alone or together with other workers under luigid."""

import socket
import time
import warnings
from collections.abc import Sequence

import luigi
from luigi.configuration import get_config
from luigi.parameter import UnconsumedParameterWarning

from recrawl.errors import TryAgain
from recrawl.tasks.runtime import failures, processes
from recrawl.tasks.runtime.luigid import Luigid
from recrawl.tasks.steps import StepTask

_NEEDED = {
    "core": {"rpc-log-retries": "false"},
    "scheduler": {
        "retry_delay": "0",  # A lane that dies runs again at once.
        # Only a local scheduler reads this, and would drop its own worker when the clock jumps
        # ahead, as it does after a laptop's sleep.
        "worker_disconnect_delay": "inf",
    },
    "worker": {
        "check_complete_on_run": "true",
        # In the main process, Ctrl-C could be swallowed by one of curl's callbacks.
        "force_multiprocessing": "true",
        "no_install_shutdown_handler": "false",
        "timeout": "0",  # A lane has its watchdog, and may rightly run for hours.
    },
}
_ASK_EVERY = 0.5
_ATTEMPTS = 3  # A task may fail elsewhere between two of our questions.


class NoMoreWork(TryAgain):
    """The scheduler has ended this worker's part, though no task of it has failed."""


def prepare(worker_id: str) -> None:
    """Sets up Luigi in a process that is ours."""
    # Luigi reads rpc-log-retries, but does not declare it. It has checked the user's keys by now.
    warnings.simplefilter("ignore", UnconsumedParameterWarning)
    for section, values in _NEEDED.items():
        for key, value in values.items():
            get_config().set(section, key, value)
    # Without a fixed ID, luigid would list a new worker for each stage.
    get_config().set("worker", "id", f"recrawl on {socket.gethostname()}, {worker_id[-8:]}")


def complete(tasks: Sequence[StepTask], luigid: Luigid | None) -> None:
    """Returns once the tasks are complete, whichever workers have run them.

    Unless they are light, this worker runs one at a time, since
    each may take all of database.memory_limit.
    """
    is_own = any(task.is_for_each_worker for task in tasks)
    left = attempts = _ATTEMPTS if luigid and not is_own else 1
    while tasks := [task for task in tasks if not task.complete()]:
        if not left:
            raise _refusal(tasks[0], luigid)
        try:
            luigi.build(
                tasks, **({} if all(task.step.is_light for task in tasks) else {"workers": 1})
            )
        finally:
            processes.await_children()
        failures.channel().raise_first()
        if luigid and attempts > 1 and luigid.is_running(tasks):
            left = attempts
            time.sleep(_ASK_EVERY)
        else:
            left -= 1


def _refusal(task: StepTask, luigid: Luigid | None) -> NoMoreWork:
    if not luigid:
        name = type(task).__name__
        return NoMoreWork(f"Luigi stopped before the end of {name}. {failures.RESUME}")
    return NoMoreWork(
        "luigid gives this worker no more work. It was restarted, or told to, or lacks the "
        f"[scheduler] settings of recrawl's luigi.cfg. {failures.RESUME}"
    )
