"""Offers each declared setting as a flag and as a key of luigi.cfg."""

import configparser
import difflib
from collections.abc import Iterable
from typing import Any

import luigi
from luigi.cmdline_parser import CmdlineParser
from luigi.configuration import get_config

from recrawl import settings
from recrawl.errors import RecrawlError


def _register_flags(section: str) -> None:
    parameters = {
        key.removeprefix(f"{section}."): luigi.OptionalParameter(
            default=None,
            description=f"{setting.help} (default: {setting.default})",
            always_in_help=True,
        )
        for key, setting in settings.DECLARED.items()
        if key.startswith(f"{section}.")
    }
    type(section, (luigi.Config,), parameters)


for _section in settings.GROUPS:
    _register_flags(_section)


def given_settings() -> dict[str, Any]:
    """The settings that luigi.cfg or a flag names. Unlike Luigi, it refuses an unknown key."""
    _refuse_misspelt_sections()
    texts = {
        f"{section}.{key}": text
        for section in settings.GROUPS
        for key, text in _configured(section).items()
    }
    if command_line := CmdlineParser.get_instance():
        for key in settings.DECLARED:
            if (text := getattr(command_line.known_args, key.replace(".", "_"))) is not None:
                texts[key] = text
    return settings.parse(texts)


def refuse_unknown_keys(section: str, known: Iterable[str]) -> None:
    if unknown := _configured(section).keys() - set(known):
        raise RecrawlError(
            f"[{section}] in luigi.cfg has no key {min(unknown)}. It takes {', '.join(known)}."
        )


def _configured(section: str) -> dict[str, str]:
    config = get_config()
    if not config.has_section(section):
        return {}
    try:
        keys = config.options(section) - config.defaults().keys()
        return {key.replace("-", "_"): config.get(section, key) for key in keys}
    except configparser.InterpolationError as error:
        raise RecrawlError(
            f"[{section}] {error.option} in luigi.cfg cannot be read: {error.message}"
        ) from None


def _refuse_misspelt_sections() -> None:
    """Other sections may belong to other pipelines, so only a near miss is taken for a slip."""
    for section in set(get_config().sections()) - settings.GROUPS.keys():
        for meant in difflib.get_close_matches(section.lower(), settings.GROUPS, cutoff=0.8):
            if any(f"{meant}.{key}" in settings.DECLARED for key in _configured(section)):
                raise RecrawlError(f"luigi.cfg has a section [{section}]. Did you mean [{meant}]?")
