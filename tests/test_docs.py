"""The manual says what the code does."""

import re
import tomllib
from itertools import chain

import pytest

from recrawl.cli.screens import SCREENS
from recrawl.settings import DECLARED, GROUPS
from recrawl.storage.workdir import Workdir
from recrawl.web.outcomes import Detail
from tests.driving import ROOT, run_luigi, run_recrawl
from tests.simulated import server

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
_ENDINGS = ("rcg", "json", "duckdb", "csv", "mtx", "gexf", "graphml", "sql", "py")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.fixture
def sample(job):
    assert run_luigi("--workers", 2, cwd=job.folder).returncode == 0
    job.workdir = Workdir(job.folder / "sample-work")
    return job


def test_the_examples_work_on_the_sample_web(sample, monkeypatch, capsys):
    queries = blocks("docs/reference/views.md", "sql")
    assert len(queries) > 3
    for query in queries:
        assert sample.sql(query), query

    monkeypatch.chdir(sample.folder)
    exec(blocks("docs/reference/network.md", "python")[0], {})
    assert "http://observatory.example/telescopes/" in capsys.readouterr().out
    exec(blocks("docs/reference/analysis.md", "python")[0], {})
    assert "http://observatory.example/ {'core':" in capsys.readouterr().out

    table = re.findall(
        r"^\| `(\w+)` \|.*\| (`.*`) \|$", (ROOT / "docs/reference/views.md").read_text(), re.M
    )
    assert {view: re.findall(r"\w+", columns) for view, columns in table} == {
        view: [column for column, *_ in sample.sql(f"DESCRIBE {view}")]
        for (view,) in sample.sql("SHOW TABLES")
    }


def test_every_detail_is_explained():
    text = (ROOT / "docs/reference/crawling.md").read_text()
    outcome, explained = None, {}
    for first, label, retried in re.findall(
        r"^\| (?:`(\w+)` )?\| `(\w+)` \|.*\| (yes )?\|$", text, re.M
    ):
        outcome = first or outcome
        explained[label] = (outcome, bool(retried))
    assert explained == {detail.label: (detail.outcome, detail.temporary) for detail in Detail}


def test_every_dependency_has_its_reason():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    text = (ROOT / "docs/design/architecture.md").read_text()
    for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
        name = re.match(r"[a-z0-9-]+", requirement)[0]
        assert name == "recrawl" or f"| {name} |" in text


def test_the_manual_stays_short():
    assert len((ROOT / "README.md").read_text().split()) <= 700
    for_users = (page for page in MANUAL if page.parent.name != "design")
    assert sum(len(page.read_text().split()) for page in for_users) <= 22_000


def test_the_site_has_every_page():
    named = re.findall(r'"([\w/-]+\.md)"', (ROOT / "zensical.toml").read_text())
    assert sorted(ROOT / "docs" / name for name in named) == MANUAL


def test_each_flag_and_setting_that_is_named_exists():
    commands = ("build", "export", "import", "status", "why", "sql", "search", "serve")
    helps = (run_recrawl(it, "--help-all" if it in SCREENS else "--help") for it in commands)
    flags = {*re.findall(r"--[a-z-]+", " ".join(it.stdout for it in helps))}
    flags |= {
        "--help",
        "--module",
        "--local-scheduler",
        "--state-path",
        "--now",
        "--directory",
        "--bind",
    }
    for page in (ROOT / "README.md", *(it for it in MANUAL if it.name != "performance.md")):
        text = page.read_text()
        assert {*re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)} <= flags, page
        keys = re.findall(rf"`((?:{'|'.join(GROUPS)})\.[a-z_]+)[` ]", text)
        assert {it for it in keys if it.partition(".")[2] not in _ENDINGS} <= DECLARED.keys(), page


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    """`make manual` checks those within docs/."""
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub("[',]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", "docs/design/architecture.md"])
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
