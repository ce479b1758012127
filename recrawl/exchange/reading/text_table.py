"""Finds the delimiter and the header of an edge list or a node file, and yields its data rows."""

import logging
import re
from collections.abc import Callable, Iterator
from itertools import islice
from operator import indexOf
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.exchange.reading import regular_lines, table
from recrawl.exchange.reading.table import SAMPLE, Regular, Table, plain
from recrawl.lists import delimited
from recrawl.lists.delimited import Dialect, QuoteError, Quotes, Row
from recrawl.storage import database, files
from recrawl.storage.database import Connection

log = logging.getLogger(__name__)

_MAX_COMMENT = 500
_USUAL_HEADERS = ({"source", "target"}, {"from", "to"}, {"id", "url"}, {"id", "label"})
_COMMENTS = ("#", "%", "//", '"#')
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_LONE_HEADER = re.compile(r"\s*(source|from|id)(\b|_)", re.IGNORECASE)
_REMARKS = ("#", "{")  # NetworkX writes an edge's attributes in braces.


class TextTable(Table):
    """An edge list or a node file, split by the delimiter under which its first lines fit best.

    `fit` scores how well a row's cells suit that kind of file, and gives 0 for a row that is no
    data. `is_value` tells a cell of data from a heading.
    """

    def __init__(
        self, path: Path, encoding: str, fit: Callable[[Row], int], is_value: Callable[[str], bool]
    ) -> None:
        super().__init__(path)
        self._encoding = encoding
        self._rest: Iterator[str] = files.lines(path, encoding)
        """The lines that are yet to be read. `take_regular` leaves fewer."""
        self._has_left_out, self._line = False, ""
        head, lines = delimited.peek(self._without_comments(), SAMPLE, from_text=True)
        self._head = head
        samples = {by: delimited.sample_by_line(head, _dialect(by)) for by in delimited.DELIMITERS}
        self.delimiter = max(samples, key=lambda by: sum(map(fit, samples[by])))
        rows = samples[self.delimiter]
        self._header_line = _header_line(rows, fit, is_value)
        self._header = rows[self._header_line - 1] if self._header_line else []
        self.sample = [row for row in rows[self._header_line :] if fit(row)]
        self.names = [plain(name) for name in self._header]
        if (
            self.sample
            and len(self.sample[0]) == len(self.names) + 1
            and '"' in "".join(head[: self._header_line])
        ):
            self.names.insert(0, "")  # R gives its row names no heading.
        self._has_titles = sum(map(any, rows[: self._header_line])) > 1
        self._reader = delimited.Reader(lines, _dialect(self.delimiter))

    def warn_of_titles(self) -> None:
        if self._has_titles:
            log.warning(
                "All up to line %d of %s is skipped as a header.", self._header_line, self.path
            )

    def take_regular(self, db: Connection, regular: Regular, file: Path) -> str | None:
        """A file in which a cell spans several lines is left to Python as a whole."""
        closed, copy = regular_lines.closed_line(self.delimiter), file.with_suffix(".lines")
        if not all(map(re.compile(closed).fullmatch, self._head)):
            return None
        texts = files.texts(self.path, self._encoding)
        if not (lines := regular_lines.copy(texts, len(self._head), copy)):
            return None
        header = self._head[self._header_line - 1] if self._header_line else None
        rows = regular_lines.query(copy, self.delimiter, regular, header)
        taken, others = table.split(db, rows, regular, file)
        copy.unlink()
        if db.execute(f"{others} AND NOT regexp_full_match(row, ?) LIMIT 1", [closed]).fetchall():
            return None
        [(filled,)] = db.execute(f"SELECT count(*) FROM {database.input_table(file)}").fetchall()
        self.counts["blank"] += lines - filled
        self._rest = (line for (line,) in database.fetched(db.execute(others)))
        self._has_left_out = True
        return taken

    def rows(self) -> Iterator[Row]:
        reader, header, header_line = self._reader, self._header, self._header_line
        try:
            for line, row in reader:
                if not any(row):
                    self.counts["blank"] += 1
                elif (line <= header_line and reader.last_line <= header_line) or row == header:
                    self.counts["header"] += 1
                else:
                    yield row
        except QuoteError as error:
            if self._has_lost_numbers:
                raise self.error([self._line], "its quotes do not match") from None
            raise RecrawlError(f"{self.path}: {error}") from None

    def without_remark(self, row: Row) -> Row:
        """Drop the cells from the first one that starts a comment or a list of attributes."""
        return row[: next((n for n, cell in enumerate(row) if cell.startswith(_REMARKS)), None)]

    def error(self, row: Row, problem: object) -> RecrawlError:
        number = self._reader.last_line
        if self._has_lost_numbers:  # Its first occurrence fails first.
            lines = islice(files.lines(self.path, self._encoding), len(self._head), None)
            start = self._line[: files.MAX_LINE]
            number = (
                len(self._head) + 1 + indexOf((line[: files.MAX_LINE] for line in lines), start)
            )
        shown = self.delimiter.join(row)[:120]
        return RecrawlError(f"{self.path}, line {number}, {shown!r}: {problem}.")

    @property
    def _has_lost_numbers(self) -> bool:
        return self._has_left_out and self._reader.last_line > len(self._head)

    def _without_comments(self) -> Iterator[str]:
        """Replace each comment with a blank line, so that the other lines keep their numbers."""
        has_begun = False
        while (line := next(self._rest, None)) is not None:
            self._line = line
            # Most lines start with a value, and comparing is the quickest way to tell.
            if (
                not ("0" <= line < "{" or '"0' <= line < '"{')
                and line.lstrip().startswith(_COMMENTS)
                and not _SPREADSHEET_ERROR.match(line)
            ):
                if len(self.comments) < SAMPLE:
                    self.comments.append(line[:_MAX_COMMENT])
                self.counts["comment"] += 1
                self.has_inner_comments |= has_begun
                self.counts["blank"] -= 1  # `rows` will count it as blank.
                yield ""
            elif "\0" in line:
                raise RecrawlError(
                    f"{self.path} is not text. Save it as text or CSV, or if it is UTF-16 without "
                    "a BOM, add --list-encoding utf-16le."
                )
            else:
                has_begun = has_begun or bool(line.strip())
                yield line


def _header_line(
    rows: list[Row], fit: Callable[[Row], int], is_value: Callable[[str], bool]
) -> int:
    """Return the number of the last line without values before the data, or 0 if there is none."""
    found = 0
    width = next((sum(map(bool, row)) for row in rows if fit(row)), 0)
    filled = [(number, row) for number, row in enumerate(rows, start=1) if any(row)]
    if not width:  # With no data, accept only a lone, known header. The rest is another format.
        is_known = len(filled) == 1 and _LONE_HEADER.match(filled[0][1][0])
        return filled[0][0] if is_known else 0
    for number, row in filled:
        if row == ["", *map(str, range(len(row) - 1))] and len(row) > 2:  # As pandas writes it.
            return number
        if any(usual <= set(map(plain, row)) for usual in _USUAL_HEADERS):
            return number  # So a bad first row is an error, like any other.
        if not any(map(is_value, row)):
            found = number
        elif fit(row) or sum(map(bool, row)) >= width:
            break
    return found


def _dialect(delimiter: str) -> Dialect:
    """Quotes must match unless tabs split the cells, as such files seldom escape their quotes."""
    quotes = Quotes.LENIENT if delimiter == "\t" else Quotes.STRICT
    return Dialect(delimiter, quotes, is_padded=True)
