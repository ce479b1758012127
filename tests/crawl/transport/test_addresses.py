"""Without `connect_to`: names come from a table here, and every address is on loopback."""

import socket
import ssl
import threading
import time
from base64 import b64encode
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from recrawl.crawl.transport import client
from recrawl.crawl.transport.dns import Resolver, system_look_up
from recrawl.errors import TryAgain
from recrawl.web.outcomes import Detail
from tests.driving import wait_until
from tests.simulated.server import AUTHORITY, Reply, page, redirect, tls_context


@pytest.fixture
def direct(job):
    job.defaults |= {"connect_to": "none", "ip_delay": 0}
    return job


def test_loopback_is_refused_unless_allowed(direct, web):
    urls = [f"http://{host}:{web.port}/" for host in ("127.0.0.1", "a.example")]
    direct.crawl(urls, look_up=lambda _: ["127.0.0.1"])
    assert direct.results() == dict.fromkeys(urls, ("blocked", "private_address"))
    assert not web.log

    direct.crawl(look_up=lambda _: ["127.0.0.1"], allow_private=True)
    assert direct.results() == dict.fromkeys(urls, ("gone", "not_found"))


def test_the_system_resolver_takes_an_address(direct, web):
    direct.crawl([f"http://127.0.0.1:{web.port}/"], allow_private=True)
    assert len(web.requested()) == 1


def test_a_redirect_cannot_reach_loopback_in_any_spelling(direct, web, monkeypatch):
    # One loopback address plays a public one.
    monkeypatch.setattr(
        "recrawl.crawl.transport.dns.is_public", lambda address: address == "127.0.0.2"
    )
    web.listen("127.0.0.2")
    hosts = ["127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]", "inner.example"]
    listed = [f"http://a.example:{web.port}/{n}" for n in range(len(hosts))]
    web.pages |= {url: redirect(f"//{h}:{web.port}/") for url, h in zip(listed, hosts, strict=True)}
    table = {"a.example": ["127.0.0.1", "127.0.0.2"], "inner.example": ["127.0.0.1"]}
    direct.crawl(listed, look_up=table.get)
    assert Counter(direct.results().values())["blocked", "private_address"] == 3
    assert {request.address for request in web.log} == {"127.0.0.2"}


def table_with(**special):
    asked = Counter()

    def look_up(host):
        asked[host] += 1
        return special.get(host.split(".")[0], lambda: ["127.0.0.1"])()

    look_up.asked = asked
    return look_up


def failing(code):
    def fail():
        raise socket.gaierror(code, "")

    return fail


def urls_of(web, *names, each=1):
    return [f"http://{name}.example:{web.port}/{n}" for name in names for n in range(each)]


@pytest.mark.slow
def test_a_missing_host_is_told_from_a_failing_resolver(direct, web):
    look_up = table_with(missing=failing(socket.EAI_NONAME), broken=failing(socket.EAI_AGAIN))
    urls = urls_of(web, "missing", "broken", "a")
    direct.crawl(urls, look_up=look_up, allow_private=True)
    details = [direct.results()[url] for url in urls]
    assert details == [
        ("gone", "no_such_host"),
        ("unreachable", "dns_error"),
        ("gone", "not_found"),
    ]
    assert look_up.asked["missing.example"] >= 3


def test_a_name_is_looked_up_once(direct, web):
    look_up = table_with()
    direct.crawl(urls_of(web, "a", "b", each=5), look_up=look_up, allow_private=True)
    assert look_up.asked == {"a.example": 1, "b.example": 1}


@pytest.mark.slow
def test_a_look_up_that_hangs_keeps_no_other_host_waiting(direct, web):
    def hang():
        wait_until(lambda: len(web.requested()) == 100)
        return ["127.0.0.1"]

    [stuck] = urls_of(web, "00")  # It is the first to be looked up.
    urls = [stuck, *urls_of(web, *range(1, 101))]
    direct.crawl(urls, table_with(**{"00": hang}), allow_private=True, retries=0)
    assert direct.results() == dict.fromkeys(urls, ("gone", "not_found"))
    assert web.requested()[-1] == stuck


@pytest.mark.slow
def test_a_fifth_of_the_names_hang_and_no_other_fails(direct, web):
    """More of them hang than are looked up at once."""

    def look_up(host):
        if int(host.split(".")[0]) % 5:
            return ["127.0.0.1"]
        time.sleep(9)
        raise socket.gaierror(socket.EAI_AGAIN, "")

    given = {"allow_private": True, "retries": 0, "timeout": 3, "accept_failures": True}
    direct.crawl(urls_of(web, *range(1000)), look_up, **given)
    assert Counter(why for _, why in direct.results().values())["dns_error"] == 200


def test_a_look_up_that_never_ends_fails_at_the_timeout():
    over = threading.Event()
    with closing(
        Resolver(lambda _: over.wait(60) and [], False, timeout=30, threads=1)
    ) as resolver:
        resolver.ask("a.example", "tag", now=100)
        assert list(resolver.answers(now=129)) == []
        assert list(resolver.answers(now=130)) == [("tag", Detail.DNS_ERROR)]
    over.set()


@pytest.mark.parametrize("has_worked", [False, True])
@pytest.mark.slow
def test_a_host_without_a_name_does_not_vouch_for_the_resolver(direct, web, has_worked):
    literal = f"http://127.0.0.1:{web.port}/"
    [named, target] = urls_of(web, "a", "b")
    web.pages |= {literal: redirect(target), named: page(), target: page()}

    def look_up(host):
        is_up = has_worked and host == "a.example" and not web.requested()
        return ["127.0.0.1"] if is_up else failing(socket.EAI_NONAME)()

    with pytest.raises(TryAgain):
        direct.crawl([literal, named], look_up, allow_private=True, outage_patience=1, delay=0.05)
    assert target not in direct.results()
    assert direct.crawl(look_up=table_with()).results()[target] == ("ok", "html")


@pytest.fixture
def occupy(web):
    """Takes the web's port on another address, and so makes sure that nothing answers there."""
    with ExitStack() as stack:

        def occupied(address, is_silent=False):
            holder = stack.enter_context(socket.socket())
            # An earlier test's connections to this address may linger in TIME_WAIT.
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind((address, web.port))
            if is_silent:  # Once its backlog is full, the kernel drops further attempts.
                holder.listen(0)
                stack.enter_context(socket.create_connection((address, web.port)))
            return address

        yield occupied


@pytest.mark.parametrize("dead", [1, 2, 7])
def test_dead_addresses_give_way_to_the_next(direct, web, occupy, dead):
    web.listen("127.0.0.9")
    addresses = [*(occupy(f"127.0.0.{2 + n}") for n in range(dead)), "127.0.0.9"]
    direct.crawl(urls_of(web, "a"), lambda _: addresses, allow_private=True, retries=0)
    assert direct.sql("SELECT status, address FROM pages") == [(404, "127.0.0.9")]


def test_of_its_addresses_errors_the_most_telling_counts(direct, web, occupy):
    web.certificates["a.example"] = tls_context(AUTHORITY.issue_cert("other.example"))
    web.certificates["b.example"] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # It has none.
    addresses = ["127.0.0.1", occupy("127.0.0.2")]
    urls = [url.replace("http", "https") for url in urls_of(web, "a", "b")]
    direct.crawl(urls, lambda _: addresses, allow_private=True, retries=0, accept_failures=True)
    assert [direct.results()[url][1] for url in urls] == ["tls_wrong_host", "tls_handshake"]


def test_a_silent_address_has_only_the_connect_timeout(direct, web, occupy):
    """The whole timeout is longer than a test may take."""
    web.listen("127.0.0.3")
    addresses = [occupy("127.0.0.2", is_silent=True), "127.0.0.3"]
    given = {"allow_private": True, "timeout": 3600, "connect_timeout": 1}
    direct.crawl(urls_of(web, "a"), lambda _: addresses, **given)
    assert direct.sql("SELECT status, address FROM pages") == [(404, "127.0.0.3")]


def test_a_host_that_moves_loses_no_page_to_its_old_address(direct, web, monkeypatch):
    def has_moved():
        return len(web.log) > 3

    monkeypatch.setattr(client, "_FRESH", 0)
    web.listen("127.0.0.3")
    web.pages |= dict.fromkeys(urls := urls_of(web, "a", each=8), page())
    web.stand_in = lambda r: has_moved() and r.address == "127.0.0.1" and Reply(status=404)
    direct.crawl(urls, lambda _: [f"127.0.0.{3 if has_moved() else 1}"], allow_private=True)
    assert direct.results() == dict.fromkeys(urls, ("ok", "html"))


def test_a_public_name_is_kept_from_the_search_list(monkeypatch):
    asked = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *_, **__: asked.append(name) or [])
    for host in ("a.example.org", "a.example.org.", "intranet", "wiki.corp"):
        system_look_up(host)
    assert asked == [b"a.example.org.", b"a.example.org.", b"intranet", b"wiki.corp"]


def test_names_that_hang_make_no_other_look_up_fail():
    over, now, results = threading.Event(), 0, {}

    def look_up(host):
        return ["127.0.0.1"] if host == "live.example" or over.wait(60) else []

    def has_answer():
        results.update(resolver.answers(now))
        return "live" in results

    with closing(Resolver(look_up, True, timeout=30, threads=2)) as resolver:
        for tag in ("hung", "stuck", "live"):
            resolver.ask(f"{tag}.example", tag, now)
        now = 90
        assert not has_answer()
        over.set()
        wait_until(has_answer)
    assert results == {"hung": Detail.DNS_ERROR, "stuck": Detail.DNS_ERROR, "live": ["127.0.0.1"]}


def test_ip_delay_holds_over_lanes_and_hosts(direct, web):
    """Any request may be late, so each is measured from the first look-up and not from another."""
    lanes, gap, looked_up = 3, 0.04, []

    def look_up(_):
        looked_up.append(time.time())
        return ["127.0.0.1"]

    direct.crawl(urls_of(web, *range(24)), look_up, allow_private=True, ip_delay=gap, lanes=lanes)
    times = sorted(request.started - min(looked_up) for request in web.log)
    assert len(times) == 48
    # Each lane may begin at once, and then has one turn in every `lanes * gap` seconds.
    assert [n for n, at in enumerate(times) if at < n // lanes * lanes * gap] == []


def test_a_proxy_takes_every_request_and_its_password_is_not_stored(direct, web, monkeypatch):
    monkeypatch.setenv("RECRAWL_PROXY_AUTH", "me:se:cret%40")
    private = [f"http://{host}:{web.port}/" for host in ("127.0.0.1", "localhost")]
    direct.crawl(["http://a.example/", *private], proxy=f"http://{web.connect_to}")
    assert web.requested() == ["http://a.example/"]
    assert (
        web.log[0].headers["Proxy-Authorization"] == f"Basic {b64encode(b'me:se:cret%40').decode()}"
    )
    assert [direct.results()[url][1] for url in private] == ["private_address"] * 2
    assert "cret%" not in direct.workdir.manifest_file.read_text()


@pytest.mark.parametrize(
    ("scheme", "status", "words"),
    [("http", 407, "proxy refuses"), ("https", 407, "proxy refuses"), ("http", 502, "No host")],
)
def test_a_proxy_s_own_errors_are_not_blamed_on_the_pages(direct, web, scheme, status, words):
    web.stand_in = lambda request: Reply(status=status)
    with pytest.raises(TryAgain, match=words):
        direct.crawl([f"{scheme}://a.example/"], proxy=f"http://{web.connect_to}")
    assert direct.results() == {}
