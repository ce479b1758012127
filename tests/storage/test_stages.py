"""When a stage counts as done."""

import shutil
from dataclasses import replace

import pytest

from recrawl import settings
from recrawl.analysis import stage as analysis
from recrawl.checkpoints.manifest import Manifest
from recrawl.cli.summary import summary
from recrawl.exchange.importing import IMPORT_GRAPH
from recrawl.graph.build import BUILD_GRAPH
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.inspection.status import status
from recrawl.inspection.why import why
from recrawl.lists.stage import READ_LIST
from recrawl.runs.crawl_request import STAGES
from recrawl.runs.kinds import REQUESTS
from recrawl.runs.previous import READ_PREVIOUS
from recrawl.search import indexing
from recrawl.storage.run import Run
from tests.driving import Job, carry_out
from tests.graphs import imported
from tests.simulated.server import page

A, B = "http://a.example/", "http://b.example/"


@pytest.fixture
def built(job, web):
    web.pages |= {A: page(B), B: page()}
    return job.build([A, B])


def corrected(stage):
    return replace(stage, logic=stage.logic + 1)


def test_corrected_logic_rebuilds_a_result_and_what_reads_it(built, monkeypatch):
    pagerank = analysis.measuring("pagerank")
    carry_out(indexing.STAGES, built.workdir)
    assert not replace(indexing.WRITE_INDEX, reads=[corrected(pagerank)]).is_done(built.run)

    monkeypatch.setattr("recrawl.graph.build.BUILD_GRAPH", graph := corrected(BUILD_GRAPH))
    assert (BUILD_GRAPH.is_done(built.run), graph.is_done(built.run)) == (True, False)
    graph.carry_out(built.workdir)
    assert graph.is_done(built.run)
    assert not pagerank.is_done(built.run)


def test_a_result_of_older_logic_stays_if_its_input_is_gone(built, web, tmp_path):
    new = Job(tmp_path / "new", web).build([A, B], previous=built.workdir.root)
    (other := tmp_path / "other").mkdir()
    cases = [
        (READ_LIST, new.run, new.list.unlink),
        (READ_PREVIOUS, new.run, lambda: shutil.rmtree(built.workdir.root)),
        (IMPORT_GRAPH, Run.load(imported(other, "0 1")), (other / "edges").unlink),
    ]
    for stage, run, remove in cases:
        assert not corrected(stage).is_done(run)
        remove()
        assert corrected(stage).is_done(run)


def test_a_crawl_that_was_built_with_older_logic_can_be_refreshed(built, web, monkeypatch):
    monkeypatch.setattr("recrawl.runs.previous.BUILD_GRAPH", corrected(BUILD_GRAPH))
    new = Job(built.folder / "new", web).build([A, B], previous=built.workdir.root)
    assert new.network() == built.network()


def test_a_new_setting_outdates_nothing_until_it_is_used(built, monkeypatch):
    declared = replace(settings.DECLARED["crawl.retries"], redoes=("graph", "discovery"))
    monkeypatch.setitem(settings.DECLARED, "crawl.retries", declared)

    def due():
        run = built.run
        return [stage.name for stage in STAGES if stage.applies(run) and not stage.is_done(run)]

    assert due() == []
    built.begin(retries=9)
    assert due() == ["crawl", "graph"]


def test_each_stage_that_a_setting_names_exists():
    of_sources = [stage for request in REQUESTS.values() for stage in request.stages]
    stages = [*of_sources, IMPORT_GRAPH, *analysis.STAGES, *indexing.STAGES]
    named = {name for setting in settings.DECLARED.values() for name in setting.redoes}
    assert named - {stage.name for stage in stages} == {"discovery", "reading"}


def test_a_command_reads_the_manifest_once_and_a_stage_once(job, web, monkeypatch):
    reads, load = [], Manifest.load
    monkeypatch.setattr(Manifest, "load", lambda path: reads.append(path) or load(path))

    def count(action):
        reads.clear()
        action()
        return len(reads)

    web.pages |= {A: page("/1"), f"{A}1": page("/2")}
    job.write_list([A]).begin(depth=2)
    assert count(lambda: job.proceed(until=IDENTIFY_PAGES)) == 1  # For three rounds.
    assert count(lambda: IDENTIFY_PAGES.carry_out(job.workdir)) == 1
    assert count(lambda: BUILD_GRAPH.carry_out(job.workdir)) == 1
    assert count(lambda: summary(job.run)) == 1
    assert count(lambda: status(job.workdir)) == count(lambda: why(job.workdir, A)) == 1
