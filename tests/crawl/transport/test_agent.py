"""crawl.agent and crawl.headers."""

import re

import pytest

from recrawl import RecrawlError, settings
from recrawl.web import robots
from tests.simulated.server import Reply, page, text

A = "http://a.example/"


def test_the_agent_is_sent_and_obeyed_also_after_a_change(job, web):
    rules = "User-agent: recrawl\nDisallow: /a\n\nUser-agent: Lab2-Bot/1.0\nDisallow: /b\n"
    web.pages |= {
        f"{A}robots.txt": text(rules),
        f"{A}a": page(head='<meta name="lab2-bot" content="noindex">'),
        f"{A}b1": page("/b2", "/c"),
        f"{A}c": Reply("<p>", headers={"X-Robots-Tag": "recrawl: noindex, lab2-bot: nofollow"}),
    }
    job.build([f"{A}a", f"{A}b1"])
    assert web.requested() == [f"{A}b1"]

    web.log.clear()
    job.build(agent="Lab2-Bot", depth=1)
    assert sorted(web.requested()) == [f"{A}a", f"{A}c"]
    assert job.results()[f"{A}b2"] == ("blocked", "robots_ban")
    [agent] = {request.headers["User-Agent"] for request in web.log}
    assert re.fullmatch(r"Lab2-Bot/[\d.]+ \(\+tests@recrawl\.example\)", agent)
    wishes = "SELECT url, noindex, nofollow FROM pages WHERE noindex OR nofollow ORDER BY url"
    assert job.sql(wishes) == [(f"{A}a", True, False), (f"{A}c", False, True)]


@pytest.mark.parametrize(
    ("agent", "line", "is_ours"),
    [
        ("lab", "lab2", True),
        ("lab", "labs", False),
        ("lab2", "lab", False),
        ("lab2", "lab22", False),
        ("lab2", "LAB2 (v1)", True),
    ],
)
def test_a_group_is_ours_if_it_has_our_whole_name(agent, line, is_ours):
    assert (
        bool(robots.parse(f"User-agent: {line}\nDisallow: /".encode(), agent).disallow) == is_ours
    )


def test_headers_go_with_every_request(job, web):
    web.pages[A] = Reply("<p>", headers={"ETag": '"1"'})
    old = job.build([A], headers="Accept-Language: de, en;q=0.5 | accept: text/html")
    type(job)(job.folder / "new", web).build(
        [A], previous=old.workdir.root, headers="Accept-Language: de, en;q=0.5\naccept:text/html"
    )
    assert any("If-None-Match" in request.headers for request in web.log)
    assert {
        (*request.headers.get_all("Accept-Language"), *request.headers.get_all("Accept"))
        for request in web.log
    } == {("de, en;q=0.5", "text/html")}


@pytest.mark.parametrize(
    "value",
    [
        *(
            f"{name}: hunter2"
            for name in ("Cookie", "AUTHORIZATION", "Proxy-Authorization", "X-Api-Key", "X-Auth")
        ),
        "DNT: 1 | cookie: a=hunter2",
        "DNT: 1\r\nCookie: a=hunter2",
        "User-Agent: hunter2",
        "Host: hunter2",
        "If-None-Match: hunter2",
        "Bearer hunter2",
        "A: hunter2\rB: 1",
        "A: hünter2",
        {"A": "hunter2\nB: 1"},
        {"Cookie": "hunter2"},
    ],
)
def test_secrets_and_headers_that_steer_the_transfer_are_refused_and_not_shown(value):
    with pytest.raises(RecrawlError, match=r"crawl\.headers must be") as refusal:
        settings.parse(settings.as_texts({"crawl.headers": value}))
    assert "nter2" not in str(refusal.value)


@pytest.mark.parametrize("value", [{"A": "1", "From": "x"}, ["A: 1", "From: x"], "A:1|From: x"])
def test_headers_have_one_spelling(value):
    assert settings.parse(settings.as_texts({"crawl.headers": value})) == {
        "crawl.headers": "A: 1 | From: x"
    }


@pytest.mark.parametrize("name", ["", "my bot", "bot/1.0", "bot\r\nA: 1", "*"])
def test_an_agent_is_one_word(name):
    with pytest.raises(RecrawlError, match="must be one word"):
        settings.parse({"crawl.agent": name})
