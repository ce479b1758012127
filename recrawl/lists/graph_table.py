"""Finds the delimiter and the header of an edge list or a node file, and yields its data rows."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.lists import delimited
from recrawl.lists.delimited import Dialect, QuoteError, Quotes, Row
from recrawl.lists.entries import trimmed
from recrawl.storage import files

log = logging.getLogger(__name__)

_SAMPLE = 200
_MAX_COMMENT = 500
_USUAL_HEADERS = ({"source", "target"}, {"from", "to"}, {"id", "url"}, {"id", "label"})
_COMMENTS = ("#", "%", "//", '"#')
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_LONE_HEADER = re.compile(r"\s*(source|from|id)(\b|_)", re.IGNORECASE)
_REMARKS = ("#", "{")  # NetworkX writes an edge's attributes in braces.


class Table:
    """An edge list or a node file, split by the delimiter under which its first lines fit best.

    `fit` scores how well a row's cells suit that kind of file, and gives 0 for a row that is no
    data. `is_value` tells a cell of data from a heading.
    """

    def __init__(
        self, path: Path, encoding: str, fit: Callable[[Row], int], is_value: Callable[[str], bool]
    ) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        """The lines skipped so far, by reason. It is complete once `rows` has ended."""
        self.comments: list[str] = []
        """The first of the comments that have been read."""
        lines = self._without_comments(files.lines(path, encoding))
        head, lines = delimited.peek(lines, _SAMPLE, from_text=True)
        samples = {by: delimited.sample_by_line(head, _dialect(by)) for by in delimited.DELIMITERS}
        self.delimiter = max(samples, key=lambda by: sum(map(fit, samples[by])))
        rows = samples[self.delimiter]
        self._header_line = _header_line(rows, fit, is_value)
        self._header = rows[self._header_line - 1] if self._header_line else []
        self.sample = [row for row in rows[self._header_line :] if fit(row)]
        self.names = [_plain(name) for name in self._header]
        if (
            self.sample
            and len(self.sample[0]) == len(self.names) + 1
            and '"' in "".join(head[: self._header_line])
        ):
            self.names.insert(0, "")  # R gives its row names no heading.
        if sum(map(any, rows[: self._header_line])) > 1:
            log.warning("All up to line %d of %s is skipped as a header.", self._header_line, path)
        self._reader = delimited.Reader(lines, _dialect(self.delimiter))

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
            raise RecrawlError(f"{self.path}: {error}") from None

    def without_remark(self, row: Row) -> Row:
        """Drop the cells from the first one that starts a comment or a list of attributes."""
        return row[: next((n for n, cell in enumerate(row) if cell.startswith(_REMARKS)), None)]

    def error(self, row: Row, problem: object) -> RecrawlError:
        """Build the error for a problem in the row that `rows` has just yielded."""
        shown = self.delimiter.join(row)[:120]
        return RecrawlError(f"{self.path}, line {self._reader.last_line}, {shown!r}: {problem}.")

    def _without_comments(self, lines: Iterable[str]) -> Iterator[str]:
        """Replace each comment with a blank line, so that the other lines keep their numbers."""
        for line in lines:
            # Most lines start with a value, and comparing is the quickest way to tell.
            if (
                not ("0" <= line < "{" or '"0' <= line < '"{')
                and line.lstrip().startswith(_COMMENTS)
                and not _SPREADSHEET_ERROR.match(line)
            ):
                if len(self.comments) < _SAMPLE:
                    self.comments.append(line[:_MAX_COMMENT])
                self.counts["comment"] += 1
                self.counts["blank"] -= 1  # `rows` will count it as blank.
                yield ""
            elif "\0" in line:
                raise RecrawlError(
                    f"{self.path} is not text. Save it as text or CSV, or if it is UTF-16 without "
                    "a BOM, add --list-encoding utf-16le."
                )
            else:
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
        if any(usual <= set(map(_plain, row)) for usual in _USUAL_HEADERS):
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


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, trimmed(name).lower()))
