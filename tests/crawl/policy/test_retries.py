"""Retries, deferring and the last call. These tests run on the simulated clock."""

from collections import Counter
from itertools import cycle

import pytest

from recrawl.crawl.planning.plan import LONG_QUEUE
from tests.simulated.scripted import HANG_UP, HOUR, MINUTE, OK, SILENCE, Reply, in_turn

A, B = "http://a.example", "http://b.example"


def test_each_wait_is_twice_the_last_up_to_64_times_the_first(sim):
    [url] = sim.web.site(A, 1, Reply(500))
    assert sim.one_round([url], retries=8) == {url: "server_error"}
    assert sim.web.waits(url) == [MINUTE * factor for factor in (1, 2, 4, 8, 16, 32, 64, 64)]
    assert sim.pages[0].attempts == 9


def test_a_retry_keeps_no_other_page_waiting(sim):
    urls = sim.web.site(A, 3, in_turn(Reply(500), OK))
    sim.one_round(urls)
    assert sim.web.requested() == [*urls, urls[0]]
    assert sim.web.gaps(A)[:3] == [1, 1, 1]


def test_a_lasting_error_is_not_retried(sim):
    [url] = sim.web.site(A, 1, Reply(403))
    assert sim.one_round([url]) == {url: "http_error"}
    assert sim.web.requested() == [url]


@pytest.mark.parametrize("reply", [*map(Reply, (429, 502, 503, 504)), SILENCE, HANG_UP])
def test_the_last_attempt_at_a_server_that_is_busy_or_away_is_deferred(sim, reply):
    assert sim.one_round(sim.web.site(A, 1, reply), witnesses=[B]) == {}
    assert [(row.attempts, row.parks) for row in sim.setbacks] == [(1, None), (2, "page")]


@pytest.mark.parametrize(("answered", "streak"), [(0, 5), (1, 25)])
def test_a_host_is_deferred_when_page_after_page_fails(sim, answered, streak):
    urls = sim.web.site(A, 100, in_turn(*[OK] * answered, Reply(500)))
    assert len(sim.one_round(urls)) == answered
    assert Counter(sim.web.requested()[answered:]) == dict.fromkeys(urls[answered:][:streak], 2)
    assert sim.setbacks[-1].parks == "host"


def test_servers_that_are_away_for_an_hour_are_asked_again_at_the_last_call(sim):
    urls = sim.web.site(A, 70, crawl_delay=60)
    replies = [*map(Reply, (429, 502, 503, 504)), SILENCE, HANG_UP]
    for n, reply in enumerate(replies):
        # From the start, after robots.txt, and after some pages.
        for size, start in [(1, 0), (60, 0), (1, 1), (60, 1), (4, 5), (60, 5)]:
            origin = f"http://h{n}-{size}-{start}.example"
            urls += sim.web.site(origin, size)
            sim.web.away(origin, start, HOUR, reply)
    assert sim.crawl(urls) == dict.fromkeys(urls, "html")
    assert [planned.is_last_call for planned in sim.rounds] == [False, True]
    assert {row.parks for row in sim.setbacks} == {None, "page", "origin", "host"}


def test_attempts_and_their_waits_carry_over_to_the_last_call(sim):
    [page] = sim.web.site(A, 1, Reply(503))
    sim.web.pages[f"{B}/robots.txt"] = Reply(503)
    assert sim.crawl([page, f"{B}/"]) == {page: "server_error", f"{B}/": "robots_unreachable"}
    assert sim.web.waits(page) == [1, 60, 120]  # The first retry is a free one.
    assert sim.web.waits(f"{B}/robots.txt") == [60, 120]


def test_a_long_queue_is_not_left_until_the_end(sim):
    slow, long = sim.web.site(A, 300, crawl_delay=60), sim.web.site(B, LONG_QUEUE)
    sim.web.away(B, seconds=HOUR)
    assert sim.crawl(slow + long) == dict.fromkeys(slow + long, "html")
    assert sim.web.requested()[-1] in slow


def test_huge_hosts_that_never_answer_are_given_up_early(sim):
    no_pages, no_robots = sim.web.site(A, 1500, SILENCE), sim.web.site(B, 1500)
    sim.web.away(B, reply=HANG_UP)
    results = sim.crawl(["http://well.example/", *no_pages, *no_robots])
    assert Counter(results[url] for url in no_pages).keys() == {"timeout", "host_down"}
    assert {results[url] for url in no_robots} == {"connection_lost"}
    assert len(sim.web.requested()) <= 30


def test_a_host_that_answers_is_never_given_up(sim):
    broken, flaky = sim.web.site(A, 40, Reply(500)), sim.web.site(B, 40)
    sim.web.pages |= {url: in_turn(Reply(503), OK) for url in flaky} | {broken[7]: OK}
    expected = dict.fromkeys(broken, "server_error") | dict.fromkeys([broken[7], *flaky], "html")
    assert sim.crawl(broken + flaky) == expected
    assert max(Counter(sim.web.requested()).values()) == 3


@pytest.mark.parametrize("period", [2, 3])
def test_a_rate_limit_that_lets_other_pages_through_loses_none(sim, period):
    replies = cycle([Reply(429), *[OK] * (period - 1)])
    urls = sim.web.site(A, 300, lambda: next(replies))
    results = sim.one_round(urls)
    deferred = {row.url for row in sim.setbacks if row.parks == "page"}
    assert results == dict.fromkeys(set(urls) - deferred, "html")
    assert len(deferred) <= 3


def test_a_page_that_alone_meets_a_rate_limit_gets_four_free_retries_and_slows_nothing(sim):
    urls = sim.web.site(A, 600)
    sim.web.pages[urls[0]] = Reply(429)
    assert sim.one_round(urls, last_call=True)[urls[0]] == "rate_limited"
    assert sim.web.requested().count(urls[0]) == 3 + 4
    assert sum(sim.web.gaps(A)) < 615
