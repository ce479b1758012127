import gzip
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from recrawl import Network, RecrawlError, terminal
from recrawl.cli.summary import summary
from recrawl.exchange.exports import export_step
from recrawl.storage import Run
from tests.driving import run_luigi, run_recrawl
from tests.graphs import imported, read_edges, rows
from tests.lists.test_lists import workbook

A, B, C = "http://a.example/", "http://a.example/1,2", "https://www.b.example/"
EDGES = [(0, 1), (1, 1), (4, 0)]


@pytest.fixture(scope="module")
def in_use(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("in_use"), "0 1")


def content(workdir):
    with Network.open(workdir.network_file) as net:
        assert rows(workdir, "FROM edges") == list(net.edges())
        assert rows(workdir, "SELECT count(*) FROM nodes") == [(net.num_nodes,)]
        return list(net.urls()) if net.has_urls else net.num_nodes, list(net.edges())


@pytest.mark.parametrize(
    "text",
    [
        "4\t0\n0\t1\n1\t1\n0\t1",
        "# Directed graph, with 5 nodes\n# FromNodeId\tToNodeId\n0\t1\n\n1\t1\n4\t0\n",
        "% asym\n  0   1 \n1\t1\n4 0 # the last\n",
        "0 1 {}\n1 1 {'weight': 2, 'a': 1}\n4 0 {}\n",
        "0 1 0.5\n1 1 2\n4 0 7\n",
        '\ufeff"Source","Target"\r\n"0","1"\r\n"1","1"\r\n"4","0"\r\n,\r\n',
        "My graph\t\n\t\n0\t1\n   \n1\t1\n4\t0\n",
        "source,target\n0,1\n \t \n1,1\n , \n4,0\n",
        "My graph;;\nto;from;weight\n1;0;3\n1;1;\n0;4;1\n",
        ',a,b,note\n0,0,1,"x,\ny"\n1,1,1,\n2,4,0,z\n',
        ",0,1\n0,0,1\n1,1,1\n2,4,0\n",
        '"from" "to"\n"1" 0 1\n"2" 1 1\n"3" 4 0\n',
        "id,target,weight\n0,1,7\n1,1,7\n4,0,7\n",
        "year,target_page,source_page\n2001,1,0\n2001,1,1\n2001,0,4\n",
        "source,target,anchor\n0,1,--\n1,1,--\n4,0,--\n",
        '"4", "0",0.5,"a, b"\n"0", "1",1,\n"1", "1",1,\n',
        "%MatrixMarket matrix coordinate real general\n5 5 3\n1 2 0.5\n2 2 0.5\n5 1 1\n",
        "%%MatrixMarket matrix coordinate pattern general\n% 1 2\n5 5 3\n1 2\n2 2\n5 1\n",
        "# Directed graph (made of an undirected one)\n0 1\n1 1\n4 0\n",
        "Source,Target,Type\n0,1,Directed\n1,1,Undirected\n4,0,Directed\n",
        pytest.param(workbook(Edges=[["Source", "Target"], *EDGES]), id="xlsx"),
        "0.0e+00, 1.0e+00\n1.0, 1.0\n4.0, 0.0\n",
        "source\ttarget\n0\t1\n1\t1\n4\t0\n".encode("utf-16"),
        gzip.compress(b"a b\n0 1\n1 1\n", mtime=0) + gzip.compress(b"a b\n4 0\n", mtime=0),
    ],
)
def test_integer_edges_however_saved(tmp_path, text):
    assert read_edges(tmp_path, text) == EDGES


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Type\n0,1,Undirected\n1,2,undirected\n",
        "directed,from,to\n0,0,1\n0,1,2\n",
        "0,1,Undirected\n1,2,Undirected\n",
        "# Undirected graph: roads.txt\n0 1\n1 2\n2 1\n",
        "% sym unweighted\n0 1\n1 2\n",
        "source,target,type,kind\n0,1,road,Undirected\n1,2,rail,Undirected\n",
        "0 -- 1\n1 -- 2\n",
        "# directed: false\n0 1\n1 2\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n",
    ],
)
def test_an_undirected_edge_leads_both_ways(tmp_path, text, capsys):
    terminal.show_messages()
    assert read_edges(tmp_path, text) == [(0, 1), (1, 0), (1, 2), (2, 1)]
    assert "an edge in both directions" in capsys.readouterr().err
    assert len({(0, 1), (1, 0)} & set(read_edges(tmp_path, text, undirected=False))) == 1


def test_a_comment_that_only_mentions_the_direction_settles_nothing(tmp_path):
    assert read_edges(tmp_path, "# undirected: false\n0 1\n") == [(0, 1)]
    text = "# Web graph (directed). For the undirected one see und.txt\n0 1\n"
    with pytest.raises(RecrawlError, match="otherwise --undirected false"):
        read_edges(tmp_path, text)
    assert read_edges(tmp_path, f"# directed\n{text}") == [(0, 1)]
    assert read_edges(tmp_path, text, undirected=False) == [(0, 1)]
    assert read_edges(tmp_path, text, undirected=True) == [(0, 1), (1, 0)]


def test_a_new_flag_imports_the_same_file_again(tmp_path):
    assert content(imported(tmp_path, "0 1")) == (2, [(0, 1)])
    assert content(imported(tmp_path, None, flags={"source": "2"})) == (2, [(1, 0)])
    assert content(imported(tmp_path, None, flags={"undirected": True})) == (2, [(0, 1), (1, 0)])


def test_every_line_is_counted(tmp_path):
    workdir = imported(
        tmp_path, "# a\nMy graph\nsource,target\n0,1\n\n,\n% b\nsource,target\n0,1\n"
    )
    counts = dict(rows(workdir, "SELECT reason, count FROM funnel WHERE unit = 'line'"))
    assert counts == {"comment": 2, "header": 3, "blank": 2, "kept": 2}


def test_one_of_a_kind_is_in_the_singular(tmp_path):
    said = summary(Run.load(imported(tmp_path, "0 0")))
    assert re.findall(r" 1  (\w+)", said) == ["line", "line", "ID", "node", "edge", "edge"]


def test_a_column_that_is_not_there_is_refused_with_those_that_are(tmp_path):
    with pytest.raises(RecrawlError, match="no column '3' for --target, only column 'from', col"):
        imported(tmp_path, "from,to\n0,1", flags={"target": "3"})


def test_a_workdir_in_which_an_import_has_failed_can_crawl(job):
    with pytest.raises(RecrawlError, match="is no ID"):
        imported(job.folder, "0 x\n0 1")
    assert job.build([A]).results() == {A: ("gone", "not_found")}


def test_a_matrix_keeps_its_last_nodes_though_they_have_no_edge(tmp_path):
    assert content(imported(tmp_path, "%MatrixMarket\n4 4 1\n1 2\n")) == (4, [(0, 1)])


@pytest.mark.parametrize(
    "text",
    [
        f"{C} {A}\n{A} {B}\n{B} {B}\nHTTP://A.example:80#top {B}\n",
        f'Type,Source,Destination\nLink,{C},{A}\nLink,{A},"{B}"\nLink,"{B}","{B}"\n',
        f"1\t{C}\t{A}\tsome text\n2\t{A}\t{B}\t\n3\t{B}\t{B}\tmore\n",
    ],
)
def test_urls_are_numbered_as_in_a_crawl(tmp_path, text):
    workdir = imported(tmp_path, text)
    assert content(workdir) == ([A, B, C], [(0, 1), (1, 1), (2, 0)])
    assert rows(workdir, "SELECT host, domain FROM nodes WHERE id = 2") == [
        ("www.b.example", "b.example")
    ]


@pytest.mark.parametrize("edges", ["0 1\n1 1\n4 0", f"{C} {B}\n{B} {B}\n{A} {C}"])
@pytest.mark.parametrize(
    "nodes",
    [
        f',page_id,url\n0,5,http://Lonely.example\n1,0,{C}\n2,1,"{B}"\n3,4,{A}\n',
        f"id,url\n5,http://Lonely.example\n0,{C}\n1,{B}\n4,{A}\n4,{A}\n",
        f'Title\tURL\tId\nx\t{C}\t0\n"y\n"\t{B}\t1\n\t{A}\t4\nz\thttp://Lonely.example\t5',
    ],
)
def test_a_node_file_gives_the_ids(tmp_path, edges, nodes):
    workdir = imported(tmp_path, edges, nodes)
    assert content(workdir) == ([C, B, "", "", A, "http://Lonely.example"], EDGES)
    with Network.open(workdir.network_file) as net:
        assert net.ids([A, "http://lonely.example/", "", "http://no.example/"]) == {
            A: 4,
            "http://lonely.example/": 5,
        }


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("0 1\n1 x\n", None, "line 2, '1 x': 'x' is no ID"),
        ("0,x\n0,1\n", None, "line 1.* is no ID"),
        ("1,x\nfoo,bar\n2,3\n", None, "line 1.* is no ID"),
        ('{"links": [{"source": 0, "target": 1}]}', None, "does not read: JSON"),
        ("0,1\n#N/A,1\n", None, "line 2.* is no ID"),
        ("1.000;2.000\n", None, "lost digits"),
        ("1,1.23457E+06\n", None, "lost digits"),
        (f"{B},{A}\n", None, "put quotes"),
        ("0 1\n2\n", None, "line 2.*needs a source and a target"),
        ("0 1\n1 -2\n", None, "line 2.* is no ID"),
        ("0 1.5\n", None, "line 1.* is no ID"),
        ("0 1 2 3\n1 2\n", None, "line 2.*ne edge on each line"),
        (f"{A},{C}\n{A},{B}\n", None, "line 2.*put quotes"),
        (f"{A} {C}\n0 1\n", None, "line 2.*no http or https URL"),
        ("0\t\n1\t\n2\t\n", None, "needs a source and a target"),
        ("ann knows bob\nbob knows eve\n", None, "--source and --target"),
        ("2020-01-01,ann,bob\n2020-01-02,bob,eve\n", None, "--source and --target"),
        ("0.5 ann bob\n0.7 bob eve\n", None, "--source and --target"),
        ("1,10,20\n2,20,30\n3,30,10\n", None, "--source and --target"),
        ("source,one,other\n1,2,3\n", None, r"has its target\. Add --target\.$"),
        ("citing,cited\nann,bob\nbob,eve\n", None, "add --source 1 --target 2"),
        ("ann bob\nbob\n", None, "line 2.*needs a source and a target"),
        ("ann bob\nbob and eve\n", None, "line 2.*ne edge on each line"),
        ("0\texample.a\n1\texample.b\n2\texample.c\n", None, "as a node file does"),
        ("a b\n", "0,a\n", "one ID for b"),
        (b"\x89RCG\r\n\x1a\n\1\0\0\0", None, "its end is missing"),
        (b"\x89RCG", "0,a", "Leave out --nodes"),
        ("0 1\n".encode("utf-16le"), None, "not text"),
        ('0,1\n"1,2\n', None, "line 2.*quotes do not match"),
        ("", None, "has no edge"),
        ("# Nodes: 0\n\n", None, "has no edge"),
        ("source,target\n", None, "has no edge"),
        ("# a\n\na,b\n0,1\n\n# c\n" + "0,1\n" * 30_000 + "0,x", None, "line 30007, '0,x'"),
        (f"0 {2**40}\n", None, "IDs go up to"),
        (f"0 {10**9}\n", None, "may be unused"),
        ("%%MatrixMarket matrix array real general\n2 2\n1\n0\n0\n1\n", None, "dense Matrix"),
        ("%%MatrixMarket matrix\n2 2 2\n1 2\n", None, "declares 2 entries, and has 1"),
        ("%%MatrixMarket matrix\n2 3 1\n1 2\n", None, "its nodes, twice"),
        ("%%MatrixMarket matrix\n2 2 1\n0 2\n", None, "line 3.*from 1 to 2"),
        ("target,source\nx,y\n0,1\n", None, "line 2.* is no ID"),
        (b"PAR1\0\0\0", None, "edges is cut short"),
        (gzip.compress(b"0 1\n" * 9999, mtime=0)[:-9], None, "cut short"),
        ("0 1\n", f"0,{A}\n", "lacks the ID 1"),
        ("0 0\n", f"0,{A}\n0,{C}\n", "more than one URL for the ID 0"),
        (f"{A} {C}\n", f"0,{A}\n", f"one ID for {C}"),
        (f"{A} {A}\n", f"0,{A}\n1,{A}\n", f"one ID for {A}"),
        ("0 0\n", f"0,{A}\nx,{C}\n", "line 2.* is no ID"),
        ("0 0\n", f'0,"{A}\n1"\n', "control code"),
    ],
)
def test_a_bad_file_is_refused_and_the_old_network_stays(in_use, edges, nodes, message):
    def state():
        return in_use.manifest(), in_use.network_file.read_bytes(), in_use.parts("edges")

    before = state()
    with pytest.raises(RecrawlError, match=message):
        imported(in_use.root.parent, edges, nodes)
    assert state() == before


CELLS = st.sampled_from(["id", "url", "source", "target", "x", "", "7", "490", A, "#", '"'])


@settings(max_examples=150)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=4), max_size=4), st.sampled_from(" ,\t"))
@example([["id"], ["x", "490"], ["7"]], " ")
@example([["490"], ["490", "#", "7", ""]], ",")
@example([["x"], ["490", "x"], ["490", "target", "7", ""]], ",")
def test_a_ragged_file_is_read_or_refused_by_name(in_use, lines, delimiter):
    try:
        text = "\n".join(map(delimiter.join, lines))
        assert len(read_edges(in_use.root.parent, text, "ragged.txt")) <= len(lines)
    except RecrawlError as error:
        assert "ragged.txt" in str(error)  # noqa: PT017


def test_a_header_alone_is_a_graph_without_edges(tmp_path):
    assert content(imported(tmp_path, "Source,Target\n", f"Id,Label\n0,{A}\n")) == ([A], [])


def test_a_new_import_replaces_the_graph_and_its_exports(tmp_path):
    workdir = imported(tmp_path, "0 1")
    export_step("csv", None).carry_out(workdir)
    assert content(imported(tmp_path, "1 0")) == (2, [(1, 0)])
    assert not workdir.exports.exists()


@pytest.mark.slow
def test_the_command(tmp_path):
    def run(task, *flags):
        return run_luigi(*flags, cwd=tmp_path, task=task)

    (tmp_path / "edges.txt").write_text("0 1\n0 1\n")
    assert "2 nodes, 1 edge," in run("ImportNetwork", "--edges", "edges.txt").stdout
    (tmp_path / "edges.txt").unlink()
    assert "Nothing to do" in run("ImportNetwork").stderr
    assert "2 nodes, 1 edge" in run_recrawl("status", cwd=tmp_path).stdout
    for task, flags, message in (
        ("BuildNetwork", [], "holds an imported graph"),
        ("ExportNetwork", ["--format", "dot"], "must be one of edgelist"),
    ):
        result = run(task, *flags)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert message in result.stderr


def test_a_crawl_is_never_replaced(job):
    job.write_list([A]).begin()
    with pytest.raises(RecrawlError, match="holds a crawl"):
        imported(job.folder, "0 1")


def test_a_flag_that_is_neither_true_nor_false_is_named(tmp_path):
    words = "--edges", "edges.txt", "--undirected", "no"
    result = run_luigi(*words, cwd=tmp_path, task="ImportNetwork")
    assert result.stderr == "error: --undirected is 'no', but must be true or false.\n"


def test_numbers_for_the_columns_make_a_doubtful_first_row_an_edge(tmp_path):
    (tmp_path / "edges.csv").write_text("citing,cited\nann,bob\nbob,eve\n")
    for source, target, edges in (("1", "2", 3), ("citing", "cited", 2)):
        words = "--edges", "edges.csv", "--workdir", "run", "--source", source, "--target", target
        run_luigi(*words, cwd=tmp_path, task="ImportNetwork")
        with Network.open(tmp_path / "run/network.rcg") as network:
            assert network.num_edges == edges
