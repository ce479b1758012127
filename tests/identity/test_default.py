"""Which identity a workdir has, and how the user's own spellings find its pages."""

import pytest

from recrawl import Network
from recrawl.cli.summary import summary
from tests.driving import Job
from tests.graphs import imported
from tests.identity.sites import Sites, article, edges, nodes
from tests.simulated.server import page, redirect

A = "https://www.a.example"
PAGES = {
    "http://a.example/": redirect(f"{A}/"),
    f"{A}/": article("a", "/b/?utm_source=x", "/dead"),
    f"{A}/b/": article("b"),
    f"{A}/*": article("Page not found", text="Sorry"),
}
LISTED = ["http://a.example/", f"{A}/b/", f"{A}/dead"]


@pytest.fixture
def usual(tmp_path, web):
    def new(name="first"):
        (job := Job(tmp_path / name, web)).is_usual = True
        return job

    web.pages = Sites(PAGES)
    return new


def identity(job):
    return job.run.settings.network.identity


def test_a_new_workdir_has_pages_and_says_what_it_has_folded_and_dropped(usual):
    job = usual().build(LISTED)
    assert (nodes(job), edges(job)) == ({f"{A}/", f"{A}/b/"}, {(f"{A}/", f"{A}/b/")})
    assert (
        "Folded   1 URL: 1 HTTP redirect\n"
        "Matched  1 link target: 1 tracking or session parameter\n"
        "Dropped  1 URL: 1 soft 404\n"
    ) in summary(job.run)


def test_a_workdir_keeps_its_identity_and_a_refresh_takes_it(usual):
    old = usual().crawl(LISTED, network_identity="url")
    assert nodes(old.build()) == {*LISTED, f"{A}/"}
    previous = old.workdir.root
    assert usual("same").build(LISTED, previous=previous).network() == old.network()
    paged = usual("paged").crawl(LISTED, previous=previous, network_identity="page").proceed()
    assert identity(usual("again").write_list(LISTED).begin(previous=paged.workdir.root)) == "page"


@pytest.mark.parametrize("redirects", ["keep", "merge"])
def test_redirects_alone_imply_urls(usual, redirects):
    assert identity(usual().write_list(LISTED).begin(network_redirects=redirects)) == "url"
    both = usual("both").write_list(LISTED)
    both.begin(network_redirects=redirects, network_identity="page")
    assert identity(both.begin(network_redirects=redirects)) == "page"
    other = {"keep": "merge", "merge": "keep"}[redirects]
    assert identity(both.begin(network_redirects=other)) == "url"


def test_bare_pages_all_stay_nodes(usual, web):
    paths = ["/", "/a", "/A", "/a.html", "/b/", "/c?id=1", "/c?id=2", "/c?id=3", "/d", "/e"]
    listed = [f"http://site{n}.example{path}" for n in range(4) for path in paths]
    web.pages = Sites(dict.fromkeys(listed, page("http://site0.example/", head="Hello, world")))
    assert nodes(usual().build(listed)) == set(listed)


@pytest.mark.parametrize("is_in_order", [True, False])
def test_an_id_is_found_under_another_spelling_if_one_node_fits(tmp_path, is_in_order):
    urls = [f"{A}/", f"{A}/d/index.html?q=1", "http://b.example/x", "https://b.example/x"]
    lines = [f"{n} {url}" for n, url in enumerate(urls if is_in_order else urls[::-1])]
    workdir = imported(tmp_path, "0 1\n2 3\n", "\n".join(lines))
    with Network.open(workdir.network_file) as network:
        meant = {
            "http://a.example": urls[0],
            "https://a.example/index.html": urls[0],
            "http://a.example/d/?q=1": urls[1],
            "http://b.example/x": urls[2],
        }
        unmeant = ["http://www.b.example/x", f"{A}/d/", f"{A}/d?q=1", f"{A}/index.php", "a"]
        found = network.ids([*meant, *unmeant])
        assert {url: network.url(node) for url, node in found.items()} == meant
        with pytest.raises(KeyError):
            network.id(unmeant[0])
