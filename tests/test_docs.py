"""The manual says what the code does."""

import re
import tomllib
from itertools import chain

import pytest

from recrawl.storage.workdir import Workdir
from recrawl.web.outcomes import Detail
from tests.driving import ROOT, run_luigi
from tests.simulated import server

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.fixture
def sample(job):
    assert run_luigi("--workers", 2, cwd=job.folder).returncode == 0
    job.workdir = Workdir(job.folder / "sample-work")
    return job


def test_the_examples_work_on_the_sample_web(sample, monkeypatch, capsys):
    queries = blocks("docs/queries.md", "sql")
    assert len(queries) == 10
    for query in queries:
        assert sample.sql(query), query

    monkeypatch.chdir(sample.folder)
    exec(blocks("README.md", "python")[0], {})
    assert "http://observatory.example/telescopes/" in capsys.readouterr().out
    exec(blocks("docs/analysis.md", "python")[0], {})
    assert "http://observatory.example/ {'core':" in capsys.readouterr().out

    table = re.findall(
        r"^\| `(\w+)` \|.*\| (`.*`) \|$", (ROOT / "docs/queries.md").read_text(), re.M
    )
    assert {view: re.findall(r"\w+", columns) for view, columns in table} == {
        view: [column for column, *_ in sample.sql(f"DESCRIBE {view}")]
        for (view,) in sample.sql("SHOW TABLES")
    }


def test_every_detail_is_explained():
    text = (ROOT / "docs/crawling.md").read_text()
    outcome, explained = None, {}
    for first, label, retried in re.findall(
        r"^\| (?:`(\w+)` )?\| `(\w+)` \|.*\| (yes )?\|$", text, re.M
    ):
        outcome = first or outcome
        explained[label] = (outcome, bool(retried))
    assert explained == {detail.label: (detail.outcome, detail.temporary) for detail in Detail}


def test_every_dependency_has_its_reason():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    text = (ROOT / "docs/architecture.md").read_text()
    for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
        name = re.match(r"[a-z0-9-]+", requirement)[0]
        assert name == "recrawl" or f"| {name} |" in text


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub("[',]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_each_source_file_that_is_named_exists(name):
    named = set(re.findall(r"`([\w/]+\.(?:py|sql))`", (ROOT / name).read_text()))
    folders = ("recrawl", "tasks", "schemas", "checkpoints", "tests", "benchmarks")
    files = [ROOT / "pipeline.py", *chain(*((ROOT / folder).rglob("*.*") for folder in folders))]
    assert len(named) > 10
    assert {path for path in named if not any(file.match(path) for file in files)} == set()


def test_the_example_of_a_test_passes(job, web):
    exec(blocks("CONTRIBUTING.md", "python")[0], names := {"page": server.page})
    names["test_a_link_becomes_an_edge"](job, web)
    assert web.log
