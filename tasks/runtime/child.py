"""The child process of `recrawl.runs.child`. It reads its job from stdin, and reports on stderr."""

import json
import logging
import os
import signal
import sys
import threading
from typing import Any

from luigi.configuration import get_config

import pipeline
from recrawl import terminal
from recrawl.errors import RecrawlError, TryAgain
from tasks.public import RecrawlTask, StoredNetwork
from tasks.runtime import flags, job, processes

log = logging.getLogger("recrawl.tasks")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C means is for the parent to say.
    processes.interrupt_on(signal.SIGTERM)
    order = json.loads(sys.stdin.readline())
    sys.path += [folder for folder in order["path"] if folder not in sys.path]
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    terminal.show_messages()
    try:
        task = _task(order)
        terminal.relay(summary=job.carry_out(task), network_file=str(task.place.network_file))
    except RecrawlError as error:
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
    settings = flags.configured() | order["arguments"]["settings"]
    get_config().clear()  # The rest of luigi.cfg is about the host's workers, and not about ours.
    task = kind(**order["arguments"] | {"settings": settings})
    for key, value in (
        ("workers", order["workers"] or task.given().get("crawl.lanes") or 1),
        ("local_scheduler", True),
        ("log_level", "WARNING"),
    ):
        get_config().set("core", key, str(value))
    return task


def _stop_with_parent() -> None:
    while os.read(0, 1):  # The pipe closes when the parent ends, however that happens.
        pass
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
