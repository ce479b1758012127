import pytest
import tldextract

from recrawl.web.addresses import is_public
from recrawl.web.domains import domain_of, looked_up
from recrawl.web.urls import MAX_LENGTH, Unusable, canonical, host_of, origin_of, path_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HTTP://A.Example:80", "http://a.example/"),
        ("https://me:secret@a.example:443/x@y#top", "https://a.example/x@y"),
        ("http://a.example/%7e%2f?%7E=%c3%a9", "http://a.example/~%2F?~=%C3%A9"),
        ("http://a.example/é ü?é", "http://a.example/%C3%A9%20%C3%BC?%C3%A9"),
        ("http://a.example/a/../../%2e%2E/x", "http://a.example/x"),
        ("http://Bücher.example/", "http://xn--bcher-kva.example/"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http:\\\\a.example\\x", "http://a.example/x"),
        ("ftp://a.example/", Unusable.NOT_HTTP),
        ("file:///etc/hosts", Unusable.NOT_HTTP),
        ("http://[a/", Unusable.INVALID),
        ("a.example", Unusable.INVALID),
        ("http://a.example/" + "x" * MAX_LENGTH, Unusable.TOO_LONG),
    ],
    ids=lambda value: str(value)[:40],
)
def test_canonical(text, expected):
    assert canonical(text) == expected


@pytest.mark.parametrize(
    "url",
    [
        "http://www.a.example/index.html",
        "http://a.example/dir",
        "http://a.example/?b=1&a=2",
        "http://a.example/?",
        "http://a.example//x;session=1",
        "http://a.example/%2541%23+",
        "http://under_score.example./",
    ],
)
def test_nothing_else_is_merged(url):
    assert canonical(url) == url


def test_parts():
    url = "https://[::1]:81/a:b?c/d"
    assert (origin_of(url), host_of(url), path_of(url)) == ("https://[::1]:81", "[::1]", "/a:b?c/d")
    assert (host_of("http://[::1]/"), host_of("http://a:81/"), host_of("http://a/")) == (
        "[::1]",
        "a",
        "a",
    )


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("www.shop.co.uk", "shop.co.uk"),
        ("docs.one.github.io", "one.github.io"),
        ("github.io", "github.io"),
        ("a.b.c.example", "c.example"),
        ("www.c.example.", "c.example"),
        ("localhost", "localhost"),
        ("127.0.0.2", "127.0.0.2"),
        ("[::1]", "[::1]"),
    ],
)
def test_domain(host, domain):
    assert domain_of(host) == domain


def test_the_quick_way_to_a_domain_agrees_with_every_rule_of_the_list():
    rules = tldextract.TLDExtract(
        suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
    ).tlds
    assert len(rules) > 5000
    for rule in rules:
        suffix = rule.lstrip("!").replace("*", "any").encode("idna").decode()
        for host in (suffix, f"a.{suffix}", f"www.a.{suffix}", f"a..{suffix}"):
            assert domain_of(host) == looked_up(host)


PRIVATE = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
    255.255.255.255 :: ::1 fe80::1 fc00::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 2002:7f00:1::
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["11.0.0.1", "2a00::1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1"])
def test_public_addresses(address):
    assert is_public(address)
