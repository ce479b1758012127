"""The smaller groups of settings. The crawl and the analysis each have a file of their own."""

from dataclasses import dataclass

from recrawl.settings import syntax
from recrawl.settings.declaring import Kind, setting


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
