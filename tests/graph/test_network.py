import random

import numpy as np
import pytest

from recrawl import Network, NetworkFileError, RecrawlError
from recrawl.graph.file.codec import LEVEL, decode_varints, encode_varints, packed, unpacked
from recrawl.graph.file.writer import NODES_PER_BLOCK, write_network
from tests.graph import naive_reader


def random_edges(nodes, count):
    rng = random.Random(nodes)
    sources = rng.choices(range(nodes), k=count) if nodes else []
    reach = [0, 40, nodes]
    return sorted({(s, (s + rng.randint(0, rng.choice(reach))) % nodes) for s in sources})


def write(path, nodes, edges, urls=None, **options):
    pairs = np.array(edges, np.int64).reshape(-1, 2)
    batches = [(part[:, 0], part[:, 1]) for part in np.array_split(pairs, 7)]
    write_network(path, nodes, batches, urls, **options)
    return path


def numbered_urls(nodes):
    return [f"http://a.example/{n:06}" for n in range(nodes)]


@pytest.mark.parametrize(
    ("nodes", "count"),
    [(0, 0), (1, 0), (1, 1), (32, 9999), (33, 50), (NODES_PER_BLOCK, 9), (40_000, 30_000)],
)
def test_a_graph_comes_back_unchanged_through_both_readers(tmp_path, nodes, count):
    edges, urls = random_edges(nodes, count), numbered_urls(nodes)
    path = write(tmp_path / "a.rcg", nodes, edges, urls, urls_in_key_order=True)
    successors = [[] for _ in range(nodes)]
    predecessors = [[] for _ in range(nodes)]
    for source, target in edges:
        successors[source].append(target)
        predecessors[target].append(source)

    assert naive_reader.read(path.read_bytes()) == (successors, urls)
    with Network.open(path) as network:
        assert (network.num_nodes, network.num_edges) == (nodes, len(edges))
        assert list(network.edges()) == edges
        assert [network.successors(node) for node in range(nodes)] == successors
        assert [network.predecessors(node) for node in range(nodes)] == predecessors
        assert list(zip(*network.to_scipy().nonzero(), strict=True)) == edges
        for node in range(0, nodes, 31):
            assert (network.url(node), network.id(urls[node])) == (urls[node], node)


def test_the_quick_compression_of_a_large_network_is_read_back():
    data = encode_varints(np.random.default_rng(0).integers(300, size=20_000))
    quick, small = (packed(data, LEVEL, blocks) for blocks in (1000, 1))
    assert quick != small
    assert unpacked(quick, len(data)) == unpacked(small, len(data)) == data


def test_varints_of_every_length():
    values = np.array([n for bits in range(34) for n in (2**bits - 1, 2**bits)])
    assert decode_varints(encode_varints(values)).tolist() == values.tolist()


@pytest.fixture
def small(tmp_path):
    return write(
        tmp_path / "a.rcg", 4, [(0, 0), (0, 2), (2, 1)], numbered_urls(4), urls_in_key_order=True
    )


def test_conversions_keep_urls_loops_and_lone_nodes(small):
    with Network.open(small) as network:
        igraph, networkx = network.to_igraph(), network.to_networkx()
    assert igraph.get_edgelist() == list(networkx.edges) == [(0, 0), (0, 2), (2, 1)]
    assert igraph.vs["url"] == [url for _, url in networkx.nodes("url")] == numbered_urls(4)


def test_looking_up_what_is_not_there(small):
    with Network.open(small) as network:
        assert network.id("HTTP://A.example/%30%30%30%30%302#top") == 2
        for url in ("http://a.example/", "http://a.example/000002x", "http://z.example/", "?"):
            with pytest.raises(KeyError):
                network.id(url)
        for node in (-1, 4):
            with pytest.raises(IndexError, match="no node"):
                network.successors(node)


def test_a_graph_without_urls_or_with_unordered_ones(tmp_path):
    with Network.open(write(tmp_path / "a", 2, [(1, 0)])) as network:
        assert (network.has_urls, network.successors(1)) == (False, [0])
        with pytest.raises(RecrawlError, match="without URLs"):
            network.url(0)
    with Network.open(write(tmp_path / "b", 2, [], ["http://z.example/", "ü"])) as network:
        assert (network.id("http://z.example"), network.id("ü")) == (0, 1)


def test_any_cut_and_any_changed_byte_is_an_error(small):
    whole = small.read_bytes()
    cut = [whole[:size] for size in range(len(whole))]
    changed = [whole[:n] + bytes([whole[n] ^ 16]) + whole[n + 1 :] for n in range(len(whole))]
    for content in [*cut, *changed, whole + whole]:
        small.write_bytes(content)
        with pytest.raises(NetworkFileError, match=r"a\.rcg"), Network.open(small) as network:
            list(network.edges()), list(network.urls())


def test_only_the_first_call_for_predecessors_reads_the_file(tmp_path):
    sources = range(0, 40_000, 7)
    path = write(tmp_path / "a", 40_000, [(source, end) for source in sources for end in (0, 9)])
    with Network.open(path) as network:
        assert network.predecessors(1) == []
        path.write_bytes(b"")
        assert network.predecessors(0) == network.predecessors(9) == list(sources)
        with pytest.raises(IndexError):
            network.predecessors(-1)


def test_one_node_is_read_without_the_other_blocks(tmp_path):
    path = write(tmp_path / "a", 40_000, [(0, 1), (39_999, 2)])
    content = bytearray(path.read_bytes())
    content[20] ^= 1
    path.write_bytes(content)
    with Network.open(path) as network:
        assert network.successors(39_999) == [2]
        with pytest.raises(NetworkFileError, match="block 0"):
            network.verify()


@pytest.mark.parametrize(
    ("edges", "urls"),
    [
        ([(1, 0), (0, 1)], None),
        ([(0, 1)] * 2, None),
        ([(0, 2)], None),
        ([], ["a"]),
        ([], ["a\n", "b"]),
    ],
)
def test_the_writer_refuses_what_it_could_not_give_back(tmp_path, edges, urls):
    with pytest.raises(ValueError, match=r"(?i)edge|URL"):
        write(tmp_path / "a", 2, edges, urls)
    assert not list(tmp_path.iterdir())
