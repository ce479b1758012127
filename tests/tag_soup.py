"""Pages of jumbled markup, and the check that the native code reads them as its Python twins do."""

import ctypes
from contextlib import contextmanager

from msgspec.structs import replace

from recrawl.web import native
from recrawl.web.links import LinkResolver, LinkSet
from recrawl.web.markup import census, html

URL = "https://a.example/dir//sub/page?old"
CHARSETS = (None, None, "utf-8", "shift_jis", "gb18030", "latin1", "iso-2022-jp", "utf-16")

_NAMES = (  # noqa: SIM905
    "a b p div li nobr button form table caption colgroup col tr td select option noscript head "
    "body html template svg math g desc foreignObject mi font title script style textarea iframe"
).split()
_TEXTS = [
    *(f"<{name}>" for name in _NAMES),
    *(f"</{name}>" for name in _NAMES),
    *("<xmp>", "</xmp>", "<noembed>", "</noembed>", "<noframes>", "</noframes>", "<plaintext>"),
    *("<frameset>", "<frame src=f>", "<selectedcontent>", "<template shadowrootmode=open>"),
    *("<svg/>", "<g/>", "<annotation-xml encoding=text/html>", "</br>", "<hr>", "<div>" * 90),
    *("<a href=/1>", "<A HREF='2' rel=NoFollow>", "<area href=/1>", "<a href=mailto:a>"),
    *("<iframe src=/1></iframe>", "<a href='/é'>", "<a xlink:href=x href=y>", "<a href=z/>"),
    *(" x y=z w='' v u", "<noscript><iframe src=/n /></noscript>"),
    *(
        "<title>one</title>",
        "<title>é&amp;\0</title>",
        "<base href=/b/>",
        "<base href=//c.example>",
    ),
    *("<link rel=canonical href=/c>", "<link rel='x Canonical' href=/d>", "<input type=PassWord>"),
    *("<meta name=robots content=none>", "<meta name=Recrawl content=noindex>"),
    *("<meta http-equiv=refresh content=0;/r>", "<meta http-equiv=Refresh content='1;/é'>"),
    *("<meta charset=utf-8>", "<meta charset=gbk>", "<meta charset=iso-2022-kr>", " " * 1024),
    "<meta http-equiv=content-type content='text/html;charset=koi8-r'>",
    *(
        "<h1>",
        "<main>",
        "<nav>",
        "<div class=relatedPosts id=x>",
        "<a href=/2>two</a>",
        "word " * 20,
    ),
    *("<script><!--", "<!--<script>", "<script></script>", "<div>" * 520, "<title>two</title>"),
    *("<table><td>", "<tr>", "<table><td><base href=/in-cell/><tr>", "<svg><title>", "<math><mi>"),
    *("<select><button><selectedcontent>", "</selectedcontent></button><option>"),
    *("<!--", "-->", "--!>", "<!", "<?", "</", "<![CDATA[", "]]>", "<!doctype html>"),
    *("<a ", "<a href=", "<a href='", "<iframe src=", "<meta ", "<link ", "<input ", "</script"),
    *("<script", " href=", " rel=", " name=", " type=", " http-equiv=", "nofollow", "robots"),
    *("password", "canonical", "&amp;", "&#038;", "&reg", "&#111;", "&b=", "../", "//", "%2F"),
    *("%7e", "%2E", "http://", "https://b.example", "xn--", "0x1", ":81", "tel:", "\ufeff", "é"),
    *"<>/=\"'-!&#?.:%@\\ \t\n\r\f\0\x1fx1",
]
PIECES = [*(text.encode() for text in _TEXTS), b"\x81", b"\xff\xfe", b"\x1b$B", b"\x1b(B"]
SEEDS = [
    *(bytes([0]) + piece + b"<a href=/x>" for piece in PIECES),
    *(bytes([choice, *range(first, len(PIECES), 7)]) for first, choice in enumerate(range(8, 15))),
]


def check(data, folder):
    """The first byte chooses the charset, and whether the others are bytes or stand for pieces."""
    choice, body = data[0] if data else 0, data[1:]
    if choice & 8:
        body = b"".join(PIECES[byte % len(PIECES)] for byte in body[:200])
    compare(body, CHARSETS[choice & 7], scripting=bool(choice & 16))


def compare(body, charset=None, *, scripting=False):
    """Returns whether the scan took the page."""
    # Unlike bytes, this has no spare byte at its end, so a sanitizer sees any read beyond it.
    exact = (ctypes.c_char * len(body)).from_buffer_copy(body)
    native.compiled.scan(exact, "recrawl", scripting, native.model)
    native.compiled.sketch(exact)
    counted = native.compiled.census(exact)
    with _without_native_code():
        assert counted == census.of(body), body
    scanned, is_exact = html.scan(body, charset, "recrawl", scripting)
    if not is_exact:
        return False
    assert scanned.in_content <= {*scanned.references}
    parsed = html.read_tree(body, charset, "recrawl", scripting)
    only_scanned = {"in_content": scanned.in_content, "main_text": scanned.main_text}
    assert scanned == replace(parsed, tree=None, **only_scanned), (body, charset)
    found = _links(parsed)
    with _without_native_code():
        assert found == _links(parsed), body
    return True


def _links(document):
    links, resolver = LinkSet(), LinkResolver(URL, document.base, document.encoding)
    targets = [*map(resolver.resolve, document.references)]
    links.add(targets, document.marks)
    return targets, links, list(links.marks)


@contextmanager
def _without_native_code():
    compiled, native.compiled = native.compiled, None
    try:
        yield
    finally:
        native.compiled = compiled
