import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from recrawl.search.shards import Shards
from tests.driving import BIN, run_luigi
from tests.search.conftest import index
from tests.simulated.server import Reply

A = "http://a.example/"


@pytest.fixture
def built(job, web):
    words = " ".join(f"w{n}" for n in range(40_000))  # Their index is larger than their text.
    web.pages[A] = Reply(f"<title>Otter</title>{words}")
    return job.build([A], store_text="true")


@pytest.mark.slow
def test_a_full_disk_while_indexing_means_try_again(built):
    if subprocess.run(["unshare", "-rm", "true"]).returncode and not os.environ.get("CI"):
        pytest.skip("This user may not mount a small disk")
    assert run_luigi("--workdir", "run", cwd=built.folder, task="BuildIndex").returncode == 0
    shutil.rmtree(built.workdir.index)
    script = """
        mkdir -p run/checkpoints/scratch && mount -t tmpfs -o size=100k none run/checkpoints/scratch
        exec "$0" --module pipeline BuildIndex --workdir run
    """
    command = ["unshare", "-rm", "sh", "-ec", script, BIN / "luigi"]
    result = subprocess.run(command, cwd=built.folder, capture_output=True, text=True, timeout=100)
    assert (result.returncode, "Traceback" in result.stderr) == (75, False)
    assert "error: The workdir's disk is full" in result.stderr.partition("Indexing shard")[2]


@pytest.mark.slow
def test_a_read_only_workdir_can_be_searched_and_queried(built):
    root = index(built.workdir).root
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    assert subprocess.run([*unprivileged, "touch", root / "x"], capture_output=True).returncode
    for arguments in (["search", "otter"], ["sql", "FROM nodes"], ["why", A]):
        command = [*unprivileged, BIN / "recrawl", *arguments, "--workdir", root]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert A in result.stdout, result.stderr


def test_a_read_only_index_opens_though_its_lock_file_comes_late(built, tmp_path, monkeypatch):
    """tantivy's watcher thread may make it just as the folder of links is being removed."""
    shard = next(index(built.workdir).index.rglob("meta.json")).parent
    rmdir = os.rmdir

    def locked_first(path, **options):
        Path(path, ".tantivy-meta.lock").touch()
        rmdir(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path))
        patch.setattr(os, "access", lambda *_: False)
        patch.setattr(os, "rmdir", locked_first)
        assert Shards([shard]).searchers[0].num_docs == 1
