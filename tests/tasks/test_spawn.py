"""The job where processes are not forked, as on macOS."""

import os
import signal

import pytest

from tests.driving import finish, run_python, slow, start_luigi, wait_until
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import page

# The interpreter of every process runs this at its start. A fork would fail.
_FORCE = """
import multiprocessing, os

multiprocessing.set_start_method({method!r})
if {method!r} == "spawn":
    del os.fork
"""


def forcing(job, method="spawn"):
    (job.folder / "sitecustomize.py").write_text(_FORCE.format(method=method))
    return {"cwd": job.folder, "variables": {"PYTHONPATH": str(job.folder)}}


@pytest.mark.parametrize("method", ["spawn", slow("forkserver")])
def test_the_command_builds_the_true_network(job, web, method):
    model = GeneratedWeb(seed=7, size=60)
    model.serve_on(web)
    command = job.write_list(model.listed).command("--workers", 2, retries=0)
    result = finish(start_luigi(*command, **forcing(job, method)))
    assert result.returncode == 0, result.stderr
    assert "in 2 lanes" in result.stderr
    assert "Warning" not in result.stderr
    assert job.network() == model.truth()[:2]


@pytest.mark.slow
def test_a_failure_is_one_message(job):
    result = finish(start_luigi(*job.write_list(["hello world"]).command(), **forcing(job)))
    assert result.returncode == 1
    assert result.stderr.count("error: ") == 1
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_a_stop_seals_what_was_fetched(job, web):
    job.write_list(f"http://a.example/{n}" for n in range(900))
    process = start_luigi(*job.command(delay=0.1), **forcing(job))
    wait_until(lambda: len(web.log) > 6)
    os.killpg(process.pid, signal.SIGINT)
    result = finish(process, timeout=20)
    assert "Stopped. To resume" in result.stderr
    assert "Traceback" not in result.stderr
    assert len(job.results()) >= 5


@pytest.mark.slow
def test_a_host_s_workers_may_be_spawned(job, web):
    web.pages["http://a.example/"] = page()
    job.write_list(["http://a.example/"]).configure()
    code = """
        import luigi, pipeline

        if __name__ == "__main__":
            tasks = [
                pipeline.BuildNetwork(urls="urls.txt", workdir="run", settings={"crawl.retries": 7}),
                pipeline.ExportNetwork(workdir="run", format="csv"),
            ]
            assert luigi.build(tasks, local_scheduler=True, workers=2)
            assert all(task.complete() for task in tasks)
    """  # noqa: E501
    run_python(code, **forcing(job))
    assert job.run.settings.crawl.retries == 7
