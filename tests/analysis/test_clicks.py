"""Click depth, paths, and what the report makes of a network's size."""

import random
from urllib.parse import urljoin

import networkx
import pytest
from selectolax.lexbor import LexborHTMLParser

from recrawl import Network
from recrawl.analysis.stage import Measure, columns
from tests.analysis.test_stage import analysed
from tests.driving import carry_out, run_recrawl
from tests.exchange.test_package import packed, read_back
from tests.graphs import as_lines, imported, weblike
from tests.simulated.server import page, redirect


def clicks(workdir):
    found = columns(carry_out([Measure("clicks")], workdir), "clicks")["clicks"].tolist()
    with Network.open(workdir.network_file) as net:
        return {url.partition("://")[2]: it for url, it in zip(net.urls(), found, strict=True)}


def test_each_kind_of_site_has_its_home_page(job, web):
    pages = {
        # The domain leads to a language's page, and a subdomain is no second home.
        "www.a.example/en/": (0, "one", "http://news.a.example/", "http://b.example/"),
        "www.a.example/en/one": (1, "two"),
        "www.a.example/en/two": (2,),
        "www.a.example/en/orphan": (-1, "behind", "./"),
        "www.a.example/en/behind": (-1,),
        "news.a.example/": (1,),
        # A way through another site does not count.
        "b.example/index.html": (
            0,
            "http://www.a.example/en/orphan",
            "http://www.a.example/en/two",
        ),
        "blog.c.example/": (0, "post"),
        "blog.c.example/post": (1,),
        "d.example/docs/3/a.html": (1,),
        "d.example/docs/3/index.html": (0, "a.html", "z/"),
        "d.example/docs/3/z/": (1,),
        "wiki.d.example/": (0,),
        "g.example/?p=1": (1,),
        "g.example/index.jsp": (0, "/?p=1"),
        "e.example/alone/": (-1,),
        "f.example/x": (-1, "y"),
        "f.example/y": (-1,),
        "host.example/": (0, "@owl/post"),
        "host.example/@owl": (0, "@owl/list"),
        "host.example/@owl/list": (1, "post"),
        "host.example/@owl/post": (2,),
    }
    for name, (_, *links) in pages.items():
        web.pages[f"http://{name}"] = page(*links, head=f"<title>{name}</title>")
    web.pages["http://a.example/"] = redirect("http://www.a.example/en/")
    (sites := job.folder / "sites.csv").write_text("prefix\nhost.example/@owl\n")
    job.build(web.pages, network_identity="page", checks="off", sites_file=sites)
    assert clicks(job.workdir) == {name: depth for name, (depth, *_) in pages.items()}


def test_a_site_that_is_entered_below_its_root_begins_there(job, web, tmp_path):
    start = "http://www.a.example/en/"
    web.pages |= {start: page("one", "/de/", "http://shop.a.example/"), f"{start}one": page("two")}
    web.pages |= {f"{start}two": page(), "http://www.a.example/de/": page()}
    web.pages |= {"http://shop.a.example/": page(), "http://b.example/": redirect("/docs/a")}
    web.pages |= {"http://b.example/docs/a": page("/b"), "http://b.example/b": page()}
    job.build([start, "http://b.example/"], network_identity="page", checks="off", depth=3)
    found = clicks(job.workdir)
    assert found == {
        "shop.a.example/": 1,
        "www.a.example/de/": 1,
        "www.a.example/en/": 0,
        "www.a.example/en/one": 1,
        "www.a.example/en/two": 2,
        "b.example/b": 1,
        "b.example/docs/a": 0,
    }
    assert clicks(read_back(packed(job.workdir), tmp_path / "copy")) == found


@pytest.mark.parametrize(
    ("listed", "links"),
    [
        (["a.example/en/index.html", "a.example/en/x"], ["one", "two"]),
        (["a.example/en/welcome.html", "a.example/x"], ["one", "/de/two"]),
        (["lab.a.example/", "lab.a.example/x"], ["one", "http://a.example/", "//b.a.example/"]),
    ],
    ids=["in a folder", "in no folder", "on a subdomain"],
)
def test_neither_a_listed_orphan_nor_a_discovered_host_is_the_home_page(job, web, listed, links):
    home, orphan = urls = [f"http://{name}" for name in listed]
    others = [urljoin(home, link) for link in links]
    web.pages |= {home: page(*links), orphan: page(), others[0]: page(home)}
    web.pages |= {url: page(head=f"<title>{url}</title>") for url in others[1:]}
    job.build(urls, network_identity="page", checks="off", depth=2)
    expected = {home: 0, orphan: -1} | dict.fromkeys(others, 1)
    assert clicks(job.workdir) == {url.removeprefix("http://"): it for url, it in expected.items()}


def test_an_imported_home_page_may_be_spelt_in_any_way(tmp_path):
    homes = ["www.a.example", "b.example", "c.example:8080", "d.example/INDEX.html", "e.example./"]
    urls = [f"http://{it}" for home in homes for it in (home, f"{home.split('/')[0]}/x")]
    nodes = "id,url\n" + "".join(f"{n},{url}\n" for n, url in enumerate(urls))
    workdir = imported(tmp_path, as_lines([(n, n + 1) for n in range(0, 10, 2)]), nodes)
    carry_out([Measure("clicks")], workdir)
    assert columns(workdir, "clicks")["clicks"].tolist() == [0, 1] * 5


def test_a_path_is_a_shortest_one(tmp_path):
    choose = random.Random(1).randrange
    graph = networkx.DiGraph((choose(40_000), choose(40_000)) for _ in range(90_000))
    with Network.open(imported(tmp_path, as_lines(graph.edges)).network_file) as net:
        lengths = networkx.shortest_path_length(graph, start := max(graph, key=graph.out_degree))
        ends = [start, max(lengths, key=lengths.get), *(choose(39_000) for _ in range(30))]
        assert {end in lengths for end in ends} == {True, False}
        for end in ends:
            path = net.path(start, end)
            assert len(path) == lengths.get(end, -1) + 1
            assert not path or (
                (path[0], path[-1]) == (start, end) and networkx.is_path(graph, path)
            )
        with pytest.raises(IndexError):
            net.path(0, -1)


def test_the_ends_of_a_path_may_be_urls(tmp_path):
    workdir = imported(tmp_path, "http://a.example/ http://b.example/")
    with Network.open(workdir.network_file) as net:
        assert (net.path("https://www.a.example", 1), net.path("http://b.example/", 0)) == (
            [0, 1],
            [],
        )
        with pytest.raises(KeyError):
            net.path("http://c.example/", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edges", "present", "absent"),
    [
        ([(n, n + 200) for n in range(15)], "mean little", "power law|diameter|Bow-tie|Hub|Dense"),
        ([(n, n + 200) for n in range(200)], "Mean distance|too few", "diameter|bow-tie|exponent"),
        (
            [(n, n + k) for n in range(200) for k in range(1, 2 + (n % 9 == 0) + (n % 4 == 0))],
            "too few",
            "exponent|Power law",
        ),
        (weblike(3000, 1), "The bow-tie|Effective diameter|exponent|Power law|Hub", "mean little"),
    ],
    ids=["15 edges", "pairs", "few degrees", "a web"],
)
def test_the_report_has_only_what_means_something(tmp_path, edges, present, absent):
    analysed(workdir := imported(tmp_path, as_lines(edges)))
    report = LexborHTMLParser(workdir.report_file.read_text())
    text = report.css_first("main").text().partition("Method")[0]
    assert [it for it in present.split("|") if it not in text] == []
    assert [it for it in absent.split("|") if it in text] == []
    links = [link.attributes["href"] for link in report.css("header nav a")]
    assert links == [f"#{heading.id}" for heading in report.css("h2")]


@pytest.mark.slow
def test_the_report_of_an_audit_leads_with_its_broken_links(job, web):
    home = "http://a.example/"
    web.pages |= {home: page("one", "lost", "%3Cb%3E"), f"{home}one": page("lost")}
    job.build([home], depth=2)
    assert (
        "`ranks` is empty" in run_recrawl("sql", "--workdir", job.workdir.root, "FROM ranks").stderr
    )
    analysed(job.workdir)
    found = LexborHTMLParser(job.workdir.report_file.read_text())
    assert found.css_first("h2").id == "broken"
    assert "3 links to 2 URLs" in found.css_first("#broken + p").text()
    cells = [it.text() for it in found.css("#broken + p + table td")]
    assert (cells[:3], len(cells)) == ([f"{home}lostOn {home}", "404", "2"], 6)


@pytest.mark.slow
def test_the_report_s_rot_leaves_out_the_entries_of_unknown_fate(job, web):
    web.pages["http://a.example/"] = page("lost")
    job.build(["http://a.example/", "http://a.example/lost", "http://b.example/lost", "nonsense"])
    analysed(job.workdir)
    report = LexborHTMLParser(job.workdir.report_file.read_text())
    assert report.css_first("#rot").text() == "66.7% of the entries with a known fate are dead"
