"""The stored tables. Each class is a row in Python and in a journal, and gives Parquet's columns.

Times are seconds since 1970, UTC. A new field needs a default, which older rows then have. A field
that has been released is never renamed, removed or given another type.

A clock may be set back, so which of two rows is later goes by `round_number` first, and only then
by their times. Rows of version 1 have the round 0.
"""

from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from msgspec import Struct, structs

LINK_MARKS = {"a": "a", "area": "m", "frame": "f", "iframe": "i", "redirect": "r", "refresh": "t"}
"""A letter for each kind of link, in upper case for nofollow. views.sql spells them out again."""


class ListedUrl(Struct):
    url: str
    host: str
    domain: str


class RejectedLine(Struct):
    line: int
    text: str
    reason: str


class Entry(Struct):
    """A URL of the list where it stands, or a line that is rejected for a `reason`."""

    line: int
    entry: str | None
    """It may be None where it equals `url`."""
    url: str | None
    reason: str | None


class Fate(Struct):
    """What has become of a URL that was asked for or left out. identity/fates.sql has the words."""

    url: str
    fate: str
    reason: str | None
    final_url: str | None
    """It is None unless the URL leads elsewhere."""
    final_status: int | None


class Listed(Struct):
    """`entry` and `final_url` may be None where they equal `url`, as they mostly do."""

    line: int | None
    entry: str | None
    url: str | None
    fate: str
    reason: str | None
    final_url: str | None
    final_status: int | None
    node: int | None
    similarity: float | None


class Media(Struct):
    url: str
    kind: str
    """`audio` or `video`."""
    label: str


class Content(Struct):
    text: str
    anchors: list[str] = []
    """The anchor text of each of the page's links, in their order."""
    media: list[Media] = []


class Excerpt(Struct):
    """What a small page, or the answer to a made-up URL, shows and does."""

    text: str
    """The start of its visible text."""
    length: int
    """The characters of all its visible text, with scripts turned on."""
    scripts: str | None
    """The sources of its scripts, with spaces between them. None if it has no script at all."""
    root_attributes: str
    """The names of the attributes of <html>, by one of which parking services are known."""
    has_form: bool
    script_target: str | None
    """Where a script sends every visitor, or the other site that fills the page's only frame."""


class Page(Struct, kw_only=True, gc=False, omit_defaults=True):
    """The result for a URL. Each settled URL has one row that is not reopened."""

    url: str
    host: str
    domain: str
    on_list: bool
    outcome: str
    detail: str
    fetched_at: float
    attempts: int
    status: int | None = None
    content_type: str | None = None
    title: str | None = None
    last_modified: str | None = None
    etag: str | None = None
    bytes: int = 0
    seconds: float = 0.0
    address: str | None = None
    sets_cookie: bool = False
    redirect_url: str | None = None
    redirect_domain: str | None = None
    redirect_delay: float | None = None
    """The seconds that a timed refresh waits. An HTTP redirect has none."""
    links: list[str] = []
    """Each distinct URL that the page links or redirects to."""
    link_marks: str = ""
    """For each of those links, its letter from LINK_MARKS."""
    distinct_links: int = 0
    repeated_links: int = 0
    invalid_links: int = 0
    non_http_links: int = 0
    excess_links: int = 0
    hops: int = 0
    """The number of redirects that led here from a listed or discovered URL."""
    depth: int = 0
    """Links from the list, as known at the time. A `Depth` row has any shorter way found later."""
    fingerprint: str | None = None
    noindex: bool = False
    nofollow: bool = False
    score: float | None = None
    content: Content | None = None
    reused: str | None = None
    """`not_modified`, `recent` or `stale`, if what the page says is in its `Previous` row."""
    canonical_url: str | None = None
    size: int | None = None
    """The bytes of an HTML page after decompression. Version 1 stored none of these."""
    spaces: int | None = None
    word_sum: int | None = None
    """These two are its census, by recrawl/web/markup/census.py. A static file has none."""
    sketch: list[int] = []
    """What recrawl/web/markup/sketches.py makes of the words of a page that has an excerpt."""
    password_fields: int = 0
    excerpt: Excerpt | None = None
    check_kind: str | None = None
    """The kind of check that asked for it, if one did: see recrawl/crawl/planning/checks."""
    retry_after: float | None = None
    """The seconds that a redirect asks us to wait before we follow it."""
    warc_file: str | None = None
    warc_offset: int | None = None
    warc_length: int | None = None
    extra: str | None = None
    """What crawl.extractor returned, as JSON. If that was None, this is `null`."""
    extra_error: str | None = None
    payload_digest: str | None = None
    """The hash of its body by the writer of its archive, which a WAT file has too."""
    round_number: int = 0
    notice: str | None = None
    """Its headings, if it may say that it is missing: see recrawl/web/markup/notices.py."""
    content_links: list[str] | None = None
    """Those of its links that the scan has found in the main content. None if that is unknown."""
    text_sketch: list[int] | None = None
    """What recrawl/web/markup/main_text.py makes of its main text."""
    hsts: bool = False
    """Its host asks, by Strict-Transport-Security, to be visited by https alone."""
    shortcut: str | None = None
    """For a presumed redirect its reason, which is `redirects`, `hsts` or `previous`. It is
    `evidence` for a true one that has added to the pattern of its origin."""


class Previous(Page, kw_only=True):
    """A page of the crawl that this one refreshes."""

    is_complete: bool
    """Whether it has all that is kept now, so that the page need not be fetched whole."""


class Reading(Struct, kw_only=True, gc=False, omit_defaults=True):
    """A capture in a web archive, or a request for no page, which has no `page` here either."""

    file: str
    """The key of the archive's file."""
    number: int
    """Its place among the file's requests and captures. A request has that of its answer."""
    page: Page | None = None
    joined_links: str = ""
    """Those of the page, with spaces between them. DuckDB stores a list much more slowly."""
    member: str = ""
    offset: int = 0
    """These two say where to begin reading in order to come to the record."""
    record_id: str | None = None
    concurrent_to: str | None = None
    digest: str | None = None
    head_key: int | None = None
    """A hash of the status and of the headers that have a say in how its body is read."""
    is_from_wat: bool = False
    is_part: bool | None = None
    """Whether a browser has loaded it for a page or a script, if the archive tells."""
    is_revisit: bool = False
    lacks_body: bool = False
    """It is a revisit whose row says nothing without its original."""
    head: str | None = None
    """The HTTP headers of such a revisit, unless they are those of a 304."""
    refers_to: str | None = None
    refers_to_url: str | None = None
    refers_to_date: float | None = None


class Capture(Struct):
    url: str
    fetched_at: float
    status: int | None
    content_type: str | None
    is_revisit: bool
    fate: str
    warc_file: str
    warc_offset: int | None


class Archive(Struct):
    path: str
    bytes: int
    records: int
    damaged_places: int
    damage: list[str]


class Robots(Struct, kw_only=True):
    """What an origin's robots.txt said: the rules that apply to us, or why there are none."""

    origin: str
    host: str
    domain: str
    fetched_at: float
    status: int | None = None
    failure: str | None = None
    """The `detail` that the origin's pages get instead of a request."""
    allow: str = ""
    disallow: str = ""
    """Patterns with spaces between them, longest first."""
    is_whole: bool = True
    """False if the rules were too long to store, so that a later round must read them again."""
    crawl_delay: float = 0.0
    sitemaps: str = ""
    """URLs with spaces between them."""
    agent: str = "recrawl"
    """The name for which the file was read."""
    round_number: int = 0


class SitemapNames(Struct):
    origin: str
    sitemaps: list[str]


class Sitemap(Struct):
    url: str
    outcome: str
    detail: str
    fetched_at: float
    pages: list[str]
    sitemaps: list[str]
    """The other sitemaps that it names or redirects to."""
    flaws: int = 0
    refusal: str | None = None
    """Why it was not read to its end."""
    round_number: int = 0


class Setback(Struct, kw_only=True):
    """An attempt that met a temporary failure."""

    url: str
    host: str
    domain: str
    robots_for: str | None
    """The origin, if the request was for its robots.txt."""
    detail: str
    status: int | None
    attempts: int
    failed_at: float
    host_free_at: float
    """The end of the server's Retry-After."""
    parks: str | None = None
    """`page`, `origin` or `host`, if that now waits for the last call."""
    delay: float = 0.0
    """The longer delay that its host gets, if that has banned us."""
    round_number: int = 0


Row = Page | Robots | Setback | Sitemap
"""What a lane writes to its journals."""


class Skipped(Struct):
    """A URL that the current settings leave out. Each plan writes this table anew."""

    url: str
    host: str
    domain: str
    on_list: bool
    depth: int
    detail: str


class Reopened(Struct):
    """Names a row of the pages that no longer counts, so that its URL is pending again."""

    url: str
    fetched_at: float
    reason: str
    round_number: int = 0
    """The last round before it was reopened."""


class Priority(Struct):
    url: str
    priority: float
    source: str


class Reached(Struct):
    """A URL that discovery knows of."""

    url: str
    host: str
    domain: str
    depth: int
    score: float | None
    """The score of the best page that links to it."""
    in_calendar: bool
    """Whether it looks like a date, and so does every page that links to it."""
    is_chosen: bool
    held_by: str | None
    """The setting that keeps it from being chosen."""
    read_at: float | None
    """The `fetched_at` of the row whose links have been followed."""
    shape: int | None = None
    """A hash of its path without the numbers and the like."""
    repeats: int | None = None
    """How often the commonest part of its path occurs."""
    is_change: bool = False
    """It takes the place of the URL's other row."""


class Depth(Struct):
    url: str
    depth: int


class DueCheck(Struct):
    """A check that the crawl's latest step of checks has chosen."""

    url: str
    host: str
    domain: str
    hops: int
    depth: int
    check_kind: str
    links: int | None
    """The number of URLs that its answer may decide on: those of its origin, or that link to it."""


class ShortLink(Struct):
    """A URL at a shortener, and the number of pages that link to it."""

    url: str
    links: int


class Alias(Struct):
    """A URL that stands for another's page."""

    url: str
    page_url: str | None
    """It is None for a redirect that leads to no page."""
    evidence: str
    on_list: bool


class LinkAlias(Struct):
    """The same for the target of a link that was not requested as a page."""

    url: str
    page_url: str
    evidence: str


class Suspect(Struct):
    url: str
    kind: str
    evidence: str
    is_dropped: bool


class Tally(Struct):
    """A count that the summary shows. identity/tallies.sql has their names."""

    name: str
    count: int


class Node(Struct):
    """A node of the network. Only an imported node may lack a URL."""

    id: int
    url: str | None
    host: str | None
    domain: str | None
    on_list: bool
    stable_id: int | None = None
    """Without one, the macro stored.stable_id makes it of the URL."""


class Edge(Struct):
    source: int
    target: int


class Weight(Edge):
    """An imported edge's weight."""

    weight: float


class NodeColumns(Struct):
    """What else an imported node file says of a node. An export of sites has these three."""

    id: int
    site: str | None
    pages: int | None
    internal_edges: int | None


class Prefix(Struct):
    """A row of sites.file. Its `prefix` is a key, as recrawl/sites/prefixes.sql makes them."""

    prefix: str
    entry: str
    site: str


class TemplateLink(Struct):
    """A link that is in the main content of most pages in a folder, and so is navigation."""

    host: str
    folder: str
    url: str


class Unit(Struct):
    """The pages of one host that one prefix matches, or none. Sites, hosts and domains are all made
    of these. One without pages is only linked to, and may occur under several IDs."""

    id: int
    host: str | None
    domain: str | None
    prefix: str | None
    site: str
    pages: int


class NodeUnit(Struct):
    id: int
    unit: int


class SiteLink(Edge):
    """Between two sites or two units. Units may have several rows, whose counts add up."""

    links: float
    """Only the weights of an import may have fractions."""
    pages: int | None
    """A page that links to several units of one site counts for only one of those."""


class Site(Struct):
    id: int
    site: str
    pages: int
    cited_by: int


class SiteRank(Struct):
    level: str
    site: str
    pagerank: float


class PageChange(Struct):
    url: str
    change: str
    previous_url: str | None = None
    similarity: float | None = None


class EdgeChange(Edge):
    """An added edge has the IDs of `nodes`, and any other those of `previous_nodes`."""

    change: str


class FunnelCount(Struct):
    stage: str
    unit: str
    reason: str
    count: int


class Rank(Struct):
    id: int
    in_degree: int
    out_degree: int
    pagerank: float
    hub: float
    authority: float
    bowtie: str
    core_number: int
    strong: int
    weak: int
    site: int | None = None
    """The `id` of its site in `communities`."""
    community: int | None = None
    clicks: int | None = None


class MappedSite(Struct):
    id: int
    site: str
    community: int
    name: str
    """That of the community, which is made of its leading sites."""
    pages: int
    pagerank: float
    x: float
    y: float
    radius: float
    colour: int
    """The colour as 0xRRGGBB."""
    is_on_map: bool
    """If not, it still has a place for the exports, among the sites of its community."""


class GroupMember(Struct):
    number: int
    id: int


class CoreMember(Struct):
    number: int
    role: str
    id: int


ANALYSIS_TABLES: dict[str, type[Struct]] = {
    "ranks": Rank,
    "dense_groups": GroupMember,
    "bipartite_cores": CoreMember,
    "communities": MappedSite,
    "site_ranks": SiteRank,
}
SITE_TABLES: dict[str, type[Struct]] = {
    "sites": Site,
    "site_links": SiteLink,
    "units": Unit,
    "unit_links": SiteLink,
    "node_units": NodeUnit,
}
OPEN_TABLES = ("prefixes", "sites", "node_columns", "entries", "listed")
"""The user's own columns follow theirs. Each has one part."""
TABLES: dict[str, type[Struct]] = {
    "urls": ListedUrl,
    "rejected": RejectedLine,
    "entries": Entry,
    "fates": Fate,
    "listed": Listed,
    "pages": Page,
    "robots": Robots,
    "setbacks": Setback,
    "reopened": Reopened,
    "skipped": Skipped,
    "sample": ListedUrl,
    "nodes": Node,
    "edges": Edge,
    "funnel": FunnelCount,
    "priorities": Priority,
    "sitemaps": Sitemap,
    "reach": Reached,
    "depths": Depth,
    "due_checks": DueCheck,
    "short_links": ShortLink,
    "aliases": Alias,
    "link_aliases": LinkAlias,
    "suspects": Suspect,
    "tallies": Tally,
    "archives": Archive,
    "captures": Capture,
    "previous": Previous,
    "previous_checks": Page,
    "previous_sitemap_names": SitemapNames,
    "previous_sitemaps": Sitemap,
    "previous_nodes": Node,
    "previous_edges": Edge,
    "absent_nodes": Node,
    "page_changes": PageChange,
    "edge_changes": EdgeChange,
    "weights": Weight,
    "node_columns": NodeColumns,
    "prefixes": Prefix,
    "template_links": TemplateLink,
    **SITE_TABLES,
    **ANALYSIS_TABLES,
}

_SCALARS = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN"}


@cache
def columns(row: type[Struct]) -> dict[str, str]:
    return {field.name: sql_type(field.type) for field in structs.fields(row)}


def sql_type(annotation: Any) -> str:
    if isinstance(annotation, UnionType):
        return sql_type(next(part for part in get_args(annotation) if part is not NoneType))
    if get_origin(annotation) is list:
        return f"{sql_type(get_args(annotation)[0])}[]"
    if issubclass(annotation, Struct):
        members = ", ".join(f'"{name}" {kind}' for name, kind in columns(annotation).items())
        return f"STRUCT({members})"
    return _SCALARS[annotation]
