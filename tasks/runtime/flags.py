"""Offers each declared setting as a flag, as a key of luigi.cfg and in a task's `settings`."""

import configparser
import difflib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import luigi
from luigi.configuration import get_config

from recrawl import settings
from recrawl.cli.screens import SCREENS
from recrawl.errors import RecrawlError

PUBLIC_TASKS = {screen.task: screen for screen in SCREENS.values()}
_EXAMPLE = '{"crawl.delay": 2}'
_NEAR_MISS = 0.75


class OptionalIntParameter(luigi.OptionalIntParameter):
    def parse(self, input: Any) -> Any:
        """Luigi parses a flag before any code of ours runs, and would print a traceback."""
        if isinstance(input, str) and input and not _is_count(input):
            raise SystemExit(f"error: --sample is {input!r}, but must be a whole number from 1.")
        return super().parse(input)


class OptionalBoolParameter(luigi.OptionalBoolParameter):
    def parse(self, input: Any) -> Any:
        with suppress(ValueError):
            return super().parse(input)
        raise SystemExit(f"error: --undirected is {input!r}, but must be true or false.")


class OptionalPathParameter(luigi.OptionalPathParameter):
    def normalize(self, x: Any) -> Any:
        """A path would lose the second slash."""
        return x if isinstance(x, str) and "://" in x else super().normalize(x)


class SettingsParameter(luigi.DictParameter):
    """The order of its keys, and whether a path is text, make no other task."""

    def parse(self, source: Any) -> Any:
        with suppress(ValueError):
            if isinstance(found := super().parse(source), Mapping):
                return found
        raise SystemExit(f"error: --settings is {source!r}, but must be JSON such as {_EXAMPLE}.")

    def normalize(self, x: Any) -> Any:
        return super().normalize(
            {
                key: x[key] if isinstance(x.get(key), int | float) else text
                for key, text in sorted(settings.as_texts(x).items())
            }
        )


_PARAMETERS = {
    key.replace(".", "_"): luigi.OptionalParameter(
        default=None, description=f"{setting.help} (default: {setting.default})"
    )
    for key, setting in settings.DECLARED.items()
}


class Flags(type("Parameters", (), _PARAMETERS), luigi.Config):  # type: ignore[misc]
    """It has a parameter for each setting. `crawl_ip_delay` is the flag --crawl-ip-delay."""

    use_cmdline_section = False

    @classmethod
    def get_task_family(cls) -> str:
        """--help shows it before each name, as in `--crawl-delay VALUE_OF_CRAWL_DELAY`."""
        return "value_of"

    @classmethod
    def get_params(cls) -> list[tuple[str, Any]]:
        """Leaves out each flag that a task of the host has too, as argparse would refuse both."""
        taken = _of_others().flags
        usual = "".join(PUBLIC_TASKS[word].flags for word in sys.argv if word in PUBLIC_TASKS)
        for name, parameter in _PARAMETERS.items():
            parameter.always_in_help = f"{settings.flag(name)} " in usual
        return [(name, value) for name, value in _PARAMETERS.items() if name not in taken]


def _subclasses(kind: type[luigi.Task]) -> Iterator[type[luigi.Task]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


class _Names(NamedTuple):
    flags: set[str]
    keys: set[str]


def _of_others() -> _Names:
    return _names_in(frozenset(_subclasses(luigi.Task)) - {Flags})


@lru_cache(maxsize=1)
def _names_in(kinds: frozenset[type[luigi.Task]]) -> _Names:
    pairs = [(kind.get_task_family(), name) for kind in kinds for name, _ in kind.get_params()]
    return _Names(
        flags={flag for family, name in pairs for flag in (name, f"{family}_{name}")},
        keys={f"{family}.{name}" for family, name in pairs},
    )


def given_flags() -> dict[str, str]:
    values = Flags().param_kwargs
    named = {key: values.get(key.replace(".", "_")) for key in settings.DECLARED}
    return {key: text for key, text in named.items() if text is not None}


def configured() -> dict[str, str]:
    """The settings in Luigi's configuration, but for keys that a class of the host declares."""
    config, taken, found = get_config(), _of_others().keys, {}
    for key in settings.DECLARED.keys() - taken:
        section, name = key.split(".")
        for option in {name, name.replace("_", "-")} - config.defaults().keys():
            if config.has_option(section, option):
                found[key] = _read(section, option)
    return settings.as_texts(found)


def slips(task: type[luigi.Task], flags: Mapping[str, Any] | None = None) -> Iterator[str]:
    """What in luigi.cfg seems meant for us, and is misspelt. Luigi would ignore it.

    A host may have a section `[database]` or a task `Crawl` of its own, so only a near miss counts.
    With the `flags` of our command, so does any unknown key in `[crawl]` or beside one of ours.
    """
    is_strict = flags is not None
    for name, text in (flags or {}).items():
        if text == "" and name in task.get_param_names() and name != "run_id":
            yield f"--{name} is empty."
        elif name == "workers" and text is not None and not _is_count(text):
            yield f"--workers is {text!r}, but must be a whole number from 1."
    for section in get_config().sections():
        if section in settings.GROUPS:
            yield from _unknown_settings(section, is_strict)
        elif section == task.get_task_family():
            known = sorted(task.get_param_names())
            for name in sorted(_names(section) - {*known}):
                yield f"[{section}] in luigi.cfg has no key {name}. It takes {', '.join(known)}."
        elif is_strict:
            yield from _misspelt_section(section)


def _unknown_settings(section: str, is_strict: bool) -> Iterator[str]:
    names = [key.partition(".")[2] for key in settings.DECLARED if key.startswith(f"{section}.")]
    keys = {f"{section}.{name}" for name in _names(section)}
    is_all_ours = is_strict and (section == "crawl" or bool(keys & settings.DECLARED.keys()))
    for key in sorted(keys - settings.DECLARED.keys()):
        if is_all_ours or difflib.get_close_matches(key.partition(".")[2], names, 1, _NEAR_MISS):
            yield settings.unknown(key)


def _misspelt_section(section: str) -> Iterator[str]:
    for meant in difflib.get_close_matches(section.lower(), settings.GROUPS, cutoff=_NEAR_MISS):
        if any(f"{meant}.{name}" in settings.DECLARED for name in _names(section)):
            yield f"luigi.cfg has a section [{section}]. Did you mean [{meant}]?"


def _is_count(text: str) -> bool:
    return text.isdecimal() and int(text) > 0


def _names(section: str) -> set[str]:
    config = get_config()
    return {name.replace("-", "_") for name in config.options(section) - config.defaults().keys()}


def _read(section: str, option: str) -> object:
    try:
        return get_config().get(section, option)
    except configparser.InterpolationError as error:
        raise RecrawlError(
            f"[{section}] {option} in luigi.cfg cannot be read: {error.message}"
        ) from None
