"""The smaller groups of settings. The crawl and the analysis each have a file of their own."""

import math
from dataclasses import dataclass

from recrawl.settings import syntax
from recrawl.settings.declaring import setting

SUSPECT_KINDS = ("soft_404", "parked", "placeholder", "login_wall", "consent_wall", "needs_script")


@dataclass(frozen=True)
class ListSettings:
    column: str | None = setting(
        "none",
        syntax.optional(str),
        "Name or number of the column with the URLs; 0 takes each whole line, and none finds "
        "the column",
        reads_list=True,
    )
    priority: str | None = setting(
        "none",
        syntax.optional(str),
        "Name or number of the column with priorities; none takes a column named priority, if "
        "there is one",
        reads_list=True,
    )
    scheme: str = setting(
        "https",
        syntax.choice("https", "http"),
        "Scheme to put before the entries that have none: https or http",
        reads_list=True,
    )
    encoding: str = setting(
        "utf-8",
        syntax.encoding,
        "Text encoding of the list, used if the file has no byte order mark",
        reads_list=True,
        redoes=("import", "prefixes"),
    )


@dataclass(frozen=True)
class ArchiveSettings:
    from_: str | None = setting(
        "none",
        syntax.optional(syntax.date),
        "With --archives, the first date whose captures count, such as 2019, 2019-05-17 or "
        "2019-05-17T08:30",
        redoes=("captures",),
    )
    until: str | None = setting(
        "none",
        syntax.optional(syntax.date),
        "The last date whose captures count. A year, a month or a day counts to its end",
        redoes=("captures",),
    )
    capture: str = setting(
        "latest",
        syntax.choice("latest", "earliest"),
        "Which of a URL's captures between those dates counts: latest or earliest",
        redoes=("captures", "identity"),
    )
    sites: str | None = setting(
        "none",
        syntax.optional(syntax.items_or_file),
        "Domains, endings such as .lu, or prefixes, with commas between them or in a file. Only "
        "their captures count",
        redoes=("slice",),
        by_content=True,
        has_items=True,
    )
    base_url: str = setting(
        "https://data.commoncrawl.org/",
        syntax.archive_url,
        "Where commoncrawl: reads, such as a mirror or s3://commoncrawl",
    )

    @property
    def period(self) -> tuple[float, float]:
        """The first second whose captures count, and the first one after those."""
        first = syntax.period(self.from_)[0] if self.from_ else -math.inf
        return first, syntax.period(self.until)[1] if self.until else math.inf


@dataclass(frozen=True)
class FocusSettings:
    on_topic: str | None = setting(
        "none",
        syntax.optional(syntax.folder),
        "Folder of example pages that are on the topic of a focused crawl",
        is_private=True,
        frozen=True,
        redoes=("training",),
    )
    off_topic: str | None = setting(
        "none",
        syntax.optional(syntax.folder),
        "Folder of example pages that are off that topic",
        is_private=True,
        frozen=True,
        redoes=("training",),
    )
    scorer: str | None = setting(
        "none",
        syntax.optional(str),
        "MODULE:FUNCTION of your own that scores a page from 0 to 1, in place of the two folders",
        frozen=True,
        redoes=("training",),
    )

    @property
    def is_on(self) -> bool:
        return bool(self.on_topic or self.scorer)


@dataclass(frozen=True)
class NetworkSettings:
    identity: str = setting(
        "page",
        syntax.choice("page", "url"),
        "What a node is: a real page with all its URLs (page), or any URL that answers (url). A "
        "refresh takes its previous crawl's",
        redoes=("captures", "identity", "graph"),
        shapes=True,
    )
    drop: str | None = setting(
        ",".join(SUSPECT_KINDS[:-1]),
        syntax.optional(syntax.some_of(*SUSPECT_KINDS)),
        "The kinds of suspect that are no nodes when the identity is page, or none",
        has_items=True,
        redoes=("identity",),
        shapes=True,
    )
    signs: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "TOML file of further words, providers and URL parameters by which false pages and "
        "copies are known",
        redoes=("identity",),
        names_file=True,
        by_content=True,
        shapes=True,
    )
    include: str | None = setting(
        "none",
        syntax.optional(str),
        "Regular expression that must match somewhere in a node's URL",
        redoes=("graph",),
        shapes=True,
    )
    exclude: str | None = setting(
        "none",
        syntax.optional(str),
        "Regular expression for URLs that are no nodes",
        redoes=("graph",),
        shapes=True,
    )
    nodes: str = setting(
        "reached",
        syntax.choice("reached", "list"),
        "Which URLs are nodes: the listed ones and those that they lead to (reached), or only "
        "the listed ones (list)",
        redoes=("graph",),
        shapes=True,
    )
    redirects: str = setting(
        "keep",
        syntax.choice("keep", "merge"),
        "Keep each HTTP redirect as a node (keep), or fold it into the page where its chain "
        "ends (merge). Set or changed without network.identity, it implies url",
        redoes=("identity", "graph"),
        shapes=True,
    )
    links: str = setting(
        "all",
        syntax.choice("all", "cross-site"),
        "Which links are edges: all of them (all), or only those between two registered "
        "domains (cross-site)",
        redoes=("graph", "sites"),
        shapes=True,
    )
    position: str = setting(
        "all",
        syntax.choice("all", "content"),
        "Which links count, between pages and between sites: all of them (all), or only those in "
        "a page's main content (content)",
        redoes=("graph", "sites"),
        shapes=True,
    )


@dataclass(frozen=True)
class SiteSettings:
    file: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "Table of your own sites, with the columns prefix and site, and any others. A URL that no "
        "prefix matches belongs to its domain",
        redoes=("prefixes",),
        by_content=True,
    )
    cited_by: int | None = setting(
        "none",
        syntax.optional(syntax.count(1)),
        "A site with no fetched page joins the network of sites if this many sites link to it",
        redoes=("sites",),
    )


@dataclass(frozen=True)
class SearchSettings:
    languages: str = setting(
        "de,en",
        syntax.languages,
        "Codes of the languages whose pages are indexed",
        has_items=True,
        redoes=("index",),
    )
    thesaurus: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "File of synonyms in OpenThesaurus's text format, which widen a query's words",
        is_private=True,
    )


@dataclass(frozen=True)
class DatabaseSettings:
    memory_limit: int = setting(
        "4GB",
        syntax.size("256MB"),
        "Memory for the SQL stages. Beyond it they spill to the workdir. Each thread needs 250MB",
    )
