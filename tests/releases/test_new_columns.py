"""A table can get a column, and a workdir a table, without a migration."""

import shutil
import subprocess
import sys

import duckdb
import pytest
from msgspec import structs

from recrawl.schemas.tables import TABLES
from tests.driving import ROOT
from tests.releases.conftest import FIRST, first_release

_CHECK = """
import sys, pytest, recrawl.schemas

recrawl.schemas.__spec__.loader.path = sys.argv[1] + "/__init__.py"
recrawl.schemas.__path__[:] = [sys.argv.pop(1)]
from recrawl.schemas import tables
from recrawl.cli import main

assert "trial" in tables.Page.__struct_fields__
query = "SELECT DISTINCT trial, trial_list FROM pages"
assert main(["sql", "--workdir", "refresh", "--format", "csv", query]) == 0
sys.exit(pytest.main(sys.argv[1:]))
"""


def test_each_column_that_a_release_lacked_has_a_default(release):
    folders = list((release.folder / "finished/tables").iterdir())
    assert len(folders) > 20
    for folder in folders:
        stored = set(duckdb.read_parquet(str(folder / "_empty.parquet")).columns)
        fields = structs.fields(TABLES[folder.name])
        assert {f.name for f in fields if f.required} <= stored <= {f.name for f in fields}


def insert(path, line, before):
    text = path.read_text()
    assert text.count(before) == 1
    path.write_text(text.replace(before, line + before))


@pytest.mark.slow
@pytest.mark.timeout(600)  # It runs a whole file of tests.
@first_release
def test_the_workdirs_pass_their_tests_with_new_columns_and_a_new_table(release):
    schemas = shutil.copytree(ROOT / "schemas", release.folder / "trial/schemas")
    columns = "    trial: int = 7\n    trial_list: list[str] = []\n"
    insert(schemas / "tables.py", columns, before="    hops: int = 0\n")
    nested = "    trial: str | None = None\n"
    insert(schemas / "tables.py", nested, before="\n\nclass Page(")
    insert(schemas / "tables.py", '    "trial": Node,\n', before='    "nodes": Node,\n')
    insert(schemas / "views.sql", ", trial, trial_list\n", before="FROM (\n    SELECT * REPLACE")

    tests = [ROOT / "tests/releases/test_workdirs.py", f"--basetemp={release.folder / 'tests'}"]
    about_receipts = "a_new_setting or first_new_receipt"
    tests += ["-k", f"{FIRST} and not ({about_receipts})"]
    result = subprocess.run(
        [sys.executable, "-c", _CHECK, schemas, "-q", "-p", "no:cacheprovider", *tests],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines()[:2] == ["trial,trial_list", "7,[]"]
