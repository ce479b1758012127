from recrawl import Network
from tests.driving import run_luigi, run_recrawl


def test_each_public_task_runs_and_then_has_nothing_to_do(tmp_path):
    def run(task, *flags):
        first, again = (run_luigi(*flags, cwd=tmp_path, task=task) for _ in range(2))
        assert first.returncode == again.returncode == 0, first.stderr + again.stderr
        assert ("Nothing to do" in first.stderr, "Nothing to do" in again.stderr) == (False, True)
        assert again.stdout == first.stdout
        return first.stdout

    sample = ("--workdir", "sample-work")
    assert "10 nodes, 21 edges" in run("BuildNetwork")
    assert "sample-work/report.html" in run("AnalyzeNetwork", *sample)
    assert "recrawl search" in run("BuildIndex", *sample)
    assert "/telescopes/" in run_recrawl("search", *sample, "telescope", cwd=tmp_path).stdout

    files = [
        line.split()[0] for line in run("ExportNetwork", *sample, "--format", "csv").splitlines()
    ]
    edges, nodes = sorted(files)
    run("ImportNetwork", "--edges", edges, "--nodes", nodes, "--workdir", "copy")
    with (
        Network.open(tmp_path / "sample-work/network.rcg") as crawled,
        Network.open(tmp_path / "copy/network.rcg") as copy,
    ):
        assert (list(copy.urls()), list(copy.edges())) == (
            list(crawled.urls()),
            list(crawled.edges()),
        )
