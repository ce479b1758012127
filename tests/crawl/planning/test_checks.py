from collections import Counter

import pytest

from recrawl.cli.summary import summary
from recrawl.crawl.planning.checks import steps
from recrawl.crawl.planning.plan import plan_round
from tests.identity.sites import Sites, article, build, edges, nodes, suspects
from tests.simulated.server import Reply, hang_up, redirect, text

A, B, TWIN = "http://a.example", "http://b.example", "https://b.example"
PAGES = {
    f"{A}/": article("a", "https://bit.ly/1", "/moved"),
    f"{A}/moved": Reply("<script>location = '/new'</script>"),
    f"{A}/new": article("new", f"{B}/"),
    f"{A}/*": redirect("/"),
    f"{B}/robots.txt": hang_up,
    f"{TWIN}/": article("b", "/deeper"),
    f"{TWIN}/deeper": article("deeper"),
    "https://bit.ly/1": redirect(f"{B}/"),
}
LISTED = [f"{A}/", f"{A}/moved", f"{A}/dead", f"{B}/"]


def kinds(job):
    return Counter(kind for (kind,) in job.sql("SELECT kind FROM checks"))


def test_on_a_finished_workdir_the_flag_sends_only_checks(job, web):
    build(job, web, PAGES, LISTED, network_identity="url", delay=0.02)
    by_url, funnel = job.workdir.network_file.read_bytes(), job.sql("FROM funnel")
    assert sorted(web.requested()) == sorted(LISTED[:3])

    web.log.clear()
    job.build(network_identity="page", delay=0.02)
    assert (
        "Checks to make: 1 made-up URL, 1 https twin, 1 script target, 1 short link."
        in job.workdir.log_file.read_text()
    )
    assert sorted(web.requested()) == [
        url for (url,) in job.sql("SELECT url FROM checks ORDER BY 1")
    ]
    assert kinds(job) == {"made_up": 2, "https_twin": 1, "script_target": 1, "short_link": 1}
    assert all(
        "/recrawl-" in url for (url,) in job.sql("SELECT url FROM checks WHERE kind = 'made_up'")
    )
    assert web.shortest_gap() >= 0.02
    assert nodes(job) == {f"{A}/", f"{A}/new", f"{TWIN}/"}
    assert job.results().keys() == {*LISTED, f"{A}/new", f"{TWIN}/"}
    assert job.sql("SELECT sum(count) FROM funnel WHERE unit = 'url'") == [(6,)]

    web.log.clear()
    assert job.build(network_identity="url").workdir.network_file.read_bytes() == by_url
    assert set(job.sql("FROM funnel WHERE unit = 'url'")) - set(funnel) == {
        ("graph", "url", "check", 2)
    }
    assert len(nodes(job.build(network_identity="page", seed=1))) == 3
    assert not web.log


def test_robots_and_exclusions_hold_for_checks(job, web):
    (job.folder / "exclude.txt").write_text("bit.ly\n")
    rules = {f"{A}/robots.txt": text("User-agent: *\nDisallow: /recrawl")}
    build(
        job, web, PAGES | rules, LISTED, exclude=job.folder / "exclude.txt", exclude_urls="^https"
    )
    assert sorted(web.requested()) == sorted([*LISTED[:3], f"{A}/new"])
    assert not suspects(job)
    assert {outcome for outcome, _ in job.results().values()} == {"ok", "redirect", "unreachable"}


def test_the_links_are_searched_for_short_ones_again_only_if_the_pages_change(job, web):
    home = "https://bit.ly/"  # A shortener's own page has short links within its origin.
    pages = {home: article("home", "/1"), f"{A}/": article("a", f"{home}2", "/3")}
    build(job, web, pages, [home, f"{A}/"])
    assert sorted(job.sql("FROM stored.short_links")) == [(f"{home}1", 1), (f"{home}2", 1)]
    [part] = job.workdir.parts("short_links")
    made_at = part.stat().st_mtime_ns
    job.build(retries=9)
    assert part.stat().st_mtime_ns == made_at

    web.pages[f"{A}/"] = article("a", f"{home}4")
    job.build(refetch=f"url = '{A}/'")
    assert sorted(job.sql("FROM stored.short_links")) == [(f"{home}1", 1), (f"{home}4", 1)]
    assert f"{home}4" in web.requested()


def test_under_a_cap_the_most_linked_short_links_are_looked_up(job, web):
    short = [f"https://bit.ly/{n}" for n in range(4)]
    pages = {f"http://s{n}.example/": article(str(n), *short[n:]) for n in range(4)}
    build(job, web, pages, list(pages), max_pages_per_host=2)
    assert [url for url in web.requested() if url in short] == [short[3], short[2]]
    assert kinds(job) == {"made_up": 4, "short_link": 2}
    assert kinds(job.build(max_pages_per_host=9, max_pages=7)) == {"made_up": 4, "short_link": 3}


@pytest.mark.slow
def test_a_check_that_redirects_without_end_is_given_up(job, web):
    pages = {f"{A}/": article("a"), f"{A}/*": lambda r: redirect(r.url + "x")(r)}
    build(job, web, pages, [f"{A}/"], max_redirects=3)
    assert kinds(job) == {"made_up": 3}
    assert nodes(job) == {f"{A}/"}


@pytest.mark.slow
def test_a_twin_counts_no_more_once_its_url_answers(job, web):
    pages = {
        f"{A}/": article("a"),
        f"{TWIN}/moves": article("moves"),
        f"{TWIN}/stays": article("stays"),
    }
    listed = [f"{A}/", f"{B}/moves", f"{B}/stays"]
    build(job, web, pages | dict.fromkeys(listed[1:], hang_up), listed)
    assert nodes(job) == {f"{A}/", f"{TWIN}/moves", f"{TWIN}/stays"}

    web.pages = Sites(pages | {listed[1]: redirect(f"{TWIN}/moves"), listed[2]: article("http")})
    healed = {f"{A}/", f"{TWIN}/moves", f"{B}/stays"}
    assert nodes(job.build(retry_unreachable=True)) == healed
    assert nodes(job.build(network_identity="url")) == healed | {f"{B}/moves"}


def test_discovery_goes_on_from_the_pages_that_checks_find(job, web):
    build(job, web, PAGES, [f"{A}/", f"{B}/"], depth=1)
    assert nodes(job) == {f"{A}/", f"{A}/new", f"{TWIN}/", f"{TWIN}/deeper"}
    assert (f"{A}/new", f"{TWIN}/") in edges(job)
    assert max(Counter(web.requested()).values()) == 1


@pytest.mark.slow
def test_a_sample_and_a_partial_network_count_no_check_as_pending(job, web):
    build(job, web, PAGES, LISTED, sample=2)
    assert job.run.manifest.pending == 2
    assert job.build(partial=True).run.manifest.pending == 2
    assert nodes(job.build()) == {f"{A}/", f"{A}/new", f"{TWIN}/"}


def test_a_host_that_has_given_a_true_404_for_a_page_gets_no_made_up_url(job, web):
    pages = {f"{A}/": article("a"), f"{B}/": article("b")}
    build(job, web, pages, [*pages, f"{A}/gone.html", f"{B}/gone.png"])
    assert job.sql("SELECT web.host_of(url) FROM checks") == [("b.example",)]


@pytest.mark.parametrize(("least", "made"), [(0.001, 8), (0.131, 10)])
def test_checks_get_a_tenth_of_the_crawl_s_time_and_the_most_useful_go_first(
    job, web, monkeypatch, least, made
):
    monkeypatch.setattr(steps, "LEAST_SECONDS", least)
    short = [f"https://bit.ly/{n}" for n in range(30)]
    pages = {f"{A}/{n}": article(str(n), *short[n:]) for n in range(30)}
    build(job, web, pages, [*pages, *(f"{A}/gone{n}" for n in range(75))])
    assert {url for (url,) in job.sql("SELECT url FROM checks")} == set(short[-made:])
    assert f"left out checks: {30 - made} short links. --crawl-checks on" in summary(job.run)
    assert kinds(job.build(checks="on")) == {"short_link": 30}
    assert "left out" not in summary(job.run)


@pytest.mark.parametrize(("delay", "hops", "requests"), [(0, 1, 24), (0, 3, 24), (0.04, 1, 6)])
def test_a_shortener_s_own_delay_and_redirects_count(job, web, monkeypatch, delay, hops, requests):
    monkeypatch.setattr(steps, "LEAST_SECONDS", 0.301)
    short = [f"https://bit.ly/{n}" for n in range(50)]
    pages = {url + "x" * n: redirect(url + "x" * (n + 1)) for url in short for n in range(hops - 1)}
    pages["https://bit.ly/robots.txt"] = text(f"User-agent: *\nCrawl-delay: {delay}")
    build(job, web, pages | {f"{A}/": article("a", *short)}, [f"{A}/", f"{A}/gone"])
    assert kinds(job) == {"short_link": requests}


def test_a_round_of_checks_does_not_wait_long_for_retries(job, web):
    web.pages[f"{A}/"] = article("a")
    job.crawl([f"{A}/"]).begin(network_identity="page", retry_delay=60)
    assert plan_round(job.run).retry_delay * (1 + 2) < 20


def test_a_sample_projects_the_checks(job, web):
    pages = {f"http://s{n}.example/": article(str(n), f"https://bit.ly/{n}") for n in range(20)}
    build(job, web, pages, list(pages), sample=5).with_database()
    assert "Checks     up to 40 more requests, or as many as fit into a further 1m" in summary(
        job.run
    )


def test_discovery_asks_for_no_known_copy_and_follows_no_false_page(job, web):
    spellings = ["/p?utm_source=x", "/p", "/p?PHPSESSID=1", "/index.html", "https://a.example/"]
    parked = article("", "/ad1", "/ad2", title="This domain is for sale", text="Buy this domain")
    pages = {
        f"{A}/": article("a", *spellings, "/dead", "/q", "/q?fbclid=1"),
        f"{A}/p": article("p", "/p?gclid=2"),
        f"{A}/q": Reply(status=410),
        f"{A}/q?fbclid=1": article("q", f"{B}/deep"),
        f"{A}/dead": article("", "dead/more", title="Page not found", text="Sorry"),
        f"{B}/*": parked,
    }
    build(job, web, pages, [f"{A}/", f"{B}/"], depth=3)
    assert job.results().keys() == {*pages.keys() - {f"{B}/*"}, f"{B}/"}
    assert edges(job) == {(f"{A}/", f"{A}/p"), (f"{A}/", f"{A}/q?fbclid=1")}
    assert "URLs as copies" in summary(job.run)
    assert f"{A}/index.html" in job.build(network_identity="url").results()
