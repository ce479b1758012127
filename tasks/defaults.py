"""What our tasks need of Luigi. An installed copy has no luigi.cfg, so it is set here."""

import argparse

from luigi.configuration import get_config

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
    "worker": {"check_complete_on_run": "true"},
}
_SCHEDULER_KEYS = ("scheduler_url", "scheduler_host", "scheduler_port")


def set_luigi_defaults(arguments: list[str]) -> None:
    """Whatever luigi.cfg or a flag says comes first."""
    for section, values in _DEFAULTS.items():
        for key, value in values.items():
            _set_default(section, key, value)
    if _needs_local_scheduler(arguments):
        _set_default("core", "local_scheduler", "true")


def _set_default(section: str, key: str, value: str) -> None:
    if not _is_configured(section, key):
        get_config().set(section, key, value)


def _is_configured(section: str, key: str) -> bool:
    return any(get_config().has_option(section, name) for name in (key, key.replace("_", "-")))


def _needs_local_scheduler(arguments: list[str]) -> bool:
    """`local_scheduler` silently beats a named scheduler, so it is set only when none is named.

    A program that calls `luigi.build` names its own, which we cannot see from here.
    """
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for key in ("module", *_SCHEDULER_KEYS):
        parser.add_argument("--" + key.replace("_", "-"), nargs="?")
    flags = vars(parser.parse_known_args(arguments)[0])
    return bool(flags["module"]) and not any(
        flags[key] or _is_configured("core", key) or _is_configured("core", f"default_{key}")
        for key in _SCHEDULER_KEYS
    )
