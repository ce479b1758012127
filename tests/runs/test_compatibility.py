"""What a workdir accepts from a later run."""

import json
import re

import pytest

from recrawl import RecrawlError
from recrawl.checkpoints import CheckpointError
from tests.driving import Job, finish, run_luigi
from tests.simulated.server import Reply, in_turn, page, stall, text

A, B, C = "http://a.example/", "http://b.example/", "http://c.example/"


def test_another_list_is_refused_with_the_difference(job):
    job.write_list([A, B]).begin()
    before = job.workdir.manifest_file.read_bytes()
    difference = rf"adds 1 URL \(such as {C}\) and lacks 1 URL \(such as {B}\).*new --workdir"
    with pytest.raises(RecrawlError, match=difference):
        job.write_list([A, C]).begin()
    assert job.workdir.manifest_file.read_bytes() == before


def test_the_same_urls_in_another_order_are_accepted(job, web):
    job.crawl([A, B]).crawl(["# sorted anew", B, A, A])
    assert sorted(web.requested()) == [A, B]


def test_a_frozen_setting_is_refused_and_a_free_one_is_announced(job, capsys):
    job.write_list([A]).begin(max_bytes="1MB", retries=5)
    with pytest.raises(RecrawlError, match="Resume with --crawl-max-bytes 1000000"):
        job.begin(max_bytes="2MB")
    job.begin(delay=3)
    assert "crawl.delay changes from 0.0 to 3.0" in capsys.readouterr().err
    crawl = job.run.settings.crawl
    assert (crawl.max_bytes, crawl.retries, crawl.delay) == (10**6, 5, 3)


def test_someone_else_s_files_are_not_overwritten(job):
    job.workdir.tables.mkdir(parents=True)
    with pytest.raises(RecrawlError, match="holds tables but no manifest"):
        job.write_list([A]).begin()


@pytest.mark.parametrize(
    ("content", "message"),
    [(json.dumps({"format": "recrawl-workdir", "version": 99}), "Upgrade"), ("{", "damaged")],
)
def test_an_unreadable_manifest_is_explained(job, content, message):
    job.write_list([A]).begin()
    job.workdir.manifest_file.write_text(content)
    with pytest.raises(CheckpointError, match=message):
        job.begin()


@pytest.mark.slow
def test_a_raised_limit_asks_again_for_what_it_had_refused(job, web):
    web.pages |= {f"{A}robots.txt": text("User-agent: *\nCrawl-delay: 0.2"), A: page(B), B: page()}
    assert job.build([A, B], max_crawl_delay=0.1).network() == ([B], [])
    assert job.build(max_crawl_delay=0.15).results()[A] == ("blocked", "robots_delay")
    assert job.build(max_crawl_delay=1).network() == ([A, B], [(0, 1)])
    assert web.requested() == [B, A]


@pytest.mark.parametrize("url", [A, f"{A}robots.txt"])
@pytest.mark.slow
def test_waits_follow_the_new_run_s_settings(job, web, url):
    busy = Reply(status=503, headers={"Retry-After": 500})
    web.pages |= {A: page()} | {url: in_turn(busy, page())}
    process = job.write_list([A]).start(retry_delay=500)
    assert any("1 to retry" in line for line in process.stderr)
    process.terminate()
    finish(process)
    assert job.crawl(retry_delay=0, max_retry_after=0).results() == {A: ("ok", "html")}


def test_trusting_another_authority_asks_again_for_what_was_refused(job, web):
    web.pages[url := "https://a.example/"] = page()
    assert job.build([url], ca_file="none").results() == {url: ("failed", "tls_incomplete_chain")}
    assert job.build().results() == {url: ("ok", "html")}


def test_a_refresh_warns_of_each_setting_that_shapes_the_network(job, web, capsys):
    job.build([A])
    shaping = {"exclude_urls": "x", "max_redirects": 1, "max_series": 5, "network_nodes": "list"}
    others = {"max_age": "1d", "seed": 1, "timeout": 5}
    Job(job.folder / "new", web).write_list([A]).begin(
        previous=job.workdir.root, **shaping, **others
    )
    assert set(re.findall(r"warning: (\S+) was", capsys.readouterr().err)) == {
        "crawl.exclude_urls",
        "crawl.max_redirects",
        "crawl.max_series",
        "network.nodes",
    }


def test_a_file_that_a_setting_names_can_be_dropped_once_it_is_gone(job):
    (domains := job.folder / "domains.txt").write_text("b.example")
    assert job.build([A, B], exclude=domains).results()[B] == ("blocked", "excluded")
    domains.unlink()
    assert job.build(exclude="none").results()[B] == ("gone", "not_found")


def test_a_refresh_warns_of_a_later_change_and_of_an_edited_file(job, web, capsys):
    (domains := job.folder / "domains.txt").write_text("b.example")
    job.build([A], exclude=domains)
    domains.write_text("c.example")
    new = Job(job.folder / "new", web).build([A], previous=job.workdir.root, exclude=domains)
    assert "crawl.exclude names a file whose content differs" in capsys.readouterr().err
    new.build(network_redirects="merge")
    assert "network.redirects was keep and is now merge" in capsys.readouterr().err


def test_a_longer_timeout_asks_again_for_what_timed_out(job, web):
    web.pages[A] = stall
    given = {"retries": 0, "accept_failures": True}
    assert job.build([A], timeout=0.2, **given).results() == {A: ("unreachable", "timeout")}
    web.pages[A] = page()
    assert job.build(timeout=60).results() == {A: ("ok", "html")}


@pytest.mark.slow
@pytest.mark.parametrize("task", [["AnalyzeNetwork"], ["ExportNetwork", "--format", "csv"]])
def test_a_later_task_takes_no_crawl_setting(job, web, task):
    web.pages |= {A: page("/deeper"), f"{A}deeper": page()}
    job.write_list([A]).begin()
    (job.folder / "luigi.cfg").write_text("[crawl]\ndepth = 1")
    result = run_luigi(*task[1:], "--workdir", job.workdir.root, cwd=job.folder, task=task[0])
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("ignores the new crawl.depth") == 1
    assert web.requested() == [A]
