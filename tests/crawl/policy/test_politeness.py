"""What the servers' logs show."""

import time
from email.utils import formatdate

import pytest

from recrawl.crawl.policy import frontier
from recrawl.crawl.state.rounds import Round
from recrawl.web import robots
from tests.simulated.server import Reply, in_turn, page, redirect, stall, text

A, B = "http://a.example", "http://b.example"
BAN = text("User-agent: *\nDisallow: /no")


def pages(origin, number):
    return [f"{origin}/{n}" for n in range(number)]


def test_the_delay_binds_a_host_name_whatever_the_scheme_and_port(job, web):
    web.answer_time = 0.02
    job.crawl(
        pages(A, 3) + pages(f"{A}:81", 3) + pages("https://a.example", 3), delay=0.05, lanes=3
    )
    assert len(web.log) == 12
    assert web.shortest_gap() >= 0.05


def test_hosts_are_crawled_side_by_side_up_to_the_connections(job, web):
    web.answer_time = 0.2
    job.crawl([f"http://{n}.example/" for n in range(8)], connections=4)
    at_once = [sum(r.started <= at.started < r.ended for r in web.log) for at in web.log]
    assert max(at_once) == 4


def test_the_longest_queue_goes_first(job, web):
    job.crawl(pages(A, 1) + pages(B, 5), connections=1)
    assert web.requested()[0].startswith(B)


def test_clocks_and_rules_carry_over_between_rounds_and_lanes(job, web):
    web.pages[f"{A}/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.7\nDisallow: /no")
    web.pages |= {f"{B}/0": redirect(f"{A}/yes"), f"{B}/1": redirect(f"{A}/no")}
    job.crawl(pages(A, 1) + pages(B, 2), lanes=2)
    assert Round.latest(job.workdir).number == 3
    assert [r.url for r in web.log if r.host == "a.example"] == [
        f"{A}/robots.txt",
        f"{A}/0",
        f"{A}/yes",
    ]
    assert min(web.gaps()["a.example"]) >= 0.7
    assert job.results()[f"{A}/no"] == ("blocked", "robots_ban")


def test_a_round_ends_on_time_and_the_next_goes_on(job, web):
    job.crawl(pages(A, 6), delay=0.1, round_time=0.15)
    assert Round.latest(job.workdir).number > 2
    assert sorted(web.requested()) == pages(A, 6)
    assert web.shortest_gap() >= 0.1


def test_a_small_window_of_hosts_loses_and_repeats_nothing(job, web, monkeypatch):
    monkeypatch.setattr(frontier, "WINDOW", 3)
    monkeypatch.setattr(frontier, "RESTING", 1)
    origins = [f"http://h{n}.example" for n in range(20)]
    listed = [url for n, origin in enumerate(origins) for url in pages(origin, 1 + n % 3)]
    onward = {f"{o}/0": f"{origins[n * 7 % 20]}/from{n}" for n, o in enumerate(origins)}
    web.pages |= {url: redirect(target) for url, target in onward.items()}
    job.crawl(listed, delay=0.02)
    assert sorted(web.requested()) == sorted([*listed, *onward.values()])
    assert web.shortest_gap() >= 0.02


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (Reply("User-agent: *\nDisallow: /", status=403), ("ok", "html")),
        (redirect("/robots.txt"), ("ok", "html")),
        (in_turn(Reply(status=500), text("")), ("ok", "html")),
        (BAN, ("blocked", "robots_ban")),
        (text("#" * 500_000 + "\n" + BAN.body + "\n" + "#" * 10**6), ("blocked", "robots_ban")),
        (text("User-agent: *\nCrawl-delay: 61"), ("blocked", "robots_delay")),
        (Reply(status=503), ("unreachable", "robots_unreachable")),
        (Reply(status=429), ("unreachable", "robots_unreachable")),
        (stall, ("unreachable", "timeout")),
        (Reply(BAN.body, headers={"Content-Encoding": "utf-8"}), ("blocked", "robots_ban")),
        (Reply(BAN.body, headers={"Content-Length": 99}), ("unreachable", "robots_unreachable")),
        (Reply(status=503, headers={"cf-mitigated": "challenge"}), ("blocked", "bot_challenge")),
    ],
)
def test_what_robots_txt_answers_decides(job, web, reply, result):
    web.pages |= {f"{A}/robots.txt": reply, f"{A}/no": page()}
    job.crawl([f"{A}/no"], timeout=0.3 if reply is stall else 30, accept_failures=True)
    assert job.results() == {f"{A}/no": result}
    assert len(web.requested()) == (result[0] == "ok")
    assert len(web.log) <= 7


def test_rules_bind_their_own_origin_only(job, web):
    web.pages |= {f"{A}/robots.txt": redirect(f"{B}/rules"), f"{B}/rules": BAN}
    job.crawl([f"{A}/no", f"{A}:81/no", f"{B}/no"])
    assert [url for url, (outcome, _) in job.results().items() if outcome == "blocked"] == [
        f"{A}/no"
    ]


def test_robots_txt_is_read_again_when_it_is_old(job, web, monkeypatch):
    monkeypatch.setattr("recrawl.crawl.policy.host.LIFETIME", 0.35)
    assert robots.LIFETIME == 24 * 3600
    web.pages[f"{A}/robots.txt"] = in_turn(text(""), text("User-agent: *\nDisallow: /"))
    job.crawl(pages(A, 9), delay=0.1)
    assert 1 <= len(web.requested()) <= 3
    assert list(job.results().values()).count(("blocked", "robots_ban")) >= 6


def test_the_larger_of_our_delay_and_theirs_holds(job, web):
    web.pages[f"{A}/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.2")
    web.pages[f"{B}/robots.txt"] = text("User-agent: *\nCrawl-delay: 0")
    job.crawl(pages(A, 3) + pages(B, 3), delay=0.1)
    assert min(web.gaps()["a.example"]) >= 0.2
    assert min(web.gaps()["b.example"]) >= 0.1


@pytest.mark.parametrize("form", ["seconds", "date", "beyond the cap"])
@pytest.mark.slow
def test_retry_after_holds_back_the_whole_host(job, web, form):
    def busy(request):
        values = {"seconds": 1, "date": formatdate(time.time() + 2, usegmt=True)}
        Reply(status=429, headers={"Retry-After": values.get(form, 10**9)})(request)

    web.pages |= dict.fromkeys(pages(A, 3), in_turn(busy, page()))
    job.crawl(pages(A, 3), max_retry_after=1.5, round_time=0.3)
    assert set(job.results().values()) == {("ok", "html")}
    assert web.gaps()["a.example"][1] >= 0.95


def test_retries_wait_ever_longer_and_hold_back_no_other_page(job, web):
    web.pages[f"{A}/0"] = Reply(status=500)
    job.crawl(pages(A, 2), retry_delay=0.3)
    assert web.requested()[2:] == [f"{A}/0", f"{A}/0"]
    first, second, third = (request for request in web.log if request.url == f"{A}/0")
    assert second.started - first.ended >= 0.3
    assert third.started - second.ended >= 0.6


def test_many_moved_domains_share_one_reading(job, web):
    old = [f"http://old{n}.example" for n in range(6)]
    web.pages |= {f"{origin}/robots.txt": redirect(f"{B}/robots.txt") for origin in old}
    web.pages[f"{B}/robots.txt"] = BAN
    job.crawl([f"{origin}/no" for origin in old])
    assert set(job.results().values()) == {("blocked", "robots_ban")}
    assert len([request for request in web.log if request.host == "b.example"]) == 1


def test_a_redirect_into_a_banned_path_is_not_followed(job, web):
    web.pages |= {f"{A}/0": redirect(f"{B}/no"), f"{B}/robots.txt": BAN}
    assert job.crawl(pages(A, 1)).results()[f"{B}/no"] == ("blocked", "robots_ban")
    assert web.requested() == pages(A, 1)


def test_rules_too_long_to_store_are_read_again_in_the_next_round(job, web):
    long_rules = "".join(f"\nDisallow: /x{n}" for n in range(5000))
    web.pages |= {f"{A}/robots.txt": text(BAN.body + long_rules), f"{B}/0": redirect(f"{A}/no")}
    job.crawl(pages(A, 2) + pages(B, 1), lanes=2)
    assert job.results()[f"{A}/no"] == ("blocked", "robots_ban")
