"""Tells whether an edge list's nodes are names, such as domains, and finds their columns.

IDs and URLs are known by their looks, but any text may be a name. So the file is first read as if
it had those, and only then as if it had names, which may give another delimiter and header.
"""

import logging
import re
from collections.abc import Callable

from recrawl.errors import RecrawlError
from recrawl.exchange.reading.cells import is_host, is_number, is_url, is_value
from recrawl.exchange.reading.opening import Opener
from recrawl.exchange.reading.table import NO_NODES, Table, named_ends, places, plain, unnamed
from recrawl.lists.delimited import Row
from recrawl.lists.entries import trimmed

log = logging.getLogger(__name__)

_MANY = 20  # So many lines are no title.
_MAX_TITLES = 3
_SIGNS = ("--", "->", "directed", "undirected", "mutual")
_OTHER_HEADING = re.compile(r"(node|host|domain|site|name|vertex)[12ab]")


def table_if_any(opener: Opener, usual: Table) -> Table | None:
    """`usual` is the file as it is read if it has IDs or URLs."""
    if len(usual.sample) >= _MANY and all(map(is_value, usual.sample[0])):
        return None
    all_rows = opener(_fit, lambda _: True).sample
    table = opener(_fit, _tells_from_header(all_rows))
    if not table.sample:
        return None
    has_names = _has_names(table, usual)
    if (has_names or "vertices" in table.path.name) and _is_node_file(table.sample):
        raise RecrawlError(
            f"{table.path} numbers its lines and has one name on each, as a node file does. Give "
            "it to --nodes, and the file with the edges to --edges."
        )
    if has_names and table.names and table.delimiter:
        log.info("The first row of %s is taken for a header.", table.path)
    return table if has_names else None


def ends(table: Table) -> tuple[int, int]:
    """The columns that the header names, or else the first two of hosts, or else of any text."""
    first = table.sample[0]
    everything = [*range(len(first))]
    source, target = named_ends(everything, table.names)
    texts = places(first, lambda cell: not is_number(cell) and cell.lower() not in ("", *_SIGNS))
    usable = unnamed(texts, table.names, NO_NODES)
    choices = next((some for some in (places(first, is_host), usable) if len(some) > 1), everything)
    spare = iter([*(place for place in choices if place not in source + target), 0, 1])
    return (source or [next(spare)])[0], (target or [next(spare)])[0]


def _has_names(table: Table, usual: Table) -> bool:
    """The first rule that applies decides."""
    rows, names, first = table.sample, table.names, table.sample[0]
    source, target = ends(table)
    if all(is_number(cell.strip("()[]")) for cell in first):  # Such as (0, 1), which is a slip.
        return False
    if not usual.sample or (len(rows) >= _MANY and 4 * len(usual.sample) < len(rows)):
        return True  # Hardly a row has two numbers or URLs.
    sources = [row[source] for row in rows if len(row) > source]
    is_text = 2 * sum(map(is_value, sources)) < len(sources)
    if {"source", "target"} <= {*names} or {"from", "to"} <= {*names}:
        return is_text
    if any(map(is_url, first)) or any(named_ends(places(first, is_number), names)):
        return False
    if all(named_ends([*range(len(first))], names)):
        return is_text
    # Two texts before two numbers are an edge with its weight and year, unless they never vary.
    are_first = len(places(first[: max(source, target) + 1], is_number)) < 2
    are_texts = is_text and not any(map(is_number, first[target : target + 1]))
    varies = len({(*row[source : source + 1], *row[target : target + 1]) for row in rows}) > 1
    return are_first and are_texts and (varies or any(map(is_host, sources)))


def _tells_from_header(rows: list[Row]) -> Callable[[str], bool]:
    """A heading looks like a name, unless it is a usual one or a column has hosts or numbers."""
    for number, row in enumerate(rows[: _MAX_TITLES + 1], start=1):
        if _is_usual_header(row):
            headings = {cell for above in rows[:number] for cell in above}
            return lambda cell: cell not in headings

    def is_data(cell: str) -> bool:
        return is_host(cell) or is_value(cell)

    # A number in one of the first two columns may be a node's name.
    later = zip(*rows[1:], strict=False)
    if any(all(map(is_data if n > 1 else is_host, column)) for n, column in enumerate(later)):
        return is_data
    return lambda _: True


def _is_usual_header(row: Row) -> bool:
    names = [*map(plain, row)]
    has_ends = all(named_ends([*range(len(row))], names))
    has_pair = len([*filter(_OTHER_HEADING.fullmatch, names)]) > 1
    return (has_ends or has_pair) and not any(map(is_host, row))


def _is_node_file(rows: list[Row]) -> bool:
    numbers = [trimmed(row[0]) for row in rows]
    is_numbered = any(numbers == [*map(str, range(n, n + len(rows)))] for n in (0, 1))
    has_one_name = len(places(rows[0], lambda cell: not is_number(cell))) == 1
    return len(rows) > 2 and is_numbered and has_one_name


def _fit(row: Row) -> int:
    return int(sum(map(bool, row)) > 1)
