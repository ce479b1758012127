"""What our tasks need of Luigi. An installed copy has no luigi.cfg, so it is set here."""

import argparse

from luigi.configuration import get_config

from tasks.runtime.processes import take_over_exit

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
    # A lane that dies runs again at once. Every other task has one attempt.
    "scheduler": {"retry_delay": "0", "retry_count": "1"},
    "worker": {
        "check_complete_on_run": "true",
        # In the main process, Ctrl-C could be swallowed by one of curl's callbacks.
        "force_multiprocessing": "true",
    },
}
_PATHS = ("urls", "previous", "edges", "nodes", "workdir")
_SCHEDULER_KEYS = ("scheduler_url", "scheduler_host", "scheduler_port")


def set_luigi_defaults(arguments: list[str]) -> None:
    """With one exception, sets only what neither luigi.cfg nor a flag has set."""
    for section, values in _DEFAULTS.items():
        for key, value in values.items():
            _set_default(section, key, value)
    # In this process only a local scheduler reads it, and would drop its own worker when the clock
    # jumps ahead, as it does after a laptop's sleep.
    get_config().set("scheduler", "worker_disconnect_delay", "inf")
    flags = _core_flags(arguments)
    if flags["module"]:  # The `luigi` command, and not a program that calls `luigi.build`.
        _refuse_slips(flags)
        take_over_exit(arguments)
        # `local_scheduler` would silently beat a named scheduler.
        if not any(flags[key] or _names_scheduler(key) for key in _SCHEDULER_KEYS):
            _set_default("core", "local_scheduler", "true")


def _refuse_slips(flags: dict[str, str | None]) -> None:
    """Refuses values that Luigi would meet with a traceback, with silence, or by ignoring them."""
    for name in ("workers", "sample"):
        if (text := flags[name]) is not None and not (text.isdecimal() and int(text)):
            raise SystemExit(f"error: --{name} is {text!r}, but must be a whole number from 1.")
    for name in (*_PATHS, "refetch"):
        if flags[name] == "":
            raise SystemExit(f"error: --{name} is empty.")


def _set_default(section: str, key: str, value: str) -> None:
    if not _is_configured(section, key):
        get_config().set(section, key, value)


def _is_configured(section: str, key: str) -> bool:
    return any(get_config().has_option(section, name) for name in (key, key.replace("_", "-")))


def _names_scheduler(key: str) -> bool:
    return _is_configured("core", key) or _is_configured("core", f"default_{key}")


def _core_flags(arguments: list[str]) -> dict[str, str | None]:
    """Parses a few flags early, as Luigi has not done so when it imports the pipeline."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for key in ("module", "workers", "sample", "refetch", *_PATHS, *_SCHEDULER_KEYS):
        parser.add_argument("--" + key.replace("_", "-"), nargs="?")
    return vars(parser.parse_known_args(arguments)[0])
