"""Users may open crawl.duckdb in a DuckDB that is far older than recrawl's own."""

import json
import os
import subprocess
import sys

import duckdb
import pytest

from recrawl.storage import tables
from tests.driving import run_luigi

_ALL_VIEWS = """
import duckdb, json, sys
db = duckdb.connect(sys.argv[1], read_only=True)
names = db.sql("SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal")
views = {name: sorted(map(str, db.table(name).fetchall())) for (name,) in names.fetchall()}
print(json.dumps([duckdb.__version__, views]))
"""


@pytest.mark.skipif("OLD_DUCKDB" not in os.environ, reason="`make oldest` installs DuckDB 1.1")
def test_every_view_has_the_same_rows_in_duckdb_1(tmp_path):
    def read(**variables):
        command = [sys.executable, "-c", _ALL_VIEWS, tmp_path / "sample-work/crawl.duckdb"]
        return json.loads(subprocess.check_output(command, env=os.environ | variables))

    (tmp_path / "sites.csv").write_text("prefix,site,since\nobservatory.example,Obs,1999\n")
    run_luigi("--network-identity", "page", "--sites-file", "sites.csv", cwd=tmp_path)
    run_luigi("--workdir", "sample-work", cwd=tmp_path, task="AnalyzeNetwork")
    (version, old), (_, new) = read(PYTHONPATH=os.environ["OLD_DUCKDB"]), read()
    assert version.startswith("1.")
    assert all(new[view] for view in ("redirects", "broken_links", "aliases", "checks", "ranks"))
    assert "1999" in str(old["sites"])
    assert old == new


@pytest.mark.skipif("OLD_DUCKDB" not in os.environ, reason="`make oldest` installs DuckDB 1.1")
def test_duckdb_1_reads_numbers_that_are_stored_as_differences(tmp_path):
    file, wide = tmp_path / "edges.parquet", "(hash(range)::HUGEINT - (1::HUGEINT << 63))::BIGINT"
    with duckdb.connect() as db:
        query = f"SELECT {wide} AS source, hash(range) >> 33 AS target FROM range(5000)"
        tables.write_rows(db, "edges", query, file)
        rows = db.execute(query).fetchall()
    code = f"import duckdb; print(duckdb.read_parquet({str(file)!r}).fetchall())"
    variables = os.environ | {"PYTHONPATH": os.environ["OLD_DUCKDB"]}
    assert subprocess.check_output([sys.executable, "-c", code], env=variables, text=True) == (
        f"{rows}\n"
    )
