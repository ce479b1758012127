"""Nodes that a user has picked out, by ID or URL."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from recrawl.analysis.matrices import Integers
from recrawl.errors import RecrawlError
from recrawl.graph.network import Network
from recrawl.lists import formats
from recrawl.lists.entries import IGNORED, reason_to_skip, trimmed
from recrawl.storage import Run, Work, files
from recrawl.terminal import counted, log

Chosen = Iterable[int | str]


def nodes_of(network: Network, chosen: Chosen) -> Integers:
    """The distinct IDs of the chosen nodes, ascending. A name that is no node is a KeyError."""
    nodes, missing = _find(network, chosen)
    if missing:
        raise KeyError(missing[0])
    if not len(nodes):
        raise ValueError("No node was named")
    return nodes


def read_nodes(work: Work, network: Network, path: Path) -> Integers:
    """The nodes that a list in any format names. A network without URLs takes a file of IDs."""
    entries = _pages_of(work, [*_urls(work, path)]) if network.has_urls else _ids(work.run, path)
    nodes, missing = _find(network, entries)
    if not len(nodes):
        example = f"{missing[0]!r} is none" if missing else "it is empty"
        raise RecrawlError(f"{path} names no node of the network: {example}.")
    if missing:
        log.warning(
            "%s names %s. Not in the network: %s, such as %r.",
            path,
            counted(len(nodes), "node"),
            f"{len(missing):,} more",
            missing[0],
        )
    return nodes


def _find(network: Network, chosen: Chosen) -> tuple[Integers, list[int | str]]:
    if isinstance(chosen, str | Mapping):
        raise TypeError("Name the nodes in a list, without weights")
    chosen = list(chosen)
    if any(
        isinstance(name, bool) or not isinstance(name, str | int | np.integer) for name in chosen
    ):
        raise TypeError("Name the nodes by ID or URL. For a mask, take np.flatnonzero of it")
    ids = network.ids(name for name in chosen if isinstance(name, str))
    found = [ids.get(name, -1) if isinstance(name, str) else name for name in chosen]
    nodes = np.array(found, np.int64)
    is_node = (nodes >= 0) & (nodes < network.num_nodes)
    return np.unique(nodes[is_node]), [chosen[place] for place in np.flatnonzero(~is_node)]


def _urls(work: Work, path: Path) -> Iterator[str]:
    # The settings for columns are those of the crawl's list, not of this one.
    settings = replace(work.run.settings.list, column=None, priority=None)
    for entry in formats.entries(path, settings, work.db, work.scratch):
        if isinstance(entry, str):
            yield str(entry)
        elif entry.reason not in IGNORED:
            yield entry.text


def _pages_of(work: Work, urls: list[str]) -> list[str]:
    """Puts its page's URL in the place of each alias."""
    sql = "SELECT url, page_url FROM stored.all_aliases WHERE url IN (SELECT unnest(?::TEXT[]))"
    pages = dict(work.db.execute(sql, [urls]).fetchall())
    return [pages.get(url, url) for url in urls]


def _ids(run: Run, path: Path) -> Iterator[int]:
    lines = map(trimmed, files.lines(path, run.settings.list.encoding))
    for number, line in enumerate(lines, start=1):
        if line.isdecimal() and len(line) < 19:
            yield int(line)
        elif not reason_to_skip(line) and line.lower() != "id":
            raise RecrawlError(
                f"The network has no URLs, so {path} must hold an ID on each line. "
                f"Line {number} is {line[:80]!r}."
            )
