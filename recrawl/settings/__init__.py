"""Every setting, declared once: its default, its syntax, its kind and its help."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.settings import syntax
from recrawl.settings.analysis import AnalysisSettings
from recrawl.settings.crawl import CrawlSettings as CrawlSettings
from recrawl.settings.declaring import Kind, Setting, declared, setting


@dataclass(frozen=True)
class ListSettings:
    column: str | None = setting(
        "none",
        syntax.optional(str),
        "Name or number of the column with the URLs; 0 is the whole line, and none finds it",
        Kind.LIST,
    )
    priority: str | None = setting(
        "none",
        syntax.optional(str),
        "Name or number of the column with priorities; none takes one named priority",
        Kind.LIST,
    )
    scheme: str = setting(
        "https", syntax.choice("https", "http"), "Put before entries that have none", Kind.LIST
    )
    encoding: str = setting("utf-8", syntax.encoding, "Of a list without a BOM", Kind.LIST)


@dataclass(frozen=True)
class FocusSettings:
    on_topic: str | None = setting(
        "none", syntax.optional(syntax.folder), "Folder of example pages on the topic", Kind.FROZEN
    )
    off_topic: str | None = setting(
        "none", syntax.optional(syntax.folder), "Folder of example pages off it", Kind.FROZEN
    )
    scorer: str | None = setting(
        "none",
        syntax.optional(str),
        "MODULE:FUNCTION that scores a page from 0 to 1, in place of the folders",
        Kind.FROZEN,
    )

    @property
    def is_on(self) -> bool:
        return bool(self.on_topic or self.scorer)


@dataclass(frozen=True)
class NetworkSettings:
    nodes: str = setting(
        "reached",
        syntax.choice("reached", "list"),
        "reached, or list to keep only listed URLs, without the targets of their redirects",
        Kind.REBUILDING,
    )
    redirects: str = setting(
        "keep",
        syntax.choice("keep", "merge"),
        "keep, or merge to fold each HTTP redirect into the page where its chain ends",
        Kind.REBUILDING,
    )
    links: str = setting(
        "all",
        syntax.choice("all", "cross-site"),
        "all, or cross-site to keep only links between registered domains",
        Kind.REBUILDING,
    )


@dataclass(frozen=True)
class SearchSettings:
    languages: str = setting(
        "de,en", syntax.languages, "Codes of the languages whose pages are indexed", Kind.REBUILDING
    )
    thesaurus: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "File of synonyms in OpenThesaurus's text format, which widen a query's words",
    )


@dataclass(frozen=True)
class DatabaseSettings:
    memory_limit: int = setting(
        "4GB",
        syntax.size("256MB"),
        "Memory for the SQL stages, which spill to the workdir beyond it. Each thread needs 250MB",
    )


GROUPS: dict[str, type] = {
    "list": ListSettings,
    "crawl": CrawlSettings,
    "focus": FocusSettings,
    "network": NetworkSettings,
    "analysis": AnalysisSettings,
    "search": SearchSettings,
    "database": DatabaseSettings,
}
DECLARED: dict[str, Setting] = {
    f"{section}.{name}": declaration
    for section, group in GROUPS.items()
    for name, declaration in declared(group).items()
}
DEFAULTS = {key: known.parse(known.default) for key, known in DECLARED.items()}


@dataclass(frozen=True)
class Settings:
    list: ListSettings
    crawl: CrawlSettings
    focus: FocusSettings
    network: NetworkSettings
    analysis: AnalysisSettings
    search: SearchSettings
    database: DatabaseSettings

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """From values by full key, as in the manifest. A missing one has its default."""
        groups: dict[str, dict[str, Any]] = {section: {} for section in GROUPS}
        for key in DECLARED.keys() & values.keys():
            section, name = key.split(".")
            groups[section][name] = values[key]
        return cls(**{section: GROUPS[section](**given) for section, given in groups.items()})


def parse(texts: Mapping[str, str]) -> dict[str, Any]:
    """Check settings as a user typed them."""
    values = {}
    for key, text in texts.items():
        if key not in DECLARED:
            guess = difflib.get_close_matches(key, DECLARED, n=1, cutoff=0)[0]
            raise RecrawlError(f"There is no setting {key}. Did you mean {guess}?")
        try:
            values[key] = DECLARED[key].parse(text.strip())
        except ValueError as expected:
            typed = re.sub(r".*@", "...@", text) if key == "crawl.proxy" else text
            raise RecrawlError(f"{key} is {typed!r}, but must be {expected}.") from None
    return values


def flag(key: str) -> str:
    return "--" + key.replace(".", "-").replace("_", "-")


def shown(value: object) -> str:
    """A value as a user would type it."""
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
