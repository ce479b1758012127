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
    "DOUBLE": r"-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?(e[+-]?\d\d?)?",
}
"""A code such as 007 or 1.10 stays text."""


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


def typed(db: Connection, rows: str, named: dict[str, str]) -> list[str]:
    """Gives SQL for each name, whose column of text in `rows` gets the type of its values."""
    selected = []
    for name, column in named.items():
        misfits = f"FROM {rows} WHERE NOT regexp_full_match({column}, '{{}}')".format
        fitting = (kind for kind, form in _NUMBERS.items() if not has_rows(db, misfits(form)))
        has_values = has_rows(db, f"FROM {rows} WHERE {column} IS NOT NULL")
        kind = next(fitting, "TEXT") if has_values else "TEXT"
        selected.append(f"{column}::{kind} AS {identifier(name)}")
    return selected
