"""Finds the layout of a delimited file from its first lines: the delimiter, header and quoting.

Each candidate delimiter is tried. The data starts at the first row that looks like data, as by
holding a URL. The header is the last row above it that is wide enough, or the last without a
number. A row with a usual name such as `URL` beats both, even below a few rows of titles.
"""

import re
from collections import Counter
from collections.abc import Callable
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


Test = Callable[[Row], bool]


def sniff(
    head: list[str], is_data: Test, is_named: Test, may_be_narrow: bool = False
) -> list[Layout]:
    """The layout by each delimiter that gives a table, the likeliest first.

    `is_named` says whether a row has the usual names of a header. A table whose rows mostly have
    one cell counts only if it `may_be_narrow`.
    """

    def steadiness(layout: Layout) -> tuple[bool, bool, float]:
        widths = Counter(map(len, layout.rows))
        is_split = widths[1] * 2 <= widths.total()
        return is_named(layout.names), is_split, round(max(widths.values()) / widths.total(), 1)

    found = (_layout(head, by, is_data, is_named, may_be_narrow) for by in delimited.DELIMITERS)
    return sorted(filter(None, found), key=steadiness, reverse=True)


def find_layout(head: list[str], is_named_table: bool, wanted: str | None) -> Layout | None:
    """Return the best layout for a list of URLs, or None if it is no table.

    `is_named_table` says that the file's name or a setting calls it a table. `wanted` is the user's
    --list-column.
    """
    for found in sniff(head, _has_url, _has_usual_name, wanted == "1"):
        layout = _with_short_header(found, head)
        if wanted:
            return layout
        if not _is_prose(layout, head) and (layout.names or _is_table(layout, is_named_table)):
            return layout
    return None


def _with_short_header(layout: Layout, head: list[str]) -> Layout:
    """R writes no heading above the names of its rows, and people may leave out the last."""
    number, names = next(iter(delimited.sample(head, layout.delimiter)))
    is_short = len(names) > 1 and {*map(len, layout.rows)} == {len(names) + 1}
    if layout.names or not (is_short and _has_usual_name(names)) or _has_url(names):
        return layout
    above_urls = [names[n] for n in columns.url_columns(layout.rows) if n < len(names)]
    is_aligned = _has_usual_name(above_urls)
    return layout._replace(names=[*names, ""] if is_aligned else ["", *names], header_line=number)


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


def _layout(
    head: list[str], delimiter: str, is_data: Test, is_named: Test, may_be_narrow: bool
) -> Layout | None:
    above: list[tuple[int, Row]] = []
    rows: list[Row] = []
    may_be_title = True
    for number, row in delimited.sample(head, delimiter):
        skipped = reason_to_skip_row(row, delimiter)
        if not skipped and (rows or is_data(row)):
            rows.append(row)
        elif not rows and skipped in (None, "comment"):
            above.append((number, row))
        if not skipped and may_be_title and len(row) > 1 and is_named(row) and not is_data(row):
            above, rows = [(number, row)], []  # A title may hold a URL too.
            may_be_title = False
        may_be_title = may_be_title and len(rows) <= _MAX_TITLE_ROWS
    if not rows:
        return None
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width < 2 and not (may_be_narrow and max(map(len, rows)) > 1):
        return None
    headers = [
        (number, row)
        for number, row in above
        if len(row) > 1 and len(row) >= width
        if is_named(row) or not row[0].startswith("#")
        # A comment with a space after the delimiter is prose.
        if not (row[0].startswith("#") and f"{delimiter} " in head[number - 1])
        if delimiter != " " or len(row) == width
    ]

    def rank(candidate: tuple[int, Row]) -> tuple[bool, bool, int]:
        """Among the rows above the first URL may be one of data, with a bad URL."""
        return is_named(candidate[1]), not any(map(_NUMBER.fullmatch, candidate[1])), candidate[0]

    number, names = max(headers, key=rank, default=(0, []))
    return Layout(delimiter, names, number, rows)


def _has_url(row: Row) -> bool:
    return any(map(is_url, row))


def _has_usual_name(row: Row) -> bool:
    return any(map(columns.is_usual_name, row))


def _is_prose(layout: Layout, head: list[str]) -> bool:
    """Whether many URLs would lie outside any one column, as in Markdown or notes."""
    if layout.delimiter == " " and any(row[0] in _BULLETS for row in layout.rows):
        return True
    if _has_usual_name(layout.names):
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
