"""Each SQL script's first lines tell the truth, since its order and its drops follow from them."""

import re

import duckdb
import pytest

from recrawl.storage import scripts
from tests.driving import ROOT

FOLDERS = {path.parent for path in (ROOT / "recrawl").rglob("*.sql")}
PACKAGES = sorted(".".join(folder.relative_to(ROOT).parts) for folder in FOLDERS)


def created(script):
    code = "\n".join(script.statements)
    return set(re.findall(r"CREATE (?:OR REPLACE )?TEMP \w+ (\w+)", code))


def used(script):
    """The names of tables and macros, without those of the script's own subqueries."""
    code = "\n".join([*script.statements, script.condition])
    found = re.findall(
        r"(?:FROM|JOIN|INTO|UPDATE) (\w+)\b(?!\.)|(?<!web\.)(?<!stored\.)\b(\w+)\(", code
    )
    return {table or macro for table, macro in found} - set(
        re.findall(r"(\w+) AS (?:MAT\w+ )?\(", code)
    )


@pytest.mark.parametrize("package", PACKAGES)
def test_a_script_declares_what_it_takes_from_the_others(package):
    every = scripts.of_package(package)
    offered = set().union(*map(created, every.values()))
    for name, script in every.items():
        assert (used(script) & offered) - created(script) <= script.reads, name
        assert script.makes <= created(script) | script.reads, name


def test_the_order_follows_and_what_is_done_is_dropped(monkeypatch):
    texts = {
        "a": "-- reads: middle\n-- makes: last\nCREATE TEMP TABLE last AS FROM middle;\n",
        "b": "-- reads: middle\n-- makes: middle\nINSERT INTO middle VALUES (2);\n",
        "c": "-- reads: middle\n-- makes: middle\n-- only if: FROM range(0)\nTRUNCATE middle;\n",
        "d": "-- makes: middle\nCREATE TEMP TABLE middle AS SELECT getvariable('first');\n",
        "e": "-- makes: unwanted\nSELECT error('unwanted');\n",
    }
    every = {name: scripts.Script.of(text) for name, text in texts.items()}
    monkeypatch.setattr(scripts, "of_package", lambda _: every)
    with duckdb.connect() as db:
        scripts.make(db, "any", "last", first=1)
        assert db.execute("FROM last").fetchall() == [(1,), (2,)]
        assert db.execute("SHOW TABLES").fetchall() == [("last",)]
