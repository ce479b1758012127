"""An edge list or a node file in Parquet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.exchange.reading import table
from recrawl.exchange.reading.table import Regular, Table
from recrawl.lists.delimited import Row
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.web.urls import MAX_LENGTH


class ParquetTable(Table):
    def __init__(
        self, path: Path, readable: Path, db: Connection, fit: Callable[[Row], int]
    ) -> None:
        """`readable` is the same file under a name that DuckDB takes."""
        super().__init__(path)
        self._db, self._number = db, 0
        source = database.input_table(readable)
        with self._reading():
            relation = db.sql(f"FROM {source}")
            self.names = [*map(table.plain, relation.columns)]
            self._types = [*map(str, relation.types)]
            cells = (
                f"try(decode(#{n}))" if kind == "BLOB" else f"#{n}::VARCHAR"
                for n, kind in enumerate(self._types, start=1)
            )
            texts = (f"coalesce({cell}, '') AS v{n}" for n, cell in enumerate(cells))
            numbered = database.input_table(readable, options="file_row_number = true")
            self._texts = f"SELECT {', '.join(texts)}, file_row_number AS number FROM {numbered}"
            self._rows = f"SELECT {self._row()} FROM ({self._texts})"
            found = db.execute(f"{self._rows} LIMIT {table.SAMPLE}").fetchall()
        self.sample = [row[1:] for (row,) in found if fit(row[1:])]

    def take_regular(self, db: Connection, regular: Regular, file: Path) -> str:
        if len(self.names) < regular.width:
            raise RecrawlError(
                f"{self.path} has one column, but an edge needs a source and a target."
            )
        for kind in (self._types[place] for place, _ in regular.cells):
            if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
                raise RecrawlError(f"{self.path} has {kind} where one node is expected. Unnest it.")
        wanted = [(f"v{place}", kind) for place, kind in regular.cells]
        tests = (
            f"regexp_full_match({cell}, {database.literal(kind.pattern(''))}) "
            f"AND strlen({cell}) <= {MAX_LENGTH}"
            for cell, kind in wanted
        )
        texts = ", ".join(f"{cell} AS t{n}" for n, (cell, _) in enumerate(wanted))
        rows = (
            f"SELECT {' AND '.join(tests)} AS is_plain, number AS row, {texts} FROM ({self._texts})"
        )
        with self._reading():
            taken, others = table.split(db, rows, regular, file)
            has_others = bool(db.execute(f"{others} LIMIT 1").fetchall())
        self._rows += f" WHERE number IN ({others})" if has_others else " LIMIT 0"
        return taken

    def rows(self) -> Iterator[Row]:
        with self._reading():
            for ((number, *row),) in database.fetched(self._db.execute(self._rows)):
                self._number = int(number) + 1
                yield row

    def error(self, row: Row, problem: object) -> RecrawlError:
        return RecrawlError(f"{self.path}, row {self._number}, {','.join(row)[:120]!r}: {problem}.")

    def _row(self) -> str:
        return f"[number::VARCHAR, {', '.join(f'v{n}' for n in range(len(self.names)))}]"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except database.SqlError as error:
            if database.is_ours(error):
                raise
            cause = str(error).splitlines()[0]
            raise RecrawlError(f"{self.path} is cut short or damaged: {cause}") from None
