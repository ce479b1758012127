"""Each measure against igraph, NetworkX or a planted answer."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from recrawl import analysis
from recrawl.analysis import matrices
from recrawl.analysis.power_law import power_law
from tests.graphs import biclique, clique, network_of, weblike

SIZE = 600


@pytest.fixture(params=[1, 2])
def net(request, tmp_path, monkeypatch):
    if request.param == 2:
        monkeypatch.setattr(matrices, "_EDGES_PER_SLAB", 300)
    urls = [f"http://h{node % 9}.example/{node}" for node in range(SIZE)]
    return network_of(tmp_path, SIZE, weblike(SIZE, request.param), urls)


def simple(net):
    return net.to_igraph().as_undirected().simplify()


def distance(scores, expected):
    values = [expected.get(n, 0) for n in range(SIZE)] if isinstance(expected, dict) else expected
    return np.abs(scores - values).sum()


@pytest.mark.parametrize("damping", [0, 0.5, 0.85, 0.99])
def test_pagerank(net, damping):
    scores = analysis.pagerank(net, damping=damping).scores
    assert distance(scores, net.to_igraph().pagerank(damping=damping)) < 1e-8


def test_pagerank_keeps_within_its_tolerance(net):
    rough, fine = (analysis.pagerank(net, tolerance=tolerance) for tolerance in (1e-3, 1e-15))
    assert 1e-6 < distance(rough.scores, fine.scores) < 1e-3


@pytest.mark.parametrize("dangling", ["jump", "uniform", "stay"])
def test_pagerank_with_preferred_pages(net, dangling):
    graph, options = net.to_networkx(), {}
    if dangling == "uniform":
        options["dangling"] = dict.fromkeys(graph, 1)
    elif dangling == "stay":
        graph.add_edges_from([(node, node) for node in graph if not graph.out_degree(node)])
    expected = nx.pagerank(graph, personalization={3: 1, 50: 1}, tol=1e-14, max_iter=999, **options)
    preferred = [3, 3, "HTTP://h5.example/50#top"]
    scores = analysis.pagerank(net, dangling=dangling, preferred=preferred).scores
    assert distance(scores, expected) < 1e-7


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"damping": 1}, ValueError),
        ({"dangling": "STAY"}, ValueError),
        ({"preferred": []}, ValueError),
        ({"preferred": [SIZE]}, KeyError),
        ({"preferred": ["http://other.example/"]}, KeyError),
        ({"preferred": np.array([False])}, TypeError),
        ({"preferred": [0.5]}, TypeError),
        ({"preferred": {0: 0.5}}, TypeError),
        ({"preferred": "http://h0.example/0"}, TypeError),
    ],
)
def test_bad_arguments(tmp_path, arguments, error):
    with pytest.raises(error):
        analysis.pagerank(network_of(tmp_path, 1, [], ["http://h0.example/0"]), **arguments)


def test_hits(net):
    found, (hubs, authorities) = analysis.hits(net), nx.hits(net.to_networkx(), tol=1e-12)
    assert found.converged
    assert distance(found.hubs, hubs) + distance(found.authorities, authorities) < 1e-6


def test_hits_on_a_base_set(net):
    graph, roots = net.to_networkx(), [1, 300]
    base = {*roots, *(other for root in roots for other in nx.all_neighbors(graph, root))}
    hubs, authorities = nx.hits(graph.subgraph(base), tol=1e-12)
    found = analysis.hits(net, roots=roots)
    assert found.base_set == len(base) < SIZE / 4
    assert distance(found.hubs, hubs) + distance(found.authorities, authorities) < 1e-6


def test_a_root_s_in_links_can_be_capped(tmp_path):
    net = network_of(tmp_path, 102, [(0, 101), *biclique(range(1, 101), [0])])
    assert analysis.hits(net, roots=[0], root_in_links=5).base_set == 7


@pytest.mark.parametrize(("fans", "shares"), [(200, [0.5, 0.5]), (201, [0, 1])])
def test_hits_between_groups_that_tie_or_nearly_do(tmp_path, fans, shares):
    edges = biclique(range(2, 202), [0]) + biclique(range(202, 202 + fans), [1])
    found = analysis.hits(network_of(tmp_path, 500, edges))
    assert found.authorities[:2] == pytest.approx(shares, abs=1e-6)


def test_components(net):
    found = analysis.components(net)
    for mode, numbers in (("strong", found.strong), ("weak", found.weak)):
        expected = sorted(net.to_igraph().components(mode), key=lambda c: (-len(c), min(c)))
        assert [np.flatnonzero(numbers == n).tolist() for n in range(numbers.max() + 1)] == expected


def test_a_planted_bowtie(tmp_path):
    parts = {
        "in": [(0, 1), (1, 5)],
        "core": [(5, 6), (6, 7), (7, 5)],
        "out": [(7, 2), (2, 3)],
        "tubes": [(0, 8), (8, 9), (9, 3)],
        "tendrils": [(1, 10), (11, 2), (12, 10), (8, 4)],
        "disconnected": [(13, 14), (14, 13), (15, 15)],
    }
    found = analysis.components(network_of(tmp_path, 17, itertools.chain(*parts.values())))
    expected = "in in out out tendrils core core core tubes tubes" + " tendrils" * 3
    names = [analysis.BOWTIE_PARTS[part] for part in found.bowtie]
    assert names == expected.split() + ["disconnected"] * 4
    assert found.bowtie_sizes == Counter(names)


def test_degrees(net):
    found, graph = analysis.degrees(net), net.to_igraph()
    assert found.in_degrees.tolist() == graph.indegree()
    assert found.out_degrees.tolist() == graph.outdegree()


def test_a_planted_power_law_is_found_and_accepted():
    rng = np.random.default_rng(1)
    tail = rng.zipf(2.3, 400_000)
    fit = power_law(np.append(tail[tail >= 6], rng.integers(0, 6, 9000)), seed=0)
    assert fit.alpha == pytest.approx(2.3, abs=0.03)
    assert 6 <= fit.xmin <= 12
    assert fit.verdict == "plausible"


def test_other_distributions_are_not_taken_for_power_laws():
    rng = np.random.default_rng(0)
    fit = power_law(rng.lognormal(1, 1.3, 300_000).round().astype(int), seed=0)
    assert fit.verdict == "log_normal"
    assert fit.log_normal.sigma == pytest.approx(1.3, abs=0.3)
    assert power_law(rng.poisson(9, 100_000), seed=0).verdict == "short_tail"
    lumpy = rng.zipf(2.0, 20_000)
    assert power_law(2 ** np.log2(lumpy).astype(int), seed=0).verdict != "plausible"
    assert power_law(np.full(1000, 7), seed=0) is None


def test_clustering(net):
    found, graph = analysis.clustering(net), simple(net)
    assert found.local == pytest.approx(graph.transitivity_local_undirected(mode="zero"))
    assert found.average == pytest.approx(graph.transitivity_avglocal_undirected(mode="zero"))
    assert found.transitivity == pytest.approx(graph.transitivity_undirected())
    assert found.triangles == len(graph.list_triangles()) > 50


def test_exact_distances(net):
    found, graph = analysis.distances(net), net.to_igraph()
    pairs = np.array([0] + [count for _, _, count in graph.path_length_hist().bins()])
    within = pairs.cumsum() / pairs.sum()
    assert not found.is_sampled
    assert found.mean_interval is None
    assert found.mean == pytest.approx(graph.average_path_length())
    assert found.longest == graph.diameter()
    assert within[int(found.effective_diameter)] < 0.9 <= within[int(found.effective_diameter) + 1]
    assert found.reachable_share == pytest.approx(pairs.sum() / SIZE / (SIZE - 1))


def test_sampled_distances_are_seeded_and_their_intervals_hold(tmp_path):
    net = network_of(tmp_path, 2000, weblike(2000, 3))
    exact = analysis.distances(net)
    samples = [analysis.distances(net, distance_sources=100, seed=seed) for seed in range(100)]
    assert samples[0] == analysis.distances(net, distance_sources=100) != samples[1]
    for name in ("mean", "effective_diameter"):
        intervals = [getattr(sample, f"{name}_interval") for sample in samples]
        assert 85 <= sum(low <= getattr(exact, name) <= high for low, high in intervals) < 100


def test_the_random_graph_is_like_networkx_s(tmp_path):
    graph = nx.gnm_random_graph(400, 4000, seed=1, directed=True)
    found = analysis.random_graph(network_of(tmp_path, 400, clique(range(90))[:4000]))
    assert found.clustering == pytest.approx(nx.average_clustering(graph.to_undirected()), rel=0.1)
    assert found.distances.mean == pytest.approx(nx.average_shortest_path_length(graph), rel=0.02)


def test_core_numbers_and_the_groups_edges(net):
    found, graph = analysis.dense_groups(net, min_group=5), simple(net)
    assert found.core_numbers.tolist() == graph.coreness()
    members = np.concatenate([group.nodes for group in found.groups])
    assert len(set(members)) == len(members)
    for group in found.groups:
        part = graph.subgraph(group.nodes.tolist())
        assert part.is_connected()
        assert part.ecount() == group.edges > len(group.nodes) >= 5
    assert found.groups[0].density >= max(graph.coreness()) / 2


def test_planted_dense_groups_are_found_though_they_touch(tmp_path):
    planted = [list(range(first, first + size)) for first, size in ((100, 40), (300, 25), (9, 16))]
    edges = [*weblike(SIZE, 4), (100, 300), (301, 9), *itertools.chain(*map(clique, planted))]
    net = network_of(tmp_path, SIZE, edges)
    found = analysis.dense_groups(net, max_groups=3).groups
    assert [group.nodes.tolist() for group in found] == planted
    assert all(len(group.nodes) >= 30 for group in analysis.dense_groups(net, min_group=30).groups)


def cores_of(net, **arguments):
    cores = analysis.bipartite_cores(net, **arguments).cores
    return [(core.fans.tolist(), core.centres.tolist()) for core in cores]


def test_planted_bipartite_cores(tmp_path):
    planted = [([*range(200, 260)], [*range(400, 408)]), ([*range(250, 270)], [*range(500, 505)])]
    popular = biclique(range(2, SIZE, 3), [1])
    edges = [*weblike(SIZE, 5), *popular, *itertools.chain(*(biclique(*core) for core in planted))]
    net = network_of(tmp_path, SIZE, edges)
    assert cores_of(net, min_fans=15, min_centres=4) == planted
    assert cores_of(net)[0] == planted[0]
    assert cores_of(net, min_fans=61) == cores_of(net, min_fans=30, min_centres=9) == []


@pytest.mark.parametrize(("fans", "centres"), [(1, 1), (2, 2), (3, 2), (2, 4), (3, 3), (4, 4)])
@pytest.mark.parametrize("seed", range(4))
def test_trawling_against_brute_force(tmp_path, fans, centres, seed):
    graph = nx.gnp_random_graph(16, 0.15 + 0.1 * seed, seed=seed, directed=True)
    found = cores_of(network_of(tmp_path, 16, graph.edges), min_fans=fans, min_centres=centres)
    exists = any(
        len(set.intersection(*(set(graph.pred[centre]) for centre in chosen))) >= fans
        for chosen in itertools.combinations(graph, centres)
    )
    assert bool(found) == exists
    for its_fans, its_centres in found:
        assert len(its_fans) >= fans
        assert len(its_centres) >= centres
        assert set(its_fans) == set.intersection(*(set(graph.pred[n]) for n in its_centres))
        assert set(its_centres) == set.intersection(*(set(graph.succ[n]) for n in its_fans))


def test_a_menu_is_no_bipartite_core_unless_asked_for(tmp_path):
    urls = [f"http://{'site' if node < 30 else node}.example/{node}" for node in range(40)]
    menu, farm = ([*range(5, 30)], [*range(5)]), ([*range(30, 36)], [*range(36, 40)])
    net = network_of(tmp_path, 40, biclique(*menu) + biclique(*farm), urls)
    assert cores_of(net) == [farm]
    assert cores_of(net, trawl_links="all") == [menu, farm]
    assert cores_of(network_of(tmp_path, 40, biclique(*menu), urls)) == [menu]
