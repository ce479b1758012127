import gzip
import random
import subprocess
from contextlib import suppress
from itertools import pairwise

import pytest

from recrawl import RecrawlError
from recrawl.cli.summary import summary
from recrawl.crawl.planning.plan import plan_round
from recrawl.inspection.why import why
from recrawl.storage import scripts
from tests.driving import finish, slow, wait_until
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Reply, page, redirect, text
from tests.tasks.test_kills import kill

A, B = "http://a.example", "http://b.example"


def depths(job):
    return dict(job.sql("SELECT url, depth FROM pages"))


def start_page(model):
    """The one that leads furthest on its own host."""

    def furthest(url):
        model.listed = [url]
        return max(model.discover("unlimited", "host").values())

    return max(model.spots, key=furthest)


def assert_is_true(job, model, depth, scope):
    expected = model.discover(depth, scope)
    assert depths(job) == expected
    assert job.network() == model.truth(wanted=expected)[:2]
    return expected


@pytest.mark.parametrize(
    ("scope", "limits"),
    [("domain", [1, 2]), *(slow(s, [1, 2, "unlimited"]) for s in ("host", "domain", "any"))],
)
def test_each_depth_and_scope_gives_the_true_graph(job, web, scope, limits):
    model = GeneratedWeb(seed=3, size=150)
    model.serve_on(web)
    model.listed = [start_page(model)]
    sizes = []
    for depth in limits:
        job.build(model.listed, depth=depth, scope=scope, lanes=2, retries=0)
        sizes.append(len(assert_is_true(job, model, depth, scope)))
    assert sizes == sorted(set(sizes))
    assert len(web.requested()) == len(set(web.requested()))
    assert job.sql("SELECT url FROM pages WHERE on_list") == [tuple(model.listed)]


@pytest.mark.slow
def test_kills_change_nothing(job, web):
    model = GeneratedWeb(seed=4, size=120)
    model.serve_on(web)
    model.listed = [start_page(model)]
    job.write_list(model.listed)
    rng, given = random.Random(0), {"depth": 3, "scope": "any", "delay": 0.05, "retries": 0}
    for _ in range(3):
        process, requests = job.start("--workers", 2, **given), len(web.log)
        wait_until(lambda: len(web.log) > requests + 8)  # noqa: B023
        with suppress(subprocess.TimeoutExpired):
            process.wait(rng.uniform(0, 0.4))
        kill(process)
    assert finish(job.start(**given)).returncode == 0
    assert_is_true(job, model, 3, "any")
    assert web.shortest_gap() >= 0.05


@pytest.mark.slow
def test_a_shorter_way_that_is_found_later_counts_and_a_narrower_depth_drops_nothing(job, web):
    web.pages |= {f"{A}/": page("/long", "/down"), f"{A}/down": Reply(status=500)}
    web.pages |= {f"{A}/{a}": page(f"/{b}") for a, b in pairwise(["long", "longer", "x", "y", "z"])}
    job.crawl([f"{A}/"], depth=3, retries=0)
    assert (depths(job)[f"{A}/x"], f"{A}/y" in depths(job)) == (3, False)
    job.proceed()

    web.pages[f"{A}/down"] = page("/x")
    found = depths(job.build(retry_unreachable=True))
    assert (found[f"{A}/x"], found[f"{A}/y"], f"{A}/z" in found) == (2, 3, False)
    assert depths(job.build(depth=1)).keys() == found.keys()


@pytest.mark.slow
def test_a_start_page_that_has_moved_takes_its_scope_along_and_other_redirects_do_not(job, web):
    web.pages[f"{A}/"] = redirect(f"{B}/")
    web.pages[f"{B}/"] = page("/out")
    web.pages[f"{B}/out"] = redirect("http://c.example/")
    web.pages["http://c.example/"] = page("/more", f"{B}/back")
    assert depths(job.crawl([f"{A}/"], depth=5, scope="host")) == {
        f"{A}/": 0,
        f"{B}/": 0,
        f"{B}/out": 1,
        "http://c.example/": 1,
        f"{B}/back": 2,
    }


def test_nofollow_stops_discovery_but_keeps_the_links(job, web):
    stops = [
        page("/no", "/", head='<meta name="ROBOTS" content="index, NOFOLLOW">'),
        page("/no", "/", head='<meta name="recrawl" content="none">'),
        page("/no", "/", headers={"X-Robots-Tag": "nofollow\r\nX-Robots-Tag: noarchive"}),
        page("/no", "/", headers={"X-Robots-Tag": "other: noindex, recrawl: nofollow"}),
    ]
    goes_on = [
        page("/yes0", head='<meta name="googlebot" content="nofollow">'),
        page("/yes1", headers={"X-Robots-Tag": "googlebot: noindex, nofollow"}),
        page("/yes2", headers={"X-Robots-Tag": "max-image-preview: none"}),
        Reply('<meta name=robots content=noindex><a rel=nofollow href="/yes3">'),
    ]
    web.pages |= {f"{A}/{n}": reply for n, reply in enumerate(stops + goes_on)}
    job.crawl([f"{A}/", *web.pages], depth=1)
    assert {url for url, depth in depths(job).items() if depth} == {f"{A}/yes{n}" for n in range(4)}
    assert job.links(f"{A}/0") == [f"{A}/", f"{A}/no"]


def test_patterns(job, web):
    web.pages[f"{A}/"] = page("/docs/a", "/docs/b.pdf", "/docs/moved", "/blog/c")
    web.pages[f"{A}/docs/moved"] = redirect("/docs/d.pdf")
    job.crawl([f"{A}/", f"{A}/e.pdf"], depth=2, include_urls="/docs/", exclude_urls=r"\.pdf$")
    assert sorted(web.requested()) == [f"{A}/", f"{A}/docs/a", f"{A}/docs/moved"]
    assert (
        job.results()[f"{A}/e.pdf"] == job.results()[f"{A}/docs/d.pdf"] == ("blocked", "excluded")
    )
    with pytest.raises(RecrawlError, match="no regular expression"):
        job.begin(include_urls="(")


def test_the_budget_and_the_cap_take_the_nearest_pages_and_can_be_raised(job, web):
    for site in (A, B):
        web.pages[f"{site}/"] = page("/b", "/a", "/cc")
        web.pages[f"{site}/a"] = page("/d", "/e")
    job.build([f"{A}/", f"{B}/"], depth=9, max_pages=5)
    assert sorted(web.requested()) == [f"{A}/", f"{A}/a", f"{A}/b", f"{B}/", f"{B}/a"]
    assert "7 URLs by crawl.max_pages," in summary(job.run)
    assert "left out by crawl.max_pages" in why(job.workdir, f"{B}/b")
    job.build(max_pages=99, max_pages_per_host=5)
    paths = ("", "a", "b", "cc", "d")
    assert sorted(web.requested()) == [f"{site}/{path}" for site in (A, B) for path in paths]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"max_pages": 1}, {"max_pages": 99}),
        ({"max_pages_per_host": 1}, {"max_pages_per_host": 99}),
        ({}, {"refetch": "url LIKE '%moved'"}),
    ],
)
def test_old_links_count_once_a_listed_url_brings_their_site_into_scope(job, web, before, after):
    moved = {f"{A}/moved": redirect(f"{B}/")}
    web.pages |= {f"{A}/": page(f"{B}/x"), f"{B}/": page(), f"{B}/x": page("/y")}
    web.pages |= moved if before else {}
    job.crawl([f"{A}/", *moved], depth=3, **before)
    assert f"{B}/x" not in depths(job)
    web.pages |= moved
    job.crawl(**after)
    assert depths(job) == {f"{A}/": 0, f"{A}/moved": 0, f"{B}/": 0, f"{B}/x": 1, f"{B}/y": 2}


class Endless(dict):
    """Pages that `trap` makes up from their URL."""

    def __init__(self, trap, pages):
        super().__init__(pages)
        self._trap = trap

    def get(self, url, default):
        is_real = url in self or "robots" in url
        return super().get(url, default) if is_real else page(*self._trap(url))


def number(url):
    return int("".join(filter(str.isdigit, url)))


def real_site(trap_start):
    names = ["", "news", "about", "team", "history", "archive"]
    pages = {f"{A}/{a}": page(f"/{b}", trap_start) for a, b in pairwise(names)}
    return pages | {f"{A}/archive": page()}


@pytest.mark.parametrize(
    ("first", "trap", "given", "most"),
    [
        slow("/x/", lambda url: ["x/", "y/"], {"max_repeats": 2}, 9),
        ("/cal?day=1", lambda url: [f"?day={3 * number(url) + n}" for n in range(3)], {}, 51),
        slow("/p/1", lambda url: [f"/p/{number(url) + 1}"], {"max_series": 4}, 4),
        slow(
            "/s?id=1",
            lambda url: [f"?id={9 * number(url) + n}" for n in range(9)],
            {"max_pages": 40},
            34,
        ),
    ],
    ids=["repeating path", "calendar", "counter", "sessions"],
)
def test_traps_end_and_leave_the_budget_to_real_pages(job, web, first, trap, given, most):
    web.pages = Endless(trap, real_site(first))
    job.crawl([f"{A}/"], depth="unlimited", **{"max_pages": 300} | given)
    assert set(web.pages) <= set(web.requested())
    assert len(web.requested()) - len(web.pages) == most


@pytest.mark.parametrize(
    ("pattern", "is_calendar"),
    [
        ("/events/2024/jan/{}/", True),
        ("/termine/mai-2024/{}", True),
        ("/2024-05-{:02}.html", True),
        ("/?tribe-bar-date={}", True),
        ("/show?candidate={}", False),
        ("/2024/05/a-story-{}", False),
    ],
)
@pytest.mark.slow
def test_what_looks_like_a_calendar(job, web, pattern, is_calendar):
    web.pages[f"{A}/2024/"] = page(*map(pattern.format, range(1, 6)))
    found = depths(job.crawl(web.pages, depth=1, max_calendar_pages=2))
    assert len(found) == (3 if is_calendar else 6)


def sitemap(root, entry, *urls):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'\n<?xml version="1.0"?><{root} xmlns="urn:any">{entries}</{root}>'.encode()


def serve_sitemaps(web):
    named = [f"{A}/{name}" for name in ("s.xml.gz", "s.txt", "index.xml", "banned.xml", "lost.xml")]
    packed = gzip.compress(sitemap("urlset", "url", f"{A}/one?a&amp;b", f"{B}/foreign"))
    web.pages |= {
        f"{A}/robots.txt": text("Sitemap: /old.xml\nUser-agent: *\nDisallow: /banned"),
        f"{A}/old.xml": redirect("/index.xml"),
        f"{A}/index.xml": Reply(sitemap("sitemapindex", "sitemap", *named)),
        f"{A}/s.xml.gz": Reply(packed, headers={"Content-Type": "application/gzip"}),
        f"{A}/s.txt": text(f"\ufeff{A}/two\r\nno URL\r\n"),
        f"{A}/banned.xml": Reply(sitemap("urlset", "url", f"{A}/never")),
        f"{A}/": page(),
        f"{A}/two": page("/three"),
    }


@pytest.mark.slow
def test_sitemaps(job, web):
    serve_sitemaps(web)
    assert depths(job.build([f"{A}/"], depth=2)) == {f"{A}/": 0}
    found = depths(job.build(sitemaps="true"))
    assert found == {f"{A}/": 0, f"{A}/one?a&b": 1, f"{A}/two": 1, f"{A}/three": 2}
    assert len(web.requested()) == len(set(web.requested())) == 9


def test_the_usual_path_is_tried_where_no_sitemap_is_named(job, web):
    hosts = [f"http://{name}.example" for name in ("none", "silent", "soft", "lacks", "forbids")]
    for host in hosts:
        web.pages |= {f"{host}/": page(), f"{host}/orphan": page()}
        web.pages[f"{host}/sitemap.xml"] = text(f"{host}/orphan")
    web.pages[f"{hosts[1]}/robots.txt"] = text("User-agent: *\nDisallow: /x")
    web.pages[f"{hosts[2]}/sitemap.xml"] = page("/orphan")
    del web.pages[f"{hosts[3]}/sitemap.xml"]
    web.pages[f"{hosts[4]}/robots.txt"] = text("User-agent: *\nDisallow: /sitemap")
    found = depths(job.build([f"{host}/" for host in hosts], sitemaps="true"))
    assert {url for url, depth in found.items() if depth} == {f"{it}/orphan" for it in hosts[:2]}
    assert f"{hosts[4]}/sitemap.xml" not in web.requested()
    assert "Sitemaps: 1 blocked, 2 gone, 2 ok; with 2 URLs.\n" in summary(job.run)


@pytest.mark.slow
def test_a_sitemap_that_is_away_is_reported_and_can_be_asked_for_again(job, web):
    serve_sitemaps(web)
    working, web.pages[f"{A}/s.txt"] = web.pages[f"{A}/s.txt"], Reply(status=503)
    assert f"{A}/two" not in depths(job.build([f"{A}/"], sitemaps="true", retries=0))
    assert "1 unreachable" in summary(job.run)
    web.pages[f"{A}/s.txt"] = working
    assert f"{A}/two" in depths(job.build(retry_unreachable=True))


def test_a_larger_budget_reads_no_old_links_and_stores_only_its_changes(job, web, monkeypatch):
    web.pages[f"{A}/"] = page(*(f"/{n}" for n in range(10, 210)))
    job.crawl([f"{A}/"], depth=1, max_pages=2)
    [everything] = job.workdir.parts("reach")
    followed, run_script = [], scripts.run

    def noting(db, package, *names, **variables):
        if "follow" in names:
            followed.extend(db.execute("SELECT url FROM sources").fetchall())
        run_script(db, package, *names, **variables)

    monkeypatch.setattr(scripts, "run", noting)
    job.crawl(max_pages=4)
    assert sorted(followed) == [(f"{A}/11",), (f"{A}/12",)]
    assert everything.exists()
    assert job.sql("SELECT count(*) FROM stored.reach WHERE is_change") == [(2,)]
    assert job.sql("SELECT count(*), count(held_by) FROM stored.reached") == [(201, 197)]


def test_a_smaller_budget_takes_back_what_was_chosen_and_not_fetched(job, web):
    web.pages[f"{A}/"] = page(*(f"/{n}" for n in range(10, 210)))
    job.crawl([f"{A}/"], depth=1, max_pages=2)
    assert plan_round(job.begin(max_pages=12).run).dealt == 10
    job.crawl(max_pages=3)
    assert sorted(web.requested()) == [f"{A}/", f"{A}/10", f"{A}/11"]
