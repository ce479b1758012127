"""The child process of `recrawl.runs.child`. It carries out one job, and reports on stderr."""

import logging
import os
import signal
import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from luigi.configuration import get_config

import pipeline
from recrawl import terminal
from recrawl.errors import EXPECTED, TryAgain
from recrawl.tasks.public import RecrawlNetworkTask, RecrawlTask, StoredNetwork
from recrawl.tasks.runtime import failures, flags, job, processes

log = logging.getLogger("recrawl.tasks")


def main(order: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C means is for the parent to say.
    processes.interrupt_on(signal.SIGTERM)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    terminal.show_messages()
    try:
        task = _task(order)
        with _turn(task):
            summary = job.carry_out(task)
        terminal.relay(summary=summary, network_file=str(task.place.network_file))
    except EXPECTED as caught:
        error = failures.in_words(caught)
        log.debug("%s", error)
        terminal.relay(error=str(error), may_pass=isinstance(error, TryAgain))
        sys.exit(1)
    except KeyboardInterrupt:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)


def _task(order: dict[str, Any]) -> RecrawlTask:
    kind: type[RecrawlTask] = getattr(pipeline, order["task"], StoredNetwork)
    for slip in flags.slips(kind):
        log.warning("%s", slip)
    configured = flags.configured() if order["reads_config"] else {}
    settings = configured | order["arguments"]["settings"]
    get_config().clear()  # The rest of luigi.cfg is about the host's workers, and not about ours.
    task = kind(**order["arguments"] | {"settings": settings})
    for key, value in (
        ("workers", order["workers"] or task.given().get("crawl.lanes") or 1),
        ("local_scheduler", True),
        ("log_level", "WARNING"),
    ):
        get_config().set("core", key, str(value))
    return task


def _turn(task: RecrawlTask) -> AbstractContextManager[None]:
    """A host may start several later tasks at once, and two that record a run would collide."""
    if isinstance(task, RecrawlNetworkTask) or not task.place.manifest_file.exists():
        return nullcontext()
    return task.place.lock(".later-task")


def _stop_with_parent() -> None:
    while os.read(0, 1):  # The pipe closes when the parent ends, however that happens.
        pass
    os.kill(os.getpid(), signal.SIGTERM)
