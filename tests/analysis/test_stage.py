"""The analysis of a workdir, and its report."""

import json

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from recrawl import Network, RecrawlError, analysis
from recrawl.analysis import stage
from recrawl.analysis.measures import MEASURES
from recrawl.cli.summary import analysis_summary
from recrawl.inspection.outdated import renewals
from recrawl.schemas.tables import ANALYSIS_TABLES
from recrawl.storage.run import Run
from tests.driving import ROOT, carry_out, run_luigi
from tests.graphs import as_lines, biclique, clique, imported, rows, weblike
from tests.simulated.server import page, redirect

HOSTILE = '"><script>alert(1)</script><img src=x>&amp;{{7*7}}'


def analysed(workdir):
    carry_out(stage.STAGES, workdir)
    return json.loads(workdir.analysis_file.read_text())


def stale(workdir):
    return [name for name in MEASURES if not stage.Measure(name).is_done(Run.load(workdir))]


def url(node):
    return f"http://h{node % 30}.example/{node}"


def test_the_views_and_totals_hold_what_the_functions_give(tmp_path):
    edges = weblike(300, 1) + clique(range(100, 120)) + biclique(range(200, 209), range(1, 5))
    workdir = imported(tmp_path, as_lines(edges), as_lines((n, url(n)) for n in range(300)))
    totals = analysed(workdir)
    with Network.open(workdir.network_file) as net:
        degrees, hits, parts = analysis.degrees(net), analysis.hits(net), analysis.components(net)
        dense, trawl = analysis.dense_groups(net), analysis.bipartite_cores(net)
        bowtie = [analysis.BOWTIE_PARTS[part] for part in parts.bowtie]
        columns = (range(300), net.urls(), *degrees[:2], analysis.pagerank(net).scores, *hits[:2])
        groups = analysis.communities(net)
        community = groups.community[groups.site_of_node]
        expected = list(zip(*columns, bowtie, dense.core_numbers, community, strict=True))
        assert totals["mean_distance"] == analysis.distances(net).mean
    assert rows(workdir, "SELECT * EXCLUDE (clicks) FROM ranks ORDER BY id") == expected
    assert rows(workdir, "SELECT strong, weak FROM components ORDER BY id") == [
        *zip(*parts[:2], strict=True)
    ]
    members = "SELECT list(id ORDER BY id) FROM {} GROUP BY number ORDER BY number".format
    assert rows(workdir, members("dense_groups")) == [(g.nodes.tolist(),) for g in dense.groups]
    fans = rows(workdir, members("bipartite_cores WHERE role = 'fan'"))
    assert fans == [(core.fans.tolist(),) for core in trawl.cores] != []
    assert (totals["nodes"], totals["edges"]) == (300, len(set(edges)))
    assert totals["self_loops"] == sum(source == target for source, target in edges) > 0
    assert totals["strong_components"] == parts.strong.max() + 1
    assert totals["bowtie"] == parts.bowtie_sizes
    manual = (ROOT / "docs/reference/analysis.md").read_text().partition("## Totals")[2]
    assert [key for key in totals if f"`{key}`" not in manual] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edges", "nodes", "size"),
    [("", "", 0), ("", "0,http://a.example/", 1), ("0 0", None, 1), ("", "0\n1\n2", 3)],
    ids=["empty", "one node", "a loop", "no edges"],
)
def test_the_smallest_graphs(tmp_path, edges, nodes, size):
    workdir = imported(tmp_path, edges, nodes)
    totals = analysed(workdir)
    assert totals["nodes"] == totals["strong_components"] == sum(totals["bowtie"].values()) == size
    assert totals["mean_distance"] is None
    assert rows(workdir, "SELECT pagerank FROM ranks") == [
        (pytest.approx(1 / size),) for _ in range(size)
    ]
    assert "Method" in workdir.report_file.read_text()
    assert "no page leads to another" in analysis_summary(
        Run.load(workdir), stage.read_totals(workdir)
    )


@pytest.mark.slow
def test_only_the_measures_that_a_change_touches_are_redone(tmp_path):
    files = as_lines(weblike(60, 1)), as_lines((n, url(n)) for n in range(60))
    chosen = tmp_path / "preferred.csv"
    chosen.write_text(f"\ufeffName;URL\r\nFirst;{url(8)}\r\nLost;http://none.example/\r\n")
    analysed(workdir := imported(tmp_path, *files))
    imported(tmp_path, *files, analysis_preferred=chosen, analysis_damping=0, analysis_min_fans=2)
    assert stale(workdir) == ["pagerank", "bipartite_cores"]
    analysed(workdir)
    assert rows(workdir, "SELECT id FROM ranks WHERE pagerank > 0") == [(8,)]

    chosen.write_text("http://none.example/")
    assert stale(workdir) == ["pagerank"]
    with pytest.raises(RecrawlError, match="names no node"):
        analysed(workdir)
    chosen.unlink()
    assert renewals(Run.load(workdir)) == ()  # An export must work without that file.


@pytest.mark.slow
def test_a_graph_without_urls_takes_ids_as_roots(tmp_path):
    (roots := tmp_path / "roots").write_text("id\n# a remark\n2\n")
    totals = analysed(imported(tmp_path, "0 1\n1 2\n2 3\n3 4", analysis_roots=roots))
    assert totals["hits"]["base_set"] == 3


def assert_inert(workdir):
    report = LexborHTMLParser(workdir.report_file.read_text())
    assert not report.css("script, img, link, iframe, [src]")
    assert all(
        a.attributes["href"].startswith(("#", "http://")) for a in report.css("a:not([download])")
    )
    return report.body.text()


def test_names_stay_text_in_the_report(tmp_path):
    names = [HOSTILE, "javascript:alert(1)", f"http://a.example/{HOSTILE}"]
    nodes = "".join(f"{n}\tx{name}\n".replace("\txh", "\th") for n, name in enumerate(names))
    workdir = imported(tmp_path, "0 1\n1 2\n2 0", nodes.replace("xjava", "java"))
    analysed(workdir)
    text = assert_inert(workdir)
    assert all(name in text for name in names)


@pytest.mark.slow
def test_the_command_resumes_a_crawl_and_nothing_outlives_its_network(job, web):
    title = f"<title>{HOSTILE.replace('&', '&amp;')}</title>"
    web.pages["http://a.example/"] = page("/b", "/old", "/gone", head=title)
    web.pages["http://a.example/b"] = page("/")
    web.pages["http://a.example/old"] = redirect("/b")
    job.write_list(f"http://a.example/{path}" for path in ("", "b", "old", "gone")).begin()
    workdir = job.workdir

    def run(task, *flags):
        result = run_luigi("--workdir", workdir.root, *flags, cwd=job.folder, task=task)
        assert result.returncode == 0, result.stderr
        return result

    assert "3 nodes, 4 edges" in run("AnalyzeNetwork").stdout
    text = assert_inert(workdir)
    for part in (
        HOSTILE,
        "not_found",
        "Clicks from the home page",
        "crawl.delay",
    ):
        assert part in text
    requests = len(web.log)

    (workdir.derived / "hits.npz").write_bytes(b"cut")
    redone = run("AnalyzeNetwork", "--analysis-damping", 0.5).stderr
    assert [name for name, known in MEASURES.items() if f"Measuring {known.title}" in redone] == [
        "pagerank",
        "hits",
    ]
    with Network.open(workdir.network_file) as net:
        expected = analysis.pagerank(net, damping=0.5).scores
    assert np.ravel(job.sql("SELECT pagerank FROM ranks ORDER BY id")) == pytest.approx(expected)

    assert "edges.csv" in run("ExportNetwork", "--format", "csv").stdout
    (own := workdir.exports / "page-csv/layout.gephi").touch()
    run("ExportNetwork", "--format", "mtx", "--network-redirects", "merge")
    assert job.sql("FROM ranks") == []
    assert not any(path.exists() for path in (workdir.report_file, workdir.analysis_file))
    assert not any(map(workdir.parts, ANALYSIS_TABLES))
    kept = {path.name for path in workdir.exports.rglob("*.*")}
    assert kept == {own.name, "network.mtx", "nodes.tsv"}
    assert stale(workdir) == list(MEASURES)
    assert len(web.log) == requests
