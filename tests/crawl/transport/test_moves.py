"""Hosts that move to another address. These tests run on the simulated clock."""

import pytest

from tests.simulated.scripted import MINUTE, OK, REFUSAL, Reply
from tests.simulated.simulation import Simulation

A, B = "http://a.example", "http://b.example"
OLD, NEW = "127.0.0.2", "127.0.0.3"


def crawl_through_a_move(old_reply):
    """The name points to the new address from the first minute on."""
    web = (sim := Simulation()).web
    urls, look_up, request = web.site(A, 600) + web.site(B, 600), web.look_up, web.request
    web.look_up = lambda host: (
        [OLD if web.elapsed < MINUTE else NEW] if host == "a.example" else look_up(host)
    )

    def served(url, address, *rest):
        is_stale = address == f"{OLD}:" and web.elapsed >= MINUTE
        web.pages[url] = old_reply if is_stale else OK
        return request(url, address, *rest)

    web.request = served
    assert sim.one_round(urls) == dict.fromkeys(urls, "html")
    return [request.started for request in web.log if request.address == f"{OLD}:"]


@pytest.mark.parametrize("reply", [Reply(404), Reply(403), REFUSAL])
def test_no_page_is_lost_to_the_old_address(reply):
    assert sum(started >= MINUTE for started in crawl_through_a_move(reply)) == 1


def test_an_address_is_kept_for_five_minutes_at_most():
    assert MINUTE < max(crawl_through_a_move(OK)) <= 5 * MINUTE
