"""Other tools read each export, and find the same graph."""

import csv
import gzip
from collections import Counter

import duckdb
import igraph
import networkx as nx
import pytest
import scipy.io

from recrawl import RecrawlError
from recrawl.exchange.exports import export_step
from recrawl.exchange.formats import WRITERS
from tests.analysis.test_communities import circles
from tests.analysis.test_stage import analysed
from tests.graphs import as_lines, import_from, imported, rows, weblike
from tests.simulated.server import page

SIZE = 80
HOSTS = ["www.b.example", "b.example", "a.example", "x.github.io", "y.github.io"]
URLS = [f"http://{HOSTS[n % 5] if n < 79 else 'alone.example'}/{n}?a&b='c'" for n in range(SIZE)]
EDGES = weblike(SIZE, 1)


def table(path, **options):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.reader(file, **options))


def weighted(edges):
    return {(int(s), int(t)): int(weight[0]) if weight else 1 for s, t, *weight in edges}


def names(rows):
    assert [int(row[0]) for row in rows] == list(range(len(rows)))
    return [row[1] if len(row) > 1 else None for row in rows]


def of_networkx(graph, level):
    assert graph.is_directed()
    key = "url" if level == "page" else level
    return names([*graph.nodes(data=key)]), weighted(graph.edges(data="weight", default=1))


def read(files):
    """The nodes' names, and each edge's weight."""
    level, format = files[0].parent.name.split("-")
    match format:
        case "edgelist":
            graph = nx.read_edgelist(files[0], create_using=nx.DiGraph, data=[("weight", int)])
            edges = graph.edges(data="weight", default=1)
            return names(table(files[1], delimiter="\t")[1:]), weighted(edges)
        case "csv":
            (edge_header, *edges), (node_header, *nodes) = map(table, files)
            assert edge_header == ["Source", "Target", *["Weight"] * (level != "page")]
            assert node_header[:2] == ["Id", "Label"]
            return names(nodes), weighted(edges)
        case "parquet":
            with duckdb.connect() as db:
                edges, nodes = (db.read_parquet(str(file)).fetchall() for file in files)
            return names(nodes), weighted(edges)
        case "graphml":
            found = of_networkx(nx.read_graphml(files[0]), level)
            graph = igraph.Graph.Read_GraphML(str(files[0]))
            assert (graph.vcount(), graph.get_edgelist()) == (len(found[0]), sorted(found[1]))
            return found
        case "gexf":
            return of_networkx(nx.read_gexf(files[0]), level)
        case "mtx":
            matrix, nodes = scipy.io.mmread(files[0]), table(files[1], delimiter="\t")[1:]
            assert matrix.shape == (len(nodes), len(nodes))
            return names(nodes), weighted(zip(matrix.row, matrix.col, matrix.data, strict=True))
    edges, vertices, rest = (table(file, delimiter="\t") for file in files)
    assert list(weighted(edges)) == sorted(weighted(edges))
    hosts = [".".join(name.split(".")[::-1]) for name in names(vertices)]
    if level == "page":
        assert hosts == [url.split("/")[2] for url in names(rest)]
        return names(rest), weighted(edges)
    assert names(vertices) == sorted(names(vertices))
    return hosts, weighted(edge + weight for edge, weight in zip(edges, rest, strict=True))


def written(workdir, format, level="page"):
    export = export_step(format, level)
    export.carry_out(workdir)
    return export.files(workdir)


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("graph"), as_lines(EDGES), as_lines(enumerate(URLS)))


@pytest.mark.parametrize("format", WRITERS)
def test_pages(workdir, format):
    assert read(written(workdir, format)) == (URLS, dict.fromkeys(EDGES, 1))


@pytest.mark.parametrize("level", ["host", "domain"])
@pytest.mark.parametrize("format", WRITERS)
def test_sites(workdir, format, level):
    site = [url.split("/")[2].removeprefix("www." * (level == "domain")) for url in URLS]
    sites, edges = read(written(workdir, format, level))
    assert sorted(sites) == sorted(set(site))
    assert {(sites[s], sites[t]): weight for (s, t), weight in edges.items()} == Counter(
        (site[s], site[t]) for s, t in EDGES if site[s] != site[t]
    )


def test_a_site_counts_its_pages_and_the_edges_within_it(workdir):
    _, *sites = table(written(workdir, "csv", "host")[1])
    within = sum(s % 5 == t % 5 == 2 for s, t in EDGES)
    assert sites[:2] == [["0", "a.example", "16", str(within)], ["1", "alone.example", "1", "0"]]


@pytest.mark.slow
@pytest.mark.parametrize(("text", "size"), [("", 0), ("3 1", 4)])
def test_graphs_without_urls(tmp_path, text, size):
    workdir = imported(tmp_path, text, None if text else "")
    for format in WRITERS.keys() - {"commoncrawl"}:
        nodes, edges = read(written(workdir, format))
        assert (len(nodes), list(edges)) == (size, [(3, 1)] if size else [])


@pytest.mark.parametrize("level", ["page", "host"])
def test_a_host_s_closing_dot_is_no_label(tmp_path, level):
    nodes = as_lines(enumerate(["http://b.example./", "http://b.example/", "http://c.example/"]))
    export = written(imported(tmp_path, "0 2", nodes), "commoncrawl", level)
    vertices = names(table(export[1], delimiter="\t"))
    assert vertices == ["example.b"] * (2 if level == "page" else 1) + ["example.c"]


def test_gephi_reads_a_backslash_as_it_was(job, web):
    titles = ["Drive C:\\", 'a\\"b', "C:\\new\\,x", "\\\\server"]
    web.pages |= {f"http://a.example/{n}": page(head=f"<title>{t}") for n, t in enumerate(titles)}
    nodes = written(job.build(web.pages).workdir, "csv")[1]
    assert [row[-1] for row in table(nodes, escapechar="\\")[1:]] == titles
    assert len(table(nodes)) == len(titles) + 1


def test_hosts_need_urls(tmp_path):
    with pytest.raises(RecrawlError, match="no URLs"):
        written(imported(tmp_path, "0 1"), "csv", "host")


def test_titles_stay_text_and_a_crawl_comes_back_byte_for_byte(job, web, tmp_path_factory):
    titles = ['=HYPERLINK("x"), ]]> <b> &lt; \x01\ufffe é', "@SUM(1)"]
    for number, title in enumerate(titles):
        head = f"<meta charset=utf-8><title>{title.replace('&', '&amp;')}</title>"
        web.pages[f"http://a.example/{number}"] = page("/0", head=head)
    workdir = job.build(f"http://a.example/{number}" for number in range(3)).workdir
    for format, reader in (("graphml", nx.read_graphml), ("gexf", nx.read_gexf)):
        graph = reader(written(workdir, format)[0])
        found = [title for _, title in graph.nodes(data="title")]
        assert found == [titles[0].replace("\x01\ufffe", "\ufffd\ufffd"), titles[1]]
    _, *nodes = table(written(workdir, "csv")[1])
    assert [node[-1] for node in nodes] == [f"'{title}" for title in titles]

    for format in ("csv", "edgelist"):
        files = (file.read_bytes() for file in written(workdir, format))
        again = imported(tmp_path_factory.mktemp(format), *files)
        assert again.network_file.read_bytes() == workdir.network_file.read_bytes()


@pytest.mark.slow
def test_exports_carry_the_analysis(tmp_path):
    workdir = imported(tmp_path, as_lines(EDGES), as_lines(enumerate(URLS)))
    before = table(written(workdir, "csv")[1])
    analysed(workdir)
    findings = ["pagerank", "in_degree", "out_degree", "bowtie", "community"]
    expected = rows(workdir, f"SELECT {', '.join(findings)} FROM ranks ORDER BY id")
    after = table(written(workdir, "csv")[1])
    assert after == [[*a, *map(str, b)] for a, b in zip(before, [findings, *expected], strict=True)]
    for format, reader in (("graphml", nx.read_graphml), ("gexf", nx.read_gexf)):
        nodes = reader(written(workdir, format)[0]).nodes.values()
        assert [tuple(node[name] for name in findings) for node in nodes] == expected
    assert all(node["viz"]["size"] > 0 for node in nodes)
    assert len({tuple(node["viz"]["position"].values()) for node in nodes}) == SIZE

    hosts = nx.read_gexf(written(workdir, "gexf", "host")[0])
    sites = {
        site: rest
        for site, *rest in rows(workdir, "SELECT site, community, pagerank FROM communities")
    }
    drawn = circles(workdir)
    for number, node in hosts.nodes.items():
        circle, viz = drawn[node["host"]], node["viz"]
        assert [node["community"], node["pagerank"]] == pytest.approx(sites[node["host"]])
        assert node["in_degree"] == hosts.in_degree(number)
        assert node["out_degree"] == hosts.out_degree(number)
        assert "#{r:02x}{g:02x}{b:02x}".format(**viz["color"]) == circle["fill"]
        place = [viz["position"]["x"], -viz["position"]["y"], viz["size"]]
        assert place == pytest.approx([float(circle[key]) for key in ("cx", "cy", "r")])
    domains = nx.read_gexf(written(workdir, "gexf", "domain")[0]).nodes.values()
    assert sum(node["pagerank"] for node in domains if node["viz"]) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [URLS[:4], None, ['a, "b"', "=1", "", "C:\\"], ["a.example", "b.example", "", "12"]],
    ids=["urls", "none", "odd", "hosts"],
)
def test_an_export_with_the_analysis_is_imported_as_the_same_network(tmp_path, names):
    nodes = names and "".join(f"{node}\t{name}\n" for node, name in enumerate(names))
    analysed(workdir := imported(tmp_path, "0 1\n1 2\n2 0\n3 0", nodes))
    for format in ("edgelist", "csv", "parquet", "mtx"):
        export = written(workdir, format)
        assert b"pagerank" in export[1].read_bytes()
        back = import_from(export[0].parent, tmp_path / format)
        assert rows(back, "FROM nodes") == rows(workdir, "FROM nodes"), format
        assert back.network_file.read_bytes() == workdir.network_file.read_bytes()
