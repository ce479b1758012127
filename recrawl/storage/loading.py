"""Loads the tables of small work into its borrowed database, where they stay for the next borrower.

With so few rows, a query's time goes into planning it. For a table in memory that takes a fifth
as long as for its files, and a tenth as long as for the views of the pages.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from recrawl.schemas.tables import TABLES, columns
from recrawl.storage import database, tables
from recrawl.storage.database import Connection


def load_table(db: Connection, table: str, parts: Sequence[Path]) -> None:
    def definition() -> str:
        typed = ", ".join(f'"{name}" {kind}' for name, kind in columns(TABLES[table]).items())
        return f"AS {tables.select_from(db, table, parts)}" if parts else f"({typed})"

    contents = object()
    with suppress(FileNotFoundError):  # A plan may just be replacing a part.
        contents = [part.read_bytes() for part in parts]
    _load(db, table, contents, definition)


def load_view(db: Connection, view: str, query: str, reads: Sequence[str]) -> None:
    """Puts a table in the view's place, if all that it `reads` is there."""
    sources = [database.notes[db].get(table) for table in reads]
    if all(sources):
        _load(db, view, sources, lambda: f"AS {query}")
    else:
        hide(db, view)


def hide(db: Connection, name: str) -> None:
    """No query finds the table any more, but a later borrower need not load it again."""
    _rename(db, name, f"hidden_{name}")


def _rename(db: Connection, old: str, new: str) -> None:
    if known := database.notes[db].pop(old, None):
        database.repeat(db, f"ALTER {known[0]} stored.{old} RENAME TO {new}")
        database.notes[db][new] = known


def _load(db: Connection, name: str, source: object, definition: Callable[[], str]) -> None:
    notes = database.notes[db]
    _rename(db, f"hidden_{name}", name)
    if name in notes and notes[name][1] == source:
        return
    if known := notes.pop(name, None):
        database.repeat(db, f"DROP {known[0]} stored.{name}")
    try:
        database.repeat(db, f"CREATE TABLE stored.{name} {definition()}")
        notes[name] = "TABLE", source
    except database.SqlError:  # A damaged part must fail only the queries that read it.
        db.execute(f"CREATE VIEW stored.{name} WITH (defer_binding) {definition()}")
        notes[name] = "VIEW", source
