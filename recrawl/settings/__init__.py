"""Every setting is declared once, with its default, its syntax, its help and its effects."""

import difflib
import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import PurePath
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.settings.analysis import AnalysisSettings
from recrawl.settings.crawl import CrawlSettings
from recrawl.settings.declaring import Setting, declared, field_name
from recrawl.settings.groups import (
    ArchiveSettings,
    DatabaseSettings,
    FocusSettings,
    ListSettings,
    NetworkSettings,
    SearchSettings,
    SiteSettings,
)
from recrawl.terminal import is_unicode

__all__ = ["ArchiveSettings", "CrawlSettings", "FocusSettings", "ListSettings", "NetworkSettings"]


@dataclass(frozen=True)
class Settings:
    list: ListSettings
    crawl: CrawlSettings
    archive: ArchiveSettings
    focus: FocusSettings
    network: NetworkSettings
    sites: SiteSettings
    analysis: AnalysisSettings
    search: SearchSettings
    database: DatabaseSettings

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """Takes values by their full keys, as the manifest has them. A missing one is a default."""
        groups: dict[str, dict[str, Any]] = {section: {} for section in GROUPS}
        for key in DECLARED.keys() & values.keys():
            section, name = key.split(".")
            groups[section][field_name(name)] = values[key]
        return cls(**{section: GROUPS[section](**given) for section, given in groups.items()})

    def __getitem__(self, key: str) -> Any:
        section, name = key.split(".")
        return getattr(getattr(self, section), field_name(name))

    @property
    def makes_checks(self) -> bool:
        checks = self.crawl.checks
        return checks == "on" or (checks == "auto" and self.network.identity == "page")

    @property
    def takes_shortcuts(self) -> bool:
        """A WARC file is to hold every answer, and a shortcut may stand for two redirects."""
        crawl = self.crawl
        is_wanted = crawl.shortcuts and self.network.identity == "page"
        return is_wanted and not crawl.warc and crawl.max_redirects >= 2

    def for_stage(self, stage: str) -> dict[str, Any]:
        """The values that a stage depends on, by their names without the group."""
        return {key.partition(".")[2]: self[key] for key in redoing(stage)}


GROUPS: dict[str, Any] = {group.name: group.type for group in fields(Settings)}
DECLARED: dict[str, Setting] = {
    f"{section}.{name}": declaration
    for section, group in GROUPS.items()
    for name, declaration in declared(group).items()
}
DEFAULTS = {key: known.parse(known.default) for key, known in DECLARED.items()}


def redoing(stage: str) -> list[str]:
    """The keys of the settings that the result of a stage depends on."""
    return [key for key, known in DECLARED.items() if stage in known.redoes]


def parse(texts: Mapping[str, str]) -> dict[str, Any]:
    """Check settings as a user typed them."""
    values = {}
    for key, text in texts.items():
        if key not in DECLARED:
            raise RecrawlError(unknown(key))
        try:
            values[key] = DECLARED[key].parse(text.strip())
        except ValueError as expected:
            if key in ("crawl.headers", "archive.base_url"):  # A refused value may be a secret.
                raise RecrawlError(f"{key} must be {expected}.") from None
            typed = re.sub(r".*@", "...@", text) if key == "crawl.proxy" else text
            raise RecrawlError(f"{key} is {typed!r}, but must be {expected}.") from None
        if not is_unicode(str(values[key])):
            raise RecrawlError(f"{key} is {values[key]!r}, which is not UTF-8.")
    return values


def unknown(key: str) -> str:
    guess = difflib.get_close_matches(key, DECLARED, n=1, cutoff=0)[0]
    return f"There is no setting {key}. Did you mean {guess}?"


def as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    """Settings from a program, as a user would type them."""
    if not isinstance(values, Mapping):
        raise RecrawlError(f'settings is {values!r}, but must be like {{"crawl.delay": 2}}.')
    for key, value in values.items():
        is_several = isinstance(value, Collection) and not isinstance(value, str)
        if is_several and key in DECLARED and not DECLARED[key].has_items:
            raise RecrawlError(
                f"{key} takes one value, and not a {type(value).__name__}. In a regular "
                "expression, put | between the alternatives."
            )
    return {str(key): _as_text(value) for key, value in values.items()}


def _as_text(value: object) -> str:
    if isinstance(value, set | frozenset):
        return _as_text(sorted(value))
    if isinstance(value, Mapping):
        # What would begin another header is made a character that no header may have.
        return "\n".join(re.sub(r"[\n|]", "\0", f"{name}: {text}") for name, text in value.items())
    if isinstance(value, list | tuple):
        return "\n".join(map(str, value))
    if inspect.isfunction(value):
        return f"{value.__module__}:{value.__qualname__}"
    # A program may write a count as 1e6, which is a float.
    return shown(int(value) if isinstance(value, float) and value.is_integer() else value)


def flag(key: str) -> str:
    return "--" + key.replace(".", "-").replace("_", "-")


def shared(key: str, value: Any) -> Any:
    """A value as others may see it: a file by its name alone, and no address of the user's."""
    known = DECLARED.get(key)
    if value is None or not (known and (known.is_private or known.names_file or known.by_content)):
        return value
    if key == "crawl.headers":  # These decide which version of a page is served.
        return " | ".join(
            re.sub(r"(?i)^(?!accept)(.*?):.*", r"\1", it) for it in value.split(" | ")
        )
    if PurePath(value).is_absolute():
        return PurePath(value).name
    return "given" if known.is_private else value


def shown(value: object) -> str:
    """A value as a user would type it."""
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
