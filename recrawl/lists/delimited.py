"""Text lists: one URL on each line, or a table whose cells are split by a delimiter."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from recrawl.errors import RecrawlError
from recrawl.lists import columns
from recrawl.lists.entries import entry, is_url, reason_to_skip, rejected, trimmed
from recrawl.lists.priorities import PriorityColumn
from recrawl.settings import ListSettings
from recrawl.storage.files import MAX_LINE
from schemas.tables import RejectedLine

log = logging.getLogger(__name__)

SAMPLE = 1000
_MAX_TITLE_ROWS = 3
_DELIMITERS = "\t,;| "


class _Layout(NamedTuple):
    delimiter: str
    names: list[str]
    header_line: int
    """0 if there is none."""
    rows: list[list[str]]


def entries(
    lines: Iterator[str], settings: ListSettings, is_named_table: bool
) -> Iterator[str | RejectedLine]:
    head = list(islice(lines, SAMPLE))
    every, is_table = chain(head, lines), is_named_table or bool(settings.priority)
    layout = None if settings.column == "0" else _find_layout(head, is_table, settings.column)
    if layout:
        return _cells(every, layout, head, settings)
    PriorityColumn([], 0, settings.priority)  # Refuses one that was named.
    if settings.column != "0":
        _warn_of_glue(head, " |,;" if is_named_table else " |")
    return _whole_lines(every, settings.scheme)


def _warn_of_glue(head: list[str], delimiters: str) -> None:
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
    lines: Iterable[str], layout: _Layout, head: list[str], settings: ListSettings
) -> Iterator[str | RejectedLine]:
    column = columns.choose(layout.names, layout.rows, settings.column)
    log.info("The URLs are in %s", columns.label(column, layout.names))
    width = len(layout.names) or Counter(map(len, layout.rows)).most_common(1)[0][0]
    priorities = PriorityColumn(layout.names, width, settings.priority)
    for number, row in _rows(lines, layout.delimiter, head):
        text = layout.delimiter.join(row)
        if reason := _reason_to_skip(row, layout.delimiter):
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
        elif column == width - 1:  # A URL with the delimiter in it, and no quotes.
            url = layout.delimiter.join(row[column:])
            yield priorities.of_row(entry(number, url, settings.scheme), row)
        else:
            yield rejected(number, text, "too_many_columns")


def _reason_to_skip(row: list[str], delimiter: str) -> str | None:
    """A first cell such as `#1`, `#N/A` or `c: drive` does not hide the URL beside it."""
    text = trimmed(delimiter.join(row).strip(delimiter))
    reason = reason_to_skip(text)
    is_cell = reason and not text.startswith("# ") and any(map(is_url, row[1:]))
    return None if is_cell else reason


def _rows(lines: Iterable[str], delimiter: str, head: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its first line."""
    csv.field_size_limit(4 * MAX_LINE)
    reader = csv.reader(
        (f"{line}\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if _uses_quotes(head, delimiter) else csv.QUOTE_NONE,
    )
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise RecrawlError(f"the quotes from line {number} on do not match ({error}).") from None


def _uses_quotes(head: list[str], delimiter: str) -> bool:
    """In CSV they always count. Other tables often take them literally."""
    if delimiter in ",;":
        return True
    try:
        for _ in csv.reader(head, delimiter=delimiter, strict=True):
            pass
    except csv.Error:
        return False
    return any('"' in line for line in head)


def _find_layout(head: list[str], is_named_table: bool, wanted: str | None) -> _Layout | None:
    """By the delimiter that gives the steadiest table; None if the lines are whole URLs."""
    layouts = (_layout(head, delimiter, wanted == "1") for delimiter in _DELIMITERS)
    for layout in sorted(filter(None, layouts), key=_steadiness, reverse=True):
        if layout.names or wanted or _is_table(layout, is_named_table):
            return layout
    return None


def _layout(head: list[str], delimiter: str, is_asked_for: bool) -> _Layout | None:
    reader = csv.reader(
        (line[:MAX_LINE] for line in head), delimiter=delimiter, skipinitialspace=True
    )
    above: list[tuple[int, list[str]]] = []
    rows: list[list[str]] = []
    may_be_title = True
    try:
        for row in reader:
            skipped = _reason_to_skip(row, delimiter)
            if not skipped and (rows or any(map(is_url, row))):
                rows.append(row)
            elif not rows and skipped in (None, "comment"):
                above.append((reader.line_num, row))
            if not skipped and may_be_title and _is_usual_header(row):
                above, rows = [(reader.line_num, row)], []  # A title may hold a URL too.
                may_be_title = False
            may_be_title = may_be_title and len(rows) <= _MAX_TITLE_ROWS
    except csv.Error:
        return None
    if not rows:
        return None
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width < 2 and not (is_asked_for and max(map(len, rows)) > 1):
        return None
    headers = [
        (number, row)
        for number, row in above
        if len(row) > 1 and len(row) >= width
        if any(map(columns.is_usual_name, row)) or not row[0].startswith("#")
        if not (row[0].startswith("#") and f"{delimiter} " in head[number - 1])  # Prose.
        if delimiter != " " or len(row) == width
    ]
    number, names = headers[-1] if headers else (0, [])
    return _Layout(delimiter, names, number, rows)


def _is_usual_header(row: list[str]) -> bool:
    return len(row) > 1 and any(map(columns.is_usual_name, row)) and not any(map(is_url, row))


def _steadiness(layout: _Layout) -> tuple[bool, bool, float]:
    widths = Counter(map(len, layout.rows))
    is_named = any(map(columns.is_usual_name, layout.names))
    return (
        is_named,
        widths[1] * 2 <= widths.total(),
        round(max(widths.values()) / widths.total(), 1),
    )


def _is_table(layout: _Layout, is_named_table: bool) -> bool:
    """Without a header, `http://a.example/1,2` may be one URL or two cells."""
    rows, delimiter = layout.rows, layout.delimiter
    lines = [delimiter.join(row) for row in rows]
    if delimiter == "\t" or 2 * sum(map(is_url, lines)) < len(lines):
        return True
    if len({len(row) for row in rows}) > 1:
        return False
    is_trailing = not any(cell for row in rows for cell in row[1:])
    if delimiter == " ":
        return len(rows) > 2 and not any(row[1].startswith("#") for row in rows)
    return is_named_table or is_trailing or len(columns.url_columns(rows)) > 1
