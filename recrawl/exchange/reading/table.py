"""What an edge list or a node file is to its reader, whether it is text or Parquet."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from recrawl.errors import RecrawlError
from recrawl.exchange.reading.cells import Kind
from recrawl.lists import columns
from recrawl.lists.delimited import Row
from recrawl.lists.entries import trimmed
from recrawl.storage import database
from recrawl.storage.database import Connection

SAMPLE = 200
_SOURCE = re.compile(r"source.*|(src|from)(id|nodeid|node|url|page|host|domain|site|name)?")
_TARGET = re.compile(r"(target|dest).*|(dst|to)(id|nodeid|node|url|page|host|domain|site|name)?")
NO_NODES = re.compile(r"|index|indexlevel0|unnamed0|edge|edgeid|weight|count|(is|un)?directed")
"""The names of columns that hold no node."""


class Regular(NamedTuple):
    """Describes the rows that DuckDB takes. In SQL, the cells are `c0`, `c1` and so on."""

    width: int
    cells: list[tuple[int, Kind]]
    """The place and the kind of each cell that is wanted."""
    selected: str
    condition: str = "true"
    allows_remark: bool = False


class Table:
    path: Path
    names: list[str]
    """The header's cells, each in lower case and with only its letters and digits."""
    sample: list[Row]
    """The data rows among the first."""
    delimiter = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        """The lines skipped so far, by reason. It is complete once `rows` has ended."""
        self.comments: list[str] = []
        """The first of the comments that have been read."""
        self.has_inner_comments = False

    def take_regular(self, db: Connection, regular: Regular, file: Path) -> str | None:
        """Returns a query for the regular rows, which `rows` then leaves out. It may use `file`."""
        raise NotImplementedError

    def rows(self) -> Iterator[Row]:
        raise NotImplementedError

    def error(self, row: Row, problem: object) -> RecrawlError:
        """Build the error for a problem in the row that `rows` has just yielded."""
        raise NotImplementedError

    def warn_of_titles(self) -> None:
        """If there are rows above the header."""

    def without_remark(self, row: Row) -> Row:
        return row


def split(db: Connection, rows: str, regular: Regular, file: Path) -> tuple[str, str]:
    """Returns queries for the regular rows, and for the column `row` of the others.

    The query `rows` has `is_plain`, `row`, and as text `t0`, `t1` and so on for the wanted cells.
    """
    kinds = [kind for _, kind in regular.cells]
    cells = (f"if(is_plain, {k.sql.format(f't{n}')}, NULL) AS c{n}" for n, k in enumerate(kinds))
    db.execute(
        f"""
        COPY (
            SELECT {regular.selected}, if(is_plain AND {regular.condition}, NULL, row) AS row
            FROM (SELECT is_plain, row, {", ".join(cells)} FROM ({rows}))
        ) TO {database.literal(file)} (FORMAT parquet, COMPRESSION lz4, ROW_GROUP_SIZE 65536)
        """
    )
    source = database.input_table(file)
    return (
        f"SELECT * EXCLUDE (row) FROM {source} WHERE row IS NULL",
        f"SELECT row FROM {source} WHERE row IS NOT NULL",
    )


def plain(name: str) -> str:
    return "".join(filter(str.isalnum, trimmed(name).lower()))


def places(row: Row, suits: Callable[[str], bool]) -> list[int]:
    return [place for place, cell in enumerate(row[: columns.MAX_COLUMNS]) if suits(cell)]


def named(among: list[int], names: list[str], usual: re.Pattern[str]) -> list[int]:
    return [place for place in among if place < len(names) and usual.fullmatch(names[place])]


def named_ends(among: list[int], names: list[str]) -> tuple[list[int], list[int]]:
    """The column of the source and that of the target, each in a list that may be empty."""
    source, target = (
        (named(among, names, re.compile(exact)) or named(among, names, usual))[:1]
        for exact, usual in (("source|from", _SOURCE), ("target|to", _TARGET))
    )
    return source, target


def unnamed(among: list[int], names: list[str], usual: re.Pattern[str]) -> list[int]:
    taken = set(named(among, names, usual))
    return [place for place in among if place not in taken]
