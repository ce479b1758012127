"""The `luigi` command with one of our tasks as its root. Only then is the process ours."""

import argparse
import json
import logging
import multiprocessing
import os
import shlex
import signal
import sys
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

import luigi
from luigi.configuration import get_config
from luigi.interface import core
from luigi.retcodes import retcode
from luigi.worker import worker

from recrawl import terminal
from recrawl.errors import RecrawlError, TryAgain
from recrawl.tasks.runtime import failures, flags, job, processes

if TYPE_CHECKING:
    from recrawl.tasks.public import RecrawlTask

log = logging.getLogger("recrawl.tasks")

# An installed copy has no luigi.cfg, so they are set here.
_DEFAULTS = {
    "core": {
        "log_level": "WARNING",
        # Its lock compares command lines, whatever the directory. Ours is in the workdir.
        "no_lock": "true",
    },
    # Luigi exits 0 after each of these.
    "retcode": dict.fromkeys(
        ("task_failed", "missing_data", "already_running", "scheduling_error", "not_run"), "1"
    ),
}
_PATHS = ("urls", "previous", "edges", "nodes", "workdir")
_SCHEDULER_KEYS = ("scheduler_url", "scheduler_host", "scheduler_port")

_roots: set[str] = set()
_set_aside: list[tuple[luigi.Config, str, Any]] = []


def own_process_if_root(tasks: Collection[str]) -> None:
    """Takes over signals, exit codes and Luigi's defaults if the command runs one of the tasks."""
    program, *arguments = sys.argv or [""]
    if not _is_luigi(Path(program)) or multiprocessing.parent_process():
        return
    early = _early_flags(arguments)
    if early["module"] == "pipeline" or _root_in(arguments) in tasks:
        flags.show_in_help()
        _refuse_slips(early)
        _roots.update(tasks)
        _set_defaults(early)
        _stop_quietly(arguments)


def is_root(task: luigi.Task) -> bool:
    return task.task_family in _roots and not multiprocessing.parent_process()


def keep_in_this_process(root: luigi.Task) -> None:
    """Makes Luigi run the root here, and by itself. --workers and luigid are for the inner tasks.

    Flags beat Luigi's configuration, so this changes the instances, of which Luigi keeps one each.
    """
    root.worker_timeout = 0
    for section, name, value in (
        (core(), "workers", 1),
        (core(), "local_scheduler", True),
        (worker(), "force_multiprocessing", False),
    ):
        _set_aside.append((section, name, getattr(section, name)))
        setattr(section, name, value)


def run(root: "RecrawlTask") -> None:
    while _set_aside:
        setattr(*_set_aside.pop())
    exit_codes = retcode()
    terminal.show_messages()
    failures.hide_known_tracebacks()
    try:
        if slip := next(flags.slips(type(root), is_strict=True), None):
            raise RecrawlError(slip)
        print(job.carry_out(root), flush=True)
    except (RecrawlError, OSError) as error:
        plain = failures.in_words(error)
        log.error("%s", plain)
        if isinstance(plain, TryAgain):
            exit_codes.task_failed = os.EX_TEMPFAIL
        raise


def _is_luigi(program: Path) -> bool:
    return program.name == "luigi" or program.parts[-2:] == ("luigi", "__main__.py")


def _root_in(arguments: list[str]) -> str | None:
    """The first word that is neither a flag nor a flag's value."""
    switches = {
        "--" + name.replace("_", "-")
        for name, parameter in core.get_params()
        if isinstance(parameter, luigi.BoolParameter)
    }
    for before, word in pairwise(["", *arguments]):
        is_value = before.startswith("--") and "=" not in before and before not in switches
        if not (is_value or word.startswith("-")):
            return word
    return None


def _early_flags(arguments: list[str]) -> dict[str, str | None]:
    """Parses a few flags early, as Luigi has not done so when it imports the pipeline."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for key in ("module", "workers", "sample", "refetch", "settings", *_PATHS, *_SCHEDULER_KEYS):
        parser.add_argument("--" + key.replace("_", "-"), nargs="?")
    return vars(parser.parse_known_args(arguments)[0])


def _refuse_slips(early: dict[str, str | None]) -> None:
    """Refuses values that Luigi would meet with a traceback, with silence, or by ignoring them."""
    for name in ("workers", "sample"):
        if (text := early[name]) is not None and not (text.isdecimal() and int(text)):
            raise SystemExit(f"error: --{name} is {text!r}, but must be a whole number from 1.")
    for name in (*_PATHS, "refetch"):
        if early[name] == "":
            raise SystemExit(f"error: --{name} is empty.")
    if (text := early["settings"]) is not None and not _is_json_object(text):
        example = json.dumps({"crawl.delay": 2})
        raise SystemExit(f"error: --settings is {text!r}, but must be JSON such as {example}.")


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _set_defaults(early: dict[str, str | None]) -> None:
    """Sets only what neither luigi.cfg nor a flag has set."""
    for section, values in _DEFAULTS.items():
        for key, value in values.items():
            _set_default(section, key, value)
    # `local_scheduler` would silently beat a named scheduler.
    if not any(early[key] or _names_scheduler(key) for key in _SCHEDULER_KEYS):
        _set_default("core", "local_scheduler", "true")
    # The root's own scheduler would drop its worker when the clock jumps ahead.
    get_config().set("scheduler", "worker_disconnect_delay", "inf")


def _set_default(section: str, key: str, value: str) -> None:
    if not _is_configured(section, key):
        get_config().set(section, key, value)


def _is_configured(section: str, key: str) -> bool:
    return any(get_config().has_option(section, name) for name in (key, key.replace("_", "-")))


def _names_scheduler(key: str) -> bool:
    return _is_configured("core", key) or _is_configured("core", f"default_{key}")


def _stop_quietly(arguments: list[str]) -> None:
    """After Ctrl-C or SIGTERM, says how to resume in place of a traceback."""
    usual_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if issubclass(kind, KeyboardInterrupt):
            terminal.show_messages()
            log.info("Stopped. To resume: %s", shlex.join(["luigi", *arguments]))
        else:
            usual_hook(kind, error, trace)

    sys.excepthook = hook
    processes.interrupt_on(signal.SIGINT, signal.SIGTERM)
