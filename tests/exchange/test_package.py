"""The package to deposit, and that nothing which is meant to be shared tells of its maker."""

import gzip
import json
import re
import shutil
import subprocess

import duckdb
import pytest

from recrawl import RecrawlError, settings
from recrawl.exchange.exports import export_step
from recrawl.runs.from_edges import EdgeSource
from recrawl.runs.request import Request
from recrawl.storage import Workdir
from recrawl.storage.workdir import EXPORTS
from tests.analysis.test_stage import analysed
from tests.driving import BIN, carry_out, new_worker, run_recrawl
from tests.graphs import imported, rows
from tests.simulated.server import page, redirect

A, B, C = "http://a.example/", "http://b.example/", "http://c.example/"


def packed(workdir):
    carry_out([step := export_step("package")], workdir)
    return step.files(workdir)[0].parent


def read_back(package, folder, **given):
    request = Request(Workdir(folder), EdgeSource(package), settings.parse(given))
    return carry_out(request.carry_out(new_worker(), lambda *_: None), request.workdir)


def is_valid(package):
    command = [BIN / "frictionless", "validate", "--json", package / "datapackage.json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)["valid"]


@pytest.fixture
def study(job, web):
    web.pages |= {A: page(f"{B}old", f"{B}unlisted", C), f"{B}old": redirect(B), B: page(A, C)}
    job.list.write_text(f"url,year\n{A},2001\n{B}old,\n{B}gone,2003\nnonsense,2004\n")
    (sites := job.folder / "sites.csv").write_text("prefix,site,side\na.example,A,x\nd.example,D,y")
    return job.build(network_identity="page", sites_file=sites, sites_cited_by=2, delay=0.01)


@pytest.mark.slow
def test_frictionless_validates_it_and_notices_a_changed_byte(study):
    analysed(study.workdir)
    package = packed(study.workdir)
    assert {"report.html", "ranks.parquet", "listed.parquet"} < {
        it.name for it in package.iterdir()
    }
    assert is_valid(package)
    edges = package / "edges.parquet"
    edges.write_bytes(edges.read_bytes().replace(b"DuckDB", b"DuckDb"))
    assert not is_valid(package)


def test_its_readme_has_the_method_and_its_schemas_are_true(study):
    package = packed(study.workdir)
    readme = " ".join((package / "README.md").read_text().split())
    for words in (
        f"fetched on {study.run.record.started.date()} with recrawl 0.",
        "at least 0.01 s between two",
        "4 entries: 1 alive, 1 moved, 1 dead and 1 rejected",
        "4 URLs and 6 links gave 2 nodes and 2 edges",
        "if 2 or more sites link to it",
        "- 1 gone: 404",
        "sites.file = sites.csv",
    ):
        assert words in readme
    resources = json.loads((package / "datapackage.json").read_text())["resources"]
    assert {it["path"] for it in resources} | {"README.md", "datapackage.json"} == {
        it.name for it in package.iterdir()
    }
    for table in (it for it in resources if it["format"] == "parquet"):
        columns = duckdb.read_parquet(str(package / table["path"])).columns
        assert [field["name"] for field in table["schema"]["fields"]] == columns
    with pytest.raises(RecrawlError, match="Leave out --level"):
        export_step("package", "site")


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_nothing_of_an_edited_package_stays_in_the_next(study, job, is_rebuilt):
    def contents(folder):
        return {it.name: it.read_bytes() for it in folder.iterdir()}

    names = set(contents(package := packed(study.workdir)))
    (package / "README.md").write_text("By Ann")
    (package / "LICENSE").write_text("CC0")
    edited = contents(package)
    if is_rebuilt:
        job.list.write_text(job.list.read_text().replace("year", "published"))
        job.build()
    assert set(contents(packed(study.workdir))) == names
    assert contents(package.with_name("page-package-saved-1")) == edited


def test_the_method_says_what_the_limits_have_left_out(job, web):
    web.pages |= {A: page(*"123456")} | {f"{A}{n}": page() for n in "123456"}
    for most, words in ((1, "left out 6 URLs."), (3, "left out 4 URLs."), (7, "")):
        job.build([A, f"{A}1"], depth=1, max_pages=most)
        method = json.loads((packed(job.workdir) / "datapackage.json").read_text())["description"]
        assert words in method
        assert ("left out" in method) == bool(words)


def test_the_method_tells_of_every_run(job, web):
    def readme():
        return " ".join((packed(job.workdir) / "README.md").read_text().split())

    web.pages |= {f"{A}{n}": page(str(n + 1)) for n in range(9)} | {B: page()}
    job.build([f"{A}0", B], sample=1, max_pages=50)
    assert "at most 50 URLs in all" in readme()
    assert "a random sample of 1 listed URL" in readme()
    job.build(depth=3, sitemaps=True).build(depth=1, sitemaps=False, max_pages=2)
    for words in ("depth of 3 within", "sitemaps", "later run was limited to 2", "depth = 0, 3"):
        assert words in readme()
    assert "sample" not in readme()


def test_an_import_gives_back_the_network_the_sites_and_the_rows(study, tmp_path):
    shutil.copytree(packed(study.workdir), sent := tmp_path / "sent")
    copy = read_back(sent, tmp_path / "copy")
    again = read_back(packed(copy) / "datapackage.json", tmp_path / "again")
    for view in ("nodes", "edges", "sites", "site_links", "listed", "aliases"):
        query = f"FROM {view} ORDER BY ALL"
        assert rows(copy, query) == rows(again, query) == rows(study.workdir, query) != []
    assert ("A", "b.example", 2, 1) in rows(copy, "FROM site_links")  # One target is no node.
    assert again.network_file.read_bytes() == study.workdir.network_file.read_bytes()

    first, later = (
        json.loads((it / "datapackage.json").read_text()) for it in (sent, packed(again))
    )
    assert later["description"].startswith(f"{first['description']} That network was imported")

    shutil.rmtree(sent)
    assert analysed(copy)["sites"]["count"] == 3
    carry_out([export_step(None, "list")], copy)


@pytest.mark.parametrize(("edges", "nodes"), [("", ""), ("0 1", None), ("a b 2.5\nb c 1", None)])
def test_an_imported_graph_goes_round(tmp_path, edges, nodes):
    first = imported(tmp_path, edges, nodes)
    copy = read_back(packed(first), tmp_path / "copy")
    for view in ("nodes", "edges", "weights", "sites", "site_links"):
        assert rows(copy, f"FROM {view} ORDER BY ALL") == rows(first, f"FROM {view} ORDER BY ALL")


def test_a_package_that_has_come_to_harm_is_refused(study, tmp_path):
    package = packed(study.workdir)
    later = (package / "datapackage.json").read_bytes().replace(b'"version": 1', b'"version": 2')
    for number, (name, content, words) in enumerate(
        [
            ("listed.parquet", None, "listed.parquet is missing"),
            ("nodes.parquet", (package / "edges.parquet").read_bytes(), "lacks the checksum"),
            ("weights.parquet", (package / "edges.parquet").read_bytes(), "lacks the checksum"),
            ("datapackage.json", b"[]", "is damaged"),
            ("datapackage.json", later, "Upgrade"),
        ]
    ):
        file = shutil.copytree(package, tmp_path / f"harmed{number}") / name
        file.write_bytes(content) if content else file.unlink()
        with pytest.raises(RecrawlError, match=words):
            read_back(file.parent, tmp_path / "copy")


def test_no_setting_shows_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    paths = {}
    for key in settings.DECLARED:
        try:
            paths[key] = settings.parse({key: "file"})[key]
        except RecrawlError:
            continue
    assert sum(str(tmp_path) in value for value in paths.values()) > 8
    assert {settings.shared(key, value) for key, value in paths.items()} <= {"file", "given"}


@pytest.mark.slow
def test_nothing_to_share_has_a_path_or_the_contact(study, job, web):
    def run(*words):
        result = run_recrawl(*words, cwd=job.folder)
        assert result.returncode == 0, result.stderr

    (job.folder / "roots.txt").write_text(A)
    private = ["--crawl-contact", "first@secret.example", "--crawl-connect-to", web.connect_to]
    private += ["--crawl-headers", "From: me@secret.example | Accept-Language: de"]
    new = ["--workdir", "new", "--crawl-warc", "true", "--crawl-delay", 0]
    run("build", "--previous", "run", *new, *private, "--crawl-ca-file", "ca.pem")
    run("build", *new, "--crawl-contact", "second@secret.example", "--sites-file", "sites.csv")
    run("build", job.list, "--archives", "new/warc", "--workdir", "old", "--previous", "run")
    run("import", packed(study.workdir), "--workdir", "copy")
    for workdir in (Workdir(job.folder / name) for name in ("new", "old", "copy")):
        run("analyze", "--workdir", workdir.root, "--analysis-roots", "roots.txt")
        carry_out([*map(export_step, EXPORTS), export_step(None, "list")], workdir)
        shared = [workdir.map_file, *workdir.exports.rglob("*.*"), *workdir.warcs.glob("*")]
        assert workdir.exports / "page-package/report.html" in shared
        for file in shared:
            content = file.read_bytes()
            if file.suffix == ".parquet":
                content += repr(duckdb.read_parquet(str(file)).fetchall()).encode()
            text = (gzip.decompress(content) if file.suffix == ".gz" else content).decode("latin-1")
            assert not re.search(f"secret|{re.escape(job.folder.parent.name)}", text), file
    assert "From | Accept-Language: de" in (job.folder / "new/report.html").read_text()
