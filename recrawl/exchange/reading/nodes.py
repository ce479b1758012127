"""A node file, which gives each ID its URL or its name."""

import logging
import re
from collections.abc import Iterator

from recrawl.exchange.reading import cells
from recrawl.exchange.reading.cells import is_number, is_url
from recrawl.exchange.reading.opening import Opener
from recrawl.exchange.reading.table import NO_NODES, Regular, named, places, unnamed
from recrawl.lists import columns
from recrawl.lists.delimited import Row
from recrawl.lists.entries import trimmed
from recrawl.terminal import FORMULA_STARTS
from recrawl.web.domains import has_known_suffix

log = logging.getLogger(__name__)

_ID = re.compile(r"id|nodeid|node")
_MEASURES = re.compile(r"pagerank|indegree|outdegree|bowtie|community")
_USUAL_NAMES = [*map(re.compile, ("url", "label|name|host|domain"))]


class NodeFile:
    def __init__(self, opener: Opener) -> None:
        self.table = table = opener(_fit, cells.is_value)
        table.warn_of_titles()
        self._width = len(table.names) or min(map(len, table.sample), default=2)
        first = table.sample[0][: self._width] if table.sample else []
        names, numbers = table.names, places(first, is_number)
        numbers = unnamed(numbers, names, NO_NODES) or numbers
        ids = named(numbers, names, _ID) or named(numbers, names, re.compile(".*id")) or numbers
        self._id = [*ids, 0][0]
        texts = unnamed([n for n in range(self._width) if n != self._id], names, NO_NODES)
        texts = unnamed(texts, names, _MEASURES)
        as_url, as_name = (named(texts, names, usual) for usual in _USUAL_NAMES)
        urls = as_url or places(first, is_url) or as_name or texts
        self._url = urls[0] if urls else None
        self.has_labels = self._url is not None and names[self._url : self._url + 1] == ["label"]
        self._has_warned = False
        if self._width > 2 and self._url is not None:
            labels = (columns.label(place, names) for place in (self._id, self._url))
            log.info("The IDs are in %s, and the URLs or names in %s.", *labels)

    @property
    def regular(self) -> Regular:
        if self._url is None:
            return Regular(self._width, [(self._id, cells.ID)], "c0 AS id, NULL::VARCHAR AS name")
        wanted = [(self._id, cells.ID), (self._url, cells.LABEL)]
        return Regular(self._width, wanted, "c0 AS id, c1 AS name")

    @property
    def has_reversed_hosts(self) -> bool:
        """Whether its names are like `org.example.www`, as in Common Crawl's vertices."""
        if self._url is None:
            return False
        names = [trimmed("".join(row[self._url : self._url + 1])) for row in self.table.sample]
        if not names or any(re.search(r"[/\s]", name) for name in names):
            return False
        hosts = [name.lower().split(".") for name in names if re.match(r"[a-zA-Z].*\.", name)]
        starts, ends = (sum(has_known_suffix(host[end]) for host in hosts) for end in (0, -1))
        # Many names are top-level domains too, so the file must also look like theirs.
        path, table = self.table.path, self.table
        is_named_so = "vertices" in path.name or path.parent.name == "vertices"
        is_laid_out_so = table.delimiter == "\t" and not table.names and names == sorted(names)
        is_likely = (is_named_so and starts >= ends) or (is_laid_out_so and starts > ends)
        return is_likely and starts >= 0.9 * len(hosts)

    def nodes(self) -> Iterator[tuple[str, str]]:
        """Yield each node's ID and its URL or name, which is as it was written and may be empty."""
        for row in self.table.rows():
            try:
                yield self._node(row + [""] * (self._width - len(row)))
            except ValueError as problem:
                raise self.table.error(row, problem) from None

    def _node(self, row: Row) -> tuple[str, str]:
        url = "" if self._url is None else row[self._url]
        if any(row[self._width :]):
            if self._url != self._width - 1:
                raise ValueError("it has too many cells. Put quotes around the URL")
            url = self.table.delimiter.join(row[self._url :])
            if not self._has_warned:
                log.warning("A line with too many cells is taken to end in one URL: %s", url[:120])
            self._has_warned = True
        label = cells.LABEL.read(self._unescaped(url) if self.table.delimiter else url)
        if not is_number(row[self._id]):
            raise ValueError(
                f"{row[self._id][:80]!r} is no ID. Those of a node file are integers from 0, and "
                "an edge list of names needs no such file"
            )
        return cells.ID.read(row[self._id]), label

    def _unescaped(self, text: str) -> str:
        """Undoes what an export does for spreadsheets and for Gephi."""
        text = text[1:] if text.startswith("'") and text[1:2] in FORMULA_STARTS else text
        return text.replace("\\\\", "\\") if self.has_labels else text


def _fit(row: Row) -> int:
    """Score a row: 2 if it has a number and a URL, 1 if only a number, and otherwise 0."""
    return any(map(is_number, row)) * (1 + any(map(is_url, row)))
