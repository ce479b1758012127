"""The native code gives what its twins in Python give, or declines the page."""

import random

import pytest
from msgspec.structs import replace

from recrawl.web import native
from recrawl.web.markup import html
from recrawl.web.pages import read_page
from recrawl.web.responses import Response, judge_page
from tests.tag_soup import CHARSETS, PIECES, URL, compare

LINKS = "<a href=/1><a href=/2><a href=/3><a href=/4>"


def row(body, charset=None):
    headers = {"content-type": f"text/html; charset={charset}"}
    response = Response(200, headers, body)
    return read_page(URL, judge_page(URL, response), response, now=0, keeps_content=True)


def soup(rng):
    few = rng.sample(PIECES, rng.choice((8, 20, 60)))
    return b"".join(rng.choices(few, k=rng.randrange(30)))


def test_on_jumbled_markup_the_scan_agrees_with_the_tree_and_seldom_declines():
    rng = random.Random(0)
    taken = [
        compare(soup(rng), rng.choice(CHARSETS[:6]), scripting=rng.random() < 0.2)
        for _ in range(30_000)
    ]
    assert 0.65 < sum(taken) / len(taken) < 1


def test_rows_are_the_same_without_the_native_code(monkeypatch):
    rng = random.Random(1)
    pages = [(soup(rng), rng.choice(CHARSETS)) for _ in range(3000)]
    # A shadow root at the parser's greatest depth crashes it, which only a lane survives.
    pages = [page for page in pages if b"shadowroot" not in page[0] or b"<div>" * 90 not in page[0]]
    rows = [replace(row(*page), content_links=None, text_sketch=None) for page in pages]
    monkeypatch.setattr(native, "compiled", None)
    assert [row(*page) for page in pages] == rows


@pytest.mark.parametrize(
    "body",
    [
        "<svg><title>Icon</title><style>a{}</style><a href=/x><path/></a></svg><title>Page</title>",
        "<script><!--<script></script><a href=/no>--></script><a href=/yes>",
        "<script><!--><script></script><a href=/yes></script>",
        "<!--><a href=/1><!--!><a href=/no>--!><a href=/2><!---!><a href=/no>-->",
        "<p><a href=mailto:a>unclosed<p>and copied<p>twice",
        "<table><tr><td><a href=/1></a></td><area href=/1><a href=/2>misplaced</a></table>",
        "".join(f"<a {'x=y ' * n}href=/{n} rel=nofollow href=/no rel=no>" for n in range(20)),
        "<frame src=/ignored><template><a href=/counted></a></template>",
        "<a href='/?a=1&amp;b=2&#038;c=3&copy=4&copy;&lt'><a href='/é' rel=“nofollow”>",
        "<noscript><meta http-equiv=refresh content=0;/no></noscript>",
        f"<!--{'.' * 2000}--><meta charset=koi8-r><title>é</title>",
        "\ufeff<meta charset=koi8-r><title>é</title>",
        "<title>First</title>" + "<div>" * 600 + "<table><title>2</title><title>3</title>",
    ],
)
def test_the_scan_takes_what_real_pages_do(body):
    assert compare(body.encode())


@pytest.mark.parametrize(
    "body",
    [
        "<frameset><frame src=/yes><a href=/no></frameset>",
        "<div><template shadowrootmode=open><a href=/no></template></div>",
        "<div><svg></div><script><a href=/no></script>",
        "<svg><p><script><a href=/no></script>",
        "<svg><foreignObject><style><a href=/no></style>",
        "<svg><![CDATA[><a href=/no>]]>",
        "<template><col><a href=/no>",
        "<template><base href=/no/></template>",
        "<table><td><base href=/second/></td><tr><base href=/first/>",
        "<select><button><selectedcontent><a href=/no></a></selectedcontent></button><option>x",
        "<div>" * 600 + "<title>Too deep for its text</title>",
        "<plaintext><a href=/no>",
        "<meta charset=iso-2022-jp>\x1b$B<a href=/no>",
    ],
)
def test_the_scan_declines_where_only_the_tree_can_tell(body):
    assert not html.scan(body.encode(), None, "recrawl", False)[1]
    assert not any(link.endswith("/no") for link in row(body.encode()).links)


def test_a_usual_page_is_never_parsed_whole(monkeypatch):
    parsed, parse = [], html.parse
    monkeypatch.setattr(html, "parse", lambda b, *a, **k: parsed.append(b) or parse(b, *a, **k))
    body = f"<title>T</title>{LINKS}{'<p>Some text.' * 1000}".encode()
    response = Response(200, {"content-type": "text/html; charset=utf-8"}, body)
    assert len(read_page(URL, judge_page(URL, response), response, now=0).links) == 4
    assert parsed == [b"<title>T</title>"]


# At 8 MB each, a scan that was quadratic in any of these would run into the tests' time limit.
@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "<"),
        ("", "<!-->"),
        ("<!--", "-!>"),
        ("", "<script><!--</script>"),
        ("<script><!--", "<script></script>"),
        ("<style>", "</styl"),
        ("<a ", "x=y "),
        ("<a rel='", "nofollo "),
        ("", "<a href='" + "&a" * 4000 + "='>"),
        ("", "<a href='&" + "a" * 8000 + "='>"),
        ("<svg>" * 63, "<g></g>"),
        ("", "<b>x</i>"),
        ("", "<div><a href=x>y"),
        ("<a href=x>", "<b>x"),
    ],
)
def test_the_scan_ends_on_endless_repeats(start, repeated):
    body = f"{start}{repeated * (8 * 2**20 // len(repeated))}'>".encode()
    assert native.compiled.scan(body, "recrawl", False, native.model)[-1]
