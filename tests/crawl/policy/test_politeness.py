"""When a host is asked, and which goes first. These tests run on the simulated clock."""

from email.utils import formatdate

import pytest

from recrawl.crawl.policy import frontier
from tests.simulated.scripted import HANG_UP, MINUTE, OK, Reply, busy, in_turn, redirect, rules

A, B = "http://a.example", "http://b.example"


def test_the_delay_binds_a_host_name_whatever_the_scheme_and_port(sim):
    origins = [A, f"{A}:81", "https://a.example"]
    sim.crawl([url for o in origins for url in sim.web.site(o, 3, Reply(seconds=5))], lanes=3)
    assert sim.web.gaps(A) == [1] * 11


@pytest.mark.parametrize(("theirs", "kept"), [(0, 1), (0.5, 1), (7, 7), (60, 60)])
def test_the_larger_of_our_delay_and_theirs_holds(sim, theirs, kept):
    sim.one_round(sim.web.site(A, 3, crawl_delay=theirs))
    assert sim.web.gaps(A) == [kept] * 3


def test_a_host_has_one_request_at_a_time_while_redirects_bring_it_work(sim):
    moved = {f"{B}/{n}": redirect(f"{A}/new{n}") for n in range(5)}
    sim.web.pages |= moved
    sim.one_round([*sim.web.site(A, 2, Reply(seconds=20)), *moved])
    assert sim.web.gaps(A) == [1] * 7


def test_hosts_are_crawled_side_by_side_up_to_the_connections(sim):
    sim.one_round([f"http://{n}.example/" for n in range(20)], connections=4)
    log = sim.web.log
    assert max(sum(r.started <= at.started < r.ended for r in log) for at in log) == 4


def test_the_longest_queue_goes_first(sim):
    sim.one_round(sim.web.site(A, 3) + sim.web.site(B, 6), connections=1, delay=0, ip_delay=0)
    assert sim.web.requested()[:3] == [f"{B}/0", f"{B}/1", f"{B}/2"]


def test_of_the_hosts_that_are_ready_the_longest_queue_goes_first(sim):
    """While the one connection serves a slow page, A and B become ready. A has waited longer."""
    slow = sim.web.site("http://slow.example", 1, Reply(seconds=20))
    sim.one_round(sim.web.site(A, 3, crawl_delay=5) + sim.web.site(B, 6) + slow, connections=1)
    assert sim.web.requested()[:4] == [f"{B}/0", *slow, f"{B}/1", f"{A}/0"]


def test_hosts_that_share_an_address_take_turns_over_all_lanes(sim):
    hosts = [f"h{n}.example" for n in range(60)]
    sim.web.addresses = {host: f"127.0.0.{1 + n % 2}" for n, host in enumerate(hosts)}
    sim.crawl([f"http://{host}/" for host in hosts], lanes=3)
    for address in ("127.0.0.1:", "127.0.0.2:"):
        times = sorted(request.started for request in sim.web.log if request.address == address)
        assert len(times) >= 60
        # Each of the three lanes may send one request in any 0.3 seconds.
        assert min(b - a for a, b in zip(times, times[3:], strict=False)) == pytest.approx(
            0.3, abs=1e-3
        )


def test_clocks_and_rules_carry_over_between_rounds_and_lanes(sim):
    sim.web.pages[f"{A}/robots.txt"] = rules("Crawl-delay: 45", "Disallow: /no")
    sim.web.pages |= {f"{B}/0": redirect(f"{A}/yes"), f"{B}/1": redirect(f"{A}/no")}
    results = sim.crawl([f"{A}/0", f"{B}/0", f"{B}/1"], lanes=2)
    assert len(sim.rounds) == 2
    asked = [request.url for request in sim.web.by_host()["a.example"]]
    assert asked == [f"{A}/robots.txt", f"{A}/0", f"{A}/yes"]
    assert min(sim.web.gaps(A)) >= 45
    assert results[f"{A}/no"] == "robots_ban"


def test_a_small_window_of_hosts_loses_and_repeats_nothing(sim, monkeypatch):
    monkeypatch.setattr(frontier, "WINDOW", 3)
    monkeypatch.setattr(frontier, "RESTING", 1)
    origins = [f"http://h{n}.example" for n in range(20)]
    listed = [url for n, origin in enumerate(origins) for url in sim.web.site(origin, 1 + n % 3)]
    onward = {f"{o}/0": f"{origins[n * 7 % 20]}/from{n}" for n, o in enumerate(origins)}
    sim.web.pages |= {url: redirect(target) for url, target in onward.items()}
    sim.one_round(listed, delay=30)
    assert sorted(sim.web.requested()) == sorted([*listed, *onward.values()])
    assert min(gap for origin in origins for gap in sim.web.gaps(origin)) >= 30


@pytest.mark.parametrize(
    ("reply", "wait"),
    [(busy(300), 300), (busy(300, 503), 300), (busy(10**9), 600), (busy(300, 500), 1)],
)
def test_retry_after_keeps_us_from_the_whole_host_up_to_a_cap(sim, reply, wait):
    urls = sim.web.site(A, 3, in_turn(reply, OK))
    assert sim.one_round(urls) == dict.fromkeys(urls, "html")
    assert sim.web.gaps(A)[1] == wait


def test_probes_keep_the_delay_of_a_witness_that_the_lane_has_forgotten(sim, monkeypatch):
    monkeypatch.setattr(frontier, "RESTING", 0)
    urls = sim.web.site(A, 1, crawl_delay=40) + sim.web.site(B, 200)
    urls += sim.web.site("http://c.example", 80)  # When it is done, the lane forgets A.
    for origin in (A, B, "http://c.example"):
        sim.web.away(origin, 2 * MINUTE, 10 * MINUTE, HANG_UP)
    sim.one_round(urls)
    assert len(sim.web.gaps(A)) > 5
    assert min(sim.web.gaps(A)) >= 40


def test_retry_after_may_be_a_date(sim):
    date = formatdate(sim.web.epoch + 5 * MINUTE, usegmt=True)
    sim.one_round(sim.web.site(A, 3, in_turn(busy(date), OK)))
    assert sim.web.log[2].started == 5 * MINUTE


def test_retry_after_outlasts_a_run(sim):
    urls = sim.web.site(A, 3, in_turn(busy(300), OK)) + sim.web.site(B, 3, in_turn(busy(9999), OK))
    assert sim.crawl(urls, stop_at=MINUTE) == {}
    assert sim.crawl(urls) == dict.fromkeys(urls, "html")
    assert (sim.web.gaps(A)[1], sim.web.gaps(B)[1]) == (300, 600)


def test_retry_after_in_the_answer_to_a_probe_outlasts_a_run(sim):
    urls = sim.web.site(A, 2) + sim.web.site(B, 1)
    sim.web.pages[f"{A}/robots.txt"] = in_turn(rules("Crawl-delay: 20"), busy(300))
    sim.web.away(B, seconds=10, reply=HANG_UP)
    sim.crawl(urls, stop_at=MINUTE)
    assert sim.crawl(urls) == dict.fromkeys(urls, "html")
    assert sim.web.gaps(A)[:2] == [20, 300]


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("target", [f"{A}/new", f"{B}/new"])
def test_retry_after_on_a_redirect_delays_its_target(sim, target, lanes):
    sim.web.pages[f"{A}/old"] = Reply(302, headers={"location": target, "retry-after": "90"})
    assert sim.crawl([f"{A}/old", f"{B}/"], lanes=lanes)[target] == "html"
    times = {request.url: request for request in sim.web.log}
    assert times[target].started >= times[f"{A}/old"].ended + 90


def test_hosts_that_share_an_address_do_not_all_come_at_once_after_a_pause(sim):
    origins = [f"http://h{n}.example" for n in range(100)]
    sim.web.addresses = {origin.removeprefix("http://"): "127.0.0.2" for origin in origins}
    sim.web.outage(20, 10 * MINUTE, HANG_UP)
    sim.one_round([url for origin in origins for url in sim.web.site(origin, 3)], ip_delay=0.5)
    times = sorted(request.started for request in sim.web.log)
    assert sim.pauses
    assert min(later - at for at, later in zip(times, times[10:], strict=False)) >= 10 * 0.5 - 0.25
