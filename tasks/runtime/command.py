"""Runs a job in a process that is ours: that of `luigi` or `recrawl`, or a child's.

If one of our tasks is the command's root, the job starts as soon as Luigi has constructed that
task, and ends the process. So --workers and luigid apply only to the job's inner tasks.
"""

import gc
import multiprocessing
import os
import shlex
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import luigi
from luigi.cmdline_parser import CmdlineParser
from luigi.configuration import get_config
from luigi.retcodes import retcode
from luigi.rpc import RPCError

from recrawl import terminal
from recrawl.errors import EXPECTED, RecrawlError, TryAgain
from recrawl.tasks.runtime import failures, flags, processes
from recrawl.terminal import log

_SCHEDULER_KEYS = ("scheduler_url", "scheduler_host", "scheduler_port")


def is_root(task: luigi.Task) -> bool:
    parser = CmdlineParser.get_instance()
    is_named = parser and parser.known_args.root_task == task.task_family in flags.PUBLIC_TASKS
    is_ours = _program() in ("luigi", "recrawl")
    return bool(is_ours and is_named and not multiprocessing.parent_process())


def _program() -> str:
    path = Path(sys.argv[0] if sys.argv else "")
    return path.parent.name if path.name == "__main__.py" else path.name


def run_root(kind: type[luigi.Task], job: Callable[[], str]) -> NoReturn:
    def checked() -> str:
        parsed = vars(CmdlineParser.get_instance().known_args)
        given = {name.removeprefix("core_"): value for name, value in parsed.items()}
        if slip := next(flags.slips(kind, given), None):
            raise RecrawlError(slip)
        # `local_scheduler` would silently beat a named scheduler.
        names = [*_SCHEDULER_KEYS, *(f"default_{key}" for key in _SCHEDULER_KEYS)]
        if not any(given.get(name) or _is_configured("core", name) for name in names):
            _set_default("core", "local_scheduler", "true")
        return job()

    run(checked, signal.SIGINT, signal.SIGTERM)


def run(job: Callable[[], str], *stops: signal.Signals) -> NoReturn:
    """Shows the job's summary or its failure, and exits. The signals `stops` interrupt it."""
    _set_default("core", "log_level", "WARNING")  # An installed copy has no luigi.cfg.
    _set_default("retcode", "task_failed", "1")
    terminal.show_messages()
    failures.hide_known_tracebacks()
    try:
        processes.interrupt_on(*stops)
        gc.freeze()  # The modules stay to the end, and sweeping them costs a tenth of a small job.
        terminal.conclude(job())
        sys.exit(0)
    except KeyboardInterrupt:
        if terminal.RELAY not in os.environ:
            log.info("Stopped. To resume: %s", shlex.join([_program(), *sys.argv[1:]]))
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        raise
    except Exception as caught:
        if not isinstance(caught, (*EXPECTED, RPCError)):
            traceback.print_exc()
        log.error("%s", error := failures.in_words(caught))
        sys.exit(os.EX_TEMPFAIL if isinstance(error, TryAgain) else retcode().task_failed)


def _set_default(section: str, key: str, value: str) -> None:
    """A flag beats this too."""
    if not _is_configured(section, key):
        get_config().set(section, key, value)


def _is_configured(section: str, key: str) -> bool:
    return any(get_config().has_option(section, name) for name in (key, key.replace("_", "-")))
