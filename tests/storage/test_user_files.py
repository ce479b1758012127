"""A file that a user has changed, or has put among the results, is never destroyed."""

import shutil

import duckdb
import pytest

from recrawl.exchange.exports import export_step
from recrawl.exchange.formats import WRITERS
from recrawl.storage import public_database
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from tests.driving import carry_out
from tests.graphs import imported

NODES = "0\thttp://a.example/\n1\thttp://b.example/\n"


def edited(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(f"my notes in {path.name}".encode())
    return path.read_bytes()


def saved(workdir):
    return {path.name: path.read_bytes() for path in workdir.root.rglob("*-saved-*")}


def test_an_edited_export_outlives_a_new_export_and_a_new_network(tmp_path):
    export, workdir = export_step("csv"), imported(tmp_path, "0 1", NODES)
    carry_out([export], workdir)
    edges, nodes = (file.read_bytes() for file in export.files(workdir))
    first = edited(export.files(workdir)[1])
    carry_out([export], workdir)
    assert saved(workdir) == {"nodes-saved-1.csv": first, "edges-saved-1.csv": edges}
    assert export.files(workdir)[1].read_bytes() == nodes

    second = edited(export.files(workdir)[0])
    imported(tmp_path, "1 0", NODES)
    assert saved(workdir) == {
        **{"nodes-saved-1.csv": first, "edges-saved-1.csv": edges},
        **{"nodes-saved-2.csv": nodes, "edges-saved-2.csv": second},
    }
    assert not any(file.exists() for file in export.files(workdir))


def test_a_file_in_the_place_of_any_export_or_result_is_kept(tmp_path):
    workdir = imported(tmp_path, "0 1", NODES)
    files = [file for format in WRITERS for file in export_step(format, "host").files(workdir)]
    files += [workdir.report_file, workdir.map_file, workdir.analysis_file, workdir.network_file]
    own = set(map(edited, files))
    imported(tmp_path, "1 0", NODES)
    assert set(saved(workdir).values()) == own


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE OR REPLACE VIEW edges AS SELECT 42",
        "CREATE VIEW stored.mine AS SELECT 42",
        "CREATE TYPE mine AS ENUM ('a')",
        "PRAGMA disable_checkpoint_on_shutdown; CREATE SEQUENCE mine",
    ],
)
def test_any_change_to_crawl_duckdb_is_kept(tmp_path, statement):
    public_database.update(Run.load(workdir := imported(tmp_path, "0 1")))
    with duckdb.connect(workdir.database_file) as db:
        db.execute(statement)
    own = [path.read_bytes() for path in sorted(workdir.root.glob("crawl.duckdb*"))]
    for name in ("moved", "moved again"):
        workdir = Workdir(shutil.move(workdir.root, tmp_path / name))
        public_database.update(Run.load(workdir))
        assert [content for _, content in sorted(saved(workdir).items())] == own
