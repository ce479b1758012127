"""A file of edges or nodes as a table in DuckDB, whose cells are the texts `c0`, `c1` and so on."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from recrawl.errors import RecrawlError
from recrawl.lists.columns import MAX_COLUMNS
from recrawl.lists.delimited import Row
from recrawl.lists.entries import trimmed
from recrawl.machine import in_threads
from recrawl.storage import Connection, database, files, scripts
from recrawl.storage.database import literal
from recrawl.terminal import FORMULA_STARTS
from recrawl.web.domains import has_known_suffix

_DRAFT = "FORMAT parquet, COMPRESSION lz4, ROW_GROUP_SIZE 65536, DICTIONARY_SIZE_LIMIT 0"
SAMPLE = 200
_NUMBER = re.compile(r"[(\[]?[+-]?[0-9]+(\.[0-9]*)?(e[+-]?[0-9]+)?[)\]]?")
_HOST = re.compile(r"(?:[\w-]+\.)+[^\W\d][\w-]*\.?")


def kind_of(cell: str) -> str:
    cell = trimmed(cell).lower()
    if _NUMBER.fullmatch(cell):
        return "number"
    if cell.startswith(("http://", "https://")):
        return "url"
    return "host" if _HOST.fullmatch(cell) and has_known_suffix(cell) else "text"


def plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


class Piece(NamedTuple):
    """Some of a file's rows, which are read beside the others."""

    query: str
    """The rows' cells, and `skip`, the reason why one is no data."""
    path: Path
    lines_above: int = 0


class Table:
    delimiter = ""
    has_inner_comments = False

    def __init__(self, path: Path, db: Connection, scratch: Path) -> None:
        """`scratch` is a path that is free, with any suffix."""
        self.path, self.db, self.scratch = path, db, scratch
        self.header: Row = []
        self.rows: list[Row] = []
        """The first rows of data."""
        self.comments: list[str] = []
        self.skipped = Counter[str]()
        """The lines without data, by the funnel's reasons."""

    @property
    def width(self) -> int:
        return len(self.header or (self.rows[0] if self.rows else ()))

    def column(self, number: int) -> list[str]:
        return [trimmed(row[number]) for row in self.rows if number < len(row)]

    def named(self, *patterns: str) -> list[int]:
        """The columns with a name that fits, by the first pattern that any fits."""
        names = [*enumerate(map(plain, self.header))]
        found = ([n for n, name in names if re.fullmatch(it, name)] for it in patterns)
        return next(filter(None, found), [])

    def kind(self, *columns: int) -> str:
        """What at least half of the cells in these columns are."""
        kinds = Counter(kind_of(cell) for number in columns for cell in self.column(number))
        usual = (it for it in ("url", "number", "host") if 2 * kinds[it] >= kinds.total() > 0)
        return next(usual, "text")

    def load(self, selected: str, problem: str, spare: int, is_plain: str = "false") -> str:
        """Returns a table of `selected` for all rows. The first with a `problem` is an error.

        Both may also use `spare` cells past the table's width. A row that `is_plain` is known to
        have none, and `selected` may ask for that.
        """
        cells = [f"c{n}" for n in range(max([self.width, 2, *map(len, self.rows)]) + spare)]
        if len(cells) - spare > MAX_COLUMNS:
            raise self.refusal(
                f"has more than {MAX_COLUMNS:,} columns. Write one edge on each line"
            )
        by = literal(self.delimiter or ",")
        shown = f"if(problem IS NULL, NULL, concat_ws({by}, {', '.join(cells)})) AS shown"
        rows = f"SELECT *, coalesce({is_plain}, false) AS is_plain FROM piece"
        rows = f"SELECT *, if(is_plain OR skip NOT NULL, NULL, {problem}) AS problem FROM ({rows})"
        query = f"SELECT {selected}, skip, problem, {shown} FROM ({rows})"
        calls = (partial(self._convert, piece, query) for piece in self._pieces(cells))
        found = [*in_threads(calls, database.threads(self.db))]
        self.skipped += sum((skips for _, skips in found), Counter())
        return f"(FROM {database.input_table(*(file for file, _ in found))} WHERE skip IS NULL)"

    def refusal(self, words: str) -> RecrawlError:
        return RecrawlError(f"{self.path} {words}.")

    def _pieces(self, cells: list[str]) -> Iterator[Piece]:
        raise NotImplementedError

    def _locate(self, piece: Piece, number: int) -> str:
        return f"row {number + 1}"

    def _finish(self, piece: Piece, skips: Counter[str]) -> None:
        """Is called for a piece in which no row has a problem."""

    def _convert(self, piece: Piece, query: str) -> tuple[Path, Counter[str]]:
        file = piece.path.with_suffix(".parquet")
        with self.db.cursor() as db, self._reading(piece.lines_above):
            scripts.run(db, __package__, "cells", formula_starts=FORMULA_STARTS)
            # One thread reads text, so it stays in order. Asked to, DuckDB would hold all of it.
            db.execute(
                f"COPY (WITH piece AS ({piece.query}) {query}) TO {literal(file)} "
                f"({_DRAFT}, PRESERVE_ORDER {not self.delimiter})"
            )
            found = database.input_table(file, options="file_row_number = true")
            flawed = f"SELECT file_row_number, shown, problem FROM {found} WHERE problem NOT NULL"
            for number, text, words in db.execute(f"{flawed} LIMIT 1").fetchall():
                place = self._locate(piece, number)
                raise RecrawlError(f"{self.path}, {place}, {text[:120]!r}: {words}.")
            counts = db.execute(f"SELECT skip, count(*) FROM {found} WHERE skip <> '' GROUP BY ALL")
            self._finish(piece, skips := Counter(dict(counts.fetchall())))
        return file, skips

    @contextmanager
    def _reading(self, lines_above: int = 0) -> Iterator[None]:
        try:
            yield
        except database.SqlError as error:
            if database.is_ours(error):
                raise
            if not (line := re.search(r"on Line: (\d+)", str(error))):
                cause = str(error).splitlines()[0]
                raise RecrawlError(f"{self.path} is cut short or damaged: {cause}") from None
            raise RecrawlError(
                f"{self.path}, line {lines_above + int(line[1]) - 1}: it has too many cells, or "
                "its quotes do not match. Write one edge on each line, and put quotes around a "
                "cell that holds the delimiter."
            ) from None


class ParquetTable(Table):
    def __init__(self, path: Path, db: Connection, scratch: Path) -> None:
        super().__init__(path, db, scratch)
        self._file = database.input_table(files.unpacked(path, b"PAR1", scratch))
        with self._reading():
            relation = db.sql(f"FROM {self._file}")
            self.header, self.types = relation.columns, [*map(str, relation.types)]
            query = self._query([f"c{n}" for n in range(self.width)])
            self.rows = [row for *row, _ in db.execute(f"{query} LIMIT {SAMPLE}").fetchall()]

    def _pieces(self, cells: list[str]) -> Iterator[Piece]:
        yield Piece(self._query(cells), self.scratch)

    def _query(self, cells: list[str]) -> str:
        texts = (
            f"coalesce({f'try(decode(#{n}))' if kind == 'BLOB' else f'#{n}::TEXT'}, '')"
            for n, kind in enumerate(self.types, start=1)
        )
        named = (f"{text or 'NULL::TEXT'} AS {cell}" for cell, text in zip_longest(cells, texts))
        return f"SELECT {', '.join(named)}, NULL::TEXT AS skip FROM {self._file}"
