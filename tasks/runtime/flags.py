"""Offers each declared setting as a flag, as a key of luigi.cfg and in a task's `settings`."""

import configparser
import difflib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import luigi
from luigi.configuration import get_config

from recrawl import settings
from recrawl.errors import RecrawlError

_NEAR_MISS = 0.75


class SettingsParameter(luigi.DictParameter):
    """The order of its keys, and whether a path is text, make no other task."""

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
        taken = _flags_of(frozenset(_subclasses(luigi.Task)) - {cls})
        return [(name, value) for name, value in _PARAMETERS.items() if name not in taken]


def _subclasses(kind: type[luigi.Task]) -> Iterator[type[luigi.Task]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


@lru_cache(maxsize=1)
def _flags_of(kinds: frozenset[type[luigi.Task]]) -> set[str]:
    return {
        flag
        for kind in kinds
        for name, _ in kind.get_params()
        for flag in (name, f"{kind.get_task_family()}_{name}")
    }


def show_in_help() -> None:
    for parameter in _PARAMETERS.values():
        parameter.always_in_help = True


def given_flags() -> dict[str, str]:
    values = Flags().param_kwargs
    named = {key: values.get(key.replace(".", "_")) for key in settings.DECLARED}
    return {key: text for key, text in named.items() if text is not None}


def configured() -> dict[str, str]:
    """The settings in luigi.cfg. Other keys in their sections may belong to another pipeline."""
    return {
        key: _read(section, option)
        for section in settings.GROUPS
        for key, option in _options(section).items()
        if key in settings.DECLARED
    }


def slips(task: type[luigi.Task], *, is_strict: bool = False) -> Iterator[str]:
    """What in luigi.cfg seems meant for us, and is misspelt. Luigi would ignore it.

    A host may have a section `[database]` or a task `Crawl` of its own, so only a near miss counts.
    If `is_strict`, so does any unknown key in `[crawl]` or beside one of ours.
    """
    for section in get_config().sections():
        if section in settings.GROUPS:
            yield from _unknown_settings(section, is_strict)
        elif section == task.get_task_family():
            known = sorted(task.get_param_names())
            for name in sorted({key.partition(".")[2] for key in _options(section)} - {*known}):
                yield f"[{section}] in luigi.cfg has no key {name}. It takes {', '.join(known)}."
        elif is_strict:
            yield from _misspelt_section(section)


def _unknown_settings(section: str, is_strict: bool) -> Iterator[str]:
    names = [key.partition(".")[2] for key in settings.DECLARED if key.startswith(f"{section}.")]
    keys = _options(section).keys()
    is_all_ours = is_strict and (section == "crawl" or any(keys & settings.DECLARED.keys()))
    for key in sorted(keys - settings.DECLARED.keys()):
        if is_all_ours or difflib.get_close_matches(key.partition(".")[2], names, 1, _NEAR_MISS):
            yield settings.unknown(key)


def _misspelt_section(section: str) -> Iterator[str]:
    names = [key.partition(".")[2] for key in _options(section)]
    for meant in difflib.get_close_matches(section.lower(), settings.GROUPS, cutoff=_NEAR_MISS):
        if any(f"{meant}.{name}" in settings.DECLARED for name in names):
            yield f"luigi.cfg has a section [{section}]. Did you mean [{meant}]?"


def _options(section: str) -> dict[str, str]:
    """The options of a section as they are written, by their keys as settings."""
    config = get_config()
    written = config.options(section) if config.has_section(section) else ()
    return {
        f"{section}.{option.replace('-', '_')}": option
        for option in written
        if option not in config.defaults()
    }


def _read(section: str, option: str) -> str:
    try:
        return str(get_config().get(section, option))
    except configparser.InterpolationError as error:
        raise RecrawlError(
            f"[{section}] {option} in luigi.cfg cannot be read: {error.message}"
        ) from None
