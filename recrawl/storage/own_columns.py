"""The user's own columns, which follow ours in the tables that are open to them."""

from collections.abc import Collection, Iterable
from itertools import chain, count

from recrawl.schemas.tables import TABLES, columns
from recrawl.storage.database import Connection, has_rows, identifier
from recrawl.terminal import FORMULA_STARTS, printable

_TAKEN = {
    *("id", "label", "url", "host", "domain", "reversed", "prefix", "entry", "site", "pages"),
    *("cited_by", "fetched", "internal_edges", "weight", "pagerank", "in_degree", "out_degree"),
    *("bowtie", "community", "title", "unit", "viz", "workdir"),
}
_NUMBERS = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "DOUBLE": r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?",
}
"""A code such as 007 stays text."""
_MISSING = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL")


def free_name(name: str, taken: Collection[str] = _TAKEN) -> str:
    """The name of a user's column in the views and the exports."""
    name = " ".join(printable(name).split())
    return f"user_{name}" if name.lower() in taken or name[:1] in ("", *FORMULA_STARTS) else name


def free_names(names: Iterable[str]) -> list[str]:
    """The same for the columns of a list, of which several may have one name."""
    found: dict[str, str] = {}
    for name in names:
        name = free_name(
            name.removeprefix("#").strip() or "number", (*columns(TABLES["listed"]), "workdir")
        )
        numbered = (f"{name}_{n}" for n in count(2))
        name = next(it for it in chain([name], numbered) if it.lower() not in found)
        found[name.lower()] = name
    return [*found.values()]


def names(db: Connection, table: str) -> list[str]:
    found = db.sql(f"FROM stored.{table}").columns
    return [name for name in found if name not in columns(TABLES[table])]


def typed(db: Connection, rows: str, named: dict[str, str], has_commas: bool = False) -> list[str]:
    """Gives SQL for each name, whose column of text in `rows` gets the type of its values."""
    return [
        f"{_typed(db, rows, it, has_commas)} AS {identifier(name)}" for name, it in named.items()
    ]


def _typed(db: Connection, rows: str, column: str, has_commas: bool) -> str:
    text = f"if({column} IN {_MISSING}, NULL, {column})"
    text = f"replace({text}, ',', '.')" if has_commas else text
    for kind, form in _NUMBERS.items() if has_rows(db, f"FROM {rows} WHERE {text} > ''") else ():
        if not has_rows(db, f"FROM {rows} WHERE NOT regexp_full_match({text}, '{form}')"):
            # The sections 1.1 and 1.10 would become one.
            merged = f"SELECT 1 FROM (SELECT DISTINCT {text} AS it FROM {rows}) WHERE '.' IN it "
            merged += "GROUP BY it::DOUBLE HAVING count(*) > 1"
            return column if kind == "DOUBLE" and has_rows(db, merged) else f"{text}::{kind}"
    return f"{column}::TEXT"
