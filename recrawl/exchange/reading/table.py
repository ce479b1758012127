"""A file of edges or nodes as a table in DuckDB, whose cells are the texts `c0`, `c1` and so on."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.lists.columns import MAX_COLUMNS
from recrawl.lists.delimited import Row
from recrawl.lists.entries import trimmed
from recrawl.storage import Connection, database, files
from recrawl.storage.database import literal
from recrawl.web.domains import has_known_suffix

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

    def load(self, selected: str, problem: str, spare: int) -> str:
        """Returns a table of `selected` for all rows. The first with a `problem` is an error.

        Both may also use `spare` cells past the table's width.
        """
        cells = [f"c{n}" for n in range(max([self.width, 2, *map(len, self.rows)]) + spare)]
        if len(cells) - spare > MAX_COLUMNS:
            raise self.refusal(
                f"has more than {MAX_COLUMNS:,} columns. Write one edge on each line"
            )
        file, by = self.scratch.with_suffix(".parquet"), literal(self.delimiter or ",")
        shown = f"if(problem IS NULL, NULL, concat_ws({by}, {', '.join(cells)})) AS shown"
        with self._reading():
            rows = self._query(cells)
            rows = f"SELECT *, if(skip IS NULL, {problem}, NULL) AS problem FROM ({rows})"
            # One thread reads text, so it stays in order. Asked to, DuckDB would hold all of it.
            self.db.execute(
                f"COPY (SELECT {selected}, skip, problem, {shown} FROM ({rows})) "
                f"TO {literal(file)} (FORMAT parquet, COMPRESSION lz4, ROW_GROUP_SIZE 65536, "
                f"PRESERVE_ORDER {not self.delimiter})"
            )
        found = database.input_table(file, options="file_row_number = true")
        flawed = f"SELECT file_row_number, shown, problem FROM {found} WHERE problem IS NOT NULL"
        for number, text, words in self.db.execute(f"{flawed} LIMIT 1").fetchall():
            raise RecrawlError(f"{self.path}, {self._locate(number)}, {text[:120]!r}: {words}.")
        skips = self.db.execute(f"SELECT skip, count(*) FROM {found} WHERE skip <> '' GROUP BY ALL")
        self.skipped.update(dict(skips.fetchall()))
        return f"(FROM {database.input_table(file)} WHERE skip IS NULL)"

    def refusal(self, words: str) -> RecrawlError:
        return RecrawlError(f"{self.path} {words}.")

    def _query(self, cells: list[str]) -> str:
        """All rows with these cells, and with `skip`, the reason why one is no data."""
        raise NotImplementedError

    def _locate(self, number: int) -> str:
        return f"row {number + 1}"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except database.SqlError as error:
            if database.is_ours(error):
                raise
            if not (line := re.search(r"on Line: (\d+)", str(error))):
                cause = str(error).splitlines()[0]
                raise RecrawlError(f"{self.path} is cut short or damaged: {cause}") from None
            raise RecrawlError(
                f"{self.path}, line {int(line[1]) - 1}: it has too many cells, or its quotes do "
                "not match. Write one edge on each line, and put quotes around a cell that holds "
                "the delimiter."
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

    def _query(self, cells: list[str]) -> str:
        texts = (
            f"coalesce({f'try(decode(#{n}))' if kind == 'BLOB' else f'#{n}::TEXT'}, '')"
            for n, kind in enumerate(self.types, start=1)
        )
        named = (f"{text or 'NULL::TEXT'} AS {cell}" for cell, text in zip_longest(cells, texts))
        return f"SELECT {', '.join(named)}, NULL::TEXT AS skip FROM {self._file}"
