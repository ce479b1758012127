"""Writes the parts of the stored tables, and reads them by the names of their columns.

A part keeps the columns that its table had when it was written, and is never migrated. Reading
fills in the default of each column that has been added since.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import structs

from recrawl.checkpoints.checksums import publish_sealed
from recrawl.checkpoints.publish import publishing
from recrawl.schemas.tables import OPEN_TABLES, TABLES, Page, columns
from recrawl.storage.database import Connection, SqlError, input_file, input_table, literal
from recrawl.storage.workdir import Workdir

ROWS_PER_GROUP = 122_880
URLS_PER_GROUP = 16_384  # To find one URL, its whole group is read.
_FORMAT = "FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v2"  # Its text is read a third sooner.
_QUICK = "COMPRESSION_LEVEL 1"  # A tenth more bytes, for tables that each build writes anew.
_PAGE_GROUPS = "ROW_GROUP_SIZE 8192"  # A page holds its links, and a group is in memory as a whole.
_GROUP_BYTES = "ROW_GROUP_SIZE_BYTES '32MB'"  # A lane seals this much at a time.
_PAGE_WEIGHT = 10
"""A page counts as this many rows. DuckDB sees neither how wide it is, nor that the views' filters
keep nearly all, and would otherwise hold the pages in memory for a join."""
_BATCH = 2 * ROWS_PER_GROUP


def write_part(db: Connection, workdir: Workdir, table: str, part: str, query: str) -> None:
    """Publish a query's rows, in their order, as one file of a stored table."""
    with publishing(workdir.part(table, part)) as draft:
        write_rows(db, table, query, draft)


def write_sealed(db: Connection, table: str, query: str, part: Path, scratch: Path) -> None:
    """Publish a part that never changes again, and so gets its checksum into its name."""
    _copy(db, table, query, draft := scratch / f"{table}-{part.stem}.draft", _PAGE_GROUPS)
    part.parent.mkdir(parents=True, exist_ok=True)
    publish_sealed(draft, part)


def write_wide(db: Connection, table: str, query: str, path: Path) -> None:
    """Write any number of rows that are as large as pages, in no particular order."""
    db.execute("SET preserve_insertion_order = false")  # Only then can bytes limit a group.
    _copy(db, table, query, path, f"{_PAGE_GROUPS}, {_GROUP_BYTES}")
    db.execute("RESET preserve_insertion_order")


def write_rows(db: Connection, table: str, query: str, path: Path) -> None:
    rows = URLS_PER_GROUP if "url" in columns(TABLES[table]) else ROWS_PER_GROUP
    # A large dictionary is slow to build, and does worse for IDs than their differences do.
    _copy(db, table, query, path, f"ROW_GROUP_SIZE {rows}, DICTIONARY_SIZE_LIMIT 256, {_QUICK}")


def _copy(db: Connection, table: str, query: str, path: Path, groups: str) -> None:
    typed = ", ".join(
        f'"{name}"::{kind} AS "{name}"' for name, kind in columns(TABLES[table]).items()
    )
    typed = f"* REPLACE ({typed})" if table in OPEN_TABLES else typed
    db.execute(f"COPY (SELECT {typed} FROM ({query})) TO {literal(path)} ({_FORMAT}, {groups})")


def select_from(
    db: Connection, table: str, parts: Sequence[Path], *, is_numbered: bool = False
) -> str:
    """A query for the rows of some of a table's parts, with today's columns.

    `is_numbered` adds `part_number` and `row_number`, which count from 0.
    """
    if not parts:
        return no_rows(table)
    if table in OPEN_TABLES and not is_numbered:
        return f"FROM {input_table(*parts)}"
    names = ", ".join(f'"{name}"' for name in columns(TABLES[table]))
    names += ", file_index::BIGINT AS part_number, file_row_number AS row_number" * is_numbered
    options = ["allow_empty = true"]  # A plan may just be replacing a part.
    is_page, is_current = issubclass(TABLES[table], Page), False
    if is_page or len(parts) > 1:  # DuckDB would take all parts to be as large as the first.
        with suppress(SqlError, TypeError):  # A damaged part is for the checksums to find.
            [(rows, fewest)] = db.execute(
                "SELECT sum(num_rows), min(len(column_orders)) "
                f"FROM parquet_file_metadata([{', '.join(map(input_file, parts))}])"
            ).fetchall()
            options.append(f"explicit_cardinality = {rows * (_PAGE_WEIGHT if is_page else 1)}")
            is_current = fewest == _leaves(table)
    if not is_current:  # A schema doubles the time that it takes to plan a query of the pages.
        options.append(f"schema = {_schema(table)}")
    return f"SELECT {names} FROM {input_table(*parts, options=', '.join(options))}"


def _leaves(table: str) -> int:
    """The number of Parquet's columns in a part of today, in which a struct has several."""
    return sum(kind.count(",") + 1 for kind in columns(TABLES[table]).values())


@cache
def _schema(table: str) -> str:
    entries = (
        f"'{name}': {{name: '{name}', type: '{kind}', default_value: {_default(table, name)}}}"
        for name, kind in columns(TABLES[table]).items()
    )
    return f"MAP {{{', '.join(entries)}}}"


def _default(table: str, column: str) -> str:
    """The column's default, as a literal that SQL can cast."""
    field = _fields(table)[column]
    if field.default_factory is list:
        return "'[]'"
    return "NULL" if field.required or field.default is None else literal(str(field.default))


@cache
def _fields(table: str) -> dict[str, structs.FieldInfo]:
    return {field.name: field for field in structs.fields(TABLES[table])}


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


@cache
def with_defaults(table: str, prefix: str = "") -> str:
    """The table's columns for a SELECT, each with its default in place of NULL."""
    selected = []
    for name in _fields(table):
        value, default = f'{prefix}"{name}"', _default(table, name)
        value = value if default == "NULL" else f"coalesce({value}, {default})"
        selected.append(f'{value} AS "{name}"')
    return ", ".join(selected)


def funnel_rows(counts: Iterable[tuple[str, str, str, int]]) -> str:
    """A query for counts, each with its stage, its unit and its reason, which are our own words."""
    return f"FROM (VALUES {', '.join(map(str, counts))}) AS counts (stage, unit, reason, count)"


@cache
def no_rows(table: str) -> str:
    nulls = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in columns(TABLES[table]).items())
    return f"SELECT {nulls} LIMIT 0"
