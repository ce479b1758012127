"""What a release stored opens whole: it is queried, resumed, rebuilt and refreshed."""

import io
import json
import re

import duckdb
import pytest

from recrawl import Network
from recrawl.analysis import stage as analysis
from recrawl.checkpoints import manifest
from recrawl.cli import main
from recrawl.cli.sql import FORMATS
from recrawl.cli.summary import summary
from recrawl.crawl.planning.plan import CRAWL, plan_round
from recrawl.exchange.exports import export_step
from recrawl.exchange.importing import IMPORT_GRAPH
from recrawl.inspection import outdated
from recrawl.lists.stage import READ_LIST
from recrawl.runs import from_list
from recrawl.runs.history import FetchOptions
from recrawl.runs.kinds import last_request
from recrawl.runs.request import AFTER_PAGES
from recrawl.search import indexing
from recrawl.sites.stage import BUILD_SITES
from recrawl.sites.templates import FIND_TEMPLATES
from recrawl.storage import Run, public_database, views
from recrawl.storage.files import digest
from recrawl.web.urls import host_of
from tests.archives import writing
from tests.crawl.lane.test_content import archived
from tests.driving import carry_out, new_worker, run_luigi, slow
from tests.releases.conftest import FIRST, RELEASES, first_release, later_releases
from tests.releases.make import QUERY, WHY, WORKDIRS
from tests.releases.web import LISTED, PAGES, A, serve_on

DOI = "10.1000/x"


def rows_as_released(db, view, columns):
    """Only the columns that the release had."""
    out, names = io.StringIO(), ", ".join(f'"{name}"' for name, _ in columns)
    FORMATS["jsonl"](db, db.sql(f"SELECT {names} FROM {view} ORDER BY ALL"), out)
    return list(map(json.loads, out.getvalue().splitlines()))


def assert_views_are_as_released(job, said, *names):
    with views.session(job.run) as db:
        for view in names or said["views"]:
            columns, rows = (said["views"][view][key] for key in ("columns", "rows"))
            described = [list(it[:2]) for it in db.execute(f"DESCRIBE {view}").fetchall()]
            assert described[: len(columns)] == columns, view
            assert rows_as_released(db, view, columns) == rows, view


def each_workdir(*names):
    pairs = [(release, name) for release in RELEASES for name in names]
    made = [pair for pair in pairs if pair != (FIRST, "archives")]
    return pytest.mark.parametrize(("release", "name"), made, indirect=["release"])


@each_workdir(*WORKDIRS)
def test_every_view_has_its_columns_and_rows(release, name):
    job, said = release.job(name), release.said(name)
    stored = job.workdir.manifest_file.read_bytes()
    assert_views_are_as_released(job, said)
    public_database.update(job.run)
    with duckdb.connect(job.workdir.database_file, read_only=True) as db:
        assert len(db.sql("FROM pages").fetchall()) == len(said["views"]["pages"]["rows"])
    assert job.workdir.manifest_file.read_bytes() == stored


@each_workdir("finished", "refresh", "archives", "import")
def test_a_finished_workdir_has_nothing_to_do_but_find_the_fates_and_the_sites(release, name):
    run = release.job(name).run
    if name == "archives":  # A later release may also choose among the captures anew.
        run = writing.build(release.job(name), None).run
    elif name != "import":
        assert CRAWL.is_done(run) or not plan_round(run)
        later = [stage for stage in AFTER_PAGES if stage.applies(run)]
        run = Run.load(carry_out([READ_LIST, *later], run.workdir))
    else:
        carry_out([IMPORT_GRAPH, BUILD_SITES], run.workdir)
    assert last_request(run.workdir, {}).is_fulfilled()
    fates = re.compile(
        r"(What became|Since the).*\n(  .*\n)+\n|((Folded|Matched|Dropped)  .*\n)+\n|, not pages.*"
        r"|(Sites|Query)  .*\n|\nThe list is no longer.*\n"
    )
    assert fates.sub("", summary(run) + "\n") == fates.sub("", release.said(name)["summary"])


@first_release
@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("finished", "BuildIndex"),
        slow("import", "ImportNetwork"),
        slow("refresh", "BuildNetwork"),
    ],
)
def test_any_task_renews_the_views_and_adds_the_sites_without_a_request(release, web, name, task):
    workdir = release.job(name).workdir
    stored = workdir.network_file.read_bytes()
    run_luigi("--workdir", name, cwd=release.folder, task=task).check_returncode()
    assert (workdir.network_file.read_bytes(), web.log) == (stored, [])
    with duckdb.connect(workdir.database_file, read_only=True) as db:
        assert len(db.sql("FROM nodes").fetchall()) == len(
            release.said(name)["views"]["nodes"]["rows"]
        )
        pages = "SELECT coalesce(sum(pages), 0) = (SELECT count(host) FROM nodes) FROM sites"
        assert db.sql(pages).fetchall() == [(True,)]


def test_the_measures_and_the_index_are_kept_and_all_of_it_opens(release, capsys, explore):
    run, said = release.job("finished").run, release.said("finished")
    stages = [*analysis.MEASURING, analysis.STAGES[-1], *indexing.STAGES, export_step("csv", None)]
    due = [stage.name for stage in stages if not stage.is_done(run)]
    assert due == ["clicks", "communities", "analysis", "export-page-csv"]
    assert outdated.analysis(run) == outdated.index(run) == []
    assert analysis.read_totals(run.workdir)["settings"]["damping"] == 0.8

    def printed(*arguments):
        assert main([*arguments, "--workdir", "finished"]) == 0
        return capsys.readouterr().out

    results = zip(json.loads(printed("search", "--json", QUERY)), said["search"], strict=True)
    assert all(today.items() >= then.items() for today, then in results)
    # CHANGELOG.md tells of the marks after a URL.
    assert printed("why", WHY).replace(" | ", ", ").replace(" which is ", ": ") == said["why"]
    nodes, edges = (len(said["views"][view]["rows"]) for view in ("nodes", "edges"))
    assert re.match(f"State +finished.*{nodes} nodes, {edges} edges", printed("status"), re.S)

    get = explore(run.workdir)
    assert len(get("/", q=QUERY).all("li")) == len(said["search"])
    assert "Part of the bow-tie" in get("/page/0").text
    assert ("A new analysis adds the communities" in get("/").text) == release.is_first
    assert get("/report.html").all("#way-back a")
    assert get("/site", name="a.example").all("#in td a")
    export = export_step("gexf", "host")
    carry_out([FIND_TEMPLATES, BUILD_SITES, export], run.workdir)
    assert "pagerank" in (text := export.files(run.workdir)[0].read_text())
    assert ("viz" in text) != release.is_first
    carry_out(stages, run.workdir)
    assert get("/map").html.css("circle")


@first_release
@pytest.mark.parametrize(
    ("setting", "redone"),
    [
        ({"network.links": "cross-site"}, ["graph"]),
        ({"crawl.max_redirects": 10}, ["crawl"]),
        ({"crawl.depth": 2}, ["crawl"]),
        ({"analysis.damping": 0.85}, ["pagerank", "index"]),
        ({"analysis.min_fans": 4}, ["bipartite_cores"]),
        ({"search.languages": "de,en"}, ["index"]),
        ({"crawl.timeout": 5.0}, []),
    ],
)
def test_a_new_setting_outdates_just_its_stages(release, setting, redone):
    request = from_list.request("finished", None, setting, FetchOptions())
    next(request.carry_out(new_worker(), claim=lambda *_: None))
    run = release.job("finished").run
    stages = [*from_list.ListSource.stages, *analysis.MEASURING, analysis.STAGES[-1]]
    stages.append(indexing.WRITE_INDEX)
    due = [s.name for s in stages if s.applies(run) and not s.is_done(run)]
    lacking = ("list", "identity", "templates", "sites", "listed")
    lacking += ("clicks", "communities", "analysis")
    assert [name for name in due if name not in lacking] == redone
    assert outdated.analysis(run) == [key for key in setting if key.startswith("analysis.")]


def test_a_killed_crawl_resumes_from_its_journal(release, web):
    job, said = release.job("killed"), release.said("killed")
    assert job.workdir.journals()
    result = run_luigi("--workdir", "killed", "--crawl-connect-to", web.connect_to, cwd=job.folder)
    assert result.returncode == 0, result.stderr
    assert sorted(web.requested(), key=host_of) == sorted(said["resume_requests"], key=host_of)
    assert job.workdir.network_file.read_bytes().hex() == said["network"]
    assert job.sql("SELECT count(score) FROM pages WHERE host = 'www.b.example'") == [(len(PAGES),)]
    assert {url for url, *_ in archived(job.workdir)} >= set(PAGES)


@pytest.mark.parametrize("name", ["finished", "refresh"])
def test_a_lost_network_is_rebuilt_without_a_request(release, web, name):
    job = release.job(name)
    with Network.open(job.workdir.network_file) as network:
        network.verify()
    before = job.workdir.network_file.read_bytes()
    job.workdir.network_file.unlink()
    assert job.build().workdir.network_file.read_bytes() == before
    assert not web.log
    assert_views_are_as_released(job, release.said(name), "pages", "edge_changes", "page_changes")


def test_new_rows_join_the_old(release, web):
    web.pages[f"{A}/error"] = web.pages[PAGES[0]]
    job = release.job("finished").build(retry_unreachable=True)
    assert web.requested() == [f"{A}/error"]
    assert len(job.network()[0]) == len(release.said("finished")["views"]["nodes"]["rows"]) + 1
    carry_out(indexing.STAGES, job.workdir)
    assert main(["search", "--workdir", "finished", QUERY]) == 0


def test_a_refresh_of_it_equals_the_release_s_own(release, web):
    serve_on(web, edition=2)
    given = {"depth": 1, "store_text": True, "network_redirects": "merge"}
    old = release.folder / "finished"
    files = {path: path.stat().st_mtime_ns for path in old.rglob("*")}
    job = release.job("new").build(previous=old, **given)
    assert {path: path.stat().st_mtime_ns for path in old.rglob("*")} == files
    changed = ("nodes", "edges", "links", "texts", "page_changes", "edge_changes")
    assert_views_are_as_released(job, release.said("refresh"), *changed)
    # The release knew no positions, so its pages are fetched whole.
    assert job.sql("FROM links WHERE position IS NULL AND kind = 'a'") == []

    again = release.job("again").build(previous=release.folder / "refresh", **given)
    assert again.sql("SELECT DISTINCT change FROM page_changes") == [("unchanged",)]
    assert again.network() == job.network()


@first_release
def test_its_pages_are_folded_by_the_evidence_that_they_have(release, web):
    job = release.job("finished").build(network_identity="page", depth=1)
    assert dict(job.sql("SELECT url, page_url FROM aliases")) == {
        f"{A}/old": f"{A}/new",
        f"{A}/timed": f"{A}/new",
    }
    assert set(web.requested()) == {url for (url,) in job.sql("SELECT url FROM checks")}
    assert "An earlier release stored" in summary(job.run)

    new = release.job("new").build(previous=job.workdir.root, network_identity="page", depth=1)
    assert new.sql("FROM pages WHERE status = 304") == []
    assert new.network() == job.network()
    assert "An earlier release stored" not in summary(new.run)


@later_releases
def test_archives_that_are_gone_still_count_and_can_be_chosen_from_anew(release):
    job, said = release.job("archives"), release.said("archives")
    before = job.workdir.network_file.read_bytes()
    job.workdir.network_file.unlink()
    assert writing.build(job, None).workdir.network_file.read_bytes() == before
    assert_views_are_as_released(job, said, "pages", "texts", "links")

    writing.build(job, None, archive_until=2020)
    assert job.workdir.network_file.read_bytes().hex() == said["network_until_2020"]
    writing.save(job, "new.warc.gz", [writing.page(f"{A}/later", "/then")])
    edges = writing.edges(writing.build(job, archive_until="none"))
    assert edges >= {(f"{A}/later", f"{A}/then"), (f"{A}/then", f"{A}/"), (PAGES[0], PAGES[1])}


def test_an_import_is_analysed_and_exported_without_its_files(release):
    workdir = release.job("import").workdir
    request = last_request(workdir, {"analysis.damping": 0.5})
    carry_out(request.carry_out(new_worker(), claim=lambda *_: None), workdir)
    export = export_step("csv", None)
    carry_out([*analysis.STAGES, export], workdir)
    assert "An imported graph." in workdir.report_file.read_text()
    assert any("Köln" in file.read_text() for file in export.files(workdir))


def test_the_first_new_receipt_keeps_the_release_out(release):
    workdir = release.job("finished").workdir
    export_step("mtx", None).carry_out(workdir)
    assert json.loads(workdir.manifest_file.read_text())["version"] == manifest.VERSION


@pytest.mark.parametrize("has_file", [True, False])
def test_its_list_is_read_again_for_the_entries_if_it_is_still_there(release, web, has_file):
    job, said = release.job("finished"), release.said("finished")["views"]
    job.list.write_text("url,year\n" + "".join(f"{url},2001\n" for url in [*LISTED, DOI, "x"]))
    stored = json.loads(job.workdir.manifest_file.read_text())
    stored["list"] |= {"path": str(job.list), "sha256": [digest(job.list)]}
    job.workdir.manifest_file.write_text(json.dumps(stored))
    if not has_file:
        moved = job.list.rename(job.folder / "moved.csv")
    job.list = None
    job.build()
    assert not web.log
    assert_views_are_as_released(job, release.said("finished"), "urls", "rejected")
    urls = {row["url"] for row in said["urls"]["rows"]}
    found = dict(job.sql("SELECT url, fate FROM listed"))
    # The release took no DOI, so that is not fetched.
    assert found.keys() == urls | {None} | ({f"https://doi.org/{DOI}"} if has_file else set())
    assert {*found.values()} == {"alive", "moved", "dead", "unknown", "rejected"}
    assert job.sql("SELECT * EXCLUDE (line) FROM listed LIMIT 1")[0][8:] == (2001,) * has_file
    if not has_file:
        assert "Name the original with --urls" in summary(job.run)
        assert not from_list.request("finished", moved, {}, FetchOptions()).is_fulfilled()
        job.list = moved
        assert job.build().sql("SELECT DISTINCT year FROM listed WHERE line > 0") == [(2001,)]
