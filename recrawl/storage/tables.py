"""Writes the parts of the stored tables, and reads them by the names of their columns.

A part keeps the columns that its table had when it was written, and is never migrated. Reading
fills in the default of each column that has been added since.
"""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from recrawl.checkpoints.checksums import publish_sealed
from recrawl.checkpoints.publish import publishing
from recrawl.schemas.tables import TABLES, columns
from recrawl.storage.database import Connection, SqlError, input_file, input_table, literal
from recrawl.storage.workdir import EMPTY_PART, Workdir, part_pattern

ROWS_PER_GROUP = 122_880
URLS_PER_GROUP = 16_384  # To find one URL, its whole group is read.
_PAGE_GROUPS = "ROW_GROUP_SIZE 8192"  # A page holds its links, and a group is in memory as a whole.
_GROUP_BYTES = "ROW_GROUP_SIZE_BYTES '32MB'"  # As much as a lane seals at a time.
_BATCH = 2 * ROWS_PER_GROUP
_BY_NAME = "union_by_name = true, hive_partitioning = false"


def write_part(db: Connection, workdir: Workdir, table: str, part: str, query: str) -> None:
    """Publish a query's rows, in their order, as one file of a stored table."""
    path = workdir.part(table, part)
    assert part == EMPTY_PART or re.fullmatch(part_pattern(table), path.name), "It would be a stray"
    with publishing(path) as draft:
        write_rows(db, table, query, draft)


def write_sealed(
    db: Connection, workdir: Workdir, table: str, part: str, query: str, scratch: Path
) -> None:
    """Publish a part that never changes again, and so has its checksum in its name."""
    draft = scratch / f"{table}-{part}.draft"
    _copy(db, table, query, draft, _PAGE_GROUPS)
    publish_sealed(draft, workdir.part(table, part))


def write_pages(db: Connection, query: str, path: Path) -> None:
    _copy(db, "pages", query, path, _PAGE_GROUPS)


def write_wide(db: Connection, workdir: Workdir, table: str, part: str, query: str) -> None:
    """Publish any number of rows that are as large as pages, in no particular order."""
    db.execute("SET preserve_insertion_order = false")  # Only then can bytes limit a group.
    with publishing(workdir.part(table, part)) as draft:
        _copy(db, table, query, draft, f"{_PAGE_GROUPS}, {_GROUP_BYTES}")
    db.execute("RESET preserve_insertion_order")


def ensure_empty_part(db: Connection, workdir: Workdir, table: str, damaged: list[Path]) -> None:
    """A damaged one may still be readable, and give the table other columns."""
    part = workdir.part(table, EMPTY_PART)
    if part in damaged or not is_readable(db, part):
        write_part(db, workdir, table, EMPTY_PART, no_rows(table))


def write_rows(db: Connection, table: str, query: str, path: Path) -> None:
    rows = URLS_PER_GROUP if "url" in columns(TABLES[table]) else ROWS_PER_GROUP
    _copy(db, table, query, path, f"ROW_GROUP_SIZE {rows}")


def _copy(db: Connection, table: str, query: str, path: Path, groups: str) -> None:
    typed = ", ".join(
        f'"{name}"::{kind} AS "{name}"' for name, kind in columns(TABLES[table]).items()
    )
    db.execute(
        f"COPY (SELECT {typed} FROM ({query})) TO {literal(path)} "
        f"(FORMAT parquet, COMPRESSION zstd, {groups})"
    )


def select_all(db: Connection, workdir: Workdir, table: str) -> str:
    """A query for all rows of a table, with today's columns. It sees the parts that come later."""
    nothing, empty = no_rows(table), workdir.part(table, EMPTY_PART)
    parts = workdir.parts(table)
    if empty.exists() and not any(
        _has_other_columns(db, part, nothing) for part in (empty, *parts)
    ):
        return _read(table, [input_file(empty), _pattern(empty.with_name("*.parquet"))])
    if not (parts or empty.exists()):
        return nothing  # The release that made the workdir did not have this table.
    # Matching by name opens every file for every query, so it is kept for the tables that need it.
    rows = _read(table, [_pattern(empty.with_name("[!.]*.parquet"))], _BY_NAME)
    return f"SELECT {with_defaults(table)} FROM (({rows}) UNION ALL BY NAME ({nothing}))"


def select_from(table: str, parts: Sequence[Path], *, with_places: bool = False) -> str:
    """A query for the rows of some of a table's parts, with today's columns.

    `with_places` adds `part_number` and `row_number`, both of which count from 0.
    """
    if not parts:
        return no_rows(table)
    places = ", file_index::BIGINT AS part_number, file_row_number AS row_number" * with_places
    rows = f"SELECT *{places} FROM {input_table(*parts, options='union_by_name = true')}"
    selected = with_defaults(table) + ", part_number, row_number" * with_places
    return f"SELECT {selected} FROM ({rows} UNION ALL BY NAME ({no_rows(table)}))"


def batches(
    db: Connection, file: Path, selected: str, rows: range | None = None
) -> Iterator[dict[str, Any]]:
    """Reads a file's rows in their order, as a NumPy array for each column."""
    table = input_table(file, options="file_row_number = true")
    if rows is None:
        rows = range(*db.execute(f"SELECT count(*) FROM {table}").fetchall()[0])
    query = f"SELECT {selected} FROM {table} WHERE file_row_number >= ? AND file_row_number < ?"
    for first in rows[::_BATCH]:
        yield db.execute(query, [first, min(first + _BATCH, rows.stop)]).fetchnumpy()


def is_readable(db: Connection, part: Path) -> bool:
    """Reads all of a part, for want of a checksum."""
    with suppress(SqlError):
        return bool(db.execute(f"SELECT max(hash(COLUMNS(*))) FROM {input_table(part)}").fetchall())
    return False


def _read(table: str, files: list[str], options: str = "hive_partitioning = false") -> str:
    """DuckDB applies the filter to the list of files, and so never reads a stray's rows."""
    return (
        "SELECT * EXCLUDE (filename) "
        f"FROM read_parquet([{', '.join(files)}], filename = true, {options}) "
        f"WHERE regexp_matches(filename, '/{part_pattern(table)}$')"
    )


def _pattern(path: Path) -> str:
    return literal(f"{glob.escape(str(path.parent))}/{path.name}")


def with_defaults(table: str, prefix: str = "") -> str:
    """The table's columns for a SELECT, each with its default in place of NULL."""
    selected = []
    for field in structs.fields(TABLES[table]):
        default = [] if field.default_factory is list else field.default
        value = f'{prefix}"{field.name}"'
        if default is not None and not field.required:
            value = f"coalesce({value}, {default!r})"  # SQL spells these as Python does.
        selected.append(f'{value} AS "{field.name}"')
    return ", ".join(selected)


def funnel_rows(counts: Iterable[tuple[str, str, str, int]]) -> str:
    """A query for counts, each with its stage, its unit and its reason, which are our own words."""
    return f"FROM (VALUES {', '.join(map(str, counts))}) AS counts (stage, unit, reason, count)"


def no_rows(table: str) -> str:
    nulls = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in columns(TABLES[table]).items())
    return f"SELECT {nulls} LIMIT 0"


def _has_other_columns(db: Connection, part: Path, query: str) -> bool:
    with suppress(SqlError):  # A damaged part is for the checksums to find.
        stored = db.sql(f"FROM {input_table(part)}")
        wanted = db.sql(query)
        return (stored.columns, stored.types) != (wanted.columns, wanted.types)
    return False
