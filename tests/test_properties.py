import json
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from recrawl import Network
from recrawl.checkpoints.journal import Journal, salvage
from recrawl.graph.file.writer import NODES_PER_BLOCK, write_network
from recrawl.web.pages import read_page
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import canonical, host_of, origin_of, path_of
from tests.graph import naive_reader


def spliced(*pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=12).map(
        "".join
    )


URL_TEXT = spliced(*"%2eE7./?#@:\\ \t", "%2e", "%32", "%65", "%25", "%7e", "//", "http://", "[::1]")


@settings(max_examples=1000)
@given(URL_TEXT)
def test_a_canonical_url_is_plain_and_its_own_canonical_form(text):
    url = canonical(text, "https://me@a.example/b/c?d")
    if isinstance(url, str):
        assert canonical(url) == url == origin_of(url) + path_of(url)
        assert all("!" <= character <= "~" and character != "#" for character in url)
        assert "@" not in origin_of(url)
        assert host_of(url) in origin_of(url)


@given(st.text("abc-._~019", min_size=3), st.randoms())
def test_escaping_an_unreserved_character_changes_nothing(path, rng):
    escaped = "".join(rng.choice([c, f"%{ord(c):02x}", f"%{ord(c):02X}"]) for c in path)
    assert canonical(f"http://a.example/{escaped}?{escaped}") == canonical(
        f"http://a.example/{path}?{path}"
    )


@given(
    st.lists(st.dictionaries(st.text(), st.text(), max_size=2), max_size=5), st.binary(), st.data()
)
def test_a_torn_journal_keeps_exactly_its_whole_rows(rows, junk, data):
    with TemporaryDirectory() as folder:
        journal, ends = Journal(Path(folder, "journal")), []
        for row in rows:
            journal.append(row)
            ends.append(journal.size)
        journal.close()
        cut = data.draw(st.integers(0, journal.size))
        journal.path.write_bytes(journal.path.read_bytes()[:cut] + b"\0" + junk)
        salvage(journal.path, copy := Path(folder, "copy"))
        kept = [json.loads(line)["row"] for line in copy.read_bytes().split(b"\n")[:-1]]
    assert kept == rows[: sum(end <= cut for end in ends)]


@st.composite
def graphs(draw):
    nodes = draw(st.integers(1, 100) | st.integers(NODES_PER_BLOCK - 1, NODES_PER_BLOCK + 40))
    node = st.integers(0, nodes - 1) | st.integers(max(nodes - 45, 0), nodes - 1)
    names = draw(
        st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n")), min_size=1)
    )
    urls = [names[n % len(names)] for n in range(nodes)] if draw(st.booleans()) else None
    return nodes, sorted(draw(st.sets(st.tuples(node, node)))), urls


@settings(max_examples=50)
@given(graphs())
def test_any_graph_comes_back_from_its_file(graph):
    nodes, edges, urls = graph
    with TemporaryDirectory() as folder:
        path = Path(folder, "network.rcg")
        write_network(path, nodes, [np.array(edges, np.int64).reshape(-1, 2).T], urls)
        successors, read_urls = naive_reader.read(path.read_bytes())
        with Network.open(path) as network:
            assert list(network.edges()) == edges
    assert [(node, to) for node, targets in enumerate(successors) for to in targets] == edges
    assert read_urls == urls


MARKUP = spliced(
    *["<a href=", "<base href=", "<title>", "<meta charset=", "<svg>", "<noscript>", "<template>"],
    *[
        "<meta http-equiv=refresh content=",
        "0;url=",
        "9" * 400,
        "&#xd800;",
        "\0",
        ">",
        " ",
        "?",
        "//",
    ],
)


@settings(max_examples=300)
@given(
    MARKUP,
    st.sampled_from(["utf-8", "utf-16le", "gbk", "iso-2022-jp", "iso-2022-kr", "x-user-defined"]),
    st.binary(),
)
def test_any_answer_gives_a_row_that_can_be_stored(markup, charset, noise):
    headers = {"content-type": f"text/html;charset={charset}", "refresh": noise.decode("latin-1")}
    response, url = Response(200, headers, markup.encode() + noise), "http://a.example/"
    page = read_page(url, judge_page(url, response), response, now=0)
    assert msgspec.json.decode(msgspec.json.encode(page), type=type(page)) == page
