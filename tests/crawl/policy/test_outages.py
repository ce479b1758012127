"""Whose fault a silence is, ours or the server's. These tests run on the simulated clock."""

from collections import Counter
from itertools import pairwise

import pytest

from recrawl.crawl.policy import frontier
from recrawl.errors import TryAgain
from recrawl.web.outcomes import Detail
from tests.simulated.scripted import (
    HANG_UP,
    HOUR,
    MINUTE,
    OK,
    REFUSAL,
    SILENCE,
    Reply,
    in_turn,
    redirect,
    rules,
)

A, B = "http://a.example", "http://b.example"


@pytest.mark.parametrize("reply", [SILENCE, HANG_UP, REFUSAL])
@pytest.mark.parametrize("retries", [0, 2])
def test_an_outage_longer_than_all_retries_costs_no_attempt(sim, reply, retries):
    urls = sim.web.site(A, 50) + sim.web.site(B, 50)
    sim.web.outage(10, HOUR, reply)
    results = sim.one_round(urls, retries=retries, outage_patience=2 * HOUR)
    assert results == dict.fromkeys(urls, "html")
    assert not sim.setbacks
    [paused] = sim.pauses
    resumed = min(r.started for r in sim.web.log if r.is_page and r.started > paused)
    assert paused < 3 * MINUTE
    assert 10 + HOUR < resumed < 10 + HOUR + MINUTE


def test_probes_slow_down_to_one_in_15_seconds(sim):
    sim.web.outage(10, 30 * MINUTE, HANG_UP)
    sim.one_round(sim.web.site(A, 50))
    times = sim.web.look_up_times[-50:]  # Each probe begins with a look-up.
    assert all(15 <= later - earlier < 20 for earlier, later in pairwise(times))


def test_an_outage_that_meets_several_lanes_leads_to_a_probe_round(sim):
    urls = sim.web.site(A, 400) + sim.web.site(B, 400)
    sim.web.outage(10, HOUR)
    assert sim.crawl(urls, lanes=2) == dict.fromkeys(urls, "html")
    assert [planned.lanes for planned in sim.rounds] == [2, 1, 2]
    assert not sim.setbacks


def test_a_run_that_begins_offline_has_the_witnesses_of_the_last(sim):
    urls = sim.web.site(A, 20)
    sim.web.outage(10, 3 * HOUR)
    for _ in range(2):
        with pytest.raises(TryAgain, match="as before for 1h"):
            sim.crawl(urls)
    assert sim.crawl(urls) == dict.fromkeys(urls, "html")
    assert not sim.setbacks


def test_a_server_s_silence_counts_once_a_witness_has_answered(sim):
    [url] = sim.web.site(A, 1, SILENCE)
    assert sim.one_round([url], last_call=True, witnesses=[B]) == {url: "timeout"}
    assert (sim.web.requested(), sim.pauses) == ([url] * 3, [])


def test_an_answer_to_an_earlier_request_is_no_proof(sim):
    """The slow page was asked for before the outage, and arrives after the first failures."""
    urls = sim.web.site(A, 1, Reply(seconds=9)) + sim.web.site(B, 20, crawl_delay=8)
    sim.web.outage(5, 30 * MINUTE, HANG_UP)
    assert sim.one_round(urls) == dict.fromkeys(urls, "html")
    assert not sim.setbacks


def test_a_request_that_an_outage_cut_off_costs_nothing_though_it_times_out_later(sim):
    urls = sim.web.site(A, 1) + sim.web.site(B, 60)
    sim.web.pages[f"{A}/robots.txt"] = in_turn(SILENCE, OK)
    sim.web.outage(2, 10, HANG_UP)
    assert sim.one_round(urls) == dict.fromkeys(urls, "html")
    assert (len(sim.pauses), sim.setbacks) == (1, [])


def test_an_outage_does_not_add_to_a_host_s_failures_in_a_row(sim):
    urls = sim.web.site(A, 20)
    sim.web.pages |= dict.fromkeys(urls[:4], Reply(500))  # A fifth would park the host.
    sim.web.outage(1, 10 * MINUTE, HANG_UP)
    assert Counter(sim.one_round(urls, retries=0).values()) == {"server_error": 4, "html": 16}


@pytest.mark.parametrize(("limit", "value"), [("RESTING", 0), ("RULES_BUDGET", 1500)])
def test_witnesses_are_probed_though_the_lane_has_no_room_to_keep_them(
    sim, monkeypatch, limit, value
):
    monkeypatch.setattr(frontier, limit, value)
    urls = sim.web.site(A, 100)
    sim.web.pages[f"{A}/robots.txt"] = rules("Disallow: /" + "x" * 1000)
    sim.web.away(A, 10, 5 * MINUTE, HANG_UP)
    assert sim.one_round(urls, witnesses=[B, "http://c.example"], last_call=True)
    assert len(sim.web.look_up_times) < 2 * len(sim.web.log)
    assert {"b.example", "c.example"} <= sim.web.by_host().keys()


def test_one_silent_witness_is_no_outage(sim):
    sim.web.away(A)
    sim.web.away("http://dead.example")
    results = sim.one_round([f"{A}/"], last_call=True, witnesses=["http://dead.example", B])
    assert (results, sim.pauses) == ({f"{A}/": "timeout"}, [])


@pytest.mark.parametrize("lanes", [1, 3])
def test_a_stretch_of_dead_hosts_is_no_outage(sim, lanes):
    dead = [f"http://dead{n}.example" for n in range(150)]
    for origin in dead:
        sim.web.away(origin, reply=HANG_UP)
    results = sim.crawl(sim.web.site(A, 3) + [f"{o}/" for o in dead], lanes=lanes, connections=8)
    assert Counter(results.values()) == {"html": 3, "connection_lost": 150}
    assert not sim.pauses
    assert len(sim.web.by_host()["a.example"]) < 30


def test_a_lane_whose_only_site_dies_is_no_outage(sim):
    urls = sim.web.site(A, 8) + sim.web.site(B, 8)
    sim.web.away(B, start=2)
    sim.crawl(urls, lanes=2)
    assert Counter(page.outcome for page in sim.pages) == {"ok": 9, "unreachable": 7}


def test_a_page_that_brings_its_server_down_is_the_only_one_lost(sim):
    def crash():
        sim.web.away(A, sim.web.elapsed, 10 * MINUTE, REFUSAL)
        return HANG_UP

    urls = sim.web.site(A, 12)
    sim.web.pages[urls[3]] = crash
    results = sim.one_round(urls, retries=0)
    assert results == dict.fromkeys(urls, "html") | {urls[3]: "connection_lost"}
    assert len(sim.pauses) == 5


@pytest.mark.parametrize("lanes", [1, 2])
def test_if_no_host_ever_answered_nothing_is_settled(sim, lanes):
    urls = [f"{A}/", f"{B}/"]
    sim.web.away(A)
    sim.web.away(B)
    with pytest.raises(TryAgain, match="--crawl-accept-failures true"):
        sim.crawl(urls, lanes=lanes)
    assert sim.rows == []
    assert sim.crawl(urls, accept_failures=True) == dict.fromkeys(urls, "timeout")


@pytest.mark.parametrize("error", [Detail.DNS_ERROR, Detail.NO_SUCH_HOST])
def test_a_resolver_outage_costs_nothing_though_known_hosts_answer(sim, error):
    """The moved pages lead to new names just when no name resolves."""
    moved = {f"{A}/{n}": redirect(f"http://new{n}.example/") for n in range(8)}
    sim.web.pages |= moved
    look_up = sim.web.look_up
    sim.web.look_up = lambda host: error if 1 < sim.web.elapsed < 30 * MINUTE else look_up(host)
    results = sim.one_round(list(moved), retries=0)
    assert Counter(results.values()) == {"http_redirect": 8, "html": 8}


def test_a_name_that_does_not_exist_is_gone_once_another_resolves(sim):
    sim.web.addresses["a.example"] = Detail.NO_SUCH_HOST
    assert sim.one_round([f"{A}/"], last_call=True, witnesses=[B]) == {f"{A}/": "no_such_host"}
    assert [row.attempts for row in sim.setbacks] == [1, 2, 3]
