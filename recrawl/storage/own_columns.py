"""The user's own columns, which follow ours in the tables that are open to them."""

from recrawl.schemas.tables import TABLES, columns
from recrawl.storage.database import Connection, identifier
from recrawl.terminal import FORMULA_STARTS, printable

_TAKEN = {
    *("id", "label", "url", "host", "domain", "reversed", "prefix", "entry", "site", "pages"),
    *("cited_by", "fetched", "internal_edges", "weight", "pagerank", "in_degree", "out_degree"),
    *("bowtie", "community", "title", "unit", "viz"),
}
_NUMBERS = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "DOUBLE": r"-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?(e[+-]?\d\d?)?",
}
"""A code such as 007 or 1.10 stays text."""


def free_name(name: str) -> str:
    """The name of a user's column in the views and the exports."""
    name = " ".join(printable(name).split())
    return f"user_{name}" if name.lower() in _TAKEN or name[:1] in ("", *FORMULA_STARTS) else name


def names(db: Connection, table: str) -> list[str]:
    found = db.sql(f"FROM stored.{table}").columns
    return [name for name in found if name not in columns(TABLES[table])]


def typed(db: Connection, rows: str, named: dict[str, str]) -> list[str]:
    """Gives SQL for each name, whose column of text in `rows` gets the type of its values."""
    selected = []
    for name, column in named.items():
        tests = (f"bool_and(regexp_full_match({column}, '{it}'))" for it in _NUMBERS.values())
        [fits] = db.execute(f"SELECT {', '.join(tests)} FROM {rows}").fetchall()
        kind = next((kind for kind, does in zip(_NUMBERS, fits, strict=True) if does), "TEXT")
        selected.append(f"{column}::{kind} AS {identifier(name)}")
    return selected
