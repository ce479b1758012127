"""A file that a later release has written is refused, and never misread."""

import json

import pytest

from recrawl import RecrawlError
from recrawl.analysis.stage import read_totals
from recrawl.checkpoints import CheckpointError
from recrawl.focus.classifier import Classifier
from recrawl.search import indexing
from recrawl.search.engine import Engine
from tests.driving import carry_out
from tests.simulated.server import page

A = "http://a.example/"
LATER = {"version": 99, "unknown": []}


@pytest.mark.parametrize("name", ["list", "round", "crawl", "graph", "views"])
def test_a_later_checkpoint_stops_the_run_and_stays(job, name):
    path = job.build([A]).with_database().workdir.checkpoints / f"{name}.json"
    path.write_text(json.dumps(LATER))
    with pytest.raises(CheckpointError, match=f"{name}.json has format version 99.*Upgrade"):
        job.build().with_database()
    assert json.loads(path.read_text()) == LATER


def test_a_later_journal_is_not_thrown_away(job):
    folder = job.write_list([A]).begin().workdir.rounds / "00001"
    folder.mkdir(parents=True)
    (journal := folder / "pages.00001-000-0001.v2.jsonl").write_text("rows")
    with pytest.raises(CheckpointError, match=r"format version 2.*Upgrade"):
        job.build()
    assert journal.read_text() == "rows"


def test_a_later_classifier_or_analysis_is_refused(job):
    workdir = job.write_list([A]).begin().workdir
    workdir.analysis_file.write_text(json.dumps(LATER))
    for read in (lambda: Classifier.load(workdir.analysis_file), lambda: read_totals(workdir)):
        with pytest.raises(CheckpointError, match="Upgrade"):
            read()


def test_a_later_kind_of_source_is_refused(job):
    path = job.write_list([A]).begin().workdir.manifest_file
    path.write_text(path.read_text().replace('"kind": "list"', '"kind": "pigeon"'))
    with pytest.raises(RecrawlError, match=r"'pigeon'.*Upgrade"):
        job.build()


def test_an_index_of_another_version_is_built_anew(job, web):
    web.pages[A] = page(head="<title>A walrus</title>This is an English page about the walrus.")
    workdir = carry_out(indexing.STAGES, job.build([A], store_text=True).workdir)
    path = workdir.index / "index.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | LATER))
    with pytest.raises(RecrawlError, match="recrawl index"):
        Engine(workdir)
    assert Engine(carry_out(indexing.STAGES, workdir)).search("walrus").total == 1
