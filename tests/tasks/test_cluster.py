"""Several commands on one workdir, under a real luigid with the shipped settings."""

import os
import re
import signal

import pytest

from recrawl.crawl.state.rounds import Round
from tests.driving import finish, free_port, wait_until
from tests.luigid import DELAY
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import page
from tests.tasks.test_kills import unbroken_bytes


@pytest.fixture
def model(job, web):
    model = GeneratedWeb(seed=11, size=500)
    model.serve_on(web)
    job.write_list(model.listed)
    return model


def assert_succeeds(process):
    result = finish(process)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    return result


@pytest.mark.slow
def test_a_killed_worker_s_lane_is_taken_over(job, web, model, cluster):
    workers = [cluster.start(), cluster.start()]
    cluster.await_lanes(2)
    lanes = cluster.running_lanes()
    assert len({lane["worker_running"] for lane in lanes}) == 2
    assert all(" URLs; " in lane["status_message"] for lane in lanes)
    workers[0].kill()

    assert "The others take over" in assert_succeeds(workers[1]).stderr
    assert job.workdir.network_file.read_bytes() == unbroken_bytes(model, job.folder)
    assert web.shortest_gap() >= DELAY
    assert len(job.workdir.manifest().runs) == 1


@pytest.mark.parametrize("wakes", ["in mid-crawl", "after the end"])
@pytest.mark.slow
def test_a_frozen_worker_does_no_harm_when_it_wakes(job, web, model, cluster, wakes):
    awake, frozen = cluster.start(), cluster.start()
    cluster.await_lanes(2)
    number = Round.latest(job.workdir).number
    os.killpg(frozen.pid, signal.SIGSTOP)
    if wakes == "in mid-crawl":
        wait_until(lambda: Round.latest(job.workdir).number > number)
        os.killpg(frozen.pid, signal.SIGCONT)
        assert "joins the run anew" in assert_succeeds(frozen).stderr
        assert_succeeds(awake)
    else:
        assert_succeeds(awake)
        requests, parts = len(web.log), job.workdir.parts("pages")
        os.killpg(frozen.pid, signal.SIGCONT)
        assert_succeeds(frozen)
        assert (len(web.log), job.workdir.parts("pages")) == (requests, parts)

    assert {url: outcome for url, (outcome, _) in job.results().items()} == model.outcomes()
    assert job.workdir.network_file.read_bytes() == unbroken_bytes(model, job.folder)
    assert web.shortest_gap() >= DELAY


@pytest.mark.slow
def test_a_late_worker_joins_up_to_the_lanes_that_are_set(job, web, cluster):
    urls = [f"http://{host}.example/{n}" for host in "abcdef" for n in range(45)]
    web.pages |= dict.fromkeys(urls, page("/0"))
    job.write_list(urls)
    first = cluster.start(lanes=3)
    cluster.await_lanes(1)
    late, other = cluster.start("--workers", 4, lanes=3), cluster.start(lanes=3, delay=0)
    refused = finish(other)
    assert refused.returncode == 1
    assert "has crawl.delay = 0.2, not 0.0" in refused.stderr
    cluster.await_lanes(3)

    for worker in (first, late):
        assert "270 nodes, 264 edges" in assert_succeeds(worker).stdout
    assert sorted(web.requested()) == sorted(urls)
    assert web.shortest_gap() >= DELAY


def test_a_missing_luigid_is_one_clear_error(job):
    (job.folder / "luigi.cfg").write_text("[core]\nrpc-retry-wait = 0\n")
    job.write_list(["http://a.example/"])
    result = job.luigi("--scheduler-url", f"http://127.0.0.1:{free_port()}")
    assert result.returncode == 75
    assert "error: luigid cannot be reached" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_lanes_go_on_until_luigid_is_needed_and_few_words_are_lost_on_it(job, web, cluster):
    (job.folder / "luigi.cfg").write_text("[core]\nrpc-retry-wait = 0\n")
    short = [f"http://a.example/{n}" for n in range(25)]
    urls = short + [f"http://b.example/{n}" for n in range(200)]
    web.pages |= dict.fromkeys(urls, page("/0"))
    job.write_list(urls)
    worker = cluster.start("--workers", 2)
    cluster.await_lanes(2)
    cluster.luigid.kill()
    result = finish(worker)
    assert result.returncode == 75
    assert result.stderr.count("luigid does not answer at http://127.0.0.1") in (1, 2)
    assert not re.search("Failed|Traceback", result.stderr)
    # The end of the first lane is when luigid is needed.
    assert set(short) < set(web.requested()) < set(urls)

    assert job.luigi().returncode == 0
    assert job.results() == dict.fromkeys(urls, ("ok", "html"))


# The interpreter runs this at its start. It holds up the stage that writes the network.
_HOLD = """
import os, sys, time

def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("network.rcg"):
        try:
            open("held", "x").write(str(os.getpgid(0)))
        except FileExistsError:
            return
        time.sleep(100)

sys.addaudithook(watch)
"""


@pytest.mark.slow
def test_luigid_gives_a_stage_to_one_worker_and_after_its_death_to_another(
    job, model, cluster, monkeypatch
):
    (job.folder / "sitecustomize.py").write_text(_HOLD)
    monkeypatch.setenv("PYTHONPATH", str(job.folder))
    workers = {process.pid: process for process in (cluster.start(), cluster.start())}
    held = job.folder / "held"
    wait_until(lambda: held.exists() and held.read_text())
    running = cluster.ask("task_list", status="RUNNING").values()
    assert [task["name"] for task in running] == ["recrawl.BuildGraph"]
    os.killpg(workers.pop(int(held.read_text())).pid, signal.SIGKILL)

    assert_succeeds(*workers.values())
    assert job.workdir.network_file.read_bytes() == unbroken_bytes(model, job.folder)


@pytest.mark.slow
def test_a_stage_that_fails_fails_every_worker_with_its_message(job, cluster):
    job.write_list(["hello world"])
    for result in map(finish, [cluster.start(), cluster.start()]):
        assert result.returncode == 1
        assert result.stderr.count("line 1 is 'hello world'") == 1
