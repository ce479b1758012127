"""What is built on the network of pages, and what tells of it."""

import json

import pytest

from recrawl.analysis import stage as analysis
from recrawl.cli import main
from recrawl.cli.summary import summary
from recrawl.errors import RecrawlError
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.inspection.why import why
from recrawl.search import indexing
from tests.driving import Job, carry_out
from tests.identity.sites import article, build, edges, nodes, prose
from tests.simulated.server import Reply, hang_up, redirect, text

A, B = "https://a.example", "https://b.example"
OLD_A, OLD_B = "http://a.example", "http://b.example"


def cached(body):
    def reply(request):
        is_known = request.headers["If-None-Match"] == '"1"'
        Reply("" if is_known else body, 304 if is_known else 200, {"ETag": '"1"'})(request)

    return reply


PAGES = {
    f"{OLD_A}/": redirect(f"{A}/"),
    f"{A}/": cached(
        f"<title>Home</title>{prose(1)} <a href={OLD_B}/index.html>zebra</a> <a href=/dead>yak</a>"
        f"<a href={OLD_B}/>b</a>"
    ),
    f"{OLD_A}/dead": redirect(f"{A}/dead"),
    f"{A}/old": redirect("/new"),
    f"{A}/new": article("new", "/"),
    f"{A}/app": Reply("<script src=app.js></script>"),
    f"{A}/gone.png": Reply(status=404),
    f"{A}/robots.txt": text("User-agent: *\nDisallow: /banned"),
    f"{A}/*": redirect("/"),
    f"{OLD_B}/robots.txt": hang_up,
    f"{B}/": cached(f"<title>Twin</title>{prose(2)} <a href={OLD_A}/dead>yak</a>"),
}
LISTED = [f"{OLD_A}/", f"{OLD_A}/dead", f"{OLD_B}/"]
LISTED += [f"{A}/{name}" for name in ("old", "app", "gone.png", "banned")]


def test_the_summary_and_why_tell_of_aliases_and_suspects(job, web):
    build(job, web, PAGES, LISTED)
    assert (
        "What became of the list's 7 entries\n"
        "  1  alive: 1 needs_script\n"
        "  3  moved: 2 respelled, 1 same_domain\n"
        "  2  dead: 1 not_found, 1 soft_404\n"
        "  1  unknown: 1 robots_ban\n"
    ) in summary(job.run)
    assert "1 page would need scripts" in summary(job.run)

    def story(url):
        return " ".join(why(job.workdir, url).split())

    assert f"Alias of {B}/ (https twin) Node none: it stands for node 3" in story(f"{OLD_B}/")
    assert f"Alias of {B}/ (spelling)" in story(f"{OLD_B}/index.html")
    assert f"Aliases {OLD_B}/ (https twin) {OLD_B}/index.html (spelling) Node 3" in story(f"{B}/")
    assert "Links in 2 links found, 1 edge" in story(f"{B}/")
    dead, home = story(f"{A}/dead"), story(f"{A}/")
    assert f"Suspect soft_404: is sent where a made-up URL is the made-up URL {A}/recrawl" in dead
    assert "Node none: network.drop has the kind soft_404" in dead
    assert f"1 kept as edges: {OLD_B}/" in home
    assert f"1 external, soft_404: {A}/dead" in home
    assert "1 to the same node as another link" in home
    [(made_up,), _] = job.sql("SELECT url FROM checks WHERE kind = 'made_up'")
    assert "requested only as a check" in story(made_up)


def test_without_checks_the_summary_says_what_it_lacks(job, web):
    build(job, web, PAGES, LISTED, checks="off")
    assert "crawl.checks is off, and no made-up URL was answered on 1 host" in summary(job.run)


@pytest.mark.slow
def test_analysis_and_search_know_pages(job, web, capsys):
    (roots := job.folder / "roots.txt").write_text(f"{OLD_B}/\n")
    build(job, web, PAGES, LISTED, store_text=True, analysis_preferred=roots)
    carry_out([*analysis.STAGES, *indexing.STAGES], job.workdir)
    assert job.sql("SELECT arg_max(url, pagerank) FROM ranks") == [(f"{B}/",)]
    report = job.workdir.report_file.read_text()
    assert "1 not_found, 1 soft_404" in report
    assert "A node is a page with all its URLs" in report

    def found(word):
        assert main(["search", "--workdir", str(job.workdir.root), "--json", word]) == 0
        return {result["url"] for result in json.loads(capsys.readouterr().out)}

    assert found("anchor:zebra") == {f"{B}/"}
    assert found("anchor:yak OR anchor:zebra") == {f"{B}/"}


@pytest.mark.slow
def test_a_refresh_gives_the_same_pages_from_304s(job, web, tmp_path):
    build(job, web, PAGES, LISTED)
    new = Job(tmp_path / "new", web)
    new.build(LISTED, previous=job.workdir.root, network_identity="page", retries=0)
    assert new.workdir.network_file.read_bytes() == job.workdir.network_file.read_bytes()
    assert {new.results()[url][1] for url in (f"{A}/", f"{B}/")} == {"not_modified"}
    assert new.sql("FROM edge_changes") == []
    assert new.sql("FROM page_changes WHERE change IN ('added', 'removed')") == []


def test_the_graph_is_rebuilt_only_if_what_decides_the_pages_has_changed(job, web):
    build(job, web, PAGES, LISTED)
    (job.workdir.checkpoints / "identity.json").unlink()
    built = job.workdir.network_file.stat().st_mtime_ns
    job.build()
    assert IDENTIFY_PAGES.is_done(job.run)
    assert job.workdir.network_file.stat().st_mtime_ns == built

    assert (f"{B}/", f"{A}/") not in edges(job)
    job.build(network_drop="none")
    assert (f"{B}/", f"{A}/") in edges(job)


def test_patterns_and_the_list_choose_among_the_nodes(job, web):
    late = article("late", head='<meta http-equiv=refresh content="60; url=/new">')
    pages = PAGES | {f"{A}/late": late}
    build(job, web, pages, [f"{OLD_A}/", f"{OLD_B}/", f"{A}/late"], network_nodes="list")
    assert nodes(job) == {f"{A}/", f"{B}/", f"{A}/late"}

    web.log.clear()
    job.build(network_nodes="reached", network_include=r"//a\.", network_exclude="late$")
    assert (nodes(job), edges(job)) == ({f"{A}/", f"{A}/new"}, {(f"{A}/new", f"{A}/")})
    assert "network.exclude leaves it out" in why(job.workdir, f"{A}/late")
    assert "network.include leaves it out" in why(job.workdir, f"{B}/")

    job.build(network_identity="url", network_redirects="merge", network_exclude="e/$")
    assert nodes(job) == {f"{A}/late", f"{A}/new"}
    assert dict(job.sql("SELECT reason, count FROM funnel WHERE unit = 'url'")) == {
        "unreachable": 1,
        "check": 1,
        "filtered": 1,
        "chain_ends_in_no_node": 1,
        "node": 2,
    }
    assert not web.log
    with pytest.raises(RecrawlError, match=r"network\.include is '\(', and no regular expression"):
        job.begin(network_include="(")
