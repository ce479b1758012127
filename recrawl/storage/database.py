"""The one module that opens DuckDB.

A database with threads must be closed before its process forks, so none outlives a `with` block.
"""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import duckdb
import zstandard

from recrawl.errors import NO_ROOM, RecrawlError, raise_if_no_room
from recrawl.machine import cores

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation
SqlError = duckdb.Error
expression = duckdb.SQLExpression
"""Parses a user's text as one expression, so that it cannot reach beyond its place in a query."""

HASH_VERSION = duckdb.__version__.rpartition(".")[0]
"""What `hash` gives in SQL may be stored only together with this."""

FAULTY_OPTIMIZERS = "common_subplan,in_clause"
"""DuckDB 2.0.1 takes two aggregates over one view for one, though their keys differ. It also makes
a join of IN with six values or more, after which a large table's rows lose their order."""

_MEMORY_PER_THREAD = 250 * 10**6  # What a thread is reading cannot spill.
_STORED_FILE = re.compile(r"\.(parquet|jsonl)\b")
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*\)")
Setup = Callable[[Connection], None]
_idle = defaultdict[Setup, list[tuple[Connection, dict[str, Any]]]](list)
notes = WeakKeyDictionary[Connection, dict[str, Any]]()
"""For each borrowed database, what its borrowers have noted about the state that it keeps."""
_MAX_PARSED = 2048
_parsed: dict[str, duckdb.Statement] = {}


def opened(spill: Path, memory_limit: int, **options: str) -> Connection:
    """An empty database in memory. DuckDB makes the folder `spill` if needed, and removes it."""
    config = {
        "memory_limit": f"{memory_limit}B",
        "temp_directory": str(spill),
        "autoinstall_known_extensions": "false",
        "disabled_optimizers": FAULTY_OPTIMIZERS,
        "async_threads": "0",  # They serve remote files, and would reserve 600 MB of addresses.
        **options,
    }
    most = min(max(memory_limit // _MEMORY_PER_THREAD, 1), cores())  # DuckDB would count all.
    config["threads"] = str(min(int(options.get("threads", most)), most))
    db = duckdb.connect(config={**config})
    with suppress(duckdb.InvalidInputException):  # Jupyter without ipywidgets has no bar anyway.
        db.execute("SET enable_progress_bar = false")
    # With one thread, a recursive query would wait for its prefetch forever.
    db.execute("SET GLOBAL disable_parquet_prefetching = true")
    return db


@contextmanager
def connect(spill: Path, memory_limit: int, **options: str) -> Iterator[Connection]:
    """The same for a block, with DuckDB's errors in our words. `spill` may also exist."""
    with opened(_free(spill), memory_limit, **options) as db, _guarded(db, spill):
        yield db


@contextmanager
def borrowed(spill: Path, memory_limit: int, setup: Setup) -> Iterator[Connection]:
    """The same with one thread, for small work. It keeps all but its temporary objects.

    To open a database and run `setup` takes longer than such work, so the database is kept for the
    next caller. Having no thread of its own, it also serves a process that is forked meanwhile.
    """
    folder = _free(spill)
    try:
        shared, noted = _idle[setup].pop()
    except IndexError:
        shared, noted = opened(folder, memory_limit, threads="1"), {}
        setup(shared)
    if noted.get("memory limit") != memory_limit:  # Setting it takes a millisecond.
        shared.execute(f"SET memory_limit = '{memory_limit}B'")
        noted["memory limit"] = memory_limit
    shared.execute(f"SET temp_directory = {literal(folder)}")
    with shared.cursor() as db, _guarded(db, spill):
        notes[db] = noted
        yield db
    if not folder.exists():  # One that has spilled would keep to that folder.
        _idle[setup].append((shared, noted))


def _free(spill: Path) -> Path:
    return spill / "spill" if spill.is_dir() else spill


@contextmanager
def _guarded(db: Connection, spill: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, RuntimeError) as error:
        # DuckDB passes on Ctrl-C as an error of its own.
        if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
            raise
        db.interrupt()  # Closing would otherwise wait for the query's end.
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException as error:
        raise RecrawlError(
            f"DuckDB ran out of room: {str(error).splitlines()[0]} "
            "Raise --database-memory-limit or free some disk, then run the command again."
        ) from None
    except (duckdb.IOException, duckdb.TransactionException) as error:
        message = str(error).splitlines()[0]
        raise_if_no_room(message, spill)
        raise RecrawlError(message) from None
    except duckdb.InvalidInputException as error:
        if not _STORED_FILE.search(message := str(error).splitlines()[0]):
            raise
        raise RecrawlError(f"{message}. A task makes a damaged table again.") from None


@contextmanager
def inspecting(path: Path) -> Iterator[Connection]:
    """Attaches someone else's database as `opened`. Its errors are left to the caller."""
    with duckdb.connect(config={"threads": "1"}) as db:
        db.execute(f"ATTACH {literal(path)} AS opened (READ_ONLY)")
        yield db


def repeat(db: Connection, sql: str, *parameters: object) -> None:
    """Runs a statement that is likely to come again, and so is parsed only once."""
    if len(_parsed) > _MAX_PARSED:
        _parsed.clear()
    statement = _parsed.get(sql) or _parsed.setdefault(sql, db.extract_statements(sql)[0])
    db.execute(statement, parameters)


def threads(db: Connection) -> int:
    """The number of threads that the cores and the memory limit allow."""
    [(count,)] = db.execute("SELECT current_setting('threads')").fetchall()
    return int(count)


def set_variables(db: Connection, **variables: object) -> None:
    for variable, value in variables.items():
        repeat(db, f'SET VARIABLE "{variable}" = ?', value)


def has_rows(db: Connection, query: str) -> bool:
    return bool(db.execute(f"{query} LIMIT 1").fetchall())


def fetched(result: Connection, batch: int = 2048) -> Iterator[tuple[Any, ...]]:
    """The rows of the last query, as a stream. Another query on the connection ends it."""
    while rows := result.fetchmany(batch):
        yield from rows


def are_numbers(result: Relation) -> list[bool]:
    """For each of its columns."""
    return [bool(_NUMERIC.fullmatch(str(kind))) for kind in result.types]


def records(result: Connection) -> list[dict[str, Any]]:
    names = [name for name, *_ in result.description or ()]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def define_view(db: Connection, name: str, arrays: Mapping[str, Any]) -> None:
    """Makes a view with a NumPy array for each column."""
    db.register(name, arrays)


def define_function(db: Connection, name: str, function: Callable[[str], str]) -> None:
    db.create_function(name, function, ["VARCHAR"], "VARCHAR")


def regex_error(pattern: str) -> str | None:
    with duckdb.connect() as db:
        try:
            db.execute("SELECT regexp_matches('', ?)", [pattern])
        except duckdb.Error as error:
            return str(error).splitlines()[0].partition(": ")[2]
    return None


def write_lines(db: Connection, query: str, path: Path) -> None:
    """Write a query's one column as lines of text, in order and unquoted."""
    db.execute(
        f"COPY ({query}) TO {literal(path)} "
        "(FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '')"
    )


def stream_in(file: Path, names: Sequence[str], rows: Iterator[tuple[str, ...]]) -> str:
    """Writes rows without tabs or line ends to a file, and returns its table. "" is NULL there."""
    with zstandard.open(file, "wt", zstandard.ZstdCompressor(1), encoding="utf-8") as text:
        while lines := list(map("\t".join, islice(rows, 10_000))):
            text.write("\n".join(lines) + "\n")
    return input_lines(file, *names)


def is_ours(error: SqlError) -> bool:
    """Whether the cause is a lack of memory or disk, rather than the file that was read."""
    is_full = any(os.strerror(number) in str(error) for number in NO_ROOM)
    return is_full or isinstance(error, duckdb.OutOfMemoryException)


def literal(text: str | Path) -> str:
    """Quotes text for a view or a COPY, where DuckDB takes no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def input_file(path: Path) -> str:
    """A literal that names just this file to DuckDB's readers, which take patterns."""
    return literal(glob.escape(str(path)))


def input_table(*paths: Path, options: str = "") -> str:
    """The rows of these Parquet files, in their order."""
    files = ", ".join(map(input_file, paths))
    return f"read_parquet([{files}], hive_partitioning = false{options and ', '}{options})"


def input_lines(path: Path, *names: str) -> str:
    """A table of text from a file with tabs between its columns, and no quoting."""
    kinds = ", ".join(f"{name}: VARCHAR" for name in names)
    return (
        f"read_csv({input_file(path)}, columns = {{{kinds}}}, delim = '\t', quote = '', "
        "escape = '', header = false, auto_detect = false, hive_partitioning = false)"
    )
