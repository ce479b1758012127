"""From a response's bytes to its links."""

import random
from urllib.parse import quote

import pytest
from ada_url import join_url

from recrawl.web import links, native
from recrawl.web.links import LinkResolver
from recrawl.web.pages import read_page
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import canonical, parsed

SITE = "http://a.example"
URL = f"{SITE}/dir/page?old"


@pytest.fixture(autouse=True, params=["native", "python"])
def _each_way(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(native, "compiled", None)


def read(body, status=200, **headers):
    headers = {"content_type": "text/html"} | headers
    headers = {name.replace("_", "-"): value for name, value in headers.items() if value}
    response = Response(status, headers, body.encode() if isinstance(body, str) else body)
    return read_page(URL, judge_page(URL, response), response, now=0)


def targets(page):
    return [link.removeprefix(SITE) for link in page.links]


@pytest.mark.parametrize("place", ["<head>", "<body>"])
@pytest.mark.parametrize("tag", ["<iframe />", "<IFRAME>", "<style>a {}", "<textarea/>"])
def test_what_a_noscript_leaves_open_ends_with_it(place, tag):
    body = f"{place}<noscript><a href=/1></a></noscript><noscript>{tag}</NoScript ><title>T</title>"
    page = read(f"{body}<a href=/2>Seen</a><iframe src=/3><a href=/no></iframe><a href=/4>")
    assert (page.title, targets(page)) == ("T", ["/1", "/2", "/3", "/4"])
    assert "Seen" in page.excerpt.text


def test_a_noscript_that_is_only_shown_ends_nothing():
    shown = "<noscript><iframe src=/no /></noscript><a href=/no>"
    assert targets(read(f"<textarea>{shown}</textarea><script>{shown}</script><a href=/1>")) == [
        "/1"
    ]


def test_a_tag_closes_itself_only_in_xhtml():
    body = """<title/><script src="a.js" async=''/><iframe src="/1" /><a href="/2"/>"""
    assert targets(read(body, content_type="application/xhtml+xml")) == ["/1", "/2"]
    assert targets(read(body)) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "<a href=x><AREA HREF='../y'><iframe src=//b.example></iframe>",
            ["/dir/x", "/y", "http://b.example/"],
        ),
        ("<frameset><frame src=left><frame src=right></frameset>", ["/dir/left", "/dir/right"]),
        ("<img src=x><link href=y><form action=z><a name=n><a src=s>", []),
        ("<a href=''><a href='?new'>", ["/dir/page?old", "/dir/page?new"]),
        ("<a href='\t\n /x \r'><a href='/y&nbsp;'><a href='/z #f'>", ["/x", "/y%C2%A0", "/z%20"]),
        ("<a href='/?x=1&reg=2&amp;y'>", ["/?x=1&reg=2&y"]),
        ("<noscript><a href=/x></noscript>", ["/x"]),
        ("<!-- <a href=/x> --><script>'<a href=/y>'</script><textarea><a href=/z>", []),
        ("<a href=x><base target=_top><base href=/one/><base href=/two/>", ["/one/x"]),
        ("<base href='http://[bad'><a href=x>", ["/dir/x"]),
        ("<base href='javascript:1'><a href=x>", ["/dir/x"]),
        ("<base href='ftp://f.example/'><a href=x><a href=http://a.example/y>", ["/y"]),
        ("<base href='http://me:pw@a.example/b/'><a href=x><a href=/y>", ["/b/x", "/y"]),
        ("<a href=/x><a href='/y", ["/x"]),
        ("<a href=/x><meta", ["/x"]),
        ("<a href=/x href=/y>", ["/x"]),
    ],
)
def test_links(body, expected):
    assert targets(read(body)) == expected


def test_every_reference_is_kept_or_counted():
    page = read("<a href=/x rel=nofollow><a href=/x#y><a href='//['><a href=mailto:a><a href=/z>")
    assert targets(page) == ["/x", "/z"]
    assert (page.repeated_links, page.invalid_links, page.non_http_links) == (1, 1, 1)


def test_an_unclosed_link_counts_once_though_the_parser_copies_it():
    page = read("<p><a href=/x>1<p>2<p>3</a><p><a href=mailto:a>4<p>5<p>6")
    assert (targets(page), page.repeated_links, page.non_http_links) == (["/x"], 0, 1)


def test_a_link_is_nofollow_if_all_its_references_are():
    page = read("<a href=/x rel='ugc NoFollow'><a href=/y rel=nofollow><area href=/y>")
    assert page.link_marks == "Aa"


def test_link_text_past_the_limit_is_counted(monkeypatch):
    monkeypatch.setattr(links, "MAX_LINK_TEXT", 2 * len(f"{SITE}/1"))
    page = read("<a href=/1><a href=/2><a href=/3>")
    assert (targets(page), page.excess_links) == (["/1", "/2"], 1)


@pytest.mark.parametrize(
    ("head", "encoding", "content_type", "query"),
    [
        ("", "utf-8", "text/html; charset=UTF-8", "%D0%B6"),
        ("<meta charset=koi8-r>", "koi8-r", "text/html", "%D6"),
        ("<meta charset=koi8-r>", "cp1251", 'text/html;charset="windows-1251"', "%E6"),
        ("<meta charset=koi8-r>", "koi8-r", "text/html; charset=nonsense", "%D6"),
        ("", "utf-8-sig", "text/html; charset=latin1", "%D0%B6"),
        ("", "utf-16", "text/html", "%D0%B6"),
    ],
)
def test_a_path_is_utf8_and_a_query_is_in_the_page_s_encoding(head, encoding, content_type, query):
    body = f"{head}<title>ж</title><a href='/ж?ж'>".encode(encoding)
    page = read(body, content_type=content_type)
    assert (page.title, targets(page)) == ("ж", [f"/%D0%B6?{query}"])


def test_a_query_character_that_the_encoding_lacks_becomes_a_reference():
    page = read(b"<a href='/?&#1078;'>", content_type="text/html; charset=latin1")
    assert targets(page) == ["/?%26%231078%3B"]


@pytest.mark.parametrize(
    ("content_type", "body", "detail"),
    [
        (None, " <!DOCTYPE html><a href=/x>", "html"),
        (None, "Hello <a href=/x>", "not_html"),
        ("text/plain", "<!DOCTYPE html><a href=/x>", "not_html"),
        ("Application/XHTML+XML", "<a href='/x'/>", "html"),
    ],
)
def test_only_html_has_links(content_type, body, detail):
    page = read(body, content_type=content_type)
    assert (page.outcome, page.detail, len(page.links)) == ("ok", detail, detail == "html")


@pytest.mark.parametrize(
    ("head", "target", "delay"),
    [
        ("<meta content=\"2;URL='to'\" http-equiv=REFRESH>", "/dir/to", 2),
        ("<base href=/b/><meta http-equiv=refresh content='0, to'>", "/b/to", 0),
        ("<meta http-equiv=refresh content=x><meta http-equiv=refresh content=1;/to>", "/to", 1),
        ("<meta http-equiv=refresh content='1.9 url = t\no?\xe9'>", "/dir/to?%C3%A9", 1),
        ("<meta charset=gbk><meta http-equiv=refresh content=0;?&#20013;>", "/dir/page?%D6%D0", 0),
        ("<meta http-equiv=refresh content=60>", None, None),
        ("<noscript><meta http-equiv=refresh content=0;/to></noscript>", None, None),
        ("<meta http-equiv=refresh content=0;mailto:a>", None, None),
    ],
)
def test_a_refresh_is_an_edge_beside_the_links(head, target, delay):
    page = read(head + "<a href=/x>")
    assert (page.outcome, page.redirect_delay) == ("ok", delay)
    assert targets(page) == ([target, "/x"] if target else ["/x"])


def test_a_refresh_header_comes_before_the_tag_and_the_base():
    page = read("<base href=/b/><meta http-equiv=refresh content=0;tag>", refresh="5; url=header")
    assert (targets(page), page.redirect_delay) == (["/dir/header"], 5)


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("to#x", ["/dir/to"]),
        ("/\xc3\xbc", ["/%C3%BC"]),
        ("/\xfc", ["/%FC"]),
        ("ftp://f/", []),
        (None, []),
    ],
)
def test_an_http_redirect_has_one_edge(location, expected):
    page = read("<a href=/x>", status=302, location=location)
    assert targets(page) == expected
    assert page.detail == ("http_redirect" if expected else "bad_redirect")


PIECES = [
    *"/\\.?#: \t\n@x0A_-'^|[%é",
    *("..", "//", "%2e", "%7e", "http:", "https://", "xn--", "0x", "a.example", "http://b.example"),
    *("../", "%2F", "%C3", "%41", "mailto:"),
]


@pytest.mark.parametrize(
    "base", [None, "https://a.example:81/a/b/?q=/z", "//me@a.example/%7e/", "/b#c", "ftp://f/"]
)
def test_the_shortcuts_past_the_parser_change_nothing(base):
    rng = random.Random(0)
    resolver, against = LinkResolver(URL, base), join_url(URL, base or "")
    for _ in range(20_000):
        text = "".join(rng.choices(PIECES, k=rng.randrange(7)))
        assert resolver.resolve(text) == parsed(text, against), text
        assert canonical(f"http://{text}/") == parsed(f"http://{text}/", URL), text


@pytest.mark.parametrize("pattern", ["http://a{}.example/", "http://a.b{}/", "http://a.b/{0}?{0}"])
def test_no_character_slips_past_the_parser(pattern):
    for text in map(pattern.format, map(chr, range(256))):
        assert canonical(text) == LinkResolver(URL).resolve(text) == parsed(text, URL)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "Новости нашего города и всего мира за прошедшую неделю"),
        ("koi8-r", "Новости нашего города и всего мира за прошедшую неделю"),
        ("shift_jis", "今週の私たちの町と世界のニュースをお届けします"),
        ("cp1252", "Les dernières nouvelles de notre ville, à découvrir dès août"),
        ("utf-8", "Новости нашего города"),
    ],
)
def test_an_encoding_that_is_not_named_is_detected(encoding, words):
    name = words.split()[-1]
    page = read(f"<title>{words}</title><a href='/{name}'>{words}</a>".encode(encoding))
    assert (page.title, targets(page)) == (words, [f"/{quote(name)}"])
