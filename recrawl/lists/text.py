"""Reads text lists: lines with URLs in them, or a table whose cells are split by a delimiter."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from recrawl.lists import columns, delimited, prose
from recrawl.lists.entries import Header, Record, is_url, rejected, skipped, trimmed
from recrawl.lists.layout import Layout, dialect_of, find_layout, reason_to_skip_row
from recrawl.lists.priorities import PriorityColumn
from recrawl.schemas.tables import RejectedLine
from recrawl.settings import ListSettings
from recrawl.storage.files import MAX_LINE
from recrawl.terminal import log

_KEPT_CELL = 1000
_CODE = re.compile(r"#(\d|N/A|[A-Z]+[!?])")
"""A first cell that starts no comment, but is a number or a spreadsheet's error."""


def records(
    lines: Iterator[str], settings: ListSettings, is_named_table: bool
) -> Iterator[Record | Header]:
    """`is_named_table` is true for a .csv or .tsv file."""
    head, every = delimited.peek(lines, columns.SAMPLE, from_text=False)
    is_table = is_named_table or bool(settings.priority)
    layout = None if settings.column == "0" else find_layout(head, is_table, settings.column)
    if layout:
        return _cells(every, layout, head, settings)
    PriorityColumn([], 0, settings.priority)  # Raises if the user named such a column.
    if settings.column != "0":
        _warn_of_doubt(head, "|,;" if is_named_table else "|")
    return _lines(every, settings.scheme, is_whole=settings.column == "0")


def _warn_of_doubt(head: list[str], delimiters: str) -> None:
    """Warn once if it is unclear whether the text after a URL belongs to it."""
    for number, line in enumerate(head, start=1):
        url = prose.entries(number, line, "https", prose.IN_LINE)[0]
        is_cut = url != prose.entries(number, line, "https", prose.IN_CELL)[0]
        if isinstance(url, str) and (is_cut or set(delimiters) & set(url)):
            log.warning(
                "The URL in line %d is taken to be %s. If %s is meant, add --list-column %d and "
                "choose a new --workdir.",
                number,
                url[:120],
                *(("the whole line", 0) if is_cut else ("only its first part", 1)),
            )
            return


def _lines(lines: Iterable[str], scheme: str, is_whole: bool) -> Iterator[Record]:
    for number, line in enumerate(lines, start=1):
        if prose.is_usual(line):
            yield Record(number, [line], line)
        elif len(line) > MAX_LINE:
            yield skipped(number, line, "too_long")
        else:
            found = prose.entries(number, line, scheme, None if is_whole else prose.IN_LINE)
            if isinstance(first := found[0], RejectedLine) and columns.is_usual_name(first.text):
                first.reason = "header"
            yield Record(number, found, line)


def _cells(
    lines: Iterable[str], layout: Layout, head: list[str], settings: ListSettings
) -> Iterator[Record | Header]:
    column = columns.choose(layout.names, layout.rows, settings.column)
    log.info("The URLs are in %s", columns.label(column, layout.names))
    width = len(layout.names) or Counter(map(len, layout.rows)).most_common(1)[0][0]
    priorities = PriorityColumn(layout.names, width, settings.priority)
    takes_first = column == 0 and settings.column and not layout.names
    yield Header(
        columns.others(layout.names, width, column), has_decimal_commas=layout.delimiter == ";"
    )
    for number, row in delimited.Reader(lines, dialect_of(head, layout.delimiter)):
        text = layout.delimiter.join(row)
        reason = reason_to_skip_row(row, layout.delimiter)
        if reason and not (len(row) > 1 and number > layout.header_line and _CODE.match(text)):
            if number > layout.header_line and 0 < column < len(row) and is_url(row[column]):
                yield skipped(number, text, "commented_out", row)
            else:
                yield skipped(number, "", "header" if number == layout.header_line else reason)
        elif number <= layout.header_line or row == layout.names:
            has_url = column < len(row) and is_url(row[column])
            yield skipped(number, text, "above_header" if has_url else "header")
        elif len(text) > MAX_LINE:
            yield skipped(number, text, "too_long", [cell[:_KEPT_CELL] for cell in row[:width]])
        elif column >= len(row) or not trimmed(row[column]):
            yield Record(number, [rejected(number, text, "no_url")], "", row)
        elif (fits := takes_first or not any(row[width:])) or column == width - 1:
            # A URL in the last column may hold the delimiter, and have no quotes.
            cell = row[column] if fits else layout.delimiter.join(row[column:])
            found = prose.in_cell(number, cell, settings.scheme, prose.IN_CELL)
            yield Record(number, priorities.of_row(found, row), cell, row)
        else:  # The cells after the URL may be shifted.
            yield skipped(number, text, "too_many_columns", row[:column])
