"""Which columns of an edge list are its source and its target, and which edges lead both ways.

Where a file does not say, it is refused with the flag that settles it.
"""

import re
from collections import Counter
from typing import NamedTuple

from recrawl.errors import RecrawlError
from recrawl.exchange.reading.table import SAMPLE, Table, kind_of, plain
from recrawl.lists import columns
from recrawl.lists.delimited import Row
from recrawl.terminal import log

_END, _NODE = (
    "(id|nodeid|node|url|page|host|domain|site|name)?",
    "(node|host|domain|site|name|vertex)",
)
_NAMES = {
    "source": ("source|from", f"source.*|(src|from){_END}", f"{_NODE}[1a]"),
    "target": ("target|to", f"(target|dest).*|(dst|to){_END}", f"{_NODE}[2b]"),
}
NO_NODES = "|index|indexlevel0|unnamed0|edge|edgeid|weight|count|(is|un)?directed"
"""The names of columns that hold no node."""
_NO = r"\W*(false|no|0)\b"
# The start of a comment, as SNAP writes it, as KONECT does, and as a key with a value.
_DIRECTED = re.compile(rf"\W*(asym\b|directed(?!{_NO})|undirected{_NO})", re.IGNORECASE)
_UNDIRECTED = re.compile(r"\W*(sym|(un)?directed)\b", re.IGNORECASE)


class Layout(NamedTuple):
    """The flags --source, --target and --undirected."""

    source: str | None = None
    target: str | None = None
    undirected: bool | None = None

    def is_header(self, row: Row) -> bool:
        if len(row) > 2 and row == ["", *map(str, range(len(row) - 1))]:  # As pandas writes it.
            return True
        names = [*map(plain, row)]
        if chosen := [plain(it) for it in (self.source, self.target) if it and not it.isdecimal()]:
            return {*chosen} <= {*names}
        ends = (any(re.fullmatch("|".join(usual), it) for it in names) for usual in _NAMES.values())
        return all(ends) and all(kind_of(cell) == "text" for cell in row)

    def ends(self, table: Table) -> tuple[int, int]:
        if table.width < 2:
            raise table.refusal("has one column, but an edge needs a source and a target")
        ends = [_column(table, "source", self.source), _column(table, "target", self.target)]
        if None in ends:
            _refuse_other_tables(table)
            spare = [number for number in _candidates(table) if number not in ends]
            if len(spare) != ends.count(None):
                raise _lacking(table, ends)
            ends = [spare.pop(0) if end is None else end for end in ends]
        source, target = (end or 0 for end in ends)
        if source == target:
            raise RecrawlError("--source and --target name the same column.")
        if not (table.header or self.source) and table.kind(source, target) == "text":
            _refuse_doubtful_header(table, source, target)
        if table.width > 2 or table.header:
            labels = (columns.label(number, table.header) for number in (source, target))
            log.info("Edges lead from %s to %s.", *labels)
        return source, target

    def direction(self, table: Table, ends: tuple[int, int]) -> str:
        """SQL that is true for an undirected edge."""
        if self.undirected is not None:
            return str(self.undirected)
        if not any(map(_DIRECTED.match, table.comments)):
            if any(map(_UNDIRECTED.match, table.comments)):
                return "true"
            for comment in (it for it in table.comments if "undirected" in it.lower()):
                raise table.refusal(
                    f"has the comment {comment[:80]!r}. Add --undirected if each edge is to lead "
                    "both ways, and otherwise --undirected false"
                )
        signs = {
            **dict.fromkeys(table.named("type|edgetype|direction"), "'undirected', 'mutual'"),
            **dict.fromkeys(_directions(table), "'undirected', 'mutual', '--'"),
            **dict.fromkeys(table.named("(is)?directed"), "'false', 'no', '0', 'undirected'"),
            **dict.fromkeys(table.named("undirected"), "'true', 'yes', '1'"),
        }
        tests = (f"lower(trim(c{n})) IN ({words})" for n, words in signs.items() if n not in ends)
        return " OR ".join(tests) or "false"


def _column(table: Table, flag: str, wanted: str | None) -> int | None:
    if wanted is None:
        return found[0] if len(found := table.named(*_NAMES[flag])) == 1 else None
    if (number := columns.find(table.header, table.width, wanted)) is None:
        raise table.refusal(f"has no column {wanted!r} for --{flag}, only {_listed(table)}")
    return number


def _lacking(table: Table, ends: list[int | None]) -> RecrawlError:
    names = [name for name, end in zip(_NAMES, ends, strict=True) if end is None]
    may_be_cut = table.delimiter == "," and "url" in map(table.kind, (0, 1))
    remedy = ", or put quotes around a URL that holds commas" if may_be_cut else ""
    return table.refusal(
        f"has {_listed(table)}, and does not say where an edge has its {' and its '.join(names)}. "
        f"Add --{' and --'.join(names)}{remedy}"
    )


def _listed(table: Table) -> str:
    return columns.listed(range(table.width), table.header, ", ")


def _candidates(table: Table) -> list[int]:
    """The columns that may hold nodes."""
    others = [*table.named(NO_NODES), *_directions(table)]
    usable = [n for n in range(min(table.width, columns.MAX_COLUMNS)) if n not in others]
    kinds = {number: table.kind(number) for number in usable}
    for kind in ("url", "host"):
        if len(found := [number for number in usable if kinds[number] == kind]) > 1:
            is_cut = not table.header and table.delimiter == "," and found[1] > found[0] + 1
            return usable if is_cut else found
    # Without a header, it is the custom that weights and times follow the two ends.
    numbers = [number for number in usable if kinds[number] == "number"]
    if table.header and len(numbers) == 2 == len(usable) - 1:
        return numbers
    further = [number for number in usable[2:] if any(table.column(number))]
    if numbers[:2] == usable[:2]:  # The first may also number the rows.
        are_ids = all(cell.isdecimal() for number in further[:1] for cell in table.column(number))
        is_customary = not (further and are_ids and _is_numbered(table))
    else:
        is_customary = len(numbers) < 2 and {*further} <= {*numbers}
    return usable[:2] if is_customary and not table.header else usable


def _is_numbered(table: Table) -> bool:
    first = table.column(0)
    return len(first) > 2 and any(first == [*map(str, range(n, n + len(first)))] for n in (0, 1))


def _refuse_doubtful_header(table: Table, source: int, target: int) -> None:
    """Any word may be a name, but a heading stands only once, where most names recur."""
    pairs = [*zip(table.column(source), table.column(target), strict=False)]
    counts = Counter(name for pair in pairs for name in pair)
    recurs = [counts[one] + counts[other] > 2 for one, other in pairs]
    if 2 * sum(recurs) > len(recurs) and not recurs[0]:
        raise table.refusal(
            f"begins with {pairs[0][0]!r} and {pairs[0][1]!r}. If those are headings, give them to "
            f"--source and --target. If they are nodes, add --source {source + 1} --target "
            f"{target + 1}"
        )


def _directions(table: Table) -> list[int]:
    """The columns that hold nothing but an edge's direction, as in Gephi or in `0 -- 1`."""
    return [
        number
        for number in range(min(table.width, columns.MAX_COLUMNS))
        if (cells := {cell.lower() for cell in table.column(number)} - {""})
        if cells <= {"directed", "undirected", "mutual"}
        or (number == 1 < table.width - 1 and cells <= {"--", "->"})
    ]


def _refuse_other_tables(table: Table) -> None:
    first, cells = table.column(0), {cell for row in table.rows for cell in row}
    is_labelled = len(first) > 1 and table.header[1:][: len(first)] == first
    is_square = 2 < min(table.width, SAMPLE) == len(first) and cells <= {"0", "1"}
    if is_labelled or is_square or table.width > SAMPLE:
        raise table.refusal(
            "is an adjacency matrix. Save it as an edge list, with one edge on each line. If it is "
            "one already, name its columns with --source and --target"
        )
    with_names = [number for number in range(table.width) if table.kind(number) != "number"]
    has_names = with_names == [1] and any(table.column(1)) and not _directions(table)
    if _is_numbered(table) and has_names:
        raise table.refusal(
            "numbers its lines and has one name on each, as a node file does. Give it to --nodes, "
            "and the file with the edges to --edges"
        )
