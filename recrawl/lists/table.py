"""Reads all cells of a table of the user's, which may be in any form that a list may have."""

import json
from collections.abc import Iterator
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.lists import columns, delimited, formats, layout, structured
from recrawl.lists.entries import trimmed
from recrawl.storage import Connection, database, files

Record = tuple[int, dict[str, str]]
"""The number of a line or row, and its cells by their headings."""


def records(
    path: Path, encoding: str, is_header: layout.Test, db: Connection, scratch: Path
) -> Iterator[Record]:
    path, start = formats.opened(path, encoding, scratch)
    if start.startswith("PAR1"):
        file = database.input_table(files.unpacked(path, b"PAR1", scratch / "table.parquet"))
        rows = db.execute(f"SELECT coalesce(COLUMNS(*)::TEXT, '') FROM {file}").fetchall()
        names = db.sql(f"FROM {file}").columns
        return enumerate((dict(zip(names, row, strict=True)) for row in rows), 1)
    if start.startswith(("[", "{")):
        items = structured.json_items(db, files.texts(path, encoding), scratch / "table.json")
        return enumerate(map(_of_json, items), 1)
    return _of_text(files.lines(path, encoding), is_header)


def _of_json(item: str) -> dict[str, str]:
    def text(value: object) -> str:
        return " ".join(map(text, value)) if isinstance(value, list) else str(value)

    found = json.loads(item)
    if not isinstance(found, dict):
        raise RecrawlError(f"{item[:80]} is no object with named values.")
    return {name: "" if value is None else text(value) for name, value in found.items()}


def _of_text(lines: Iterator[str], is_header: layout.Test) -> Iterator[Record]:
    head, lines = delimited.peek(lines, columns.SAMPLE, from_text=True)
    layouts = layout.sniff(head, lambda row: any("." in cell for cell in row), is_header)
    found = next((it for it in layouts if is_header(it.names)), None)
    if not found:  # It may have just one column.
        first = next((n for n, line in enumerate(head, 1) if is_header([line])), 0)
        found = layout.Layout("\t", head[first - 1 : first], first, [])
    if not found.names:
        return
    names = [trimmed(name).lstrip("# ") or f"column{n}" for n, name in enumerate(found.names, 1)]
    if len({*names}) < len(names):
        raise RecrawlError(f"two columns have the name {max(names, key=names.count)!r}.")
    unnamed = {names[n] for n, name in enumerate(found.names) if not name.strip()}
    for number, row in delimited.Reader(lines, layout.dialect_of(head, found.delimiter)):
        is_skipped = layout.reason_to_skip_row(row, found.delimiter) or row == found.names
        if number > found.header_line and not is_skipped:
            if any(row[len(names) :]):
                raise RecrawlError(f"line {number} has too many cells. Put quotes around each.")
            cells = zip(names, row, strict=False)
            yield number, {name: cell for name, cell in cells if cell or name not in unnamed}
