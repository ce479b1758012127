"""Opens a file of edges or nodes. One of text is sniffed as a list is, and then read by DuckDB."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import stringzilla
import zstandard

from recrawl.errors import RecrawlError
from recrawl.exchange.reading import other_formats
from recrawl.exchange.reading.table import SAMPLE, ParquetTable, Piece, Table, kind_of
from recrawl.lists import delimited, layout
from recrawl.lists.delimited import Dialect, Quotes, Row
from recrawl.storage import Connection, database, files
from recrawl.storage.database import literal
from recrawl.terminal import log

# A spreadsheet's error, such as #N/A, is no comment.
_COMMENT = re.compile(r'\n[ \t]*(?:#(?!N/A|NAME\?|[A-Z/0]+!)|%|//|"#).*')
_REMARK = re.compile(r" (?:# |\{).*")  # NetworkX writes an edge's attributes in braces.
PIECE = 16 * 2**20
_MAX_TITLES = 3
_MAX_LINE = 2_000_000  # DuckDB takes no longer one.


def opened(
    path: Path, encoding: str, db: Connection, scratch: Path, is_header: layout.Test, values: int
) -> Table:
    """A row of data is known by having that many `values`: numbers, URLs or hosts."""
    other_formats.refuse(path)
    if (start := next(files.texts(path, encoding))).startswith("PAR1"):
        return ParquetTable(path, db, scratch)
    other_formats.refuse(path, start)
    if "\0" in start:
        raise RecrawlError(
            f"{path} is not text. Save it as text or CSV, or if it is UTF-16 without a BOM, add "
            "--list-encoding utf-16le."
        )
    (table := TextTable(path, db, scratch)).sniff(encoding, is_header, values)
    return table


class TextTable(Table):
    def sniff(self, encoding: str, is_header: layout.Test, values: int) -> None:
        self._encoding, self._lines_above = encoding, 0
        lines = map(self._unless_comment, files.lines(self.path, encoding))
        head = delimited.peek(lines, SAMPLE, from_text=True)[0]
        self._top_lines = next((n for n, line in enumerate(head) if line), len(head))
        self.delimiter, is_data = _delimiter(head, is_header, values)
        head = _spaced("\n".join(head)).split("\n") if self.delimiter == " " else head
        self._has_quotes = self.delimiter != "\t" or delimited.quotes_match(head, "\t")
        self._numbered = [(line, row) for line, row in self._split(iter(head)) if any(row)]
        self.rows = [row for _, row in self._numbered]
        named = (n + 1 for n, row in enumerate(self.rows[: _MAX_TITLES + 1]) if is_header(row))
        above = next(named, 0) or next((n for n, row in enumerate(self.rows) if is_data(row)), 0)
        if not above:
            return
        header = self.rows[above - 1]
        self.pass_over(above)
        self.rows = [row for row in self.rows if row != header]
        missing = len(self.rows[0]) - len(header) if self.rows else 0
        if missing == 1 and '"' in head[self._lines_above - 1]:
            self.header = ["", *header]  # R gives its row names no heading.
        elif is_header(header) or (not missing and sum(map(bool, header)) >= values):
            self.header = header
        if above > 1 or not self.header:
            log.warning(
                "All up to line %d of %s is skipped as a header.", self._lines_above, self.path
            )

    def pass_over(self, count: int) -> None:
        """Takes the first rows for no data."""
        self._lines_above, self.rows = self._numbered[count - 1][0], self.rows[count:]
        self.skipped["header"] += count

    def _unless_comment(self, line: str) -> str:
        if not _COMMENT.match(f"\n{line}"):
            return line
        self.comments += [line[:500]] * (len(self.comments) < SAMPLE)
        return ""

    def _split(self, lines: Iterator[str]) -> delimited.Reader:
        quotes = Quotes.LENIENT if self._has_quotes else Quotes.LITERAL
        return delimited.Reader(lines, Dialect(self.delimiter, quotes))

    def _query(self, file: Path, cells: list[str]) -> str:
        quote = literal('"' * self._has_quotes)
        is_blank = " AND ".join(f"is_blank({cell})" for cell in cells)
        same = " AND ".join(f"c{n} = {literal(it)}" for n, it in enumerate(self.header))
        return f"""
            SELECT
                *,
                CASE
                    WHEN c0 = chr(2) THEN 'end' WHEN {is_blank} THEN 'blank'
                    WHEN {same or "false"} THEN 'header'
                END AS skip
            FROM read_csv(
                {database.input_file(file)}, columns = {dict.fromkeys(cells, "TEXT")},
                delim = {literal(self.delimiter)}, quote = {quote}, escape = {quote},
                header = false, new_line = '\\n', auto_detect = false, null_padding = true,
                nullstr = chr(1), parallel = false, hive_partitioning = false, compression = 'zstd'
            )
        """

    def _pieces(self, cells: list[str]) -> Iterator[Piece]:
        """Copies the text to files in UTF-8, which end only outside a quoted cell."""
        texts, lines = self._cleaned(), 0
        for number, first in enumerate(texts):
            file, lines_above, size = Path(f"{self.scratch}-{number}.zst"), lines, 0
            may_be_quoted = False
            with zstandard.open(file, "wb", zstandard.ZstdCompressor(-1)) as copy:
                for text in chain([first], texts):
                    copy.write(data := text.encode())
                    size, lines = size + len(data), lines + stringzilla.count(data, b"\n")
                    if self._has_quotes and (last := text.rfind('"')) > 0:
                        may_be_quoted = text[last - 1] in f'\n "{self.delimiter}'
                    if size >= PIECE and not may_be_quoted:
                        break
                # Without this row, DuckDB has lost the rest to an open quote.
                copy.write(b"\n\2\n")
            yield Piece(self._query(file, cells), file, lines_above)
        self.has_inner_comments = self.skipped["comment"] > self._top_lines

    def _cleaned(self) -> Iterator[str]:
        """The text with empty lines in place of comments and the header."""
        above = self._lines_above
        for text in _whole_lines(self.path, self._encoding):
            text = _spaced(text) if self.delimiter == " " else text
            text, comments = _COMMENT.subn("\n", text) if _may_have_comment(text) else (text, 0)
            has_empty = text.endswith("\n") or stringzilla.contains(text, "\n\n")
            empty = len(re.findall(r"\n(?=\n|\Z)", text)) if has_empty else 0
            self.skipped.update(comment=comments, blank=empty - comments)
            if above:
                text, count = re.subn(r"\n.*", "\n", text, count=above)
                above -= count
            yield text

    def _finish(self, piece: Piece, skips: Counter[str]) -> None:
        if not skips.pop("end", 0):
            raise RecrawlError(
                f"{self.path}, {self._locate(piece, 2**62)} or the next: its quotes do not match."
            )
        piece.path.unlink()

    def _locate(self, piece: Piece, number: int) -> str:
        """A number past the end stands for the last row that can be read."""
        last = deque([1], maxlen=1)
        with zstandard.open(piece.path, "rt", encoding="utf-8") as text:
            lines = (line for line, row in self._split(it.removesuffix("\n") for it in text) if row)
            with suppress(delimited.QuoteError):
                last.extend(islice(lines, number + 1))
        return f"line {piece.lines_above + last[0] - 1}"


def _may_have_comment(text: str) -> bool:
    return any(stringzilla.contains(text, f"\n{start}") for start in ' \t#%/"')


def _delimiter(head: list[str], is_header: layout.Test, values: int) -> tuple[str, layout.Test]:
    """Also returns the test for a row of data."""

    def count(row: Row) -> int:
        return 0 if is_header(row) else sum(kind_of(cell) != "text" for cell in row[:50])

    def has_value(row: Row) -> bool:
        return count(row) > 0

    def has_names(row: Row) -> bool:
        return sum(map(bool, row)) >= values and not is_header(row)

    def fit(found: layout.Layout) -> tuple[bool, int]:
        return is_header(found.names), sum(count(row) >= values for row in found.rows)

    lines = [_REMARK.sub("", line).rstrip(" ") for line in head if line.strip()]
    if best := max(layout.sniff(lines, has_value, is_header), key=fit, default=None):
        has_weights = len(best.rows[0]) > 2 and all(map(has_value, best.rows))
        if has_weights or 2 * fit(best)[1] > len(best.rows):
            return best.delimiter, has_value
    for found in layout.sniff(lines, has_names, is_header):  # Any text may be a node's name.
        return found.delimiter, has_names
    lone = (by for by in delimited.DELIMITERS if lines and is_header(lines[0].split(by)))
    return next(lone, "\t"), any


def _whole_lines(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces, in which a line feed comes before each line and not after it."""
    rest = "\n"
    for text in files.texts(path, encoding):
        whole, end, last = (rest + text).rpartition("\n")
        if len(rest := end + last) > _MAX_LINE:
            raise RecrawlError(f"{path} has a line of more than {_MAX_LINE:,} characters.")
        yield whole
    yield rest.removesuffix("\n")


def _spaced(text: str) -> str:
    """The line with one space between its cells, and no remarks after them."""
    text = _REMARK.sub("", text.replace("\t", " "))
    return re.sub("  +", " ", text).replace("\n ", "\n").replace(" \n", "\n").strip(" ")
