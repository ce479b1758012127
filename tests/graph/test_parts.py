"""A large graph is built in parts, which resume, spread, and give the same bytes as one."""

import os
import re
import signal
from contextlib import closing
from itertools import chain

import pytest

from recrawl.graph import parts
from recrawl.graph.build import BUILD_GRAPH
from recrawl.graph.file import writer
from recrawl.storage import slices
from tests.driving import Job, finish, wait_until
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Web, page

SMALL_BLOCKS = {(writer, "NODES_PER_BLOCK"): 64, (writer, "URLS_PER_BLOCK"): 16}
SMALL_BLOCKS[parts, "NODES_PER_BLOCK"] = 64
SMALL_PARTS = {(slices, "LARGE"): 0, (parts, "LINKS_PER_PART"): 100, (parts, "_LINKS_PER_NAME"): 0}
MODEL = GeneratedWeb(seed=5)


def patch(monkeypatch, values):
    for (module, name), value in values.items():
        monkeypatch.setattr(module, name, value)


def results(job):
    tables = [job.sql(f"FROM {view}") for view in ("nodes", "edges", "funnel")]
    return job.workdir.network_file.read_bytes(), tables


def undo(job):
    job.workdir.network_file.unlink()
    job.workdir.network_receipt.unlink()


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    with closing(Web()) as web:
        MODEL.serve_on(web)
        yield Job(tmp_path_factory.mktemp("job"), web).crawl(MODEL.listed, lanes=4)


@pytest.mark.parametrize(
    "settings", [{"network_redirects": "keep"}, {"network_redirects": "merge"}]
)
def test_the_result_does_not_depend_on_the_division(crawled, monkeypatch, settings):
    patch(monkeypatch, SMALL_BLOCKS)
    whole = results(crawled.build(**settings))
    assert crawled.network() == MODEL.truth(redirects=settings["network_redirects"])[:2]
    undo(crawled)
    patch(monkeypatch, SMALL_PARTS)
    groups = []
    for group in BUILD_GRAPH.parts(crawled.run):
        groups.append(len(group))
        for step in reversed(group):
            step.carry_out(crawled.workdir)
    assert groups[0] == 1
    assert min(groups[1:]) >= 3
    BUILD_GRAPH.carry_out(crawled.workdir)
    assert results(crawled) == whole
    assert not crawled.workdir.graph_parts.exists()
    assert step.is_done(crawled.run)
    undo(crawled)


def test_only_a_part_that_is_lost_damaged_or_outdated_is_made_again(crawled, monkeypatch):
    patch(monkeypatch, SMALL_BLOCKS | SMALL_PARTS)
    whole = results(crawled.build(network_links="all"))
    undo(crawled)
    made = []
    for step in chain.from_iterable(BUILD_GRAPH.parts(crawled.run)):
        step.carry_out(crawled.workdir)
        made.append(step)

    def due():
        return [step.name for step in made if not step.is_done(crawled.run)]

    folder = crawled.workdir.graph_parts
    (folder / "slice-1.edges.parquet").write_bytes((folder / "slice-0.edges.parquet").read_bytes())
    (folder / "range-2.blocks.rcg").unlink()
    assert due() == ["slice-1", "range-2"]
    crawled.begin(network_links="cross-site")
    assert len(due()) == len(made)
    crawled.begin(network_links="all")
    assert due() == ["slice-1", "range-2"]
    assert results(crawled.proceed()) == whole


def test_a_refresh_takes_each_page_s_links_from_the_right_crawl(job, web, monkeypatch):
    urls = [f"http://h{n}.example/" for n in range(9)]
    web.pages |= {url: page(*urls[:n], head=f"<title>{n}</title>") for n, url in enumerate(urls)}
    job.build(urls, lanes=2)
    web.pages |= {url: page(urls[8], head=f"<title>{url[8]}</title>") for url in urls[2:4]}
    patch(monkeypatch, SMALL_PARTS | {(parts, "LINKS_PER_PART"): 5})
    new = Job(job.folder / "new", web).build(urls[1:], previous=job.workdir.root, max_age="1d")
    new.build(refetch="host IN ('h2.example', 'h3.example')")
    kept = [(s - 1, t - 1) for s in range(4, 9) for t in range(1, s)]
    assert new.network() == (urls[1:], [(1, 7), (2, 7), *kept])


# The interpreter runs this at its start. It holds up the second part of the links, once.
_HOLD = """
import os, time
from recrawl.graph import parts
from recrawl.graph.file import writer
from recrawl.sites import stage
from recrawl.storage import slices

writer.NODES_PER_BLOCK = parts.NODES_PER_BLOCK = 64
writer.URLS_PER_BLOCK = 16
slices.LARGE = parts._LINKS_PER_NAME = 0
parts.LINKS_PER_PART, stage._BYTES_PER_PART, slices.MOST = 1, 1, 4
stage._BYTES_PER_NODE_BYTE = 0
join_links = parts.join_links

def held(db, run, given, made, number):
    if number == 1 and not os.path.exists("held"):
        open("held", "w").write(str(os.getpgid(0)))
        time.sleep(100)
    join_links(db, run, given, made, number)

parts.join_links = held
"""


@pytest.fixture
def expected(job, web, monkeypatch):
    """The bytes of the job's network, whose pages are fetched."""
    MODEL.serve_on(web)
    patch(monkeypatch, SMALL_BLOCKS)
    network = job.build(MODEL.listed, lanes=4).workdir.network_file.read_bytes()
    undo(job)
    (job.folder / "sitecustomize.py").write_text(_HOLD)
    monkeypatch.setenv("PYTHONPATH", str(job.folder))
    return network


def holder(job):
    wait_until(lambda: (job.folder / "held").exists() and (job.folder / "held").read_text())
    return int((job.folder / "held").read_text())


def joined(result):
    return sorted(map(int, re.findall(r"into edges, part (\d+) of 4", result.stderr)))


@pytest.mark.slow
def test_a_kill_costs_one_part(job, expected):
    process = job.start()
    os.killpg(holder(job), signal.SIGKILL)
    before, after = finish(process), job.luigi()
    assert after.returncode == 0, after.stderr
    assert joined(before)
    assert sorted(joined(before) + joined(after)) == [1, 2, 3, 4]
    assert "Numbering" not in after.stderr
    assert "between sites, part 4 of 4" in after.stderr
    assert job.workdir.network_file.read_bytes() == expected


@pytest.mark.slow
def test_the_parts_of_a_build_that_was_given_up_are_deleted(job, expected):
    job.build()
    process = job.start(network_links="cross-site")
    os.killpg(holder(job), signal.SIGKILL)
    finish(process)
    assert job.workdir.graph_parts.exists()
    job.luigi(network_links="all").check_returncode()
    assert job.workdir.network_file.read_bytes() == expected
    assert not job.workdir.graph_parts.exists()


@pytest.mark.slow
def test_under_luigid_a_worker_takes_the_parts_that_another_does_not(job, expected, cluster):
    site_links = sorted(job.sql("FROM site_links"))
    workers = {process.pid: process for process in (cluster.start(), cluster.start())}
    stuck = workers.pop(holder(job))
    wait_until(lambda: len([*job.workdir.graph_parts.glob("slice-?.json")]) == 3)
    running = cluster.ask("task_list", status="RUNNING").values()
    assert ("recrawl.JoinLinks", "slice-1") in [(t["name"], t["params"]["name"]) for t in running]
    os.killpg(stuck.pid, signal.SIGKILL)
    other = finish(*workers.values())
    assert other.returncode == 0, other.stderr
    assert len(joined(other)) >= 3
    assert sorted(joined(finish(stuck)) + joined(other)) == [1, 2, 3, 4]
    assert sorted(job.sql("FROM site_links")) == site_links != []
    assert job.workdir.network_file.read_bytes() == expected
