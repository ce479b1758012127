"""Runs the SQL scripts of a package. Each says in its first lines how it fits among the others:

    -- reads: answers, chains       The temporary tables, views and macros that it needs.
    -- makes: findings              Those that others may use. If it also reads one, it adds to it.
    -- only if: FROM jumps          It is skipped unless this query has a row.

Their order follows from that, and a table is dropped as soon as nothing is left that needs it.
Scripts get their values with `getvariable`. One that ends in a query leaves its rows to be fetched.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from recrawl.storage.database import FAULTY_OPTIMIZERS, Connection, has_rows, repeat, set_variables

_CREATED = re.compile(r"CREATE (?:OR REPLACE )?TEMP (TABLE|VIEW|MACRO) (\w+)")
_LISTS = {"links", "content_links", "content", "anchors", "media"}


class Script(NamedTuple):
    reads: frozenset[str]
    makes: frozenset[str]
    condition: str
    statements: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Script":
        def declared(key: str) -> str:
            return " ".join(re.findall(rf"^-- {key}: (.*)", text, re.MULTILINE))

        code = re.sub(r"(^| )-- .*|^--$", "", text, flags=re.MULTILINE)
        statements = (part.strip() for part in re.split(r"; *\n", code))
        names = (frozenset(re.findall(r"\w+", declared(key))) for key in ("reads", "makes"))
        return cls(next(names), next(names), declared("only if"), (*filter(None, statements),))

    def needs(self, other: "Script") -> bool:
        """Those that add to one table may do so in any order."""
        return bool((self.reads & other.makes) - (self.makes & other.reads))


@cache
def of_package(package: str) -> dict[str, Script]:
    paths = sorted(Path(str(files(package))).glob("*.sql"))
    return {path.stem: Script.of(path.read_text("utf-8")) for path in paths}


def run(db: Connection, package: str, *names: str, **variables: object) -> None:
    """Runs these scripts, and keeps all that they make. What else they read must be there."""
    chosen = [of_package(package)[name] for name in names]
    set_variables(db, **variables)
    _run(db, chosen, {name for script in chosen for name in script.makes})


def make(db: Connection, package: str, *tables: str, **variables: object) -> None:
    """Runs all scripts that it takes to make these tables, and keeps nothing else."""
    scripts = of_package(package).values()
    chosen = [script for script in scripts if script.makes.intersection(tables)]
    for script in chosen:
        chosen += [other for other in scripts if script.needs(other) and other not in chosen]
    set_variables(db, **variables)
    _run(db, chosen, set(tables))


def _run(db: Connection, chosen: list[Script], kept: set[str]) -> None:
    needs = {script: [other for other in chosen if script.needs(other)] for script in chosen}
    order = [*TopologicalSorter(needs).static_order()]
    # A script that ends in a query may have left it on.
    _join_as_written(db, is_as_written := False)
    tables: set[str] = set()
    uses: dict[str, Collection[str]] = {}  # The words in each view and macro.
    for number, script in enumerate(order):
        if script.condition and not has_rows(db, script.condition):
            continue
        later = kept.union(*(other.reads for other in order[number + 1 :]))
        for done, statement in enumerate(script.statements, 1):
            kind, name = found.groups() if (found := _CREATED.match(statement)) else ("", "")
            if kind in ("VIEW", "MACRO"):
                uses[name] = _words(statement)
                deferred = f"VIEW {name} WITH (defer_binding)"
                repeat(db, statement.replace(f"VIEW {name}", deferred, 1))
                continue
            if is_as_written != bool(_LISTS & _used(_words(statement), uses)):
                _join_as_written(db, is_as_written := not is_as_written)
            repeat(db, statement)
            if statement.startswith(("SELECT", "FROM")):
                return
            tables |= {name} - {""}
            needed = _used(later.union(*map(_words, script.statements[done:])), uses)
            for table in tables - needed:
                db.execute(f"DROP TABLE temp.{table}")
            tables &= needed
    if is_as_written:
        _join_as_written(db, False)


def _join_as_written(db: Connection, is_on: bool) -> None:
    """DuckDB cannot foresee how much a page's lists hold, and might keep them all in a hash table.

    So in a statement that reads such lists, the left side of each join is the one that streams.
    """
    disabled = FAULTY_OPTIMIZERS + ",join_order,build_side_probe_side" * is_on
    db.execute(f"SET disabled_optimizers = '{disabled}'")


@cache
def _words(statement: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", statement))


def _used(words: Iterable[str], uses: dict[str, Collection[str]]) -> set[str]:
    """The words, and those in the views and macros that they name."""
    found = set(words)
    while more := {word for name in found & uses.keys() for word in uses[name]} - found:
        found |= more
    return found
