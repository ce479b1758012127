"""How the processes of a job end."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable

from recrawl import machine

_STOPS = (signal.SIGINT, signal.SIGTERM)


def interrupt_on(*numbers: signal.Signals) -> None:
    """From now on the first of these signals raises KeyboardInterrupt, and forks take no notice."""

    def interrupt(*_: object) -> None:
        # Further signals are ignored, as they would cut short the wait for the lanes.
        for number in _STOPS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
    os.register_at_fork(after_in_child=_leave_signals_to_parent)


def become_child() -> None:
    """Ties a task's process to its worker. Luigi would leave a killed run's lanes crawling."""
    if parent := multiprocessing.parent_process():
        _leave_signals_to_parent()
        threading.Thread(target=_die_after, args=(parent,), daemon=True).start()
        gc.freeze()  # A collection would copy each page of memory that a fork shares.
        machine.prepare_for_pages()


def await_children() -> None:
    for child in multiprocessing.active_children():
        child.join()


def note_termination() -> Callable[[], bool]:
    """From now on SIGTERM only makes the returned function say true."""
    received: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    return lambda: bool(received)


def _leave_signals_to_parent() -> None:
    """Ctrl-C reaches the whole group. The parent reports it, and ends its children."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _die_after(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os.kill(os.getpid(), signal.SIGKILL)
