"""DuckDB takes a graph's regular rows, and that changes nothing but the time."""

import shutil
from unittest import mock

import duckdb
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from recrawl import RecrawlError
from recrawl.exchange.reading import cells, loading, text_table
from recrawl.exchange.reading.text_table import TextTable
from recrawl.web.urls import canonical

A = "http://a.example/"
USUAL = {
    "ids": ["1", "2"],
    "weights": ["x", "1", "2", "0.5"],
    "urls": [A, f"{A}b"],
    "names": ["a", "b.example"],
    "directions": ["1", "2", "Directed"],
    "nodes": ["1", A, "title"],
}
ODD = [
    *(
        "",
        " ",
        "0",
        "007",
        "3",
        "1.0",
        "1.000",
        "1e1",
        "-1",
        "9999999999",
        "\u0663",
        "#",
        "# x",
        "%",
    ),
    *('"1"', '" 2"', ' "2"', '"2" ', '"', '"a', 'a"', '"a""b"', '"a,b"', '"a b"', '"a\n1,2\nb"'),
    *(
        "{}",
        "{'w': 1}",
        "//",
        "#N/A",
        "Undirected",
        "--",
        "source",
        "a b",
        "a  b",
        "\ta",
        "a\xa0",
        "é",
    ),
    *("'a'", "'=a", "<a>", "a\\\\b", "\ufeffa", "\ufffd", "\x01", "A.example", "a:b"),
    *(f"{A}%7e", f"{A}%C3%A9", f"{A}./a", f"{A}a#b", f"{A}a,b;c", f'"{A}"', "HTTP://a.example"),
]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")

    def load(text, is_nodes):
        (path := folder / "file").write_text(text)
        shutil.rmtree(scratch := folder / "scratch", ignore_errors=True)
        scratch.mkdir()
        with connection.cursor() as db:
            try:
                loader = loading.load_nodes if is_nodes else loading.load_edges
                result = loader(db, [path], "utf-8", scratch)
            except RecrawlError as error:
                words = str(error)
                return "quotes do not match" if "do not match" in words else words
            view = "given_nodes" if is_nodes else "given_edges"
            return result, db.execute(f"FROM {view} ORDER BY ALL").fetchall()

    with (
        duckdb.connect(config={"threads": 1}) as connection,
        mock.patch.object(text_table, "SAMPLE", 4),
    ):
        yield load


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(USUAL)),
    st.sampled_from(["\t", ",", ";", "|", " ", ", "]),
    st.sampled_from(["", "# undirected\n", "%%MatrixMarket\n2 2 6\n", "source,target\n"]),
    st.lists(st.tuples(st.integers(0, 4), st.sampled_from(ODD)), min_size=1, max_size=2),
)
@example("ids", "\t", "", [(0, "\ufeffa")])
@example("urls", "\t", "%%MatrixMarket\n2 2 6\n", [(0, "")])
def test_python_alone_gives_the_same(load, kind, delimiter, start, changes):
    usual = USUAL[kind]
    odd = [[*usual[:place], cell, *usual[place + 1 :]] for place, cell in changes]
    lines = [*[usual] * 4, *odd[:1], usual, *odd[1:]]
    text = start.replace(",", delimiter) + "\n".join(map(delimiter.join, lines))
    with mock.patch.object(TextTable, "take_regular", return_value=None):
        expected = load(text, kind == "nodes")
    assert load(text, kind == "nodes") == expected


@pytest.mark.parametrize(
    "line",
    [
        "7\t8",
        "  7   8 ",
        "7 8 {'weight': 1}",
        '"7", "8",0.5,"a, b"',
        f"{A}%C3%A9?a=1 {A}",
        "a b;ü.example",
    ],
)
def test_python_sees_only_the_first_of_many_usual_lines(load, line):
    with mock.patch.object(TextTable, "rows", autospec=True, side_effect=TextTable.rows) as rows:
        found, _ = load(f"{line}\n" * 50, is_nodes=False)
    assert found.edges == 50
    assert rows.call_args.args[0]._reader.last_line == 4


@settings(max_examples=50)
@given(st.from_regex(cells.canonical_url_pattern().replace(r"\w", "a-zA-Z0-9_"), fullmatch=True))
def test_the_pattern_matches_only_canonical_urls(url):
    assert canonical(url) == url
