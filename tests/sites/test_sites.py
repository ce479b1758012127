"""Which site a URL belongs to, and what a link counts for."""

import json

import duckdb
import networkx as nx
import openpyxl
import pandas as pd
import pytest

from recrawl import RecrawlError
from recrawl.cli.summary import summary
from recrawl.exchange.exports import export_step
from recrawl.web import native
from tests.driving import Job, carry_out
from tests.graphs import imported, rows
from tests.simulated.server import Reply, page, redirect

A = "http://a.example/"
TABLE = [("prefix", "site", "leaning", "since"), ("a.example/x", "Ann's", "left", 2001)]
TABLE += [("b.example", "Bö; b", "", 1999), ("c.example", "Ann's", "left", 2001)]


def cites(job, web, links, listed=(), table=None, **given):
    """The number of links from one page to each site."""
    web.pages[A] = page(*links)
    if table:
        (given.setdefault("sites_file", job.folder / "sites.csv")).write_text(table)
    job.build([A, *listed], **{"network_identity": "page", "sites_cited_by": 1} | given)
    return dict(job.sql("SELECT target, links FROM site_links WHERE source = 'a.example'"))


def test_the_longest_prefix_of_whole_segments_wins(job, web, capsys):
    expected = {
        "https://www.host.example/@ann": "Ann",
        "http://host.example:81/@Ann/post?x": "Ann",
        "http://host.example/@ann?page=2": "Ann",
        "http://host.example/@ann/guests/1": "Guests",
        "http://host.example/@anna": "Host",
        "http://m.host.example/@ann": "Host",
        "http://deep.news.b.example/": "News",
        "http://goodnews.b.example/": "b.example",
        "http://face.example/profile.php?id=7&ref=x": "Seven",
        "http://face.example/profile.php?id=77": "face.example",
        "http://müller.example/Köln/1": "Müller",
        "http://host.example/%40ann/9": "Ann",
        "http://one.example/1": "Both",
        "http://two.example/2": "Both",
        "http://x.github.io/": "x.github.io",
        "http://news.bbc.co.uk./": "bbc.co.uk",
    }
    table = """prefix,site
        HTTPS://www.host.example/@ann/,Ann
        host.example/@ann/guests,Guests
        host.example,Host
        *.news.b.example,News
        face.example/profile.php?id=7,Seven
        müller.example/Köln,Müller
        host.example/@an,Ann
        "one.example/*, two.example/index.html",Both
    """
    sites = [*expected.values()]
    assert cites(job, web, expected, table=table) == {site: sites.count(site) for site in sites}
    assert "matches 1 of the prefixes in sites.file: host.example/@an." in capsys.readouterr().err


def test_a_site_without_pages_joins_only_if_it_is_the_user_s_or_cited_enough(job, web):
    links = ["http://b.example/", "http://c.example/"]
    assert cites(job, web, links, sites_cited_by="none") == {}
    assert cites(job, web, links, table="prefix\nc.example", sites_cited_by=2) == {"c.example": 1}
    assert cites(job, web, links, sites_file="none") == {"b.example": 1, "c.example": 1}


def test_a_link_counts_for_where_it_is_known_to_lead(job, web):
    web.pages |= {
        f"{A}out": redirect("http://b.example/gone"),
        "http://bit.ly/x": redirect("http://c.example/unlisted"),
        "http://sold.example/x": redirect("http://seller.example/?domain=sold.example"),
        "http://seller.example/?domain=sold.example": Reply(
            "This domain is for sale: sold.example"
        ),
    }
    wrapped = "https://www.google.com/url?q=https%3A%2F%2Fd.example%2F"
    listed = [f"{A}out", "http://sold.example/x"]
    found = cites(job, web, [*listed, "http://bit.ly/x", wrapped], listed)
    assert found == dict.fromkeys(["b.example", "c.example", "d.example", "sold.example"], 1)


@pytest.mark.parametrize(
    ("redirects", "link", "site"),
    [
        ({"old.example/": "new.example/en/"}, "blog.old.example/x", "new.example"),
        ({"www.old.example/x": "new.example/x"}, "old.example/y", "new.example"),
        ({"ann.blogs.example/": "new.example/"}, "ann.blogs.example/x", "new.example"),
        # None of these shows that the link's own site has moved.
        ({"ann.blogs.example/": "new.example/"}, "bob.blogs.example/x", "blogs.example"),
        ({"doi.example/10.1/x": "new.example/paper"}, "doi.example/10.2/y", "doi.example"),
        (
            {"hub.example/": "new.example/", "hub.example/x": "b.example/"},
            "hub.example/y",
            "hub.example",
        ),
        ({"doi.example/1/x": "new.example/doi/1/x"}, "doi.example/2/y", "doi.example"),
        ({"a.example/x": "new.example/x"}, "www.a.example/y", None),
    ],
)
def test_a_site_that_has_moved_is_one_site(job, web, redirects, link, site):
    for old, new in redirects.items():
        web.pages |= {f"http://{old}": redirect(f"http://{new}"), f"http://{new}": page(head=new)}
    found = cites(job, web, [f"http://{link}"], [f"http://{old}" for old in redirects])
    assert found == ({site: 1} if site else {})


def test_the_user_s_site_keeps_its_name_on_a_platform(job, web, capsys):
    web.pages["http://ann.example/"] = redirect("http://host.example/@ann")
    web.pages["http://host.example/@ann"] = page()
    links = ["http://ann.example/x", "http://host.example/@ann/y", "http://host.example/@bob"]
    found = cites(job, web, links, ["http://ann.example/"], "prefix,site\nann.example,Ann")
    assert found == {"Ann": 2, "host.example": 1}
    assert "prefixes" not in capsys.readouterr().err


@pytest.mark.parametrize("blog", ["host.example/@dead", "dead.host.example/"])
def test_a_deleted_blog_does_not_become_its_platform(job, web, blog):
    web.pages |= {
        f"http://{blog}": redirect("http://host.example/"),
        "http://host.example/": page(),
    }
    table = f"prefix,site\n{blog},Dead"
    found = cites(job, web, ["http://host.example/@bob"], [f"http://{blog}"], table)
    assert found == {"host.example": 1}


def test_a_page_counts_once_for_all_hosts_of_a_site(job, web):
    cites(job, web, [f"http://{host}b.example/{n}" for host in ("", "x.", "y.") for n in (1, 2)])
    assert job.sql("FROM site_links") == [("a.example", "b.example", 6, 1)]


def _saved(folder, form):
    frame, path = pd.DataFrame(TABLE[1:], columns=TABLE[0]), folder / f"sites.{form}"
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in [("My sites",), (), *TABLE]:
            book.active.append(row)
        book.save(path)
    elif form == "parquet":
        duckdb.from_df(frame).to_parquet(str(path))
    elif form.startswith("json"):
        frame.to_json(path, orient="records", lines=form == "jsonl")
    else:
        frame.to_csv(
            path,
            index=False,
            **{"txt": {"sep": "\t", "encoding": "utf-16"}}.get(form, {"sep": ";"}),
        )
    return path


@pytest.mark.parametrize("form", ["csv", "csv.gz", "txt", "xlsx", "parquet", "json", "jsonl"])
def test_the_file_may_have_any_form(tmp_path, form):
    edges = "http://a.example/x/1 http://b.example/\nhttp://c.example/ http://b.example/\n"
    workdir = imported(tmp_path, edges, sites_file=_saved(tmp_path, form))
    assert sorted(rows(workdir, "SELECT * EXCLUDE (fetched) FROM sites")) == [
        ("Ann's", 2, 0, "left", 2001),
        ("Bö; b", 1, 1, None, 1999),
    ]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("name,party\nAnn,left\n", "needs a header with the columns prefix and site"),
        ("prefix,site\nb.example,B\nnot one,Ann\n", "line 3 has 'not', which is no prefix"),
        (
            "prefix,site\nb.example,B\nwww.b.example/,C\n",
            "lines 2 and 3 give the prefix .* two sites",
        ),
        ("prefix,site,x\nb.example,B,1\nc.example,B,2\n", "give the site B two values for x"),
        ("prefix,site,x,x\nb.example,B,1,2\n", "two columns have the name 'x'"),
        ("prefix,site\nb.example,B\nc.example,C\nd.example,D, E\n", "line 4 has too many cells"),
    ],
)
def test_a_faulty_file_is_refused_before_any_request(job, web, table, words):
    with pytest.raises(RecrawlError, match=f"sites.file, .*{words}"):
        cites(job, web, [], table=table)
    assert not web.log


def test_the_user_s_words_stay_text(tmp_path):
    name = "a \"b\" <c> 'd' {0}"
    record = {"prefix": "a.example", "site": "=cmd<&", name: "@x", "Pages": "007", "=e": 1.5}
    (file := tmp_path / "sites.json").write_text(json.dumps([record]))
    workdir = imported(tmp_path, "http://a.example/ http://b.example/\n", sites_file=file)
    exports = [export_step(format, "site") for format in ("csv", "graphml")]
    carry_out(exports, workdir)
    row = pd.read_csv(exports[0].files(workdir)[1], dtype=str).set_index("Label").loc["'=cmd<&"]
    assert (row[name], row["user_Pages"], row["user_=e"]) == ("'@x", "007", "1.5")

    nodes = nx.read_graphml(exports[1].files(workdir)[0]).nodes.values()
    assert [node["site"] for node in nodes if node.get(name) == "@x"] == ["=cmd<&"]


def test_discovery_stays_within_the_sites_of_the_list(job, web):
    inside = ["http://host.example/@ann/1", "http://ann.example/", "http://x.ann.example/"]
    outside = ["http://host.example/@bob", "http://host.example/", "http://b.example/"]
    web.pages[start := "http://host.example/@ann"] = page(*inside, *outside)
    table = "prefix,site\nhost.example/@ann,Ann\nhost.example/@bob,Bob\n"
    (file := job.folder / "sites.csv").write_text(table)
    given = {"depth": 1, "scope": "site", "sites_file": file}
    assert {*job.build([start], **given).results()} == {start, inside[0]}
    file.write_text(f"{table}ann.example,Ann\n")
    assert {*job.build(**given).results()} == {start, *inside}


def test_discovery_follows_a_site_onto_a_platform_and_no_further(job, web):
    web.pages |= {A: redirect(home := "http://host.example/@ann"), home: page("@ann/1", "@bob")}
    (file := job.folder / "sites.csv").write_text("prefix,site\na.example,Ann\n")
    job.build([A], depth=2, scope="site", sites_file=file)
    assert {*job.results()} == {A, home, f"{home}/1"}


@pytest.mark.parametrize("header", ["id,leaning,year", "site,leaning,year", "name,leaning,year"])
def test_a_node_file_may_have_names_alone(tmp_path, header):
    workdir = imported(
        tmp_path, "source,target,weight\nB,A,2\n", f"{header}\nB,left,1\nA,right,2\n"
    )
    assert rows(workdir, "SELECT site, leaning, year FROM sites") == [
        ("A", "right", 2),
        ("B", "left", 1),
    ]
    assert rows(workdir, "FROM site_links") == [("B", "A", 2, None)]


def test_unknown_positions_are_named_and_a_refresh_brings_them(job, web, monkeypatch, tmp_path):
    whole = page("http://b.example/", headers={"ETag": '"1"'})
    web.pages[A] = lambda it: (Reply(status=304) if "if-none-match" in it.headers else whole)(it)
    with monkeypatch.context() as patched:
        patched.setattr(native, "compiled", None)
        with pytest.raises(RecrawlError, match="needs recrawl's compiled part"):
            job.build([A], network_position="content")
        job.build([A], sites_cited_by=1)
    assert job.sql("SELECT position FROM links") == [(None,)]
    assert "left out 1 link whose position is unknown" in summary(
        job.build(network_position="content").run
    )
    assert job.sql("FROM site_links") == []
    for name, status in (("second", 200), ("third", 304)):
        old, job = job.workdir.root, Job(tmp_path / name, web)
        job.build([A], previous=old, sites_cited_by=1)
        assert job.sql("SELECT status, position FROM pages, links") == [(status, "content")]
        assert job.sql("FROM site_links") == [("a.example", "b.example", 1, 1)]


@pytest.mark.parametrize(
    ("edges", "weights"),
    [
        ("source,target,weight\n0,1,2\n0,1,0.5\n1,0,\n", [(0, 1, 2.5), (1, 0, 1)]),
        ("0 1 3\n1 0 4\n", [(0, 1, 3), (1, 0, 4)]),
        ("source,target,type,weight\n0,1,Undirected,2\n", [(0, 1, 2), (1, 0, 2)]),
        ("0 1 1217567877\n1 0 1217573801\n", []),
        ("source,target,weight\n0,1,-1\n1,0,1\n", []),
    ],
)
def test_an_import_keeps_its_weights(tmp_path, edges, weights):
    workdir = imported(tmp_path, edges, "id,name,community\n0,Ann,a\n1,Bob,b\n")
    assert rows(workdir, "FROM edges") == [(0, 1), (1, 0)]
    assert rows(workdir, "FROM weights") == weights
    assert rows(workdir, "SELECT site, user_community FROM sites") == [("Ann", "a"), ("Bob", "b")]
    carry_out([export := export_step("parquet", "page")], workdir)
    tables = [rows(workdir, f"FROM '{file}'") for file in export.files(workdir)]
    assert tables[0] == (weights or [(0, 1), (1, 0)])
    assert [row[-1] for row in tables[1]] == ["a", "b"]
