"""The kinds of source that a network can come from, as far as readers of a workdir must know.

The manifest names the kind. What each kind does to make a network is its `Source` in recrawl/runs.
"""

from dataclasses import dataclass
from pathlib import Path

from recrawl.checkpoints.manifest import SourceRecord

DESCRIPTOR = "datapackage.json"


@dataclass(frozen=True)
class SourceKind:
    name: str
    """Its name in the manifest."""
    has_pages: bool
    """Whether it fills the table of pages, which `why`, search, titles and a refresh need."""
    contents: str
    """Completes "This workdir holds ..."."""
    when_running: str
    """What `recrawl status` says of a run that has planned no round."""
    when_stopped: str
    """What it says of a run that stopped before its end."""
    units: dict[str, str]
    """What the funnel calls its lines, URLs and links."""
    kept_lines: str
    """What the funnel calls the lines that were used."""
    setting_groups: tuple[str, ...]
    """The groups of settings that have a say in the network, which the report lists."""


URL_LIST = SourceKind(
    name="list",
    has_pages=True,
    contents="a crawl",
    when_running="reading the list and planning",
    when_stopped="`recrawl build` resumes it",
    units={"line": "lines in the list", "url": "URLs, listed or led to", "link": "links found"},
    kept_lines="distinct URLs",
    setting_groups=("list", "crawl", "focus", "network", "sites"),
)
EDGE_LIST = SourceKind(
    name="edges",
    has_pages=False,
    contents="an imported graph",
    when_running="importing",
    when_stopped="`recrawl import` starts again",
    units={"line": "lines in the edge list", "url": "IDs", "link": "edges given"},
    kept_lines="lines with an edge",
    setting_groups=("sites",),
)
ARCHIVES = SourceKind(
    name="archives",
    has_pages=True,
    contents="a network from web archives",
    when_running="reading the archives and building the network",
    when_stopped="`recrawl build` resumes it",
    units={
        "line": "lines in the list",
        "record": "records in the archives",
        "url": "URLs",
        "link": "links found",
    },
    kept_lines="distinct URLs",
    setting_groups=("list", "archive", "network", "sites"),
)
KINDS = {kind.name: kind for kind in (URL_LIST, EDGE_LIST, ARCHIVES)}


def package_tables(source: SourceRecord) -> dict[str, Path]:
    """The tables of an imported package by their names, for as long as it is there."""
    path = Path(source.path)
    is_package = source.kind == EDGE_LIST.name and path.name == DESCRIPTOR
    return {file.stem: file for file in path.parent.glob("*.parquet")} if is_package else {}
