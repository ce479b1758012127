import os
import resource
import subprocess

import pytest

from tests.driving import BIN, finish, start_luigi
from tests.search.conftest import index
from tests.simulated.server import Reply

A = "http://a.example/"


@pytest.fixture
def built(job, web):
    words = " ".join(f"w{hash((n,)):x}" for n in range(30_000))
    web.pages[A] = Reply(f"<title>Otter</title>{words}")
    return job.build([A], store_text="true")


@pytest.mark.slow
def test_a_full_disk_while_indexing_means_try_again(built):
    def limit_files():  # Writes then fail much as they do on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    options = {"cwd": built.folder, "task": "BuildIndex", "preexec_fn": limit_files}
    result = finish(start_luigi("--workdir", built.workdir.root, **options))
    assert (result.returncode, "Traceback" in result.stderr) == (75, False)
    assert "error: The workdir's disk is full" in result.stderr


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
