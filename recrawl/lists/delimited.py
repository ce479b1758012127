"""Splits lines of delimited text into rows of cells, for URL lists, edge lists and node files.

A file is read in two steps. Its first lines, the *head*, are split by each of `DELIMITERS`, and the
caller picks the delimiter whose rows suit it. That step forgives broken quotes, since a wrong
delimiter makes good ones look broken. A `Reader` then splits the whole file.
"""

import csv
import operator
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain, repeat
from typing import Any, NamedTuple

from recrawl.errors import RecrawlError
from recrawl.storage.files import MAX_LINE

DELIMITERS = "\t,;| "
"""The possible delimiters. Of two that suit a file equally well, the earlier one is taken."""

_MAX_CELL = 4 * MAX_LINE
_MAX_HEAD = 2**20  # Characters. Trying each delimiter on the head costs far more than reading it.
_LINE_COST = 16  # A line costs so many more characters, so that blank lines end a head too.

Row = list[str]


class Quotes(Enum):
    STRICT = auto()
    """Quotes enclose a cell, and one that does not match is an error."""
    LENIENT = auto()
    """Quotes enclose a cell, but text may follow the closing quote, or that may be missing."""
    LITERAL = auto()
    """A quote is a character like any other."""


class Dialect(NamedTuple):
    """How to split a line. Spaces at the start of a cell are always dropped."""

    delimiter: str
    quotes: Quotes


class QuoteError(RecrawlError):
    """Quotes do not match. The message gives the line, and the caller adds the file."""


class Reader:
    """Yields each row with the number of its first line. A quoted cell may span several lines."""

    def __init__(self, lines: Iterable[str], dialect: Dialect) -> None:
        # A quoted cell keeps its line ends. `map` is faster than a generator.
        self._rows = _split(map(operator.add, lines, repeat("\n")), dialect)

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        rows, number = self._rows, 1
        try:
            for row in rows:
                yield number, row
                number = rows.line_num + 1
        except csv.Error as error:
            raise QuoteError(f"the quotes from line {number} on do not match ({error}).") from None


def peek(lines: Iterator[str], count: int, *, from_text: bool) -> tuple[list[str], Iterator[str]]:
    """Return a head of `count` lines, or fewer if they are long, and all the lines from the start.

    With `from_text`, the count begins at the first line that is not blank.
    """
    head, room = [], _MAX_HEAD
    for line in lines:
        head.append(line)
        from_text = from_text and not line.strip()
        count, room = count - (not from_text), room - len(line) - _LINE_COST
        if count <= 0 or room <= 0:
            break
    return head, chain(head, lines)


def sample(head: list[str], delimiter: str) -> list[tuple[int, Row]]:
    """Split the head into rows, each with the number of its last line.

    The result is empty if an open quote makes a cell too long.
    """
    rows = _split(_cut(head), Dialect(delimiter, Quotes.LENIENT))
    try:
        return [(rows.line_num, row) for row in rows]
    except csv.Error:
        return []


def quotes_match(head: list[str], delimiter: str) -> bool:
    """Whether each quote that directly starts a cell is closed at the end of that cell."""
    csv.field_size_limit(_MAX_CELL)
    try:
        list(csv.reader(head, delimiter=delimiter, strict=True))
    except csv.Error:
        return False
    return True


def _cut(head: list[str]) -> Iterator[str]:
    return (line[:MAX_LINE] for line in head)


def _split(lines: Iterable[str], dialect: Dialect) -> Any:
    csv.field_size_limit(_MAX_CELL)
    return csv.reader(
        lines,
        delimiter=dialect.delimiter,
        skipinitialspace=True,
        strict=dialect.quotes is Quotes.STRICT,
        quoting=csv.QUOTE_NONE if dialect.quotes is Quotes.LITERAL else csv.QUOTE_MINIMAL,
    )
