"""`recrawl sql`, which runs a user's query over the views and prints the rows as they come."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import Any, TextIO

from recrawl.errors import RecrawlError
from recrawl.storage import Connection, database, querying
from recrawl.storage.database import Relation
from recrawl.terminal import FORMULA_STARTS, printable

_ROWS_MEASURED = 2048
_MAX_PADDING = 100


def run_query(workdirs: Sequence[str], sql: str, form: str, out: TextIO) -> None:
    # The query runs in a thread, since DuckDB may not look for Ctrl-C while it computes.
    with querying.opened(workdirs, sql) as db, ThreadPoolExecutor(1) as pool:
        printing = pool.submit(_print_result, db, sql, form, out)
        try:
            printing.result()
        finally:
            while wait([printing], timeout=0.05).not_done:
                db.interrupt()


def _print_result(db: Connection, sql: str, form: str, out: TextIO) -> None:
    try:
        if (result := db.sql(sql)) is not None:
            FORMATS[form](db, result, out)
    except database.SqlError as error:
        raise RecrawlError(str(error)) from None


def _as_table(db: Connection, result: Relation, out: TextIO) -> None:
    cells = (["NULL" if v is None else printable(v) for v in row] for row in _texts(db, result))
    first = [[printable(name) for name in result.columns], *islice(cells, _ROWS_MEASURED)]
    widths = [min(max(map(len, column)), _MAX_PADDING) for column in zip(*first, strict=True)]
    first.insert(1, ["-" * width for width in widths])
    pads = [str.rjust if numeric else str.ljust for numeric in database.are_numbers(result)]
    for row in chain(first, cells):
        padded = (pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True))
        print("  ".join(padded).rstrip(), file=out)


def _as_csv(db: Connection, result: Relation, out: TextIO) -> None:
    on_screen, numeric = out.isatty(), database.are_numbers(result)

    def as_text(value: str | None, is_number: bool) -> str | None:
        if value is None or is_number:
            return value
        # A spreadsheet would run it as a formula.
        value = f"'{value}" if value.startswith(FORMULA_STARTS) else value
        return printable(value) if on_screen else value

    writer = csv.writer(out)
    writer.writerow(as_text(name, False) for name in result.columns)
    writer.writerows(map(as_text, row, numeric) for row in _texts(db, result))


def _as_json(db: Connection, result: Relation, out: TextIO) -> None:
    for (line,) in _rows(db, result.set_alias("result_row"), "to_json(result_row)"):
        # DuckDB escapes the first 32 control codes, and leaves these.
        print(re.sub("[\x7f-\x9f]", lambda code: f"\\u{ord(code[0]):04x}", line), file=out)


FORMATS: dict[str, Callable[[Connection, Relation, TextIO], None]] = {
    "table": _as_table,
    "csv": _as_csv,
    "jsonl": _as_json,
}


def _texts(db: Connection, result: Relation) -> Iterator[Sequence[str | None]]:
    return _rows(db, result, "COLUMNS(*)::VARCHAR")


def _rows(db: Connection, result: Relation, columns: str) -> Iterator[Sequence[Any]]:
    # Only a connection streams. A relation would hold all its rows first.
    return database.fetched(db.execute(result.select(columns).sql_query()))
