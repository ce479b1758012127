"""Several commands on one workdir, under a real luigid with the shipped settings."""

import json
import os
import re
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from recrawl.crawl.state.rounds import Round
from tests.driving import BIN, ROOT, finish, free_port, wait_until
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import page
from tests.tasks.test_kills import unbroken_bytes

DELAY = 0.2


class Cluster:
    def __init__(self, job):
        self.job = job
        self.processes = []
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        # The shipped settings, but quicker to forget a worker.
        shipped = (ROOT / "luigi.cfg").read_text()
        assert "worker_disconnect_delay = 30\n" in shipped
        config = job.folder / "luigid.cfg"
        config.write_text(shipped.replace("disconnect_delay = 30", "disconnect_delay = 4"))
        place = ["--address", "127.0.0.1", "--port", str(port), "--state-path", "luigid.state"]
        self.luigid = subprocess.Popen(
            [BIN / "luigid", *place],
            cwd=job.folder,
            env=os.environ | {"LUIGI_CONFIG_PATH": str(config)},
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        wait_until(lambda: self.ask("worker_list") is not None)

    def ask(self, method, **arguments):
        url = f"{self.url}/api/{method}?{urlencode({'data': json.dumps(arguments)})}"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as answer:
            return json.load(answer)["response"]
        return None

    def start(self, *arguments, **given):
        given = {"delay": DELAY, "takeover_time": 3, "retries": 0} | given
        self.processes.append(self.job.start("--scheduler-url", self.url, *arguments, **given))
        return self.processes[-1]

    def running_lanes(self):
        tasks = self.ask("task_list", status="RUNNING").values()
        return [task for task in tasks if task["name"] == "recrawl.CrawlLane"]

    def await_lanes(self, number):
        """Until so many of one round have each settled something."""

        def are_busy():
            lanes = [lane for lane in self.running_lanes() if lane["progress_percentage"]]
            return number in Counter(lane["params"]["round"] for lane in lanes).values()

        wait_until(are_busy)

    def close(self):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.luigid.kill()
        self.luigid.wait()


@pytest.fixture
def cluster(job):
    cluster = Cluster(job)
    yield cluster
    cluster.close()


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
def test_lanes_go_on_without_luigid_and_few_words_are_lost_on_it(job, web, cluster):
    (job.folder / "luigi.cfg").write_text("[core]\nrpc-retry-wait = 0\n")
    urls = [f"http://{host}.example/{n}" for host in "ab" for n in range(25)]
    web.pages |= dict.fromkeys(urls, page("/0"))
    job.write_list(urls)
    worker = cluster.start("--workers", 2)
    cluster.await_lanes(2)
    cluster.luigid.kill()
    result = finish(worker)
    assert result.returncode == 75
    assert result.stderr.count("luigid does not answer at http://127.0.0.1") in (1, 2)
    assert not re.search("Failed|Traceback", result.stderr)
    assert sorted(web.requested()) == sorted(urls)
