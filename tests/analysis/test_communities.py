"""Sites, their communities and their map."""

import base64
import itertools
import math
import random
import sys
from collections import Counter
from xml.etree import ElementTree

import igraph
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from selectolax.lexbor import LexborHTMLParser

from recrawl import Network, analysis
from recrawl.analysis import sites
from recrawl.analysis.map import layout
from tests.analysis.test_stage import HOSTILE, analysed
from tests.graphs import as_lines, clique, imported, network_of, rows

SVG = "{http://www.w3.org/2000/svg}"


def planted(sizes, seed):
    """Sites of three pages. Returns the URLs, the edges and each domain's group."""
    rng = random.Random(seed)
    groups = [group for group, size in enumerate(sizes) for _ in range(size)]
    rng.shuffle(groups)
    urls = [
        f"http://{p}.s{site}.example/" for site in range(len(groups)) for p in ("www", "a", "b")
    ]
    edges = [
        (3 * one + rng.randrange(3), 3 * other + rng.randrange(3))
        for one, other in itertools.permutations(range(len(groups)), 2)
        if rng.random() < (7 / sizes[groups[one]] if groups[one] == groups[other] else 0.002)
    ]
    return urls, edges, {f"s{site}.example": group for site, group in enumerate(groups)}


def partition(pairs):
    members = {}
    for site, group in pairs:
        members.setdefault(group, set()).add(site)
    return sorted(map(sorted, members.values()))


@pytest.mark.parametrize("seed", range(3))
def test_planted_communities_are_found_exactly(tmp_path, seed):
    urls, edges, truth = planted([80, 60, 50, 40, 30, 30, 20, 12], seed)
    with network_of(tmp_path, len(urls), edges, urls) as net:
        found = analysis.communities(net, seed=seed)
    assert partition(zip(found.sites, found.community, strict=True)) == partition(truth.items())
    assert np.bincount(found.community)[1:].tolist() == [80, 60, 50, 40, 30, 30, 20, 12]
    links = Counter((source // 3, target // 3) for source, target in set(edges))
    weights = [1 + math.log(count) for count in links.values()]
    expected = igraph.Graph([*links]).modularity(found.community, weights)
    assert found.modularity == pytest.approx(expected)


def test_a_link_in_every_footer_does_not_outweigh_all_others(tmp_path):
    urls = [f"http://s{n}.example/" for n in range(24)] + [
        f"http://s0.example/{n}" for n in range(99)
    ]
    edges = [
        pair for start in (0, 12) for pair in itertools.permutations(range(start, start + 12), 2)
    ]
    edges += [(page, 12) for page in range(24, 123)]
    with network_of(tmp_path, len(urls), edges, urls) as net:
        found = analysis.communities(net)
        assert found.community.tolist() == [1] * 12 + [2] * 12
        assert found.links[0, 12] == 99
        assert analysis.communities(net, resolution=30).community.max() > 2


def test_the_seed_decides(tmp_path):
    rng = random.Random(0)
    edges = [(rng.randrange(300), rng.randrange(300)) for _ in range(900)]
    with network_of(tmp_path, 300, edges) as net:
        first, again, other = (analysis.communities(net, seed=n).community for n in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


MANY = [f"http://{p}.s{n}.example/" for n in range(20) for p in "ab"]
MANUAL = [f"https://a.example/3/{p}/{n}/x.html" for p in ("c", "faq", "lib") for n in range(99)]


@pytest.mark.parametrize(
    ("names", "level", "first", "count"),
    [
        (MANY, "domain", "s0.example", 20),
        (MANY[:38], "host", "a.s0.example", 38),
        (MANY[:8:2], "domain", "s0.example", 4),
        (MANUAL, "folder", "a.example/3/c/", 3),
        (MANUAL + MANY[::2], "folder", "a.example/3/c/", 23),
        ([f"http://a.example/docs/{n}" for n in range(30)], "page", "http://a.example/docs/0", 30),
        (["WWW.A.example.", "HTTP://B.example:81", "no host"], "domain", "a.example", 2),
        (["Ann", "", "tom.green"], "page", "Ann", 3),
    ],
    ids=["domains", "few", "as few hosts", "one site", "with strays", "flat", "spellings", "names"],
)
def test_what_a_site_is(tmp_path, names, level, first, count):
    with network_of(tmp_path, len(names), [(0, 1)], names) as net:
        found = analysis.communities(net)
    assert (found.level, found.sites[0], len(found.sites)) == (level, first, count)


def test_the_pages_of_a_large_graph_are_sites_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr(sites, "MOST_PAGE_EDGES", 2)
    with network_of(tmp_path, 3, clique(range(3))) as net:
        assert analysis.communities(net)[:2] == ("none", [])
        assert analysis.communities(net, sites="page").community.tolist() == [1, 1, 1]


@pytest.mark.slow
def test_sites_that_leiden_has_no_room_for_join_their_communities(tmp_path, monkeypatch):
    module, given = sys.modules[analysis.communities.__module__], []
    monkeypatch.setattr(module, "MOST_PAIRS", 600)
    leiden = module._leiden
    monkeypatch.setattr(module, "_leiden", lambda m, *rest: given.append(m) or leiden(m, *rest))
    urls, edges, truth = planted([60, 60, 60, 60], 0)
    with network_of(tmp_path, len(urls), edges, urls) as net:
        found = analysis.communities(net)
    assert 580 < given[0].nnz / 2 <= 600 < found.links.nnz / 2
    assert partition(zip(found.sites, found.community, strict=True)) == partition(truth.items())


def circles(workdir):
    root = ElementTree.parse(workdir.map_file).getroot()
    return {c.get("data-site"): c.attrib for c in root.iter(f"{SVG}circle") if c.get("data-site")}


def test_the_view_and_the_map(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MOST_SITES", 100)
    urls, edges, truth = planted([50, 40, 30], 0)
    workdir = imported(
        tmp_path, as_lines(edges), as_lines(enumerate([*urls, "alone.example", "x"]))
    )
    totals = analysed(workdir)
    truth["alone.example"] = 3
    assert partition(rows(workdir, "SELECT site, community FROM communities")) == partition(
        truth.items()
    )
    assert (totals["communities"], totals["lone_sites"]) == (3, 1)
    summed = """
        SELECT domain, any_value(community), count(*), round(own.pagerank, 12) AS rank
        FROM ranks JOIN nodes USING (id) JOIN stored.site_ranks AS own ON site = domain
        WHERE level = 'domain' GROUP BY ALL ORDER BY rank DESC
    """
    ranked = rows(workdir, summed)
    stored = "SELECT site, community, pages, round(pagerank, 12) FROM communities"
    assert sorted(rows(workdir, stored)) == sorted(ranked)
    leaders = [site for site, community, *_ in ranked if community == 2][:3]
    assert rows(workdir, "SELECT DISTINCT name FROM communities WHERE community = 2") == [
        (", ".join(leaders),)
    ]

    drawn = circles(workdir)
    assert [*drawn] == [site for site, *_ in ranked[:100]]
    x, y, r = (np.array([float(c[key]) for c in drawn.values()]) for key in ("cx", "cy", "r"))
    assert (r / r[0]) ** 2 == pytest.approx([s[3] / ranked[0][3] for s in ranked[:100]], abs=0.02)
    apart, pairs = pdist(np.column_stack([x, y])), np.triu_indices(100, 1)
    assert (apart > r[pairs[0]] + r[pairs[1]]).all()
    groups = np.array([truth[site] for site in drawn])
    is_within = groups[pairs[0]] == groups[pairs[1]]
    assert apart[is_within].mean() < apart[~is_within].mean() / 2
    assert len({(truth[site], circle["fill"]) for site, circle in drawn.items()}) == 3
    assert len({circle["fill"] for circle in drawn.values()}) == 3

    assert "The other 21 domains and their links are left out" in totals["map"]
    assert "for want of a host: 1 node" in totals["map"]
    picture = workdir.map_file.read_bytes()
    saved = LexborHTMLParser(workdir.report_file.read_text()).css_first("a[download]")
    assert base64.b64decode(saved.attributes["href"].partition(",")[2]) == picture
    workdir.map_file.unlink()
    analysed(workdir)
    assert workdir.map_file.read_bytes() == picture


@pytest.mark.slow
@pytest.mark.parametrize("level", ["domain", "host", "folder", "page", "none"])
def test_the_view_has_the_names_that_the_function_gives(tmp_path, level):
    names = [
        "http://www.a.example./x/y/z?a/b",
        "HTTP://A.example",
        "B.example",
        f"x{HOSTILE}\uffff",
    ]
    names += [f"http://c.example/{HOSTILE}/", "http://b\xfccher.example/a/"]
    nodes = "".join(f"{node}\t{name}\n" for node, name in enumerate(names))
    workdir = imported(tmp_path, as_lines(clique(range(6))), nodes, analysis_sites=level)
    analysed(workdir)
    with Network.open(workdir.network_file) as net:
        expected = analysis.communities(net, sites=level).sites
    assert sorted(rows(workdir, "SELECT site FROM communities")) == sorted(zip(expected))
    assert len(circles(workdir)) == len(expected) if expected else not workdir.map_file.exists()
