"""Results that must not outlive what they were made from. test_freshness.py has the rule."""

import pytest

from recrawl import RecrawlError
from recrawl.storage import views
from tests.archives import writing
from tests.identity.sites import Sites, article, build, edges, nodes, suspects
from tests.identity.test_suspects import missing
from tests.runs.test_previous import next_job
from tests.simulated.server import Reply, hang_up, page, redirect

A, B = "http://a.example", "http://b.example"
SOFT = {f"{A}/": article("a", "/dead", f"{B}/"), f"{A}/*": missing(), f"{B}/": article("b")}
LISTED = [f"{A}/", f"{A}/dead", f"{B}/"]


def test_a_longer_list_for_archives_is_identified_anew(job):
    records = [
        writing.page(f"{A}/", f"{B}/d"),
        writing.page("https://b.example/d", head="One page"),
        writing.page("https://b.example/d/", head="Quite another"),
    ]
    writing.save(job, "one.warc", records)
    listed = [f"{A}/", "https://b.example/d", "https://b.example/d/"]
    assert not edges(writing.build(job, urls=listed, network_identity="page"))
    writing.build(job, urls=[*listed, f"{B}/d"])
    assert edges(job) == {(f"{A}/", "https://b.example/d")}


def test_a_previous_crawl_that_has_grown_is_refused(job, web):
    writing.save(job, "one.warc", [writing.page(f"{A}/")])
    old = writing.build(job).workdir.root
    new = next_job(job, web).build([f"{A}/"], previous=old)
    writing.save(job, "two.warc", [writing.page(f"{B}/")])
    writing.build(job)
    with pytest.raises(RecrawlError, match="has other pages than when"):
        new.build(previous=old)
    assert new.build().results().keys() == {f"{A}/"}


@pytest.mark.parametrize("refusal", [Reply(status=403), redirect("http://portal.example/", 302)])
def test_refetch_makes_the_checks_again(job, web, refusal):
    web.stand_in = lambda request: (
        refusal if request.host == "a.example" and "robots" not in request.url else None
    )
    pages = SOFT | {f"{A}/": article("a", "/dead", "http://bit.ly/x")}
    pages |= {"http://bit.ly/x": redirect(f"{B}/"), "http://portal.example/": article("portal")}
    build(job, web, pages, LISTED)
    web.stand_in = lambda _: None
    job.build(refetch="host = 'a.example'")
    assert suspects(job) == {f"{A}/dead": "soft_404"}
    assert edges(job) == {(f"{A}/", f"{B}/")}

    web.pages["http://bit.ly/x"] = Reply(status=404)
    assert not edges(job.build(refetch=f"url = '{A}/'"))


@pytest.mark.parametrize(("status", "unchecked"), [(403, 1), (451, 1), (404, 0)])
def test_a_refusal_is_no_answer_to_a_made_up_url(job, web, status, unchecked):
    build(job, web, {f"{A}/": article("a"), f"{A}/*": Reply(status=status)}, [f"{A}/"])
    tallies = dict(job.sql("FROM stored.tallies"))
    assert tallies.get("unchecked_hosts", 0) == unchecked


@pytest.mark.parametrize("condition", ["true", "depth = 0"])
def test_refetch_drops_the_discovered_pages_that_nothing_links_to(job, web, condition):
    web.pages |= {f"{A}/": page("/old"), f"{A}/old": page("/older"), f"{A}/older": redirect("/end")}
    web.pages |= {f"{A}/end": page(), f"{A}/new": page()}
    assert len(nodes(job.build([f"{A}/"], depth=3))) == 4
    web.pages[f"{A}/"] = page("/new")
    assert job.build(refetch=condition).results().keys() == {f"{A}/", f"{A}/new"}


def test_refetch_drops_those_pages_after_it_has_made_checks(job, web, monkeypatch):
    monkeypatch.setattr(views, "_SMALL", -1)  # Small tables are loaded, and outlive their files.
    pages = {f"{A}/": article("home", "/old"), f"{A}/old": article("old")}
    build(job, web, pages, [f"{A}/"], depth=2)
    web.pages = Sites({f"{A}/": article("home", "/new."), f"{A}/new": article("new")})
    assert edges(job.build(refetch="depth = 0")) == {(f"{A}/", f"{A}/new")}
    assert f"{A}/old" not in job.results()


def test_a_host_that_is_down_keeps_its_verdicts_through_refreshes(job, web):
    build(job, web, SOFT, LISTED)
    web.is_away = "a.example".__eq__
    for name in ("second", "third"):
        old, job = job, next_job(job, web, name)
        build(job, web, SOFT, LISTED, previous=old.workdir.root, accept_failures="true")
        assert suspects(job) == {f"{A}/dead": "soft_404"}
        assert job.network() == old.network()
        assert not job.sql("FROM edge_changes")


def test_a_refresh_follows_a_site_that_has_gone_over_to_https(job, web):
    def site(origin):
        return {f"{origin}/": article("a", "/x"), f"{origin}/x": article("x"), f"{B}/": page(A)}

    listed = [f"{A}/", f"{A}/x", f"{B}/"]
    build(job, web, site(A), listed)
    web.stand_in = lambda request: hang_up if request.url.startswith(A) else None
    pages = site("https://a.example")
    new = build(next_job(job, web), web, pages, listed, previous=job.workdir.root)
    assert nodes(new) == pages.keys()
    assert new.network() == build(next_job(job, web, "fresh"), web, pages, listed).network()
    assert not new.sql("FROM pages WHERE stale")


def test_a_setting_of_the_analysis_leaves_the_date_of_the_crawl(job, web):
    web.pages[f"{A}/"] = page()
    ended = job.build([f"{A}/"]).run.manifest.finished
    assert job.build(analysis_damping=0.5).run.manifest.finished == ended
    assert job.build(network_redirects="merge").run.manifest.finished > ended
