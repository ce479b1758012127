"""Finds the layout of a text list from its first lines: the delimiter, header and quoting.

Each candidate delimiter is tried. The data starts at the first row that holds a URL, and the header
is the last row above it that is wide enough, or the last without a number. A row with a usual name
such as `URL` beats both, even below a few rows with URLs, which are then titles.

The resulting layouts are ranked by `_steadiness`. The best one wins that the user asked for by
naming a column, or that is no prose and has a header or satisfies `_is_table`. There may be none.
"""

import re
from collections import Counter
from typing import NamedTuple

from recrawl.lists import columns, delimited, prose
from recrawl.lists.delimited import Dialect, Quotes, Row
from recrawl.lists.entries import is_url, reason_to_skip, trimmed

_MAX_TITLE_ROWS = 3
_BULLETS = ("-", "*", "+", "•")
_NUMBER = re.compile(r"\s*-?[0-9][0-9.,]*\s*")


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    """The header's cells. It is empty if there is no header."""
    header_line: int
    """The number of the header's line, or 0 if there is none."""
    rows: list[Row]
    """The data rows among the first lines."""


def find_layout(head: list[str], is_named_table: bool, wanted: str | None) -> Layout | None:
    """Return the best layout for the first lines, or None if they are no table.

    `is_named_table` says that the file's name or a setting calls it a table. `wanted` is the user's
    --list-column.
    """
    layouts = (_layout(head, delimiter, wanted == "1") for delimiter in delimited.DELIMITERS)
    for layout in sorted(filter(None, layouts), key=_steadiness, reverse=True):
        if wanted:
            return layout
        if not _is_prose(layout, head) and (layout.names or _is_table(layout, is_named_table)):
            return layout
    return None


def dialect_of(head: list[str], delimiter: str) -> Dialect:
    """Decide whether quotes enclose cells. In CSV they do; other tables often have bare ones."""
    uses_quotes = delimiter in ",;" or (
        any('"' in line for line in head) and delimited.quotes_match(head, delimiter)
    )
    return Dialect(delimiter, Quotes.STRICT if uses_quotes else Quotes.LITERAL)


def reason_to_skip_row(row: Row, delimiter: str) -> str | None:
    """Say why a row is not meant as data, or return None.

    A first cell such as `#1`, `#N/A` or `c: drive` does not hide the URL beside it.
    """
    text = trimmed(delimiter.join(row).strip(delimiter))
    reason = reason_to_skip(text)
    is_cell = reason and not text.startswith("# ") and any(map(is_url, row[1:]))
    return None if is_cell else reason


def _layout(head: list[str], delimiter: str, is_asked_for: bool) -> Layout | None:
    """Return the layout by one delimiter, or None if that gives no table with URLs.

    A table whose rows mostly have one cell counts only if the first column `is_asked_for`.
    """
    above: list[tuple[int, Row]] = []
    rows: list[Row] = []
    may_be_title = True
    for number, row in delimited.sample(head, delimiter):
        skipped = reason_to_skip_row(row, delimiter)
        if not skipped and (rows or any(map(is_url, row))):
            rows.append(row)
        elif not rows and skipped in (None, "comment"):
            above.append((number, row))
        if not skipped and may_be_title and _is_usual_header(row):
            above, rows = [(number, row)], []  # A title may hold a URL too.
            may_be_title = False
        may_be_title = may_be_title and len(rows) <= _MAX_TITLE_ROWS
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
        # A comment with a space after the delimiter is prose.
        if not (row[0].startswith("#") and f"{delimiter} " in head[number - 1])
        if delimiter != " " or len(row) == width
    ]
    number, names = max(headers, key=_as_header, default=(0, []))
    return Layout(delimiter, names, number, rows)


def _as_header(candidate: tuple[int, Row]) -> tuple[bool, bool, int]:
    """Rank the rows above the first URL, among which may be a row of data with a bad URL."""
    number, row = candidate
    has_number = any(_NUMBER.fullmatch(cell) for cell in row)
    return any(map(columns.is_usual_name, row)), not has_number, number


def _is_usual_header(row: Row) -> bool:
    return len(row) > 1 and any(map(columns.is_usual_name, row)) and not any(map(is_url, row))


def _steadiness(layout: Layout) -> tuple[bool, bool, float]:
    """Rank by a usual name in the header, then by most rows being split, then by equal widths."""
    widths = Counter(map(len, layout.rows))
    is_named = any(map(columns.is_usual_name, layout.names))
    return (
        is_named,
        widths[1] * 2 <= widths.total(),
        round(max(widths.values()) / widths.total(), 1),
    )


def _is_prose(layout: Layout, head: list[str]) -> bool:
    """Whether many URLs would lie outside any one column, as in Markdown or notes."""
    if layout.delimiter == " " and any(row[0] in _BULLETS for row in layout.rows):
        return True
    if any(map(columns.is_usual_name, layout.names)):
        return False
    lines = sum("://" in line and not reason_to_skip(trimmed(line)) for line in head)
    if layout.delimiter != " ":
        return 2 * sum(any(map(is_url, row)) for row in layout.rows) < lines
    places = Counter(n for row in layout.rows for n, cell in enumerate(row) if is_url(cell))
    return len({len(row) for row in layout.rows}) > 1 or max(places.values()) < lines


def _is_table(layout: Layout, is_named_table: bool) -> bool:
    """Whether rows without a header are a table: `http://a.example/1,2` may also be one URL."""
    rows, delimiter = layout.rows, layout.delimiter
    lines = [delimiter.join(row) for row in rows]
    if delimiter == "\t":
        return True
    cells = [cell for row in rows for cell in row if cell]
    if len(cells) > len(rows) and all("://" in cell and is_url(cell) for cell in cells):
        return False
    firsts = [next((cell for cell in row if "://" in cell), None) for row in rows]
    if not is_named_table and 2 * sum(not is_url(cell) for cell in firsts if cell) > len(rows):
        return False  # The delimiter has split words that hold a URL.
    if 2 * sum(map(is_url, lines)) < len(lines):
        return True
    if len({len(row) for row in rows}) > 1:
        return False
    is_trailing = not any(cell for row in rows for cell in row[1:])
    if delimiter == " ":
        return len(rows) > 2 and not any(map(prose.IN_LINE.fullmatch, lines))
    return is_named_table or is_trailing or (len(rows) > 1 and len(columns.url_columns(rows)) > 1)
