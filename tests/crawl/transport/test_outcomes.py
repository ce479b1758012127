"""What each kind of answer comes to, through real curl."""

import gzip
import time
import zlib
from collections import Counter
from contextlib import closing
from datetime import datetime

import brotli
import pytest

from recrawl.crawl.transport.curl.fetcher import Fetcher
from recrawl.crawl.transport.curl.transfer import Request
from recrawl.settings import Settings
from tests.driving import wait_until
from tests.simulated.server import (
    Reply,
    hang_up,
    in_turn,
    page,
    raw,
    redirect,
    stall,
)

A = "http://a.example"
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
GZIP_HEAD = HEAD + b"Content-Encoding: gzip\r\n\r\n"
LINK = b"<a href=/x>"
SWALLOWED = []


def endless(content_type):
    def reply(request):
        request.send(f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n<a href=/x>".encode())
        for _ in range(10_000):
            request.connection.sendall(b" " * 65536)
        raise AssertionError("The client reads on and on")

    return reply


def drip(request):
    request.send(HEAD + b"\r\n<a href=/x>")
    for _ in range(600):
        time.sleep(0.1)
        request.connection.sendall(b" ")


def endless_head(start, piece=b"X: y\r\n"):
    def reply(request):
        request.send(start)
        for _ in range(5000):
            request.connection.sendall(piece * 1000)
        request.hang_up()
        SWALLOWED.append(start)

    return reply


def coded(body, label):
    return Reply(body, headers={"Content-Encoding": label})


# Each has its reply, and then its outcome, detail, attempts and number of links.
CASES = {
    "plain": (page("/x"), "ok", "html", 1, 1),
    "empty": (Reply(status=204), "ok", "html", 1, 0),
    "image": (Reply(b"G" * 99_999, headers={"Content-Type": "image/gif"}), "ok", "not_html", 1, 0),
    "radio": (endless("audio/mpeg"), "ok", "not_html", 1, 0),
    "endless": (endless("text/html"), "ok", "size_limit", 1, 1),
    "bomb": (
        Reply(gzip.compress(b"<a href=/x>" + b" " * 10**7), headers={"Content-Encoding": "gzip"}),
        "ok", "size_limit", 1, 1,
    ),
    "short": (page("/x", headers={"Content-Length": 999}), "ok", "truncated", 3, 1),
    "early-hints": (
        raw(b"HTTP/1.1 103 Hints\r\nLink: <s>\r\n\r\nHTTP/1.0 200 OK\r\n\r\n<a href=/x>"),
        "ok", "html", 1, 1,
    ),
    "no-last-chunk": (
        raw(HEAD + b"Transfer-Encoding: chunked\r\n\r\nb\r\n" + LINK + b"\r\n"),
        "ok", "truncated", 3, 1,
    ),
    "video": (
        raw(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\nContent-Length: 5000000000\r\n\r\nx"),
        "ok", "not_html", 1, 0,
    ),
    "charset-as-coding": (coded(LINK, "UTF-8"), "ok", "html", 1, 1),
    "not-really-gzip": (coded(LINK, "gzip"), "ok", "html", 1, 1),
    "gzip-and-junk": (coded(gzip.compress(LINK) + b"<!-- cached -->", "gzip"), "ok", "html", 1, 1),
    "two-members": (
        coded(gzip.compress(LINK) + gzip.compress(b"<a href=/y>"), "gzip"), "ok", "html", 1, 2
    ),
    "members-bomb": (
        coded(gzip.compress(LINK) + gzip.compress(b" " * 10**7), "gzip"), "ok", "size_limit", 1, 1
    ),
    "bare-deflate": (coded(gzip.compress(LINK)[10:-8], "deflate"), "ok", "html", 1, 1),
    "deflate": (coded(zlib.compress(LINK), "deflate"), "ok", "html", 1, 1),
    "brotli": (coded(brotli.compress(LINK), "br"), "ok", "html", 1, 1),
    "brotli-and-junk": (coded(brotli.compress(LINK) + b"\n", "br"), "ok", "html", 1, 1),
    "brotli-bomb": (
        coded(brotli.compress(LINK + b" " * 10**7, quality=1), "br"), "ok", "size_limit", 1, 1
    ),
    "not-really-brotli": (coded(LINK, "br"), "ok", "html", 1, 1),
    "two-codings": (coded(brotli.compress(gzip.compress(LINK)), "gzip, br"), "ok", "html", 1, 1),
    "named-twice": (coded(gzip.compress(LINK), "gzip, gzip"), "ok", "html", 1, 1),
    "empty-named-twice": (coded(gzip.compress(b""), "gzip, gzip"), "ok", "html", 1, 0),
    "large-named-twice": (
        coded(gzip.compress(LINK + b" " * 10**6), "gzip, gzip"), "ok", "size_limit", 1, 1
    ),
    "two-codings-bomb": (
        coded(gzip.compress(gzip.compress(LINK + b" " * 10**7)), "gzip, gzip"),
        "ok", "size_limit", 1, 1,
    ),
    "large-between-codings": (
        coded(gzip.compress(gzip.compress(LINK + b" " * 10**6, 0)), "gzip, gzip"),
        "ok", "size_limit", 1, 1,
    ),
    "equal-members": (coded(gzip.compress(b"href=/x><a ") * 2, "gzip"), "ok", "html", 1, 1),
    "cut-gzip": (coded(gzip.compress(LINK)[:-4], "gzip"), "ok", "truncated", 3, 1),
    "only-junk": (coded(gzip.compress(b"") + b"junk", "gzip"), "failed", "bad_encoding", 1, 0),
    "endless-bomb": (
        endless_head(GZIP_HEAD + gzip.compress(LINK), gzip.compress(b" " * 10**5)),
        "ok", "size_limit", 1, 1,
    ),
    "endless-junk": (endless_head(GZIP_HEAD + gzip.compress(LINK)), "ok", "html", 1, 1),
    "unknown-coding": (coded(b"\x1f\x9d\x90\x00\x01", "compress"), "failed", "bad_encoding", 1, 0),
    "junk-length": (raw(HEAD + b"Content-Length: 1e3\r\n\r\n" + LINK), "ok", "html", 1, 1),
    "line-feeds": (raw(b"HTTP/1.0 200\nContent-Type:text/html\n\n" + LINK), "ok", "html", 1, 1),
    "fold": (raw(b"HTTP/1.1 302 F\r\nLocation:\r\n /x\r\n\r\n"), "redirect", "http_redirect", 1, 1),
    "two-types": (raw(HEAD + b"Content-Type: */*\r\n\r\nText " + LINK), "ok", "html", 1, 1),
    "endless-head": (endless_head(HEAD), "failed", "bad_response", 1, 0),
    "endless-hints": (
        endless_head(b"", b"HTTP/1.1 103 Hints\r\n\r\n"), "failed", "bad_response", 1, 0
    ),
    "endless-trailers": (
        endless_head(HEAD + b"Transfer-Encoding: chunked\r\n\r\nb\r\n<a href=/x>\r\n0\r\n"),
        "ok", "truncated", 3, 1,
    ),
    "bad-host": (redirect("http://\xe9.example/"), "failed", "bad_redirect", 1, 0),
    "challenge": (
        Reply(status=503, headers={"cf-mitigated": "challenge"}), "blocked", "bot_challenge", 1, 0,
    ),
    "challenge-form": (
        Reply(gzip.compress(b'<form id="challenge-form">'), 503, {"Content-Encoding": "gzip"}),
        "blocked", "bot_challenge", 1, 0,
    ),
    "captcha": (
        Reply(status=202, headers={"x-amzn-waf-action": "captcha"}),
        "blocked", "bot_challenge", 1, 0,
    ),
    "flaky": (in_turn(Reply(status=408), Reply(status=500), page("/x")), "ok", "html", 3, 1),
    "moved": (redirect("/", 307), "redirect", "http_redirect", 1, 1),
    "missing": (page("/x", status=404), "gone", "not_found", 1, 0),
    "removed": (Reply(status=410), "gone", "not_found", 1, 0),
    "forbidden": (Reply(status=403), "failed", "http_error", 1, 0),
    "nowhere": (Reply(status=302), "failed", "bad_redirect", 1, 0),
    "to-a-file": (redirect("file:///etc/hosts"), "failed", "bad_redirect", 1, 0),
    "not-http": (raw(b"220 mail ready\r\n"), "failed", "bad_response", 1, 0),
    "broken": (Reply(status=500), "unreachable", "server_error", 3, 0),
    "busy": (Reply(status=429), "unreachable", "rate_limited", 3, 0),
    "rude": (hang_up, "unreachable", "connection_lost", 3, 0),
}  # fmt: skip


def test_each_answer_has_its_outcome(job, web):
    urls = {name: f"http://{name}.example/p" for name in CASES}
    web.pages |= {urls[name]: case[0] for name, case in CASES.items()}
    job.crawl(urls.values(), max_bytes="100kB", max_redirects=0)
    rows = job.sql(
        "SELECT split_part(host, '.', 1), outcome, detail, attempts, len(links) FROM stored.pages"
    )
    assert {name: tuple(rest) for name, *rest in rows} == {n: c[1:] for n, c in CASES.items()}
    assert Counter(web.requested())[urls["broken"]] == 3
    assert not SWALLOWED


def test_the_timeout_ends_a_silence_and_a_body_that_drips(job, web):
    """A busy machine does no harm, as the client asks again if it was frozen meanwhile."""
    web.pages |= {f"{A}/": stall, "http://b.example/": drip}
    job.crawl(list(web.pages), timeout=3, retries=0, accept_failures=True)
    assert job.sql("SELECT detail, len(links) FROM stored.pages ORDER BY url") == [
        ("timeout", 0),
        ("truncated", 1),
    ]


def test_a_page_s_row(job, web):
    headers = {"Content-Type": "Text/HTML; x=y", "Last-Modified": "Tue, 03 Feb 2015 04:05:06 GMT"}
    web.pages[f"{A}:81/"] = Reply("<title> It's\n here </title>", headers=headers)
    job.crawl([f"{A}:81/"])
    assert job.sql("SELECT origin, status, content_type, title, last_modified FROM pages") == [
        (f"{A}:81", 200, "text/html", "It's here", datetime(2015, 2, 3, 4, 5, 6))  # noqa: DTZ001
    ]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_host_s_requests_share_a_connection(job, web, scheme):
    urls = [f"{scheme}://a.example/{n}" for n in range(6)]
    web.pages |= {urls[0]: page(), urls[1]: redirect("/0"), urls[2]: Reply("x", status=403)}
    job.crawl(urls)
    assert sorted(web.requested()) == urls
    assert len({request.connection for request in web.log}) == 1


def test_a_finished_host_s_connection_is_closed_while_others_are_served(web, tmp_path, monkeypatch):
    monkeypatch.setattr("recrawl.crawl.transport.curl.options._LINGER", 0)

    def is_open_after_fetching(url):
        fetcher.start(Request(url, web.connect_to, 0, (), None), url)
        wait_until(lambda: list(fetcher.wait(0.1)))
        return web.log[0].connection.fileno() >= 0

    with closing(Fetcher(Settings.of({}).crawl, tmp_path, lambda: None, False)) as fetcher:
        assert is_open_after_fetching(f"{A}/")
        # Left to itself, curl would keep it for two minutes.
        wait_until(lambda: not is_open_after_fetching("http://b.example/"), timeout=60)


def test_a_kept_connection_that_the_server_dropped_costs_no_attempt(job, web):
    web.pages[f"{A}/"] = in_turn(hang_up, page())
    job.crawl([f"{A}/"], retries=0, delay=0.1)
    assert job.sql("SELECT outcome, attempts FROM pages") == [("ok", 1)]
    assert web.shortest_gap() >= 0.1


def test_no_credentials_cookies_or_proxy_are_used(job, web, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:secret@{web.connect_to}")
    web.pages[f"{A}/1"] = redirect("http://me:secret@a.example/2", **{"Set-Cookie": "id=1"})
    job.crawl(["http://me:secret@a.example/1"])
    assert web.requested() == [f"{A}/1", f"{A}/2"]
    assert not any(
        {"Authorization", "Proxy-Authorization", "Cookie"} & {*r.headers} for r in web.log
    )
    assert "secret" not in str(job.sql("FROM stored.pages") + job.sql("FROM urls"))


@pytest.mark.parametrize(("path", "spelt"), [("/%D0%BF", "/%d0%bf"), ("/~u", "/%7Eu")])
@pytest.mark.parametrize("has_proxy", [False, True])
def test_a_server_may_insist_on_its_own_spelling(job, web, path, spelt, has_proxy):
    if has_proxy:
        job.defaults |= {"proxy": f"http://{web.connect_to}", "connect_to": "none"}
    web.pages |= {A + path: redirect(spelt), A + spelt: page("/x"), f"{A}/x": page(spelt)}
    job.build([A + spelt, f"{A}/x"])
    assert job.results() == dict.fromkeys([A + path, f"{A}/x"], ("ok", "html"))
    assert job.network()[1] == [(0, 1), (1, 0)]


def test_spellings_that_go_round_are_a_loop(job, web):
    web.pages |= {f"{A}/%D0%BF": redirect("/%d0%bf"), f"{A}/%d0%bf": redirect("/%D0%BF")}
    assert job.crawl([f"{A}/%D0%BF"]).sql("SELECT ending FROM redirects") == [("loop",)]
    assert len(web.requested()) == 2


def test_chains_and_loops_end(job, web):
    web.pages |= {f"{A}/{n}": redirect(f"/{n + 1}") for n in range(50)}
    web.pages |= {f"{A}/ping": redirect("/pong"), f"{A}/pong": redirect("/ping")}
    web.pages |= {f"{A}/old": redirect("/older"), f"{A}/older": redirect("/lost")}
    job.crawl([f"{A}/0", f"{A}/ping", f"{A}/old"], max_redirects=3)
    rows = job.sql("SELECT url, final_url, ending FROM redirects")
    assert {url.removeprefix(A): tuple(rest) for url, *rest in rows} == {
        **dict.fromkeys(["/0", "/1", "/2", "/3"], (None, "not_fetched")),
        **dict.fromkeys(["/ping", "/pong"], (None, "loop")),
        **dict.fromkeys(["/old", "/older"], (f"{A}/lost", "gone")),
    }
    job.crawl(max_redirects=5)
    assert len(web.requested()) == len(set(web.requested())) == 11


@pytest.mark.slow
def test_pages_full_of_links_are_cut_and_sealed_in_small_parts(job, web):
    urls = [f"{A}/{n}" for n in range(6)]
    web.pages |= dict.fromkeys(urls, page(*(f"{n:060}" for n in range(100_005))))
    job.crawl(urls, database_memory_limit="256MB")
    assert len(job.workdir.parts("pages")) > 1
    assert job.sql("SELECT count(*) FROM links") == [(600_000,)]
    assert job.sql("SELECT count FROM funnel WHERE reason = 'over_limit'") == [(30,)]
