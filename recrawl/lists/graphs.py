"""Reads edge lists and node files, and finds the columns that hold their IDs and URLs.

An unreadable line is an error here, unlike in a URL list, because skipping it would change the
graph.
"""

import logging
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.lists import columns
from recrawl.lists.delimited import Row
from recrawl.lists.entries import trimmed
from recrawl.lists.graph_comments import Preamble
from recrawl.lists.graph_table import Table
from recrawl.terminal import counted
from recrawl.web.urls import MAX_LENGTH, canonical

log = logging.getLogger(__name__)

MAX_ID = 2**31 - 2

_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]*)?([eE][+-]?[0-9]{1,2})?")
_ROUNDED = re.compile(r"[1-9]\d{0,2}\.000|\d\.\d{1,5}E\+(0[6-9]|[1-9]\d)")
_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f\ufffd]")
_SOURCE = re.compile(r"source.*|(src|from)(id|nodeid|node|url|page)?")
_TARGET = re.compile(r"(target|dest).*|(dst|to)(id|nodeid|node|url|page)?")
_ID = re.compile(r"id|nodeid|node")
_NO_NODES = re.compile(r"|index|unnamed0|edge|edgeid|weight|count|(is|un)?directed")
_NO, _YES = {"false", "no", "0"}, {"true", "yes", "1"}
_UNDIRECTED_CELLS = ("undirected", "mutual", "--")
_UNDIRECTED_IF = {
    **dict.fromkeys(("type", "edgetype", "direction"), frozenset({"undirected", "mutual"})),
    **dict.fromkeys(("directed", "isdirected"), _NO | {"undirected"}),
    "undirected": _YES,
}
"""By a column's name, the cells that make an edge undirected."""


class EdgeList:
    def __init__(self, path: Path, encoding: str) -> None:
        self.table = table = Table(path, encoding, _fit_as_edge, _is_value)
        self._preamble = preamble = Preamble.of(table.comments)
        self._rows = table.rows()
        self.least_nodes = 0
        """The number of nodes that the file declares."""
        self.mirrored = 0
        """The undirected edges so far, for each of which `edges` has yielded one more."""
        self._declared_edges: int | None = None
        if preamble.is_matrix:
            self._read_sizes()
        first = table.without_remark(table.sample[0]) if table.sample else ["0", "0"]
        self._width = max(len(table.names) or len(first), 2)
        self._source, self._target = (
            (0, 1) if preamble.is_matrix else self._columns(first[: self._width])
        )
        self.has_urls = any(_is_url(cell) for cell in first[self._source : self._source + 1])

    def edges(self) -> Iterator[tuple[str, str]]:
        """Yield each edge's source and target, both as digits or both as canonical URLs."""
        read: Callable[[str], str] = lru_cache(1 << 16)(_url) if self.has_urls else _id
        read = self._matrix_id if self._preamble.is_matrix else read
        source, target, width = self._source, self._target, self._width
        is_undirected, rows = self._direction_test(), 0
        for rows, row in enumerate(self._rows, start=1):  # noqa: B007
            try:
                if len(row) != width:
                    self._check_width(row)
                edge = read(row[source]), read(row[target])
            except ValueError as problem:
                raise self.table.error(row, problem) from None
            yield edge
            if is_undirected and edge[0] != edge[1] and is_undirected(row):
                self.mirrored += 1
                yield edge[1], edge[0]
        self._conclude(rows)

    def _conclude(self, rows: int) -> None:
        if self._declared_edges not in (None, rows):
            raise RecrawlError(
                f"{self.table.path} declares {self._declared_edges:,} entries, and has {rows:,}. "
                "It may be cut short."
            )
        if self.mirrored:
            sign = self._preamble.undirected_by
            log.info(
                "%s of %s undirected, as %s says. Each becomes an edge in both directions.",
                counted(self.mirrored, "edge"),
                f"{self.table.path} {'is' if self.mirrored == 1 else 'are'}",
                f"the comment {sign[:80]!r}" if sign else "a column",
            )

    def _direction_test(self) -> Callable[[Row], bool] | None:
        """Tells an undirected edge by its row, unless the file gives no sign of any."""
        if self._preamble.undirected_by:
            return lambda _: True
        cells = {trimmed(cell).lower() for row in self.table.sample for cell in row}
        if cells & {"directed", "undirected", "--"}:
            return lambda row: any(trimmed(cell).lower() in _UNDIRECTED_CELLS for cell in row)
        for place, name in enumerate(self.table.names):
            if words := _UNDIRECTED_IF.get(name):
                return lambda row: trimmed("".join(row[place : place + 1])).lower() in words
        return None

    def _read_sizes(self) -> None:
        if self._preamble.is_dense:
            raise RecrawlError(
                f"{self.table.path} is a dense Matrix Market file. Save it in the coordinate form."
            )
        row = next(self._rows, [])
        try:
            if len(row) != 3 or _id(row[0]) != _id(row[1]):
                raise ValueError("a graph's matrix begins with its nodes, twice, and its entries")
            self.least_nodes, self._declared_edges = int(_id(row[0])), int(_id(row[2]))
        except ValueError as problem:
            raise self.table.error(row, problem) from None
        self.table.counts["header"] += 1
        del self.table.sample[:1]

    def _matrix_id(self, cell: str) -> str:
        if not 1 <= (number := int(_id(cell))) <= self.least_nodes:
            raise ValueError(f"the rows of this matrix go from 1 to {self.least_nodes:,}")
        return str(number - 1)

    def _columns(self, first: Row) -> tuple[int, int]:
        """Choose the source and target columns by name, or else by the values in the first row."""
        names, urls = self.table.names, _places(first, _is_url)
        values = urls if len(urls) > 1 else _unnamed(_places(first, _is_number), names, _NO_NODES)
        source, target = (_named(values, names, usual)[:1] for usual in (_SOURCE, _TARGET))
        others = [place for place in values if place not in source + target]
        is_guess = len(others) > 2 - len(source + target) > 0
        if not names and urls[1:] and urls[1] > urls[0] + 1 and self.table.delimiter == ",":
            raise RecrawlError(
                f"{self.table.path} has other cells between its URLs. If a URL holds a comma, put "
                "quotes around it. Otherwise add a header with source and target."
            )
        spare = iter([*others, 0, 1])
        ends = (source or [next(spare)])[0], (target or [next(spare)])[0]
        if self._width > 2:
            log.log(
                logging.WARNING if is_guess and names else logging.INFO,
                "Edges lead from %s to %s. The other columns are ignored.%s",
                *(columns.label(place, names) for place in ends),
                " To take others, name them source and target." * is_guess,
            )
        return ends if len(values) > 1 else (0, 1)

    def _check_width(self, row: Row) -> None:
        cells = self.table.without_remark(row)
        if len(cells) <= max(self._source, self._target):
            raise ValueError("an edge needs a source and a target, as two integers or two URLs")
        if any(cells[self._width :]) or (self.table.delimiter == " " and len(cells) < self._width):
            raise ValueError(
                f"it has {len(cells)} cells, and the first line has {self._width}. Write one edge "
                "on each line, and put quotes around a cell that holds the delimiter"
            )


class NodeFile:
    def __init__(self, path: Path, encoding: str) -> None:
        self.table = table = Table(path, encoding, _fit_as_node, _is_value)
        self._width = len(table.names) or min(map(len, table.sample), default=2)
        first = table.sample[0][: self._width] if table.sample else []
        names, numbers = table.names, _places(first, _is_number)
        numbers = _unnamed(numbers, names, _NO_NODES) or numbers
        ids = _named(numbers, names, _ID) or _named(numbers, names, re.compile(".*id")) or numbers
        self._id = [*ids, 0][0]
        texts = _unnamed([n for n in range(self._width) if n != self._id], names, _NO_NODES)
        urls = _named(texts, names, re.compile("url")) or _places(first, _is_url) or texts
        self._url = urls[0] if urls else None
        self._has_warned = False
        if self._width > 2 and self._url is not None:
            labels = (columns.label(place, names) for place in (self._id, self._url))
            log.info("The IDs are in %s, and the URLs in %s.", *labels)

    def nodes(self) -> Iterator[tuple[int, str]]:
        """Yield each node's ID and URL. The URL is as it was written, and may be empty."""
        for row in self.table.rows():
            try:
                yield self._node(row + [""] * (self._width - len(row)))
            except ValueError as problem:
                raise self.table.error(row, problem) from None

    def _node(self, row: Row) -> tuple[int, str]:
        url = "" if self._url is None else row[self._url]
        if any(row[self._width :]):
            if self._url != self._width - 1:
                raise ValueError("it has too many cells. Put quotes around the URL")
            url = self.table.delimiter.join(row[self._url :])
            if not self._has_warned:
                log.warning("A line with too many cells is taken to end in one URL: %s", url[:120])
            self._has_warned = True
        if _NOT_IN_A_NAME.search(url := trimmed(url)):
            raise ValueError("it holds a control code, or needs another --list-encoding")
        if len(url) > MAX_LENGTH:
            raise ValueError(f"a URL has at most {MAX_LENGTH:,} characters")
        return int(_id(row[self._id])), url


def _id(cell: str) -> str:
    if len(cell) < 10 and cell.isdigit() and cell.isascii():
        return cell
    # NumPy and spreadsheets write whole numbers as 7.0 or 7e+00.
    if not _is_number(cell) or (number := Decimal(trimmed(cell))) != int(number) or number < 0:
        raise ValueError(f"{cell[:80]!r} is no ID. A file holds either integers from 0 or URLs")
    if _ROUNDED.fullmatch(trimmed(cell)):
        raise ValueError(f"{cell!r} may have lost digits in a spreadsheet. Save it as plain digits")
    if number > MAX_ID:
        raise ValueError(f"IDs go up to {MAX_ID:,}. Number the nodes from 0")
    return str(int(number))


def _url(cell: str) -> str:
    if "\ufffd" in cell:
        raise ValueError("it needs another --list-encoding")
    if not isinstance(url := canonical(trimmed(cell)), str):
        raise ValueError(f"{cell[:80]!r} is no http or https URL ({url.value})")
    return url


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(trimmed(cell)) is not None


def _is_url(cell: str) -> bool:
    return isinstance(canonical(trimmed(cell)), str)


def _is_value(cell: str) -> bool:
    return _is_number(cell) or _is_url(cell)


def _fit_as_edge(row: Row) -> int:
    """Score a row: 2 if it has two URLs, 1 if it has two numbers, and otherwise 0.

    URLs count for more, since the wrong delimiter can cut numbers out of one.
    """
    return 2 if sum(map(_is_url, row)) > 1 else int(sum(map(_is_number, row)) > 1)


def _fit_as_node(row: Row) -> int:
    """Score a row: 2 if it has a number and a URL, 1 if only a number, and otherwise 0."""
    return any(map(_is_number, row)) * (1 + any(map(_is_url, row)))


def _places(row: Row, suits: Callable[[str], bool]) -> list[int]:
    return [place for place, cell in enumerate(row[: columns.MAX_COLUMNS]) if suits(cell)]


def _named(places: list[int], names: list[str], usual: re.Pattern[str]) -> list[int]:
    return [place for place in places if place < len(names) and usual.fullmatch(names[place])]


def _unnamed(places: list[int], names: list[str], usual: re.Pattern[str]) -> list[int]:
    named = set(_named(places, names, usual))
    return [place for place in places if place not in named]
