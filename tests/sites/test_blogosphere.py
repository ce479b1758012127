"""A study of who cites whom, on a generated blogosphere whose truth is known."""

import csv
from collections import Counter
from contextlib import closing

import duckdb
import networkx as nx
import pytest

from recrawl import RecrawlError
from recrawl.cli import main
from recrawl.exchange.exports import export_step
from recrawl.sites import stage
from recrawl.storage import slices
from tests.analysis.test_communities import circles
from tests.analysis.test_stage import analysed
from tests.driving import Job, carry_out
from tests.explorer.conftest import explore  # noqa: F401
from tests.graphs import import_from, rows
from tests.simulated.blogosphere import Blogosphere
from tests.simulated.server import Web

BLOGS = Blogosphere(seed=1)
STUDY = {"network_position": "content", "sites_cited_by": 3, "analysis_colour": "leaning"}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    with closing(Web()) as web:
        web.pages = BLOGS.pages
        job = Job(tmp_path_factory.mktemp("job"), web)
        (job.folder / "sites.csv").write_text(BLOGS.table())
        job.defaults |= {"network_identity": "page", "network_position": "all", "lanes": 3}
        job.build(BLOGS.listed, network_identity="page")
    # The web is gone, so all that follows does without a request.
    job.defaults |= {"sites_file": job.folder / "sites.csv", "sites_cited_by": "none"}
    return job


@pytest.fixture
def study(crawled):
    crawled.totals = analysed(crawled.build(**STUDY).workdir)
    return crawled


def pairs(workdir):
    return {(s, t): (links, pages) for s, t, links, pages in rows(workdir, "FROM site_links")}


def exported(workdir, format, level="site"):
    carry_out([export := export_step(format, level)], workdir)
    return export.files(workdir)


@pytest.mark.parametrize(
    ("position", "cited_by", "identity"),
    [("all", None, "page"), ("content", 3, "page"), ("all", 1, "url"), ("content", None, "url")],
)
def test_the_weighted_graph_is_the_true_one(crawled, capsys, position, cited_by, identity):
    given = {"network_position": position, "sites_cited_by": cited_by or "none"}
    crawled.build(**given, network_identity=identity)
    truth = BLOGS.truth(position, cited_by)
    assert pairs(crawled.workdir) == truth
    assert "prefixes in sites.file" not in capsys.readouterr().err
    citing = Counter(target for _, target in truth)
    assert sorted(crawled.sql("SELECT site, cited_by, fetched, leaning FROM sites")) == sorted(
        (site, citing[site], site in BLOGS.camp, BLOGS.camp.get(site))
        for site in {*citing, *BLOGS.camp}
    )


def test_the_result_does_not_depend_on_the_division(crawled, monkeypatch):
    crawled.build(**STUDY)
    whole = crawled.sql("FROM sites"), exported(crawled.workdir, "csv", "host")[0].read_text()
    monkeypatch.setattr(slices, "LARGE", 0)
    monkeypatch.setattr(stage, "_BYTES_PER_PART", 1)
    monkeypatch.setattr(stage, "_BYTES_PER_NODE_BYTE", 0)
    stage.BUILD_SITES.revoke(run := crawled.run)
    first, (done, *others) = stage.BUILD_SITES.parts(run)
    carry_out([*first, done], crawled.workdir)
    assert done.is_done(run)
    assert others
    assert not any(part.is_done(run) for part in others)
    carry_out([stage.BUILD_SITES], crawled.workdir)
    assert pairs(crawled.workdir) == BLOGS.truth("content", 3)
    assert whole == (crawled.sql("FROM sites"), exported(run.workdir, "csv", "host")[0].read_text())
    assert not run.workdir.site_parts.exists()


def test_the_links_and_the_edges_have_their_positions(study):
    found = dict(
        study.sql(
            "SELECT regexp_extract(target_url, 'donate|sharer|times|about'), "
            "list(DISTINCT position) FROM links WHERE kind = 'a' GROUP BY ALL"
        )
    )
    assert found.pop("times") == ["content"]
    assert sorted(found.pop("")) == ["content", "navigation"]
    assert found == {name: ["navigation"] for name in ("donate", "sharer", "about")}
    within = "FROM edges JOIN nodes AS a ON a.id = source JOIN nodes AS b ON b.id = target"
    assert study.sql(f"{within} WHERE a.host = b.host AND a.host <> 'host.example'") == []
    left_out = "SELECT count FROM funnel WHERE reason = 'navigation'"
    assert study.sql(left_out) == study.sql(
        "SELECT count(*) FROM links WHERE position = 'navigation'"
    )


def test_the_ranks_the_matrix_and_the_map(study):
    truth = {pair: links for pair, (links, _) in BLOGS.truth("content", 3).items()}
    graph = nx.DiGraph((*pair, {"weight": links}) for pair, links in truth.items())
    ranks = dict(study.sql("SELECT site, pagerank FROM communities"))
    assert ranks == pytest.approx(nx.pagerank(graph, tol=1e-12, max_iter=500), abs=1e-7)

    between = Counter()
    for (source, target), links in truth.items():
        between[BLOGS.camp[source], BLOGS.camp.get(target)] += links
    values = {group["number"]: group["value"] for group in study.totals["groups"]}
    assert {*values.values()} == {"left", "right", None}
    for cell in study.totals["matrix"]:
        source, target = values[cell["source"]], values[cell["target"]]
        given = sum(n for (one, _), n in between.items() if one == source)
        got = sum(n for (_, other), n in between.items() if other == target)
        assert cell["links"] == between[source, target]
        assert cell["expected"] == pytest.approx(given * got / between.total())
    report = study.workdir.report_file.read_text()
    assert f"<b>{between['left', 'left']}</b>" in report
    assert '<td class="number">none</td>' in report

    drawn = circles(study.workdir)
    assert len({(BLOGS.camp.get(site), it["fill"]) for site, it in drawn.items()}) == 3
    assert {site for site, it in drawn.items() if "stroke" in it} == {*ranks} - {*BLOGS.camp}


def test_a_colour_that_is_no_column_is_refused(crawled):
    with pytest.raises(RecrawlError, match="one of: community, leaning"):
        analysed(crawled.build(analysis_colour="party").workdir)


@pytest.mark.parametrize("level", ["page", "host", "domain", "site"])
def test_the_column_reaches_every_level(study, level):
    nodes = nx.read_gexf(exported(study.workdir, "gexf", level)[0]).nodes.values()
    found = {node["label"]: node.get("leaning") for node in nodes}
    own = {"page": "http://b1.example/0", "site": "Blog 1"}.get(level, "b1.example")
    assert found[own] == "right"
    assert found.get("host.example") is None  # Both camps are there.
    assert sum(node["pagerank"] for node in nodes) == pytest.approx(1)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_degrees_are_those_of_the_exported_edges(study, format):
    edges, nodes = (
        study.sql(f"SELECT * FROM '{file}'") for file in exported(study.workdir, format)
    )
    out_degrees, in_degrees = (Counter(edge[end] for edge in edges) for end in (0, 1))
    assert in_degrees != out_degrees
    assert [row[-4:-2] for row in nodes] == [(in_degrees[n], out_degrees[n]) for n, *_ in nodes]


@pytest.mark.parametrize("flags", [[], ["--full"]])
def test_why_agrees_with_the_edges(study, capsys, flags):
    url = "http://b1.example/0"
    assert main(["why", url, "--workdir", str(study.workdir.root), *flags]) == 0
    said = capsys.readouterr().out
    [(edges,)] = study.sql(
        "SELECT count(*) FROM edges JOIN nodes ON id = source WHERE url = ?", url
    )
    [(others,)] = study.sql(
        "SELECT count_if(position <> 'content') FROM links WHERE source_url = ?", url
    )
    assert f"{edges} kept as edges" in said
    assert f"{others} outside the main content" in said


def test_without_the_file_nothing_of_its_sites_is_left(study):
    [export] = exported(study.workdir, "gexf")
    result = study.luigi(sites_file="none", **STUDY)
    assert (result.returncode, export.exists()) == (0, False)
    assert "The colours are those of the communities" in result.stderr
    assert "Blog 1" not in study.workdir.report_file.read_text()


def test_a_database_of_the_user_s_own_has_the_column(study):
    with duckdb.connect(study.with_database().workdir.database_file, read_only=True) as db:
        assert db.sql("SELECT leaning FROM sites WHERE site = 'Blog 0'").fetchall() == [("left",)]


@pytest.mark.parametrize("format", ["csv", "parquet", "edgelist", "mtx"])
def test_an_export_comes_back_whole(study, tmp_path, format):
    folder = exported(study.workdir, format)[0].parent
    again = import_from(folder, tmp_path / "again", values={"analysis.colour": "leaning"})
    assert rows(again, "FROM sites") == study.sql("FROM sites")
    assert analysed(again)["matrix"] == study.totals["matrix"]
    assert circles(again).keys() == circles(study.workdir).keys()
    for one, other in zip(exported(again, "csv"), exported(study.workdir, "csv"), strict=True):
        # The bow-tie is that of a site's pages, which the export does not have.
        tables = [[*csv.DictReader(file.read_text().splitlines())] for file in (one, other)]
        for row in tables[0] + tables[1]:
            row.update(bowtie="", pagerank=round(float(row.get("pagerank", 0)), 9))
        assert tables[0] == tables[1]


def test_the_browser_shows_a_site(study, explore):  # noqa: F811
    get, truth = explore(study.workdir), BLOGS.truth("content", 3)
    for name in ("Blog 0", "Blog 1", "times.example"):
        citing = sorted(
            ((s, n) for (s, t), (n, _) in truth.items() if t == name), key=lambda it: -it[1]
        )
        view = get("/site", name=name)
        assert view.all("#in h2") == [f"Linked from {len(citing)} sites"]
        assert view.all("#in td.number") == [str(links) for _, links in citing[:10]]
        assert ("never fetched" in view.text) == (name not in BLOGS.camp)
    assert get("/site", name="Blog 1").all("#values, #pages h2") == ["leaning: right", "24 pages"]
    assert get("/site", name="Blog 0").all("#pages h2") == ["12 pages"]
    assert get("/page", url="http://host.example/@b3/1").all("#sites a") == [
        "Blog 3",
        "host.example",
    ]
    assert "Blog 11" in get("/", q="blog 1").all("#sites a")
    assert "not fetched" in get("/").all("#sites td")
