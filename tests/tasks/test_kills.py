"""SIGKILL at any moment costs only the last requests, and changes nothing in the result."""

import os
import random
import signal
import subprocess
import threading
import time
from contextlib import closing, suppress

import pytest

from tests.driving import Job, finish, run_luigi, start_luigi, wait_until
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Web, page

DELAY = 0.25


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    finish(process)


def kill_at_request(job, web, number, *arguments, **given):
    """Starts the command, and kills it while the server holds back its answer to that request."""
    is_reached, is_killed = threading.Event(), threading.Event()

    def is_away(_host):
        if len(web.log) + 1 < number or is_killed.is_set():
            return False
        is_reached.set()
        return is_killed.wait(100)

    web.is_away = is_away
    process = job.start(*arguments, **given)
    try:
        assert is_reached.wait(60)
    finally:
        kill(process)
        is_killed.set()


def unbroken_bytes(model, folder):
    with closing(Web()) as web:
        model.serve_on(web)
        job = Job(folder / "unbroken", web).build(model.listed)
    assert job.network() == model.truth()[:2]
    return job.workdir.network_file.read_bytes()


@pytest.mark.slow
def test_random_kills_repeat_only_the_last_two_seconds(job, web):
    model = GeneratedWeb(seed=5, size=900)
    model.serve_on(web)
    job.write_list(model.listed)
    rng, kills = random.Random(5), []
    while True:
        assert len(kills) < 60
        requests = len(web.log)
        process = job.start("--workers", rng.choice([1, 2, 3]), delay=DELAY, retries=0)
        # Every third kill is timed from the start, and so may hit any stage.
        if len(kills) % 3:
            wait_until(lambda: len(web.log) > requests or process.poll() is not None)  # noqa: B023
        with suppress(subprocess.TimeoutExpired):
            process.wait(3.5 if len(kills) == 1 else rng.uniform(0, 2))
        if process.poll() is not None:
            break
        kills.append(time.time())
        kill(process)

    assert finish(process).returncode == 0
    assert len(kills) >= 5
    assert job.workdir.network_file.read_bytes() == unbroken_bytes(model, job.folder)
    latest = {}
    for request in web.log:
        if earlier := latest.get(request.url):
            assert any(earlier.started - 1 < at < earlier.ended + 2 for at in kills), request.url
        latest[request.url] = request
    assert web.shortest_gap() >= DELAY


# The interpreter runs this at its start. It kills the run just before a certain rename or removal.
_KILL_BEFORE = """
import fnmatch, os, signal, sys

def watch(event, arguments):
    if event in ("os.rename", "os.remove") and os.path.exists(arguments[0]):
        path = str(arguments[event == "os.rename"]).removeprefix(os.getcwd())
        if fnmatch.fnmatch(f"{event} {path}", os.environ["KILL_BEFORE"] + "*"):
            os.killpg(0, signal.SIGKILL)

sys.addaudithook(watch)
"""
STEPS = [
    "os.rename /run/manifest.json",
    "os.rename /run/crawl.duckdb",
    "os.rename /run/tables/rejected/list",
    "os.rename /run/checkpoints/list.json",
    "os.rename /run/checkpoints/round.json",
    "os.rename /run/tables/pages/0",
    "os.remove /run/checkpoints/rounds/*/pages",
    "os.rename /run/checkpoints/rounds/*.closed",
    "os.rename /run/checkpoints/crawl.json",
    "os.rename /run/tables/edges/graph",
    "os.rename /run/network.rcg",
    "os.rename /run/checkpoints/graph.json",
]


def test_kills_between_the_steps_of_every_stage(job, web, monkeypatch):
    model = GeneratedWeb(seed=6, size=60)
    model.serve_on(web)
    job.write_list(model.listed)
    (job.folder / "sitecustomize.py").write_text(_KILL_BEFORE)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(job.folder))
        for step in STEPS:
            patch.setenv("KILL_BEFORE", step)
            assert job.luigi().returncode == -signal.SIGKILL, step
    assert job.luigi().returncode == 0
    assert job.workdir.network_file.read_bytes() == unbroken_bytes(model, job.folder)
    assert not list(job.workdir.root.rglob("*.draft"))


@pytest.mark.slow
def test_the_workdir_alone_resumes_with_its_settings_and_without_its_list(job, web):
    urls = [f"http://a.example/{n}" for n in range(12)]
    web.pages |= dict.fromkeys(urls, page("/0"))
    kill_at_request(job.write_list(urls), web, 5, delay=0.2)
    job.list.unlink()

    result = run_luigi("--workdir", "run", cwd=job.folder)
    assert result.returncode == 0, result.stderr
    assert "12 nodes, 11 edges" in result.stdout
    assert len(web.log) == 13
    assert web.shortest_gap() >= 0.2


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGKILL, os.kill)],
)
@pytest.mark.slow
def test_a_stop_leaves_no_process_and_no_traceback(job, web, workers, number, send):
    process = job.write_list(f"http://{h}.example/{n}" for h in "ab" for n in range(500)).start(
        "--workers", workers, delay=0.1
    )
    wait_until(lambda: len(web.log) > 6)
    send(process.pid, number)
    result = finish(process, timeout=20)  # The pipes close when the last child has gone.
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    if number != signal.SIGKILL:
        assert "Stopped. To resume: luigi --module pipeline BuildNetwork --urls" in result.stderr


@pytest.mark.slow
def test_a_second_run_is_refused_while_the_first_crawls(job, web):
    first = job.write_list(f"http://a.example/{n}" for n in range(900)).start(delay=0.1)
    try:
        wait_until(lambda: web.log)
        second = finish(start_luigi("--workdir", "run", cwd=job.folder))
    finally:
        kill(first)
    assert second.returncode == 1
    assert "Another run is using" in second.stderr
    assert web.shortest_gap() >= 0.1
