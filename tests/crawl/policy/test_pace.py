"""Servers that many hosts share, and that can do only so much. They run on the simulated clock."""

import random

import pytest

from tests.simulated.capacity import BackEnd, ConnectionLimit, Quota, RateLimit
from tests.simulated.scripted import BLACK_HOLE, HOUR, MINUTE, SILENCE, Reply, busy

ADDRESS = "127.0.0.2"
BY_PROXY = {"proxy": "http://127.0.0.1:1"}
UNAVAILABLE = Reply(503, seconds=0.05)


def hosts(web, pattern, count, size, addresses=(ADDRESS,)):
    names = [pattern.format(n) for n in range(count)]
    web.addresses |= {name: addresses[n % len(addresses)] for n, name in enumerate(names)}
    urls = [f"http://{name}/{n}" for name in names for n in range(size)]
    web.pages |= {url: Reply(body=f"<title>{url.upper()}</title>") for url in urls}
    return urls


def platform(web, count=100, size=4, pattern="u{}.blogs.example"):
    return hosts(web, pattern, count, size, [f"127.0.1.{n}" for n in range(20)])


def refused(web, since=0):
    log = [request for request in web.log if request.started >= since]
    return sum(request.reply.status not in (200, 404) for request in log) / len(log)


def assert_is_gentle_and_quick(sim, urls, count, server):
    assert sim.results() == dict.fromkeys(urls, "html")
    assert {page.attempts for page in sim.pages} == {1}
    assert refused(sim.web, since=1) < 0.1
    assert sim.web.elapsed < 1.3 * (len(urls) + count) / server.per_second


@pytest.mark.parametrize("lanes", [1, 2])
def test_few_requests_wait_on_a_slow_shared_server(sim, lanes):
    urls = hosts(sim.web, "s{}.example", 300, 2)
    sim.web.limit = server = BackEnd(workers=1, seconds=1 / 2.9)
    sim.crawl(urls, lanes=lanes)
    assert_is_gentle_and_quick(sim, urls, 300, server)
    assert server.most_waiting <= 8


def test_the_slower_the_answers_the_fewer_wait(sim):
    urls = hosts(sim.web, "s{}.example", 40, 2)
    sim.web.limit = server = BackEnd(workers=1, seconds=3)
    sim.one_round(urls)
    assert_is_gentle_and_quick(sim, urls, 40, server)
    assert max(request.ended - request.started for request in sim.web.log[-50:]) <= 9


@pytest.mark.parametrize("given", [{}, BY_PROXY, {"ip_delay": 0}], ids=["", "proxy", "no limits"])
@pytest.mark.parametrize("refusal", [Reply(429), UNAVAILABLE], ids=["429", "503"])
def test_a_platform_s_rate_limit_is_found(sim, refusal, given):
    urls = platform(sim.web)
    sim.web.limit = server = RateLimit(2, refusal=refusal)
    sim.one_round(urls, **given)
    assert_is_gentle_and_quick(sim, urls, 100, server)


def test_a_retry_after_for_one_blog_slows_the_whole_platform(sim):
    urls = platform(sim.web)
    sim.web.limit = server = RateLimit(2, refusal=busy(30))
    sim.one_round(urls)
    assert_is_gentle_and_quick(sim, urls, 100, server)


def test_a_platform_whose_sites_are_domains_of_their_own(sim):
    urls = platform(sim.web, pattern="u{}.blogspot.com")
    sim.web.limit = RateLimit(2)
    assert sim.crawl(urls, lanes=2, **BY_PROXY) == dict.fromkeys(urls, "html")
    assert refused(sim.web, since=10) < 0.1


@pytest.mark.parametrize(
    "server",
    [
        lambda: RateLimit(2),
        lambda: RateLimit(5, refusal=UNAVAILABLE),
        lambda: ConnectionLimit(5, 1),
    ],
    ids=["429", "503", "connections"],
)
def test_two_lanes_share_what_an_address_allows(sim, server):
    urls = hosts(sim.web, "s{}.example", 200, 2)
    sim.web.limit = server = server()
    assert sim.crawl(urls, lanes=2) == dict.fromkeys(urls, "html")
    assert refused(sim.web) < 0.1
    assert sim.web.elapsed < 1.3 * 600 / server.per_second


def test_one_site_that_allows_less_than_its_delay(sim):
    urls = hosts(sim.web, "s{}.example", 1, 200)
    sim.web.limit = server = RateLimit(0.2, burst=2)
    sim.one_round(urls)
    assert_is_gentle_and_quick(sim, urls, 1, server)


def test_a_quota_for_each_minute_costs_no_attempt(sim):
    urls = platform(sim.web)
    sim.web.limit = Quota(60)
    assert sim.one_round(urls) == dict.fromkeys(urls, "html")
    assert not sim.setbacks


def test_behind_a_proxy_a_slow_platform_is_flooded_only_once(sim):
    urls = platform(sim.web, 300, 2)
    sim.web.limit = BackEnd(workers=1, seconds=1 / 2.9)
    assert sim.one_round(urls, **BY_PROXY) == dict.fromkeys(urls, "html")
    assert refused(sim.web, since=2 * MINUTE) == 0


def test_a_domain_on_many_addresses_gets_what_one_address_would(sim):
    sim.one_round(platform(sim.web, 60, 3))
    times = sorted(request.started for request in sim.web.log)
    assert min(b - a for a, b in zip(times, times[10:], strict=False)) > 0.99


@pytest.mark.parametrize("given", [BY_PROXY, {"connect_to": "127.0.0.1:1"}, {"ip_delay": 0}])
def test_without_the_fixed_limits_a_healthy_domain_has_none(sim, given):
    sim.one_round(platform(sim.web, 60, 3), **given)
    assert sim.web.elapsed < 6


@pytest.mark.parametrize("broken", [None, UNAVAILABLE, Reply(429), SILENCE])
def test_a_fast_cdn_is_not_slowed_by_the_broken_sites_on_it(sim, broken):
    urls = hosts(sim.web, "s{}.example", 400, 2)
    for n in random.Random(0).sample(range(400), 20) if broken else []:
        sim.web.away(f"http://s{n}.example", reply=broken)
    sim.one_round(urls)
    assert len(sim.pages) == (760 if broken else 800)
    assert max(page.fetched_at for page in sim.pages) - sim.web.epoch < 1.12 * 1200 / 10


@pytest.mark.parametrize("broken", [UNAVAILABLE, Reply(429), SILENCE], ids=["503", "429", "hang"])
@pytest.mark.parametrize(("given", "seconds"), [({}, 100), (BY_PROXY, 45)], ids=["", "proxy"])
def test_sites_whose_pages_all_fail_do_not_starve_their_neighbours(sim, broken, given, seconds):
    urls = hosts(sim.web, "u{}.blogs.example", 30, 10)
    for n in random.Random(0).sample(range(30), 15):
        sim.web.pages |= dict.fromkeys(urls[n * 10 : n * 10 + 10], broken)
    sim.one_round(urls, **given)
    served = [page.fetched_at - sim.web.epoch for page in sim.pages if page.outcome == "ok"]
    assert len(served) == 150
    assert max(served) < seconds


def test_a_page_follows_its_robots_txt_before_other_hosts_have_their_turn(sim):
    sim.one_round(hosts(sim.web, "s{}.example", 300, 1))
    assert max(own[1].started - own[0].ended for own in sim.web.by_host().values()) < 5


def test_a_second_look_up_does_not_count_as_waiting_on_the_server(sim):
    sim.web.look_up_seconds = 3
    sim.one_round(hosts(sim.web, "s{}.example", 400, 1))
    assert len(sim.web.look_up_times) > 700
    assert sim.web.elapsed < 1.2 * 800 / 10


def test_an_address_that_takes_no_connection_is_not_slowed(sim):
    urls = hosts(sim.web, "s{}.example", 500, 1)
    sim.web.limit = lambda now, reply: BLACK_HOLE
    sim.one_round(urls, accept_failures=True, retries=0)
    assert sim.web.elapsed < 500 / 10 + 30


def test_failures_that_come_at_any_pace_do_not_slow_a_server_without_end(sim):
    urls, chance = hosts(sim.web, "s{}.example", 500, 2), random.Random(0)
    sim.web.limit = lambda now, reply: UNAVAILABLE if chance.random() < 0.1 else reply
    assert sim.one_round(urls, last_call=True) == dict.fromkeys(urls, "html")
    assert sim.web.elapsed < 6 * 1500 / 10


def test_the_pace_returns_when_the_strain_is_over_and_goes_no_further(sim):
    urls, server = hosts(sim.web, "s{}.example", 500, 2), RateLimit(1)
    sim.web.limit = lambda now, reply: server(now, reply) if now < MINUTE else reply
    sim.one_round(urls)
    times = [request.started for request in sim.web.log]
    assert times[-100] - times[-600] == pytest.approx(50, abs=0.5)


@pytest.mark.parametrize(("lanes", "then"), [(1, 3), (2, 1)])
def test_what_was_learnt_outlives_a_stop_and_a_change_of_lanes(sim, lanes, then):
    urls = hosts(sim.web, "s{}.example", 100, 4)
    sim.web.limit = RateLimit(1)
    sim.crawl(urls, stop_at=2 * MINUTE, lanes=lanes)
    before = len(sim.web.log)
    sim.crawl(urls, stop_at=3 * MINUTE, lanes=then)
    [address] = (server for server in sim.rounds[-1].slowed if server.name == ADDRESS)
    assert (address.cause, address.gap) == ("answers 429", pytest.approx(1, rel=0.3))
    assert sim.web.log[before + 20].started - sim.web.log[before].started > 14

    sim.web.now += 25 * HOUR
    sim.crawl(urls, stop_at=25 * HOUR + 4 * MINUTE)
    assert sim.rounds[-1].slowed == []


@pytest.mark.parametrize(("bare", "gap"), [(2, 2), (None, 0)])
def test_a_crawl_delay_holds_between_a_name_with_www_and_without(sim, bare, gap):
    urls = sim.web.site("http://www.a.example", 5, crawl_delay=2)
    sim.one_round(urls + sim.web.site("http://a.example", 5, crawl_delay=bare))
    log = sim.web.log[1:]  # Before the first robots.txt has come, no delay is known.
    shortest = min(b.started - a.ended for a, b in zip(log, log[1:], strict=False))  # noqa: RUF007
    assert shortest >= 1.999 if gap else shortest < 1
