"""How a run's processes end, and with what exit code."""

import atexit
import logging
import mmap
import multiprocessing
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType

from checkpoints.locks import RunLock
from recrawl import terminal

log = logging.getLogger("recrawl.tasks")

TRY_AGAIN = os.EX_TEMPFAIL


class RunProcesses:
    """What the processes of one run share. It must be made before they fork."""

    def __init__(self) -> None:
        self.lock = RunLock()
        self.is_unknown_to_luigi = False
        """Whether the run has failed outside of any task."""
        self._exit_code = mmap.mmap(-1, 1)
        self._has_started = mmap.mmap(-1, 1)

    def is_first_start(self) -> bool:
        """True only once, though Luigi starts a task anew in a new process after each yield."""
        is_first, self._has_started[0] = not self._has_started[0], 1
        return is_first

    @property
    def exit_code(self) -> int:
        """It is 0 until a process of the run has reported a failure."""
        return self._exit_code[0]

    def halt(self, exit_code: int) -> None:
        self._exit_code[0] = self.exit_code or exit_code


RUNS: dict[str, RunProcesses] = {}


def halt_all(exit_code: int) -> None:
    for processes in RUNS.values():
        processes.halt(exit_code)


def take_over_exit(arguments: list[str]) -> None:
    """For the `luigi` command: no traceback after Ctrl-C or SIGTERM, and our own exit codes."""
    usual_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if issubclass(kind, KeyboardInterrupt):
            halt_all(1)
            terminal.show_messages()
            log.info("Stopped. To resume: %s", shlex.join(["luigi", *arguments]))
        else:
            usual_hook(kind, error, trace)

    def interrupt(*_: object) -> None:
        # Once only, as a second would cut short the wait for the lanes.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    sys.excepthook = hook
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    os.register_at_fork(after_in_child=_leave_signals_to_parent)
    atexit.register(_correct_exit_code)


def _leave_signals_to_parent() -> None:
    """Ctrl-C reaches the whole group. The parent reports it, and ends its children."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _correct_exit_code() -> None:
    """Exits with 75 if the failure may pass. Luigi has one code for all failures that it knows."""
    for processes in RUNS.values():
        if processes.exit_code == TRY_AGAIN or processes.is_unknown_to_luigi:
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(processes.exit_code)


def follow_parent() -> None:
    """Ends this process when its parent dies. Luigi would leave a killed run's lanes crawling."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)


def note_termination() -> Callable[[], bool]:
    """From now on SIGTERM only makes the returned function say true."""
    received: list[int] = []
    if multiprocessing.parent_process():
        signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    return lambda: bool(received)
