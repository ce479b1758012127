"""The child process of `recrawl.runs.child`. It stands in for the `luigi` command."""

import os
import signal
import threading
from contextlib import nullcontext
from typing import Any

from luigi.configuration import get_config

import pipeline
from recrawl.tasks.public import RecrawlNetworkTask, RecrawlTask, StoredNetwork
from recrawl.tasks.runtime import command, flags
from recrawl.terminal import log


def main(order: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C means is for the parent to say.
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    command.run(lambda: _carry_out(order), signal.SIGTERM)


def _carry_out(order: dict[str, Any]) -> str:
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
    # A host may start several later tasks at once, and two that record a run would collide.
    is_later = not isinstance(task, RecrawlNetworkTask) and task.folder.manifest_file.exists()
    with task.folder.lock(".later-task") if is_later else nullcontext():
        return task.carry_out()


def _stop_with_parent() -> None:
    while os.read(0, 1):  # The pipe closes when the parent ends, however that happens.
        pass
    os.kill(os.getpid(), signal.SIGTERM)
