"""What a worker under luigid needs beyond what Luigi does."""

import logging
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from luigi.cmdline_parser import CmdlineParser
from luigi.interface import core
from luigi.rpc import RPCError

from recrawl import terminal
from recrawl.crawl.state.heartbeats import Heartbeat
from recrawl.storage.workdir import Workdir
from tasks.runtime.processes import RUNS, TRY_AGAIN, halt_all

log = logging.getLogger("recrawl.tasks")

_REPORT_EVERY = 1.0
_WARN_EVERY = 600.0


def is_under_luigid() -> bool:
    return CmdlineParser.get_instance() is not None and not core().local_scheduler


@contextmanager
def reporting(task: Any, progress: Callable[[], tuple[float, str]]) -> Iterator[None]:
    """Sends a lane's progress to luigid, from a thread so that a slow luigid holds up nothing."""
    ended = threading.Event()
    set_percentage, set_message = task.set_progress_percentage, task.set_status_message

    def report() -> None:
        while not ended.wait(_REPORT_EVERY):
            share, text = progress()
            with suppress(RPCError):
                set_message(text)
                set_percentage(round(100 * share, 1))

    if is_under_luigid():
        threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def leave(workdir: Workdir, run_id: str) -> None:
    """Runs at exit, and decides whether the worker succeeds, joins the run again or fails.

    Luigi itself ends a worker that luigid has forgotten as if all were well.
    """
    heartbeat, processes = Heartbeat(workdir, run_id), RUNS[run_id]
    if not heartbeat.exists:
        return
    for child in multiprocessing.active_children():
        child.join()
    is_lost = heartbeat.is_lost
    heartbeat.remove()
    if processes.exit_code:
        return
    terminal.show_messages()
    if workdir.manifest().runs[-1].finished:
        sys.stdout.flush()
        os._exit(0)
    if is_lost:
        log.warning("This worker was silent for too long, and now joins the run anew.")
        os.execv(sys.executable, sys.orig_argv)
    log.error(
        "luigid gives this worker no more work. It was restarted, or told to, or lacks the "
        "[scheduler] settings of recrawl's luigi.cfg. The same command resumes."
    )
    processes.halt(TRY_AGAIN)


@lru_cache(maxsize=1)
def _warn_of_silence(url: str, _period: float) -> None:
    terminal.show_messages()
    log.warning("luigid does not answer at %s", url)


def _put_luigid_s_silence_in_words(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if str(record.msg).startswith(("Failed connecting to remote", "Failed pinging scheduler")):
        # Each lane's reports meet the same silence as the worker's pings.
        if record.args and not multiprocessing.parent_process():
            _warn_of_silence(*record.args, time.monotonic() // _WARN_EVERY)
    elif isinstance(error, RPCError):
        if not all(processes.exit_code for processes in RUNS.values()):
            log.error("luigid cannot be reached. Start it, and the same command resumes.")
        halt_all(TRY_AGAIN)
    else:
        return True
    return False


logging.getLogger("luigi-interface").addFilter(_put_luigid_s_silence_in_words)
