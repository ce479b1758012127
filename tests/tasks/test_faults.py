"""Dying lanes, full disks and damaged files."""

import os
import resource
import signal
from collections import Counter
from pathlib import Path

import duckdb
import pytest

from recrawl.crawl.lane import recorder
from recrawl.storage import public_database
from recrawl.storage.workdir import EMPTY_PART
from tests.driving import children, finish, start_luigi, wait_until
from tests.ordeal import Ordeal
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Reply, page


@pytest.fixture
def model(job, web):
    model = GeneratedWeb(seed=10, size=200)
    model.serve_on(web)
    job.write_list(model.listed)
    return model


@pytest.mark.parametrize(
    ("workers", "number"), [(1, signal.SIGKILL), (2, signal.SIGSTOP), (2, signal.SIGTERM)]
)
@pytest.mark.slow
def test_a_lane_that_dies_or_stalls_is_run_again(job, web, model, workers, number):
    process = job.start("--workers", workers, delay=0.15, stall_time=2)
    wait_until(lambda: len(web.log) > 50)
    os.kill(children(process.pid)[-1], number)
    result = finish(process)
    assert result.returncode == 0, result.stderr
    assert job.network() == model.truth()[:2]
    assert web.shortest_gap() >= 0.15


@pytest.mark.slow
def test_faults_of_every_kind_change_nothing(tmp_path):
    ordeal = Ordeal(tmp_path, seed=1, size=200).run(faults=20)
    assert not +ordeal.failures
    assert ordeal.counts["WARC records"] > 100


@pytest.mark.slow
def test_a_stop_seals_what_was_fetched(job, web, model):
    process = job.start("--workers", 2, delay=0.3)
    wait_until(lambda: len(web.requested()) > 40)
    process.terminate()
    finish(process)
    assert len(job.results()) >= 20
    assert not job.workdir.journals()


@pytest.mark.slow
def test_a_frozen_run_blames_no_server(job, web):
    urls = [f"http://{n}.example/" for n in range(3)]
    web.pages |= dict.fromkeys(urls, page(wait=0.5))
    process = job.write_list(urls).start(timeout=1.5, retries=0, accept_failures=True)
    wait_until(lambda: len(web.requested()) == 3)
    os.killpg(process.pid, signal.SIGSTOP)
    with pytest.raises(Exception, match="timed out"):
        process.wait(2.5)
    os.killpg(process.pid, signal.SIGCONT)
    assert finish(process).returncode == 0
    assert job.results() == dict.fromkeys(urls, ("ok", "html"))


@pytest.mark.slow
def test_a_full_disk_is_one_clear_error_and_the_run_resumes(job, web):
    urls = [f"http://{host}.example/{n}" for host in "ab" for n in range(150)]
    web.pages |= dict.fromkeys(urls, page(*range(400)))

    def limit_files():  # Writes then fail much as they do on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    command = job.write_list(urls).command("--workers", 2)
    result = finish(start_luigi(*command, cwd=job.folder, preexec_fn=limit_files))
    assert result.returncode == 75
    assert result.stderr.count("error: The workdir's disk is full") == 1
    assert "Traceback" not in result.stderr

    assert "300 nodes, 44,700 edges" in job.luigi().stdout
    assert 300 <= len(web.requested()) <= 304


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [flip_a_byte, lambda path: os.truncate(path, 100), Path.unlink])
@pytest.mark.slow
def test_only_a_damaged_file_s_urls_are_fetched_again(job, web, monkeypatch, harm):
    monkeypatch.setattr(recorder, "SEAL_BYTES", 5000)
    urls = [f"http://a.example/{n}" for n in range(40)]
    web.pages |= dict.fromkeys(urls, page("/0"))
    before = job.build(urls).workdir.network_file.read_bytes()
    part = job.workdir.parts("pages")[1]
    lost = [url for (url,) in job.sql("SELECT url FROM read_parquet(?)", str(part))]
    harm(part)

    assert not job.request.is_fulfilled()
    assert job.build().workdir.network_file.read_bytes() == before
    assert sorted(web.requested()[40:]) == sorted(lost)


@pytest.mark.slow
def test_damage_to_every_other_file_is_mended_without_fetching(job, web):
    url = "http://a.example/"
    web.pages[url] = Reply(status=500)
    job.build([url])
    web.pages[url] = page()
    before = job.build(retry_unreachable=True).with_database().workdir.network_file.read_bytes()
    requests, pages = len(web.log), job.workdir.parts("pages")
    for path in [
        *job.workdir.tables.glob("*/*"),
        job.workdir.network_file,
        job.workdir.database_file,
    ]:
        if path not in pages:
            flip_a_byte(path)

    result = job.luigi()
    assert result.returncode == 0, result.stderr
    assert job.workdir.network_file.read_bytes() == before
    assert Counter(job.results().values()) == {("ok", "html"): 1}
    assert len(web.log) == requests


def test_damage_to_a_plan_s_file_alone_is_mended(job):
    part = job.build(["http://a.example/"], exclude_urls="a").workdir.part("skipped", "plan")
    flip_a_byte(part)
    assert not job.request.is_fulfilled()
    assert job.build().results() == {"http://a.example/": ("blocked", "excluded")}


@pytest.mark.parametrize("columns", ["{'a': 1} AS crawl_delay", "1 AS origin", "1 AS other"])
def test_a_damaged_empty_part_that_can_still_be_read_is_made_again(job, columns):
    before = job.build(["http://a.example/"]).sql("FROM stored.robots")
    public_database.update(job.run)
    empty = job.workdir.part("robots", EMPTY_PART)
    whole = empty.read_bytes()
    with duckdb.connect() as db:
        db.execute(f"COPY (SELECT {columns} LIMIT 0) TO '{empty}'")
    assert job.sql("FROM stored.robots") == before
    public_database.update(job.run)
    assert empty.read_bytes() == whole
