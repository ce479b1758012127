"""When a stage counts as done."""

import re
import shutil
from copy import copy
from dataclasses import replace

import duckdb
import numpy as np
import pytest

from recrawl import settings
from recrawl.analysis import stage as analysis
from recrawl.analysis.measures import MEASURES
from recrawl.checkpoints.manifest import Manifest
from recrawl.cli.summary import summary
from recrawl.exchange.importing import IMPORT_GRAPH
from recrawl.graph.build import BUILD_GRAPH
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.inspection.status import status
from recrawl.inspection.why import why
from recrawl.lists.stage import READ_LIST
from recrawl.runs import from_list
from recrawl.runs.from_list import ListSource
from recrawl.runs.kinds import SOURCES
from recrawl.runs.previous import READ_PREVIOUS
from recrawl.search import indexing
from recrawl.storage.run import Run
from recrawl.storage.steps import Step
from tests.driving import ROOT, Job, carry_out
from tests.graphs import imported
from tests.simulated.server import page

A, B = "http://a.example/", "http://b.example/"


@pytest.fixture
def built(job, web):
    web.pages |= {A: page(B), B: page()}
    return job.build([A, B])


def corrected(stage):
    later = copy(stage)
    later.logic += 1
    return later


def test_corrected_logic_redoes_a_step_and_what_reads_a_changed_result(built, monkeypatch):
    carry_out(indexing.STAGES, built.workdir)
    assert (BUILD_GRAPH.is_done(built.run), corrected(BUILD_GRAPH).is_done(built.run)) == (
        True,
        False,
    )
    pagerank = corrected(analysis.Measure("pagerank"))
    for same_result in (corrected(BUILD_GRAPH), pagerank):
        same_result.carry_out(built.workdir)
        assert same_result.is_done(built.run)
        assert indexing.WRITE_INDEX.is_done(built.run)

    other = MEASURES["pagerank"]._replace(run=lambda *_, **__: ({}, {"pagerank": np.ones(2)}))
    monkeypatch.setitem(MEASURES, "pagerank", other)
    corrected(pagerank).carry_out(built.workdir)
    assert not indexing.WRITE_INDEX.is_done(built.run)


class CountLinks(Step):
    name, reads, writes = "count", ("edges",), ("count.txt",)
    query = "SELECT count(*) FROM edges"

    def make(self, work):
        [(count,)] = work.db.execute(self.query).fetchall()
        work.draft(work.run.workdir.root / "count.txt").write_text(str(count))


def test_a_step_is_outdated_by_just_what_it_declares(built):
    (step := CountLinks()).carry_out(built.workdir)
    assert (built.workdir.root / "count.txt").read_text() == "1"
    assert step.is_done(built.build(refetch="true").run)
    assert not step.is_done(built.build(network_exclude="b.example").run)


def test_a_step_can_neither_read_nor_write_what_it_has_not_declared(built):
    reader, writer = CountLinks(), CountLinks()
    reader.query, writer.writes = "SELECT count(*) FROM links", ()
    with pytest.raises(duckdb.CatalogException, match="fetched does not exist"):
        reader.carry_out(built.workdir)
    with pytest.raises(AssertionError, match="not declared"):
        writer.carry_out(built.workdir)
    assert not (built.workdir.root / "count.txt").exists()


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
        return [
            stage.name
            for stage in from_list.ListSource.stages
            if stage.applies(run) and not stage.is_done(run)
        ]

    assert due() == []
    built.begin(retries=9)
    assert due() == ["crawl", "graph"]


def test_each_stage_that_a_setting_names_exists():
    of_sources = [stage for source in SOURCES for stage in source.stages]
    stages = [*of_sources, *analysis.MEASURING, *analysis.STAGES, *indexing.STAGES]
    named = {name for setting in settings.DECLARED.values() for name in setting.redoes}
    assert named - {stage.name for stage in stages} == {"discovery", "reading", "slice"}


def test_a_command_reads_the_manifest_once_and_a_stage_once(job, web, monkeypatch):
    reads, load = [], Manifest.load
    monkeypatch.setattr(Manifest, "load", lambda *given: reads.append(given) or load(*given))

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


def recipe(monkeypatch, old="", new=""):
    """Adds the stage of CONTRIBUTING.md to those of a list."""
    text = (ROOT / "CONTRIBUTING.md").read_text()
    code = re.search(r"## Adding a stage.*?```python(.*?)```", text, re.S)[1]
    exec(code.replace(old, new), names := {})
    monkeypatch.setattr(ListSource, "stages", (*ListSource.stages, names["LIST_LOOPS"]))


def test_a_new_stage_is_redone_just_when_what_it_reads_has_changed(job, web, monkeypatch):
    recipe(monkeypatch)
    a, b = "http://a.example/", "http://b.example/"
    web.pages |= {a: page(b), b: page(a)}
    result = job.build([a, b]).workdir.root / "loops.tsv"
    assert result.read_text() == "0\t1\n1\t0\n"
    made = result.stat().st_ino
    job.build(network_links="cross-site")  # The network is built again, with the same edges.
    assert result.stat().st_ino == made
    job.build(network_exclude="b.example")
    assert result.read_text() == ""


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('("edges",)', '("nodes",)', "edges does not exist"),
        ('("loops.tsv",)', "()", "not declared"),
    ],
)
def test_a_stage_keeps_to_what_it_has_declared(job, monkeypatch, old, new, error):
    recipe(monkeypatch, old, new)
    with pytest.raises(Exception, match=error):
        job.build(["http://a.example/"])
