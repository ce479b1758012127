"""The network of a generated web equals its truth."""

import random
from collections import Counter
from contextlib import closing
from itertools import product

import pytest

from recrawl import Network
from tests.driving import Job
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Reply, Web, page, redirect


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    model = GeneratedWeb(seed=1)
    with closing(Web()) as web:
        model.serve_on(web)
        yield model, web, Job(tmp_path_factory.mktemp("job"), web).crawl(model.listed, lanes=2)


def funnel(job, unit):
    rows = job.sql("SELECT reason, sum(count) FROM funnel WHERE unit = ? GROUP BY reason", unit)
    return Counter(dict(rows))


@pytest.mark.parametrize(
    ("nodes", "redirects", "links"),
    list(product(["reached", "list"], ["keep", "merge"], ["all", "cross-site"])),
)
def test_every_network_setting_gives_the_true_network(crawled, nodes, redirects, links):
    model, web, job = crawled
    requests = len(web.log)
    job.build(network_nodes=nodes, network_redirects=redirects, network_links=links)
    urls, edges, link_counts = model.truth(nodes, redirects, links)

    assert len(edges) > 100
    assert job.network() == (urls, edges)
    assert job.sql("SELECT url FROM nodes ORDER BY id") == [(url,) for url in urls]
    assert job.sql("FROM edges ORDER BY ALL") == edges
    assert len(web.log) == requests

    found = funnel(job, "link")
    assert {reason: found[reason] for reason in link_counts} == link_counts
    assert found.total() == model.references()
    assert funnel(job, "url").total() == len(model.wanted())
    assert funnel(job, "url")["node"] == len(urls)
    with Network.open(job.workdir.network_file) as network:
        assert [network.id(url) for url in urls] == list(range(len(urls)))


def test_every_url_has_its_outcome_and_was_requested_once(crawled):
    model, web, job = crawled
    outcomes = model.outcomes()
    assert set(outcomes.values()) == {"ok", "redirect", "gone", "blocked", "unreachable"}
    assert {url: outcome for url, (outcome, _) in job.results().items()} == outcomes
    attempts = {"blocked": 0, "unreachable": 3}
    assert Counter(web.requested()) == +Counter(
        {url: attempts.get(outcome, 1) for url, outcome in outcomes.items()}
    )


@pytest.mark.parametrize(("seed", "max_redirects"), [(2, 0), (3, 1)])
@pytest.mark.slow
def test_hops_off_the_list_are_limited(job, web, seed, max_redirects):
    model = GeneratedWeb(seed)
    model.listed = model.listed[::2]
    model.serve_on(web)
    job.build(model.listed, max_redirects=max_redirects, lanes=3)
    assert model.wanted(max_redirects) < model.wanted()
    assert set(job.results()) == model.wanted(max_redirects)
    assert job.network() == model.truth(max_redirects=max_redirects)[:2]


def test_bytes_do_not_depend_on_lanes_or_list_order(crawled, tmp_path):
    model, _, job = crawled
    job.build(network_nodes="reached", network_redirects="keep", network_links="all")
    with closing(Web()) as web:
        model.serve_on(web)
        shuffled = random.Random(0).sample(model.listed, len(model.listed))
        other = Job(tmp_path, web).build(shuffled, lanes=1, connections=3)
    assert other.workdir.network_file.read_bytes() == job.workdir.network_file.read_bytes()


def test_hops_are_the_shortest_distance_whatever_came_first(job, web):
    web.pages |= {
        "http://a.example/": redirect("/1"),
        "http://a.example/1": redirect("/2"),
        "http://a.example/2": redirect("/3"),
        "http://a.example/3": page(),
        "http://slow.example/": Reply(status=301, headers={"Location": "//a.example/2"}, wait=0.3),
    }
    job.build(["http://a.example/", "http://slow.example/"], max_redirects=2)
    assert "http://a.example/3" in job.network()[0]


def test_ids_follow_the_key_and_not_the_url(job, web):
    in_order = [
        "http://127.0.0.1/",
        "http://[::1]:81/",
        "https://a.example:9/",
        "http://a.example:9/x",
        "http://a.example/x",
        "http://a.example:100/x",
        "https://a.example/x",
        "http://a.example/x!",
        "http://a.example/x?q",
        "http://a-b.example/",
        "http://www.a.example/",
        "http://b.example/",
    ]
    web.pages |= dict.fromkeys(in_order, page())
    assert job.build(sorted(in_order)).network()[0] == in_order


def test_a_list_of_dead_pages_gives_an_empty_network(job):
    assert job.build(["http://a.example/"]).network() == ([], [])
