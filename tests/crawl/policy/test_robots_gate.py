"""What robots.txt decides, and when it is read. These tests run on the simulated clock."""

from collections import Counter
from dataclasses import replace

import pytest

from recrawl.web.outcomes import Detail
from tests.simulated.scripted import DAY, SILENCE, Reply, in_turn, redirect, rules

A, B = "http://a.example", "http://b.example"
BAN = rules("Disallow: /no")


@pytest.mark.parametrize(
    ("reply", "detail", "requests"),
    [
        (BAN, "robots_ban", 1),
        (rules("Disallow: /other"), "html", 1),
        (replace(BAN, status=403), "html", 1),
        (replace(BAN, error=Detail.SIZE_LIMIT), "html", 1),  # The cut line may have been longer.
        (replace(BAN, error=Detail.CONNECTION_LOST), "robots_unreachable", 3),
        (redirect("/robots.txt"), "html", 6),
        (in_turn(Reply(500), rules()), "html", 2),
        (in_turn(Reply(500), BAN), "robots_ban", 2),
        (rules("Crawl-delay: 61"), "robots_delay", 1),
        (Reply(503), "robots_unreachable", 3),
        (Reply(408), "robots_unreachable", 3),
        (Reply(429), "robots_unreachable", 3),
        (SILENCE, "timeout", 3),
        (Reply(503, headers={"cf-mitigated": "challenge"}), "bot_challenge", 1),
    ],
)
def test_what_robots_txt_answers_decides(sim, reply, detail, requests):
    sim.web.pages[f"{A}/robots.txt"] = reply
    assert sim.one_round([f"{A}/no"], last_call=True, accept_failures=True) == {f"{A}/no": detail}
    asked = [request.url for request in sim.web.by_host()["a.example"]]
    assert asked == [f"{A}/robots.txt"] * requests + [f"{A}/no"] * (detail == "html")


def test_rules_bind_their_own_origin_only(sim):
    sim.web.pages |= {f"{A}/robots.txt": redirect(f"{B}/rules"), f"{B}/rules": BAN}
    assert sim.one_round([f"{A}/no", f"{A}:81/no", f"{B}/no"]) == {
        f"{A}/no": "robots_ban",
        f"{A}:81/no": "html",
        f"{B}/no": "html",
    }


def test_robots_txt_is_read_again_when_it_is_a_day_old(sim):
    urls = sim.web.site(A, 1500)
    sim.web.pages[f"{A}/robots.txt"] = in_turn(rules("Crawl-delay: 60"), rules("Disallow: /"))
    results = sim.one_round(urls)
    first, *pages, second = sim.web.log
    assert first.url == second.url == f"{A}/robots.txt"
    assert pages[-1].started < first.ended + DAY <= second.started
    assert Counter(results.values()) == {"html": len(pages), "robots_ban": 1500 - len(pages)}


def test_a_run_on_the_next_day_reads_robots_txt_again(sim):
    urls = sim.web.site(A, 4)
    sim.web.pages[f"{A}/robots.txt"] = in_turn(rules(), rules("Disallow: /"))
    sim.crawl(urls, stop_at=2)
    sim.web.now += DAY
    assert Counter(sim.crawl(urls).values()) == {"html": 1, "robots_ban": 3}


def test_many_moved_domains_share_one_request_for_the_rules(sim):
    old = [f"http://old{n}.example" for n in range(6)]
    sim.web.pages |= {f"{origin}/robots.txt": redirect(f"{B}/robots.txt") for origin in old}
    sim.web.pages[f"{B}/robots.txt"] = BAN
    urls = [f"{origin}/no" for origin in old]
    assert sim.one_round(urls) == dict.fromkeys(urls, "robots_ban")
    assert len(sim.web.by_host()["b.example"]) == 1


def test_a_redirect_into_a_banned_path_is_not_followed(sim):
    sim.web.pages |= {f"{A}/0": redirect(f"{B}/no"), f"{B}/robots.txt": BAN}
    assert sim.one_round([f"{A}/0"])[f"{B}/no"] == "robots_ban"
    assert sim.web.requested() == [f"{A}/0"]


def test_rules_too_long_to_store_are_read_again_in_the_next_round(sim):
    long_rules = rules("Disallow: /no", *(f"Disallow: /x{n}" for n in range(5000)))
    sim.web.pages |= {f"{A}/robots.txt": long_rules, f"{B}/0": redirect(f"{A}/no")}
    assert sim.crawl([f"{A}/0", f"{A}/1", f"{B}/0"], lanes=2)[f"{A}/no"] == "robots_ban"
    assert len(sim.web.waits(f"{A}/robots.txt")) == 1
