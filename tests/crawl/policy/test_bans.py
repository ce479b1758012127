"""A ban or a portal answers in the servers' place. These tests run on the simulated clock."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest

from recrawl.errors import TryAgain
from recrawl.schemas.tables import Robots
from recrawl.web.outcomes import Detail
from recrawl.web.urls import host_of
from tests.simulated.scripted import HOUR, MINUTE, Reply, busy, in_turn, redirect, rules

A, B, C = "http://a.example", "http://b.example", "http://c.example"
FORBIDDEN = Reply(403)
NO_STORE = {"cache-control": "no-store"}
LOGIN = "<title>Hotel Wi-Fi</title><a href=http://portal.example/terms>Terms</a>"
STAND_INS = {
    "403": FORBIDDEN,
    "451": Reply(451),
    "429": Reply(429),
    "503": Reply(503),
    "511": Reply(511, LOGIN),
    "challenge": Reply(403, headers={"cf-mitigated": "challenge"}),
    "page": Reply(body=LOGIN),
    "page with a token": lambda: Reply(body=f"{LOGIN}<input value={random.random()}>"),
    "redirect": Reply(302, headers={"location": "http://portal.example/login"}),
    "lasting redirect": redirect("http://portal.example/login"),
    "timed refresh": lambda: Reply(
        body=f'<meta http-equiv=refresh content="0;url=//portal.example/?{random.random()}">'
    ),
    "title with a number": lambda: Reply(body=f"<title>Ref. {random.getrandbits(60)}</title>"),
    "text": Reply(body="Blocked by policy", headers={"content-type": "text/plain"}),
    "404": Reply(404),
    "certificate": Reply(None, error=Detail.TLS_WRONG_HOST),
}


def title_of(url):
    return url.upper()


def titled(web, origin, size, **options):
    urls = web.site(origin, size, **options)
    web.pages |= {url: Reply(body=f"<title>{title_of(url)}</title>") for url in urls}
    return urls


def sites(web, count, size):
    return [url for n in range(count) for url in titled(web, f"http://s{n}.example", size)]


def assert_all_are_true(sim, urls):
    assert sim.results() == dict.fromkeys(urls, "html")
    assert {page.url: page.title for page in sim.pages} == {url: title_of(url) for url in urls}


@pytest.mark.parametrize("reply", STAND_INS.values(), ids=STAND_INS)
def test_one_answer_from_all_hosts_is_an_outage(sim, reply):
    urls = sites(sim.web, 4, 40)
    sim.web.ban(10, HOUR, reply)
    sim.one_round(urls, outage_patience=2 * HOUR)
    assert_all_are_true(sim, urls)
    [paused] = sim.pauses
    during = [r for r in sim.web.log if paused + 1 < r.started < 10 + HOUR]
    assert paused < MINUTE
    assert not [request for request in during if request.is_page]
    assert len(during) <= 4 * (HOUR / 15 + 10)


@pytest.mark.parametrize("name", ["403", "page", "redirect"])
@pytest.mark.parametrize("seconds", [2, 3, 5, 8])
def test_a_ban_that_is_soon_over_costs_nothing_either(sim, name, seconds):
    urls = sites(sim.web, 6, 30)
    sim.web.ban(10, seconds, STAND_INS[name])
    sim.one_round(urls)
    assert_all_are_true(sim, urls)


@pytest.mark.parametrize("name", ["403", "page", "redirect", "text", "404"])
def test_a_portal_is_not_taken_for_a_robots_txt(sim, name):
    """With one connection, most hosts are first asked while the portal answers."""
    origins = [f"http://s{n}.example" for n in range(30)]
    urls = sites(sim.web, 30, 1)
    sim.web.pages |= {f"{origin}/robots.txt": rules("Disallow: /no") for origin in origins}
    banned = [f"{origin}/no" for origin in origins]
    sim.web.ban(4, 10 * MINUTE, STAND_INS[name])
    results = sim.one_round(urls + banned, connections=1, delay=0)
    assert results == dict.fromkeys(urls, "html") | dict.fromkeys(banned, "robots_ban")
    assert {row.status for row in sim.rows if isinstance(row, Robots)} == {200}
    assert sim.pauses


@pytest.mark.parametrize("name", ["403", "page"])
def test_a_ban_meets_several_lanes_and_outlasts_a_run(sim, name):
    urls = sites(sim.web, 4, 60)
    sim.web.ban(20, 90 * MINUTE, STAND_INS[name])
    with pytest.raises(TryAgain):
        sim.crawl(urls, lanes=2)
    assert {page.title for page in sim.pages} < set(map(title_of, urls))
    sim.crawl(urls, lanes=2)
    assert_all_are_true(sim, urls)


@pytest.mark.parametrize("name", ["403", "page"])
def test_a_kill_before_the_ban_is_noticed_stores_nothing_of_it(sim, name):
    urls = sites(sim.web, 4, 20)
    sim.web.ban(10, 10 * MINUTE, STAND_INS[name])
    sim.crawl(urls, stop_at=10.6)
    assert not sim.pauses
    assert [request for request in sim.web.log if request.fault]
    sim.crawl(urls)
    assert_all_are_true(sim, urls)


@pytest.mark.parametrize("seconds", [0.3, 3, 30])
@pytest.mark.parametrize("apart", [b"", b"Hotel", b"/7<"], ids=["all", "the portal's", "a few"])
@pytest.mark.parametrize("start", [10, 24])
def test_a_page_that_is_parsed_apart_is_doubted_like_any_other(sim, start, apart, seconds):
    """As a very large one is, or one that a lane was parsing when it was killed."""
    urls = sites(sim.web, 4, 20)
    sim.parse_time = lambda answer: seconds * (apart in answer.response.body)
    sim.web.ban(start, HOUR, STAND_INS["page"])
    sim.one_round(urls, outage_patience=2 * HOUR)
    assert sim.pauses
    assert_all_are_true(sim, urls)


def test_a_ban_that_begins_with_the_last_page(sim):
    urls = sites(sim.web, 3, 3) + titled(sim.web, A, 20)
    sim.web.ban(24.9, 10 * MINUTE, FORBIDDEN)
    sim.one_round(urls)
    assert [request.url for request in sim.web.log if request.fault and request.is_page] == urls[
        -1:
    ]
    assert_all_are_true(sim, urls)


@pytest.mark.parametrize("name", ["403", "challenge", "page", "redirect", "certificate"])
@pytest.mark.parametrize("answers", [1, 2])
def test_a_ban_of_the_last_pages_that_is_over_before_a_witness_is_asked(sim, name, answers):
    urls = sites(sim.web, 3, 3) + titled(sim.web, A, 20)
    reply = replace(STAND_INS[name], headers=STAND_INS[name].headers | NO_STORE)
    sim.web.pages |= {url: in_turn(reply, sim.web.pages[url]) for url in urls[-answers:]}
    sim.one_round(urls)
    assert_all_are_true(sim, urls)


@pytest.mark.parametrize("name", ["403", "page", "redirect"])
def test_a_ban_that_is_over_between_the_first_witness_and_the_second(sim, name):
    urls, request = sites(sim.web, 3, 3) + titled(sim.web, A, 30), sim.web.request

    def until_a_probe(*arguments):
        if (sent := request(*arguments)).is_probe:
            sim.web.faults.clear()
        return sent

    sim.web.ban(10, math.inf, STAND_INS[name])
    sim.web.request = until_a_probe
    sim.one_round(urls)
    assert sum(bool(sent.fault) for sent in sim.web.log if sent.is_page) >= 3
    assert_all_are_true(sim, urls)


def test_a_site_that_refuses_from_the_start_is_not_asked_twice_for_each_page(sim):
    closed = sim.web.site(A, 100, FORBIDDEN)
    sim.one_round(sites(sim.web, 3, 3) + closed)
    assert len(closed) <= sum(sent.url in closed for sent in sim.web.log) <= len(closed) + 2


def test_a_portal_s_title_may_name_the_host(sim):
    urls, request = sites(sim.web, 4, 40), sim.web.request

    def named(url, *rest):
        sim.web.faults[0] = fault._replace(reply=Reply(body=f"<title>No {host_of(url)}</title>"))
        return request(url, *rest)

    sim.web.ban(10, 10 * MINUTE, None)
    [fault], sim.web.request = sim.web.faults, named
    sim.one_round(urls)
    assert_all_are_true(sim, urls)


@pytest.mark.parametrize("name", ["403", "page"])
def test_a_refetch_of_all_pages_still_has_witnesses(sim, name):
    sim.crawl(urls := sites(sim.web, 2, 10))
    sim.rows.clear()
    sim.web.ban(sim.web.elapsed, 10 * MINUTE, STAND_INS[name])
    sim.crawl(urls, refetch="true")
    assert_all_are_true(sim, urls)


def test_a_ban_can_be_accepted(sim):
    urls = sites(sim.web, 3, 20)
    sim.web.ban(10, math.inf, FORBIDDEN)
    assert set(sim.one_round(urls, accept_failures=True).values()) == {"html", "http_error"}
    assert not sim.pauses


@pytest.mark.parametrize("name", ["403", "challenge", "page", "redirect", "certificate"])
def test_a_stretch_of_hosts_that_really_answer_alike_is_no_outage(sim, name):
    """As the parked domains of an old list do. The healthy hosts have long been finished."""
    urls = sites(sim.web, 3, 3)
    alike = [f"http://parked{n}.example/" for n in range(200)]
    sim.web.pages |= dict.fromkeys(alike, STAND_INS[name])
    results = sim.one_round(urls + alike, connections=3, delay=0)
    assert results.keys() >= {*urls, *alike}
    assert not sim.pauses
    assert sum(request.url in alike for request in sim.web.log) <= 2 * len(alike)
    assert sum(r.is_probe and r.url in urls for r in sim.web.log) < 40


def test_witnesses_that_have_each_changed_in_their_own_way_are_no_outage(sim):
    def news(url):
        return lambda: Reply(body=f"<title>{title_of(url)} at {sim.web.elapsed}</title>")

    urls = sites(sim.web, 3, 2)
    sim.web.pages |= {url: news(url) for url in urls}
    closed = [f"http://closed{n}.example/" for n in range(10)]
    sim.web.pages |= dict.fromkeys(closed, FORBIDDEN)
    results = sim.one_round(urls + closed, connections=3, delay=0)
    assert results == dict.fromkeys(urls, "html") | dict.fromkeys(closed, "http_error")
    assert not sim.pauses


def test_a_healthy_crawl_sends_no_probe(sim):
    urls = sites(sim.web, 5, 40)
    sim.web.pages |= dict.fromkeys(urls[5::23], FORBIDDEN) | dict.fromkeys(urls[7::9], Reply(404))
    sim.one_round(urls)
    assert not [request for request in sim.web.log if request.is_probe]


def test_needless_doubts_spare_the_longest_hosts(sim):
    """Slow pages share their titles, so that doubt arises again and again."""
    long = sites(sim.web, 8, 150)
    short = {
        f"http://short{n}.example/": Reply(body=f"<title>Home {n // 10}</title>", seconds=2)
        for n in range(400)
    }
    sim.web.pages |= short
    assert set(sim.one_round([*long, *short], connections=20).values()) == {"html"}
    probed = [request.url for request in sim.web.log if request.is_probe]
    assert len(probed) > 10
    assert sum(url in long for url in probed) <= 1


@pytest.mark.parametrize("others", [0, 3])
@pytest.mark.parametrize("name", ["403", "challenge"])
def test_one_site_s_ban_slows_that_site_down_and_is_no_outage(sim, name, others):
    urls = titled(sim.web, A, 60) + sites(sim.web, others, 200)
    sim.web.away(A, 10, 40, STAND_INS[name])
    sim.one_round(urls)
    assert_all_are_true(sim, urls)
    assert not sim.pauses
    assert sum(bool(request.fault) for request in sim.web.log) < 10
    assert min(sim.web.gaps(A)[-20:]) >= 2


def test_a_site_s_longer_ban_is_waited_out_until_the_last_call(sim):
    urls = titled(sim.web, A, 40) + titled(sim.web, B, 60, crawl_delay=30)
    sim.web.away(A, 10, 20 * MINUTE, FORBIDDEN)
    sim.crawl(urls)
    assert_all_are_true(sim, urls)
    assert sum(bool(request.fault) for request in sim.web.log) < 10


def test_a_site_s_ban_that_never_ends_counts_at_last(sim, capsys):
    urls = titled(sim.web, A, 40) + titled(sim.web, B, 60) + titled(sim.web, C, 60)
    sim.web.away(A, 10, reply=FORBIDDEN)
    assert Counter(sim.crawl(urls).values()) == {"html": 127, "http_error": 33}
    assert capsys.readouterr().err.count("a.example seems to have banned us") == 1
    assert not sim.pauses


def test_a_site_s_forbidden_part_is_no_ban(sim):
    urls = titled(sim.web, A, 300)
    sim.web.pages |= dict.fromkeys(urls[10:290], FORBIDDEN)
    assert Counter(sim.one_round(urls).values()) == {"html": 20, "http_error": 280}
    assert sim.web.requested() == urls
    assert sum(request.is_probe for request in sim.web.log) < 15
    assert max(sim.web.gaps(A)) < 2


def test_a_probe_keeps_to_a_site_s_delay_and_retry_after(sim):
    urls = titled(sim.web, A, 9, crawl_delay=20) + titled(sim.web, B, 9, crawl_delay=20)
    sim.web.ban(50, 30 * MINUTE, busy(100))
    sim.one_round(urls)
    assert_all_are_true(sim, urls)
    for origin, requests in zip((A, B), sim.web.by_host().values(), strict=True):
        for request, gap in zip(requests, sim.web.gaps(origin), strict=False):
            assert gap >= (100 if request.fault else 20)


EXPIRED = {
    "redirect": Reply(302, headers={"location": "/expired"}),
    "page": Reply(body="<title>This offer has expired</title>"),
    "404": Reply(404),
}


@pytest.mark.parametrize("name", EXPIRED)
def test_a_site_whose_witnesses_have_expired_is_not_taken_for_a_ban(sim, name):
    urls = titled(sim.web, A, 200)
    sim.crawl(urls, sample=3)
    expired = {*sim.results(), *urls[20:]}
    sim.web.pages |= dict.fromkeys(expired, EXPIRED[name])
    results = sim.crawl(urls)
    assert results.keys() >= {*urls}
    titles = {page.url: page.title for page in sim.pages}
    assert all(titles[url] == title_of(url) for url in {*urls} - expired)


def test_the_only_site_of_a_crawl_may_be_gone_after_a_sample(sim):
    sim.crawl(urls := titled(sim.web, A, 200), sample=3)
    sim.web.pages |= dict.fromkeys(urls, Reply(404))
    assert Counter(sim.crawl(urls).values()) == {"html": 3, "not_found": 197}
    assert not sim.pauses


@pytest.mark.parametrize("name", EXPIRED)
def test_pages_that_expire_as_soon_as_they_are_served(sim, name):
    urls = sites(sim.web, 3, 60)
    for n, url in enumerate(urls):
        sim.web.pages[url] = in_turn(*[sim.web.pages[url]] * (n % 60 in (0, 1, 59)), EXPIRED[name])
    sim.web.pages |= {url: Reply(body=f"<title>{title_of(url)}</title>") for url in urls[58::60]}
    assert sim.one_round(urls).keys() >= {*urls}


@pytest.mark.parametrize("name", EXPIRED)
def test_a_refresh_of_sites_whose_pages_are_nearly_all_gone(sim, name):
    urls = sites(sim.web, 5, 60)
    sim.crawl(urls)
    old = sim.built()
    sim.web.pages |= dict.fromkeys({*urls} - {*urls[7::15]}, EXPIRED[name])
    assert sim.crawl(urls, previous=old).keys() >= {*urls}


@pytest.mark.parametrize("real", ["pages", "one title", "gone"])
def test_the_pages_of_a_portal_that_was_there_from_the_start_are_no_witnesses(sim, real):
    urls = sites(sim.web, 5, 10)
    same = {"one title": Reply(body="<title>Home</title>"), "gone": Reply(404)}
    sim.web.pages |= dict.fromkeys(urls, same[real]) if real in same else {}
    sim.web.ban(0, 10 * MINUTE, STAND_INS["page"])
    sim.crawl(urls)
    sim.web.now += 10 * MINUTE
    sim.rows.clear()
    assert sim.crawl(urls, refetch="true").keys() == {*urls}
    assert "Hotel Wi-Fi" not in {page.title for page in sim.pages}
    assert not sim.pauses


@pytest.mark.parametrize(
    ("name", "lanes"),
    [("page", 1), ("page with a token", 2), ("redirect", 1), ("403", 2), ("certificate", 1)],
)
def test_one_answer_from_ten_domains_and_no_other_page_is_our_fault(sim, name, lanes):
    urls = sites(sim.web, 12, 10)
    sim.web.pages |= {"http://s0.example/robots.txt": rules("Disallow: /0")}
    sim.web.ban(0, HOUR, STAND_INS[name])
    with pytest.raises(TryAgain, match="Many domains all answer with"):
        sim.crawl(urls, lanes=lanes)
    assert sim.pages == []
    sim.web.now += HOUR
    assert sim.crawl(urls, lanes=lanes) == dict.fromkeys(urls, "html") | {urls[0]: "robots_ban"}


@pytest.mark.parametrize("other", ["a page", "a 404", "their links", "nine domains"])
def test_any_other_answer_shows_that_one_page_on_many_domains_is_theirs(sim, other):
    urls = [f"http://s{n}.example/" for n in range(9 if other == "nine domains" else 30)]
    sim.web.pages |= dict.fromkeys(urls, STAND_INS["page"])
    if other == "their links":
        sim.web.pages |= {url: Reply(body=f"{LOGIN}<a href={url[:-1]}.org>") for url in urls}
    elif other != "nine domains":
        sim.web.pages[urls[-1]] = Reply(404) if other == "a 404" else Reply(body="<title>A</title>")
    assert sim.one_round(urls).keys() == {*urls}


@pytest.mark.parametrize("headers", [{}, NO_STORE])
def test_pages_with_one_title_and_one_link_out_differ_by_their_words(sim, headers):
    urls = [f"http://s{n}.example/" for n in range(12)]
    for n, url in enumerate(urls):
        sim.web.pages[url] = Reply(
            body=f"{LOGIN}<p>We sell {'abcdefghijkl'[n]} here", headers=headers
        )
    assert sim.one_round(urls) == dict.fromkeys(urls, "html")


def test_a_cdn_that_refuses_for_many_hosts_costs_few_probes(sim):
    closed = [f"http://closed{n}.example/" for n in range(1500)]
    for url in closed:
        sim.web.pages[url] = sim.web.pages[f"{url}robots.txt"] = FORBIDDEN
    sim.web.addresses = {host_of(url): "127.0.0.2" for url in closed}
    results = sim.one_round(sites(sim.web, 60, 1) + closed)
    assert Counter(results.values()) == {"html": 60, "http_error": 1500}
    assert len(sim.web.log) < 1.02 * 3120


def test_a_ban_that_is_over_before_any_doubt_arises(sim):
    urls = sites(sim.web, 20, 30)
    sim.web.ban(2, 0.1, FORBIDDEN)
    sim.one_round(urls, delay=0, ip_delay=0)
    assert sum(bool(request.fault) for request in sim.web.log) >= 3
    assert_all_are_true(sim, urls)


def test_a_resumed_crawl_of_home_pages_that_are_titled_by_their_hosts(sim):
    urls = [f"http://s{n}.example/" for n in range(40)]
    sim.web.pages |= {url: Reply(body=f"<title>{host_of(url)}</title>") for url in urls}
    sim.web.addresses = {host_of(url): "127.0.0.2" for url in urls}
    sim.crawl(urls, sample=20, lanes=2)
    assert sim.crawl(urls, lanes=2) == dict.fromkeys(urls, "html")
    assert len(sim.rounds) == 2
