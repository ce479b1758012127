"""A time of day that was stored, or that a server names, may be wrong. None may do harm."""

import os
import time
from email.utils import formatdate

import pytest

from recrawl.crawl.state import heartbeats
from recrawl.tasks.runtime import config_file
from recrawl.web.responses import Response
from tests.driving import finish, new_worker, slow, start_luigi
from tests.simulated.scripted import DAY, HOUR, MINUTE, OK, Reply, busy, in_turn, rules
from tests.simulated.server import Reply as Served
from tests.simulated.server import page
from tests.simulated.simulation import Simulation
from tests.simulated.troubles import Clock

A, B = "http://a.example", "http://b.example"
STEPS = [-DAY, slow(-10 * MINUTE), slow(DAY)]


@pytest.fixture
def sim(tmp_path):
    return Simulation(tmp_path)


@pytest.mark.parametrize("step", STEPS)
def test_a_resumed_crawl_keeps_its_waits_and_its_attempts(sim, step):
    urls = sim.web.site(A, 20, crawl_delay=3) + sim.web.site(B, 20)
    sim.web.pages |= {urls[-1]: Reply(500), urls[-2]: in_turn(busy(100), OK)}
    sim.crawl(urls, stop_at=30)
    sim.web.step_clock(step)
    assert sim.crawl(urls) == dict.fromkeys(urls, "html") | {urls[-1]: "server_error"}
    assert sim.web.elapsed < 10 * MINUTE
    assert sim.web.requested().count(urls[-1]) == 3
    assert min(sim.web.gaps(A)) >= 3
    assert step > 0 or sim.web.waits(urls[-2])[0] >= 100


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("is_back", [True, False])
def test_unreachable_pages_are_asked_for_again_and_not_without_end(sim, step, is_back):
    urls = sim.web.site(A, 3) + sim.web.site(B, 2, Reply(500))
    sim.web.pages["http://c.example/robots.txt"] = Reply(503)
    urls.append("http://c.example/")
    sim.crawl(urls)
    sim.web.step_clock(step)
    if is_back:
        sim.web.pages.clear()
    sim.rows.clear()
    began = sim.web.elapsed
    results = sim.crawl(urls, retry_unreachable=True)
    assert results.keys() == set(urls[3:])
    assert (set(results.values()) == {"html"}) == is_back
    assert sim.web.requested().count(urls[3]) == (4 if is_back else 6)
    assert sim.web.elapsed - began < 10 * MINUTE


def test_a_robots_txt_from_the_future_does_not_hold_for_ever(sim):
    urls = sim.web.site(A, 20)
    sim.crawl(urls, stop_at=5)
    sim.web.step_clock(-365 * DAY)
    sim.web.pages[f"{A}/robots.txt"] = rules("Disallow: /")
    assert list(sim.crawl(urls).values()).count("robots_ban") > 10


@pytest.mark.parametrize("error", [-DAY, 0, DAY])
def test_a_retry_after_date_is_measured_on_the_server_s_own_clock(error):
    date, until = (formatdate(10**9 + wait, usegmt=True) for wait in (0, 90))
    response = Response(503, {"date": date, "retry-after": until})
    assert response.retry_after(now=10**9 + error) == 90


def test_a_heartbeat_from_the_future_outlives_no_live_one(job):
    job.write_list([f"{A}/"]).begin(new_worker(shares=True))
    for name in ("dead", "live"):
        heartbeats.Heartbeat(job.workdir, name).create(1)
    [dead] = job.workdir.checkpoints.rglob("dead.*")
    os.utime(dead, (time.time() + HOUR,) * 2)
    present = heartbeats.present(job.workdir, job.run.settings.crawl)
    assert ("live" in present, "dead" in present) == (True, False)


@pytest.mark.slow
def test_the_command_asks_again_after_a_run_whose_clock_was_a_day_ahead(job, web):
    web.pages |= {f"{A}/": page(), f"{B}/": page(), f"{B}/robots.txt": Served(status=503)}
    command = job.write_list([f"{A}/", f"{B}/"]).command()
    (clock := Clock(job.folder)).set_off_by(DAY)
    assert finish(start_luigi(*command, cwd=job.folder, variables=clock.variables)).returncode == 0
    assert job.sql("SELECT epoch(min(fetched_at)) FROM pages")[0][0] > time.time() + HOUR
    del web.pages[f"{B}/robots.txt"]
    assert job.luigi("--retry-unreachable").returncode == 0
    assert set(job.results().values()) == {("ok", "html")}


@pytest.mark.slow
@pytest.mark.parametrize("config", ["", config_file.content()], ids=["no luigi.cfg", "ours"])
def test_luigi_does_not_give_its_worker_up_when_the_clock_jumps(job, web, config):
    """So it does after a laptop's sleep, too. A spare process makes the worker ask for work."""
    urls = [f"{A}/{n}" for n in range(30)]
    web.pages |= dict.fromkeys(urls, page())
    (job.folder / "luigi.cfg").write_text(config)
    clock, command = Clock(job.folder), job.write_list(urls).command("--workers", 2, delay=0.1)
    process = start_luigi(*command, cwd=job.folder, variables=clock.variables)
    for step in range(1, 500):
        clock.set_off_by(step * HOUR)
        time.sleep(0.2)
        if process.poll() is not None:
            break
    assert finish(process).returncode == 0
    assert job.network()[0] == sorted(urls)
