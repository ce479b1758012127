"""How a run's processes end when it is stopped. The journals need no goodbye."""

import logging
import multiprocessing
import os
import shlex
import signal
import sys
import threading
from types import TracebackType

from recrawl import terminal

log = logging.getLogger("recrawl.tasks")


def stop_quietly(arguments: list[str]) -> None:
    """Ctrl-C and SIGTERM end the `luigi` command with the way to resume, and no traceback."""
    usual_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if issubclass(kind, KeyboardInterrupt):
            terminal.show_messages()
            log.info("Stopped. To resume: %s", shlex.join(["luigi", *arguments]))
        else:
            usual_hook(kind, error, trace)

    sys.excepthook = hook
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def follow_parent() -> None:
    """Luigi would leave the task processes of a killed run crawling."""
    if parent := multiprocessing.parent_process():
        # Ctrl-C reaches the whole group. The parent reports it, and ends its children.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)
