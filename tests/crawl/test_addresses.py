"""Without `connect_to`: names come from a table here, and every address is on loopback."""

import socket

import pytest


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


def test_a_missing_host_is_told_from_a_failing_resolver(direct, web):
    def look_up(host):
        raise socket.gaierror(socket.EAI_NONAME if host == "a.example" else socket.EAI_AGAIN, "")

    direct.crawl(["http://a.example/", "http://b.example/"], look_up=look_up)
    assert direct.results() == {
        "http://a.example/": ("gone", "no_such_host"),
        "http://b.example/": ("unreachable", "dns_error"),
    }
