"""Reads text lists: one URL on each line, or a table whose cells are split by a delimiter."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from recrawl.lists import columns, delimited
from recrawl.lists.entries import entry, is_url, rejected, trimmed
from recrawl.lists.layout import Layout, dialect_of, find_layout, reason_to_skip_row
from recrawl.lists.priorities import PriorityColumn
from recrawl.settings import ListSettings
from recrawl.storage.files import MAX_LINE
from schemas.tables import RejectedLine

log = logging.getLogger(__name__)


def entries(
    lines: Iterator[str], settings: ListSettings, is_named_table: bool
) -> Iterator[str | RejectedLine]:
    """Yield an entry for each line or row. `is_named_table` is true for a .csv or .tsv file."""
    head, every = delimited.peek(lines, columns.SAMPLE, from_text=False)
    is_table = is_named_table or bool(settings.priority)
    layout = None if settings.column == "0" else find_layout(head, is_table, settings.column)
    if layout:
        return _cells(every, layout, head, settings)
    PriorityColumn([], 0, settings.priority)  # Raises if the user named such a column.
    if settings.column != "0":
        _warn_of_glue(head, " |,;" if is_named_table else " |")
    return _whole_lines(every, settings.scheme)


def _warn_of_glue(head: list[str], delimiters: str) -> None:
    """Warn once if a line that is taken whole looks like a URL with other cells after it."""
    for number, line in enumerate(head, start=1):
        url = entry(number, line, "https")
        if isinstance(url, str) and set(delimiters) & set(trimmed(line.partition("#")[0])):
            log.warning(
                "Each whole line is taken for a URL, so line %d is %s. If only its first part is "
                "meant, add --list-column 1 and choose a new --workdir.",
                number,
                url[:120],
            )
            return


def _whole_lines(lines: Iterable[str], scheme: str) -> Iterator[str | RejectedLine]:
    for number, line in enumerate(lines, start=1):
        found = (
            entry(number, line, scheme)
            if len(line) <= MAX_LINE
            else rejected(number, line, "too_long")
        )
        if isinstance(found, RejectedLine) and columns.is_usual_name(found.text):
            found.reason = "header"
        yield found


def _cells(
    lines: Iterable[str], layout: Layout, head: list[str], settings: ListSettings
) -> Iterator[str | RejectedLine]:
    column = columns.choose(layout.names, layout.rows, settings.column)
    log.info("The URLs are in %s", columns.label(column, layout.names))
    width = len(layout.names) or Counter(map(len, layout.rows)).most_common(1)[0][0]
    priorities = PriorityColumn(layout.names, width, settings.priority)
    for number, row in delimited.Reader(lines, dialect_of(head, layout.delimiter)):
        text = layout.delimiter.join(row)
        if reason := reason_to_skip_row(row, layout.delimiter):
            if number > layout.header_line and 0 < column < len(row) and is_url(row[column]):
                yield rejected(number, text, "commented_out")
            else:
                yield rejected(number, "", "header" if number == layout.header_line else reason)
        elif number <= layout.header_line or row == layout.names:
            has_url = column < len(row) and is_url(row[column])
            yield rejected(number, text, "above_header" if has_url else "header")
        elif len(text) > MAX_LINE:
            yield rejected(number, text, "too_long")
        elif column >= len(row) or not trimmed(row[column]):
            yield rejected(number, text, "no_url")
        elif not any(row[width:]) or (column == 0 and settings.column and not layout.names):
            yield priorities.of_row(entry(number, row[column], settings.scheme), row)
        elif column == width - 1:  # The URL holds the delimiter, and has no quotes.
            url = layout.delimiter.join(row[column:])
            yield priorities.of_row(entry(number, url, settings.scheme), row)
        else:
            yield rejected(number, text, "too_many_columns")
