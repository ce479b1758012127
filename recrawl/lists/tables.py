"""The rows of an edge list or a node file, however their cells are split."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.lists.entries import trimmed
from recrawl.storage import files

log = logging.getLogger(__name__)

_SAMPLE = 200
_DELIMITERS = "\t,;| "
_COMMENTS = ("#", "%", "//", '"#')
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_LONE_HEADER = re.compile(r"\s*(source|from|id)(\b|_)", re.IGNORECASE)
_REMARKS = ("#", "{")  # NetworkX writes an edge's attributes in braces.

Row = list[str]


class Table:
    """`fit` says how well a row's cells suit the file, or 0 if it is no row of values."""

    def __init__(
        self, path: Path, encoding: str, fit: Callable[[Row], int], is_value: Callable[[str], bool]
    ) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        """Of the lines that `rows` has passed over."""
        lines = self._without_comments(files.lines(path, encoding))
        head = _head(lines)
        self.delimiter = max(_DELIMITERS, key=lambda by: sum(map(fit, _sampled(head, by))))
        rows = list(_sampled(head, self.delimiter))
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
        self._reader = _reader(chain(head, lines), self.delimiter, strict=True)

    def rows(self) -> Iterator[Row]:
        csv.field_size_limit(4 * files.MAX_LINE)
        line = 0
        try:
            for row in self._reader:
                line = self._reader.line_num
                if not any(row):
                    self.counts["blank"] += 1
                elif line <= self._header_line or row == self._header:
                    self.counts["header"] += 1
                else:
                    yield row
        except csv.Error as error:
            raise RecrawlError(
                f"{self.path}: the quotes from line {line + 1} on do not match ({error})."
            ) from None

    def without_remark(self, row: Row) -> Row:
        return row[: next((n for n, cell in enumerate(row) if cell.startswith(_REMARKS)), None)]

    def error(self, row: Row, problem: object) -> RecrawlError:
        """For the latest of `rows`."""
        shown = self.delimiter.join(row)[:120]
        return RecrawlError(f"{self.path}, line {self._reader.line_num}, {shown!r}: {problem}.")

    def _without_comments(self, lines: Iterable[str]) -> Iterator[str]:
        """They become blank, so that the lines keep their numbers."""
        for line in lines:
            if line.lstrip().startswith(_COMMENTS) and not _SPREADSHEET_ERROR.match(line):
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


def _head(lines: Iterator[str]) -> list[str]:
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    return head + list(islice(lines, _SAMPLE))


def _sampled(head: list[str], delimiter: str) -> Iterator[Row]:
    """A row for each line."""
    return (next(_reader([line[: files.MAX_LINE]], delimiter, strict=False)) for line in head)


def _reader(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(
        (f"{line.rstrip(' ')}\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict and delimiter != "\t",
    )


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, trimmed(name).lower()))
