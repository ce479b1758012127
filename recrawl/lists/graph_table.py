"""The rows of an edge list or a node file, however their cells are split."""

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
_COMMENTS = ("#", "%", "//", '"#')
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_LONE_HEADER = re.compile(r"\s*(source|from|id)(\b|_)", re.IGNORECASE)
_REMARKS = ("#", "{")  # NetworkX writes an edge's attributes in braces.


class Table:
    """`fit` says how well a row's cells suit the file, or 0 if it is no row of values."""

    def __init__(
        self, path: Path, encoding: str, fit: Callable[[Row], int], is_value: Callable[[str], bool]
    ) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        """Of the lines that `rows` has passed over."""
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
        return row[: next((n for n, cell in enumerate(row) if cell.startswith(_REMARKS)), None)]

    def error(self, row: Row, problem: object) -> RecrawlError:
        """For the latest of `rows`."""
        shown = self.delimiter.join(row)[:120]
        return RecrawlError(f"{self.path}, line {self._reader.last_line}, {shown!r}: {problem}.")

    def _without_comments(self, lines: Iterable[str]) -> Iterator[str]:
        """They become blank, so that the lines keep their numbers."""
        for line in lines:
            # Most lines start with a value, and comparing is the quickest way to tell.
            if (
                not ("0" <= line < "{" or '"0' <= line < '"{')
                and line.lstrip().startswith(_COMMENTS)
                and not _SPREADSHEET_ERROR.match(line)
            ):
                if line.startswith("%%MatrixMarket"):
                    raise RecrawlError(f"{self.path} is a Matrix Market file, not an edge list.")
                self.counts["comment"] += 1
                self.counts["blank"] -= 1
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
    """The last of the lines without values that come before the data, or 0."""
    found = 0
    width = next((sum(map(bool, row)) for row in rows if fit(row)), 0)
    filled = [(number, row) for number, row in enumerate(rows, start=1) if any(row)]
    if not width:  # Only a header that we know can stand alone. Anything else is another format.
        is_known = len(filled) == 1 and _LONE_HEADER.match(filled[0][1][0])
        return filled[0][0] if is_known else 0
    for number, row in filled:
        if row == ["", *map(str, range(len(row) - 1))] and len(row) > 2:  # As pandas writes it.
            return number
        if not any(map(is_value, row)):
            found = number
        elif fit(row) or sum(map(bool, row)) >= width:
            break
    return found


def _dialect(delimiter: str) -> Dialect:
    """Files with tabs seldom escape the quotes in their cells, so those need not match."""
    quotes = Quotes.LENIENT if delimiter == "\t" else Quotes.STRICT
    return Dialect(delimiter, quotes, is_padded=True)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, trimmed(name).lower()))
