"""An import takes back all that we hand out, reads names and Parquet, and names what it refuses."""

import gzip
import pickle
import sqlite3

import duckdb
import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from recrawl import RecrawlError
from recrawl.exchange import naming
from recrawl.exchange.exports import export_step
from recrawl.exchange.reading import text_table
from recrawl.exchange.reading.text_table import opened
from recrawl.storage import files, views
from recrawl.web.domains import domain_of
from recrawl.web.urls import canonical, host_of
from tests.archives.writing import page as record
from tests.exchange.test_importing import content
from tests.graphs import import_from, imported, read_edges, rows
from tests.simulated.server import page


def assert_comes_back(workdir, formats):
    original, nodes = workdir.network_file.read_bytes(), rows(workdir, "FROM nodes")
    for format in formats:
        folder = workdir.root
        if format != "rcg":
            (export := export_step(format, "page")).carry_out(workdir)
            folder = export.files(workdir)[0].parent
        copy = import_from(folder, workdir.root.parent / "copy")
        assert copy.network_file.read_bytes() == original, format
        assert rows(copy, "FROM nodes") == nodes
        assert content(copy) == content(workdir)


@pytest.mark.parametrize("named", ["", "edges.csv"])
def test_an_edited_export_outlasts_its_import_into_the_same_workdir(tmp_path, named):
    (given := tmp_path / "edges.txt").write_text("0 1\n1 2\n")
    workdir = import_from(given, tmp_path / "run")
    edited, other = (export_step(format, "page") for format in ("csv", "parquet"))
    for export in (edited, other):
        export.carry_out(workdir)
    folder = edited.files(workdir)[0].parent
    edges = folder / "edges.csv"
    edges.write_text(text := edges.read_text() + "2,0\n")
    import_from(folder / named, workdir.root)
    assert rows(workdir, "SELECT count(*) FROM edges") == [(3,)]
    assert (edges.read_text(), other.files(workdir)[0].parent.exists()) == (text, False)
    assert all(file.exists() for file in edited.files(workdir))


def test_a_crawl_comes_back_as_the_same_file(job, web):
    paths = ["?a\\", "?b\\\\n\\", "1,2;3|4", "%22'", "%C3%A9", "x" * 300, *range(250)]
    urls = [f"http://{host}/{path}" for host in ("a.example", "b.example:81") for path in paths]
    titles = ['=1,"a"\\', "http://c.example/ 7", "# Undirected"]
    for n, url in enumerate(urls):
        web.pages[url] = page(*urls[n % 7 :: 97], head=f"<title>{titles[n % 3]}</title>")
    job.build(urls)
    assert len(job.network()[0]) == len(urls)
    assert_comes_back(job.workdir, ["rcg", "edgelist", "csv", "parquet", "mtx", "commoncrawl"])


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        ("0 1\n4 4\n", "0\n1\n4\n6\n"),
        ("=a\t@b c\nC:\\\tA.example\nx\\\\y\t-1x\n", None),
        ("source,target\n", "id,url\n"),
        ("fr.wikipedia de.wikipedia\n", None),
    ],
)
def test_a_graph_without_urls_comes_back_too(tmp_path, edges, nodes):
    assert_comes_back(imported(tmp_path, edges, nodes), ["rcg", "edgelist", "csv", "parquet"])


def test_a_network_file_may_have_been_compressed_and_renamed(tmp_path):
    original = imported(tmp_path, "0 1\n").network_file.read_bytes()
    assert imported(tmp_path, gzip.compress(original)).network_file.read_bytes() == original


HOSTS = ["a.example", "www.b.example", "x.github.io"]


@pytest.mark.parametrize(
    "text",
    [
        "x.github.io a.example\nA.example www.b.example\n",
        "linker,linked\nx.github.io,a.example\na.example,www.b.example\n",
        "x.github.io;a.example;3;2019\na.example;www.b.example;1;2020\n",
        "year,to_domain,from_domain,n\n2019,a.example,x.github.io,1\n2019,www.b.example,a.example,2\n",
        '"","a","b"\n"1","x.github.io","a.example"\n"2","a.example","www.b.example"\n',
    ],
)
def test_hosts_as_names(tmp_path, text):
    workdir = imported(tmp_path, text)
    assert content(workdir) == (HOSTS, [(0, 1), (2, 0)])
    assert rows(workdir, "SELECT host, domain FROM nodes") == [(h, domain_of(h)) for h in HOSTS]


@pytest.mark.parametrize(
    "text",
    [
        "New York,Zürich\nZürich,7\n",
        "Source\tTarget\tWeight\tYear\nNew York\tZürich\t1\t2\nZürich\t7\t1\t2\n",
        'node1 node2\n"New York" Zürich\nZürich 7\n',
        "from;to;note\nNew York;Zürich;a\nZürich;7;b\n",
    ],
)
def test_any_names(tmp_path, text):
    workdir = imported(tmp_path, text)
    assert content(workdir) == (["7", "New York", "Zürich"], [(1, 2), (2, 0)])
    assert rows(workdir, "SELECT count(host) FROM nodes") == [(0,)]


@pytest.mark.parametrize(
    "text",
    [
        "ann bob 3\nbob eve 5\n",
        "user,friend,weight\nann,bob,3\nbob,eve,5\n",
        "source_age,target_age,source,target\n30,40,ann,bob\n40,50,bob,eve\n",
        "source_type,source,target\nx,ann,bob\ny,bob,eve\n",
        "Details,,Values\nsource,target,weight\nann,bob,1.5\nbob,eve,2\n",
    ],
)
def test_other_columns_are_not_taken_for_the_names(tmp_path, text):
    assert read_edges(tmp_path, text) == [("ann", "bob"), ("bob", "eve")]


def test_what_only_looks_like_a_header_or_a_name(tmp_path):
    assert len(read_edges(tmp_path, "münchen.de,köln.de\na.example,b.example\n")) == 2
    assert len(read_edges(tmp_path, "to.be,from.me\nsource.org,target.com\n")) == 2
    assert len(read_edges(tmp_path, "ann,bob\ndestiny,eve\n", "web.graph.txt")) == 2
    with pytest.raises(RecrawlError, match="line 1"):
        read_edges(tmp_path, "(0, 1)\n(1, 2)\n")
    with pytest.raises(RecrawlError, match="as a node file does"):
        read_edges(tmp_path, "0\tcom.a\t1\n1\tcom.b\t1\n2\tcom.c\t1\n", "vertices.txt")


@pytest.mark.parametrize(
    ("text", "flags", "edges"),
    [
        ("ann bob 3 2019\nbob eve 5 2020\n", ("1", "2"), [("ann", "bob"), ("bob", "eve")]),
        ("Link,Open,0,1\nLink,Open,1,2\n", ("3", "4"), [(0, 1), (1, 2)]),
        ("user,friend,weight,year\nann,bob,3,2019\n", ("user", "Friend"), [("ann", "bob")]),
        ("id,cites,year\n0,1,1999\n", ("cites", "id"), [(1, 0)]),
        ("source_id,source_url,target\n7,0,1\n", ("source_url", None), [(0, 1)]),
        ("0 1 1\n1 0 0\n0 0 1\n", ("1", "2"), [(0, 0), (0, 1), (1, 0)]),
    ],
)
def test_columns_that_are_in_doubt_are_for_the_flags_to_name(tmp_path, text, flags, edges):
    lacking = "--source and --target" if flags[1] else "--source"
    with pytest.raises(RecrawlError, match=rf" {lacking}\.$"):
        read_edges(tmp_path, text)
    assert read_edges(tmp_path, text, source=flags[0], target=flags[1]) == edges


@pytest.mark.parametrize("by", ",;\t")
@pytest.mark.parametrize("corner", ["", "name", None])
def test_an_adjacency_matrix_is_refused_as_that(tmp_path, by, corner):
    header = ['"ann"', '"bob"', '"eve"'] if corner is None else [corner, "ann", "bob", "eve"]
    table = [header, ["ann", 0, 1, 0], ["bob", 0, 0, 2.5], ["eve", 1, 1, 0]]
    with pytest.raises(RecrawlError, match="is an adjacency matrix"):
        read_edges(tmp_path, "\n".join(by.join(map(str, row)) for row in table))


def test_a_host_may_have_any_letters(tmp_path):
    workdir = imported(tmp_path, "www.Müller.example köln.de\nwww.xn--mller-kva.example köln.de\n")
    assert rows(workdir, "SELECT url, host, domain FROM nodes") == [
        ("köln.de", "xn--kln-sna.de", "xn--kln-sna.de"),
        ("www.müller.example", "www.xn--mller-kva.example", "xn--mller-kva.example"),
    ]


@given(st.from_regex(naming.CANONICAL_URL.replace(r"\w", "a-zA-Z0-9_"), fullmatch=True))
@settings(max_examples=50)
def test_the_pattern_matches_only_canonical_urls(url):
    assert canonical(url) == url


def test_names_that_look_like_comments_are_not_lost_unseen(tmp_path, capsys):
    imported(tmp_path, "source,target\nann,#x\n#x,bob\n")
    assert "skipped as comments" in capsys.readouterr().err


@pytest.mark.parametrize("note", ["x", '"x"', '"x\ny,\n"', '"x"",\n""y"'])
def test_a_file_that_is_read_in_pieces_keeps_its_cells_and_its_line_numbers(
    tmp_path, monkeypatch, note
):
    monkeypatch.setattr(text_table, "PIECE", 1)
    monkeypatch.setattr(files, "_CHUNK", 97)
    text = "source,target,note\n" + "".join(f"{n},{n + 1},{note}\n\n" for n in range(30))
    assert read_edges(tmp_path, text) == [(n, n + 1) for n in range(30)]
    for flaw, words in {"7,x,y": "is no ID", '7,8,"y': "quotes do not match"}.items():
        lines = text.count("\n") + 1
        with pytest.raises(
            RecrawlError, match=rf"line ({lines}|{lines - 2} or the next)\b.*{words}"
        ):
            read_edges(tmp_path, f"{text}{flaw}\n8,9,z\n")


def test_every_part_in_a_folder_counts_and_all_must_agree(tmp_path):
    parts = {"edges.csv": "0,1", "edges2.csv": "1,2", "year=1/p.csv": "2,3", "README": "a b"}
    for name, text in parts.items():
        (path := tmp_path / "parts" / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_text(text)
    assert content(import_from(tmp_path / "parts", tmp_path / "run"))[0] == 4
    (tmp_path / "parts/edges.csv").write_text("target,source\n1,0")
    with pytest.raises(RecrawlError, match="differ in their columns"):
        import_from(tmp_path / "parts", tmp_path / "run")


def test_common_crawl_s_vertices_and_edges_in_parts(tmp_path):
    parts = {
        "vertices/part-0.txt.gz": "0\tcom.google\t7\n1\tcom.youtube\t1\n",
        "vertices/part-1.txt.gz": "2\tuk.co.bbc.www\t2\n",
        "vertices/_SUCCESS": "x",
        "edges/part-0.txt.gz": "0\t1\n",
        "edges/part-1.txt.gz": "",
        "edges/part-2.txt.gz": "2\t0\n",
    }
    for name, text in parts.items():
        (path := tmp_path / "graph" / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(gzip.compress(text.encode()))
    workdir = import_from(tmp_path / "graph", tmp_path / "run")
    assert content(workdir) == (["google.com", "youtube.com", "www.bbc.co.uk"], [(0, 1), (2, 0)])
    assert rows(workdir, "SELECT host, domain FROM nodes")[2] == ("www.bbc.co.uk", "bbc.co.uk")
    # Under another name, the same could be hosts in the usual order.
    assert content(imported(tmp_path, "0 1", "0 google.com\n1 youtube.com"))[0][0] == "google.com"


def parquet(tmp_path, query):
    duckdb.execute(f"COPY ({query}) TO '{tmp_path}/made' (FORMAT parquet)")
    return (tmp_path / "made").read_bytes()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT 0.5 AS weight, 2 AS dst, 0::DOUBLE AS src, [1] AS x", (3, [(0, 2)])),
        ("SELECT '1' AS a, 0::UTINYINT AS b, 'Undirected' AS type", (2, [(0, 1), (1, 0)])),
        ("SELECT 'b, c' AS source, 'a ' AS target, 1 AS n, 2 AS m", (["a", "b, c"], [(1, 0)])),
        (
            "SELECT 'HTTP://a.example' AS a, 'http://a.example/' AS b",
            (["http://a.example/"], [(0, 0)]),
        ),
        (
            "SELECT 0 AS a, nullif(range, 300) AS b FROM range(999)",
            "row 301, '0,': an edge needs a source",
        ),
        ("SELECT 0 AS source, [1, 2] AS target", "where one node is expected"),
        ("SELECT encode('ü') AS a, 'b' AS b", (["b", "ü"], [(1, 0)])),
        ("SELECT 0 AS a", "has one column"),
    ],
)
def test_parquet(tmp_path, query, expected):
    if isinstance(expected, str):
        with pytest.raises(RecrawlError, match=expected):
            imported(tmp_path, parquet(tmp_path, query))
    else:
        assert content(imported(tmp_path, parquet(tmp_path, query))) == expected


def _write_sqlite(path):
    sqlite3.connect(path).execute("CREATE TABLE edges (a, b)").connection.close()


GRAPH, MATRIX = nx.path_graph(3), scipy.sparse.eye_array(3).tocsr()
OTHER_FORMATS = [
    ("GraphML", "x", lambda path: nx.write_graphml(GRAPH, path)),
    ("GraphML", "x.gz", lambda path: nx.write_graphml(GRAPH, path)),
    ("GEXF", "x", lambda path: nx.write_gexf(GRAPH, path)),
    ("GML", "x", lambda path: nx.write_gml(GRAPH, path)),
    ("GML", "x", lambda path: igraph.Graph.Ring(3).write_gml(str(path))),
    ("DOT", "x", lambda path: igraph.Graph.Ring(3).write_dot(str(path))),
    ("Pajek", "x", lambda path: nx.write_pajek(GRAPH, path)),
    ("LEDA", "x", lambda path: igraph.Graph.Ring(3).write_leda(str(path), None, None)),
    ("DIMACS", "x", lambda path: path.write_text("c x\np edge 2 1\ne 1 2\n")),
    ("adjacency list", "x.adjlist", lambda path: nx.write_adjlist(GRAPH, path)),
    ("pickle", "x", lambda path: path.write_bytes(pickle.dumps(GRAPH))),
    ("NumPy", "x.npy", lambda path: np.save(path, [[0, 1]])),
    ("NumPy", "x.npz", lambda path: scipy.sparse.save_npz(path, MATRIX)),
    ("MATLAB", "x.mat", lambda path: scipy.io.savemat(path, {"a": MATRIX})),
    ("SQLite", "x", _write_sqlite),
    ("DuckDB", "x", lambda path: duckdb.connect(path).close()),
    ("DuckDB", "x", lambda path: path.write_bytes(b"\x80\x04abcdefDUCK@\0\0\0")),
    ("WebGraph", "x.graph-txt.gz", lambda path: path.write_bytes(gzip.compress(b"2\n1\n0\n"))),
    ("--archives", "x", lambda path: path.write_bytes(record("http://a.example/"))),
]


@pytest.mark.parametrize(("name", "file", "write"), OTHER_FORMATS)
def test_a_known_format_is_refused_by_its_name(tmp_path, name, file, write):
    write(path := tmp_path / file)
    with pytest.raises(RecrawlError) as refusal:
        opened(path, "utf-8", None, None, any, 2)
    assert name in str(refusal.value).removeprefix(str(path))


def test_sql_finds_the_hosts_and_domains_that_python_does(tmp_path):
    hosts = ["a.example", "a.b.co.uk", "co.uk", "a.b.ck", "www.ck", "a.x.github.io", "1.2.3.4"]
    hosts += ["a.b.example.", "a.xn--p1ai", "a.xn--bcher-kva.de", "a_b.c-d.org"]
    urls = [
        f"{start}{host}{end}"
        for host in hosts
        for start, end in [("http://", "/"), ("HTTPS://", ":81")]
    ]
    others = ["index.html", "3.14", "http://", "a b.example", "mailto:x@a.example"]
    with duckdb.connect() as db:
        views.define(db, {})
        db.execute("SET VARIABLE names = ?", [[*hosts, *urls, *others]])
        naming.describe(db, "SELECT 0 AS id, unnest(getvariable('names')) AS name", tmp_path)
        found = {
            name: rest
            for name, *rest in db.sql("SELECT name, host, domain FROM described").fetchall()
        }
    expected = {host: host for host in hosts} | {url: host_of(canonical(url)) for url in urls}
    assert found == {name: [None, None] for name in others} | {
        name: [host, domain_of(host)] for name, host in expected.items()
    }
