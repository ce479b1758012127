"""An edge list: which of its columns are the source and the target, and what is in them."""

import logging
from collections.abc import Iterator

from recrawl.errors import RecrawlError
from recrawl.exchange.reading import cells, named_nodes
from recrawl.exchange.reading.cells import WORD, is_number, is_url, read_id
from recrawl.exchange.reading.comments import Preamble
from recrawl.exchange.reading.opening import Opener
from recrawl.exchange.reading.table import NO_NODES, Regular, named_ends, places, unnamed
from recrawl.lists import columns
from recrawl.lists.delimited import Row
from recrawl.terminal import counted

log = logging.getLogger(__name__)

_NO, _YES = {"false", "no", "0"}, {"true", "yes", "1"}
_UNDIRECTED_CELLS = {"undirected", "mutual", "--"}
_UNDIRECTED_IF = {
    **{name: {"undirected", "mutual"} for name in ("type", "edgetype", "direction")},
    **{name: _NO | {"undirected"} for name in ("directed", "isdirected")},
    "undirected": _YES,
}
"""By a column's name, the cells that make an edge undirected."""


class EdgeList:
    def __init__(self, opener: Opener) -> None:
        table = opener(_fit, cells.is_value)
        self._preamble = preamble = Preamble.of(table.comments)
        with_names = None if preamble.is_matrix else named_nodes.table_if_any(opener, table)
        self.table = table = with_names or table
        table.warn_of_titles()
        self._rows = table.rows()
        self.least_nodes = 0
        """The number of nodes that the file declares."""
        self._declared_edges: int | None = None
        if preamble.is_matrix:
            self._read_sizes()
        first = table.without_remark(table.sample[0]) if table.sample else ["0", "0"]
        self._width = max(len(table.names) or len(first), 2)
        if with_names:
            self._ends, self.kind = named_nodes.ends(table), cells.NAME
            self._say_columns(self._ends, is_guess=False)
        else:
            self._ends = (0, 1) if preamble.is_matrix else self._columns(first[: self._width])
            has_urls = any(map(is_url, first[self._ends[0] : self._ends[0] + 1]))
            self.kind = cells.URL if has_urls and not preamble.is_matrix else cells.ID
        self._direction = self._find_direction()

    @property
    def regular(self) -> Regular:
        wanted = [(place, self.kind) for place in self._ends]
        wanted += ((place, WORD) for place in self._direction)
        tests = (f"c{n} IN {sorted(words)}" for n, words in enumerate(self._direction.values(), 2))
        is_undirected = " OR ".join([str(bool(self._preamble.undirected_by)), *tests])
        less, condition = "", "true"
        if self._preamble.is_matrix:
            less, condition = (
                " - 1",
                f"least(c0, c1) > 0 AND greatest(c0, c1) <= {self.least_nodes}",
            )
        selected = f"c0{less} AS source, c1{less} AS target, {is_undirected} AS is_undirected"
        return Regular(self._width, wanted, selected, condition, allows_remark=True)

    @property
    def layout(self) -> object:
        """What the parts of one edge list must have in common."""
        return self.kind, self._ends, self._direction, bool(self._preamble.undirected_by)

    def edges(self) -> Iterator[tuple[str, str, str]]:
        """Yield each row's source and target, and a third cell that is empty if it is directed."""
        read = self._matrix_id if self._preamble.is_matrix else self.kind.read
        (source, target), direction = self._ends, self._direction.items()
        for row in self._rows:
            try:
                if len(row) != self._width:
                    self._check_width(row)
                ends = read(row[source]), read(row[target])
            except ValueError as problem:
                raise self.table.error(row, problem) from None
            is_undirected = self._preamble.undirected_by or any(
                place < len(row) and WORD.read(row[place]) in words for place, words in direction
            )
            yield *ends, "yes" if is_undirected else ""

    def conclude(self, rows: int, mirrored: int) -> None:
        """Takes the number of all rows, and of those that become two edges."""
        if self._declared_edges not in (None, rows):
            raise RecrawlError(
                f"{self.table.path} declares {self._declared_edges:,} entries, and has {rows:,}. "
                "It may be cut short."
            )
        if self.kind is cells.NAME and self.table.has_inner_comments:
            log.warning(
                "Among the edges of %s are lines that start with #, %% or //, and they are skipped "
                "as comments. If those are names, put another column first, or save it as Parquet.",
                self.table.path,
            )
        if mirrored:
            sign = self._preamble.undirected_by
            log.info(
                "%s of %s undirected, as %s says. Each becomes an edge in both directions.",
                counted(mirrored, "edge"),
                f"{self.table.path} {'is' if mirrored == 1 else 'are'}",
                f"the comment {sign[:80]!r}" if sign else "a column",
            )

    def _find_direction(self) -> dict[int, set[str]]:
        """For each column that tells an edge's direction, the cells that say it has none."""
        signs = ("directed", "undirected", "--")
        telling = {
            n for row in self.table.sample for n in places(row, lambda c: WORD.read(c) in signs)
        }
        if telling := {place for place in telling if place < self._width} - {*self._ends}:
            return dict.fromkeys(sorted(telling), _UNDIRECTED_CELLS)
        for place, name in enumerate(self.table.names):
            if name in _UNDIRECTED_IF and place not in self._ends:
                return {place: _UNDIRECTED_IF[name]}
        return {}

    def _read_sizes(self) -> None:
        if self._preamble.is_dense:
            raise RecrawlError(
                f"{self.table.path} is a dense Matrix Market file. Save it in the coordinate form."
            )
        row = next(self._rows, [])
        try:
            if len(row) != 3 or read_id(row[0]) != read_id(row[1]):
                raise ValueError("a graph's matrix begins with its nodes, twice, and its entries")
            self.least_nodes, self._declared_edges = int(read_id(row[0])), int(read_id(row[2]))
        except ValueError as problem:
            raise self.table.error(row, problem) from None
        self.table.counts["header"] += 1
        del self.table.sample[:1]

    def _matrix_id(self, cell: str) -> str:
        if not 1 <= (number := int(read_id(cell))) <= self.least_nodes:
            raise ValueError(f"the rows of this matrix go from 1 to {self.least_nodes:,}")
        return str(number - 1)

    def _columns(self, first: Row) -> tuple[int, int]:
        """Choose the source and target columns by name, or else by the values in the first row."""
        names, urls = self.table.names, places(first, is_url)
        values = urls if len(urls) > 1 else unnamed(places(first, is_number), names, NO_NODES)
        source, target = named_ends(values, names)
        others = [place for place in values if place not in source + target]
        is_guess = len(others) > 2 - len(source + target) > 0
        if not names and urls[1:] and urls[1] > urls[0] + 1 and self.table.delimiter == ",":
            raise RecrawlError(
                f"{self.table.path} has other cells between its URLs. If a URL holds a comma, put "
                "quotes around it. Otherwise add a header with source and target."
            )
        spare = iter([*others, 0, 1])
        ends = (source or [next(spare)])[0], (target or [next(spare)])[0]
        self._say_columns(ends, is_guess)
        return ends if len(values) > 1 else (0, 1)

    def _say_columns(self, ends: tuple[int, int], is_guess: bool) -> None:
        if self._width > 2:
            log.log(
                logging.WARNING if is_guess and self.table.names else logging.INFO,
                "Edges lead from %s to %s. The other columns are ignored.%s",
                *(columns.label(place, self.table.names) for place in ends),
                " To take others, name them source and target." * is_guess,
            )

    def _check_width(self, row: Row) -> None:
        row = self.table.without_remark(row)
        if len(row) <= max(self._ends):
            raise ValueError("an edge needs a source and a target, as two integers, URLs or names")
        if any(row[self._width :]) or (self.table.delimiter == " " and len(row) < self._width):
            raise ValueError(
                f"it has {len(row)} cells, and the first line has {self._width}. Write one edge "
                "on each line, and put quotes around a cell that holds the delimiter"
            )


def _fit(row: Row) -> int:
    """Score a row: 2 if it has two URLs, 1 if it has two numbers, and otherwise 0.

    URLs count for more, since the wrong delimiter can cut numbers out of one.
    """
    return 2 if sum(map(is_url, row)) > 1 else int(sum(map(is_number, row)) > 1)
