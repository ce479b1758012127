"""What is stored of a page for the sake of its identity."""

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recrawl.storage import database, scripts
from recrawl.web.markup import census, sketches
from recrawl.web.markup.excerpts import MAX_TEXT, script_target
from recrawl.web.outcomes import Detail
from recrawl.web.pages import read_page
from recrawl.web.responses import Response
from tests.identity.sites import BULK, prose

URL = "http://a.example/d/p"


def read(html, **options):
    headers = {"content-type": "text/html"} | options.pop("headers", {})
    return read_page(URL, Detail.HTML, Response(200, headers, html.encode()), now=0, **options)


@pytest.fixture(scope="module")
def words_apart():
    with duckdb.connect() as db:
        db.execute("CREATE MACRO before(text, separator) AS text")
        db.execute("CREATE MACRO decoded(text) AS text")
        database.set_variables(db, words="")
        scripts.run(db, "recrawl.identity", "likeness")

        def apart(one, other):
            pair = [sketches.of(text.encode()) for text in (one, other)]
            sql = "SELECT sum(apart(a, b)) FROM (SELECT unnest(?) AS a, unnest(?) AS b)"
            return db.execute(sql, [sketch[:2] for sketch in pair]).fetchall()[0][0]

        yield apart


@given(st.lists(st.text("ghijklmnop", min_size=2), max_size=6), st.sampled_from(["", BULK * 2]))
def test_sketches_are_never_further_apart_than_the_words_that_differ(words_apart, words, bulk):
    text = f"<p>{prose(1)} {bulk}<p>{prose(2)} "
    assert words_apart(text, "<b>" + " ".join(words) + "</b>" + text) <= len(words)


@pytest.mark.parametrize("letters", ["ghijklmnoprstuvw", "бвгджзклмнпрст", "山川田中森林海空花雨"])
def test_other_texts_are_far_apart_in_any_frame_and_script(words_apart, letters):
    table = {ord("a") + n: letters[n % len(letters)] for n in range(26)}
    texts = [f"{BULK}<p>{prose(seed, 40).translate(table)}</p>" for seed in range(30)]
    assert min(map(words_apart, texts, texts[1:])) > 6


def test_the_sketches_of_a_page_never_change():
    assert sketches.of("<p>Seven größere rivers, 12 stones</p>".encode()) == [524288, 1, 8589967360]
    assert census.of("Seven größere, 12 stones A b".encode()) == (5, 188)
    assert census.of(b"") == (0, 0)
    assert sketches.of(b"") == sketches.of(b'<a href="/x?token=abcxyz"> <b>') == [0, 0, 0]


@pytest.mark.parametrize(
    "code",
    [
        "location = '/new'",
        'window.location.href="/new";',
        "top.location.replace(`/new`)",
        "// If you see this, click.\ndocument.location.assign('\\/new');",
        "setTimeout(function () { location.href = '/new' }, 3000);",
        "setTimeout(\"location.href='/new'\", 0)",
        "function go() { location = '/new' } setTimeout(go, 3000)",
        "function go() { location = '/new' }\ngo();",
        "addEventListener('load', () => { location = '/new' })",
        "window.onload = () => { location = '/new' + location.hash }",
        'var url = "/new";\nwindow.location.replace(url + window.location.hash);',
        "const old = '/old'; let to = '/new'\nsetTimeout(() => { location.href = to }, 100)",
    ],
)
def test_a_script_that_moves_every_visitor(code):
    assert script_target(code) == "/new"


@pytest.mark.parametrize(
    "code",
    [
        "if (isPhone) location = '/new'",
        "isPhone && (location = '/new')",
        "function go() { location = '/new' }",
        "setTimeout(go, 60000); function go() { location = '/new' }",
        "setTimeout(function () { location = '/new' }, 30 * 60 * 1000)",
        "setTimeout(function () { location = '/new' }, delay)",
        "$('#f').on('paid', function () { location = '/new' })",
        "socket.addEventListener('message', () => { location = '/new' })",
        "const go = () => { location = '/new' }",
        "button.onclick = function () { location = '/new' }",
        "setTimeout(() => { location = '/new' }, 60000)",
        "location = '/new?x=' + x",
        "location = `/new/${x}`",
        "location.href == '/new'",
        "var location = '/new'",
        "shop.location = '/new'",
        "// location = '/new'",
        "var to = '/new'; to += x; location = to",
        "var to = '/new'; to = pick(); location = to",
        "var to = '/new' + x; location = to",
        "var to = '/new'; location = to + x",
        "var to = '/new'; location = to.toUpperCase()",
        "var to = '/new'; if (isPhone) location = to",
    ],
)
def test_a_script_that_does_not(code):
    assert script_target(code) is None


@pytest.mark.parametrize(
    ("html", "link", "named"),
    [
        ('<base href="/b/"><link rel="Canonical x" href="c#d">', None, "http://a.example/b/c"),
        ("<link rel=canonical href=/1><link rel=canonical href=/2>", None, "http://a.example/1"),
        ("", '</s.css>; rel=preload, </c>; type=x; rel="canonical"', "http://a.example/c"),
        ("", '</c>; rel="original canonical"', "http://a.example/c"),
        ("", '</c>; title="a <b>, \\"c\\""; REL = Canonical', "http://a.example/c"),
        ("", '</x>; title="; rel=canonical", </y>; rel=canonical-x', None),
        ("", '</x>; rel=next; rel=canonical, </y>; rel=canonical; anchor="/other"', None),
        ("<template><link rel=canonical href=/c></template>", "</c>; rel=next", None),
        ("<link rel=canonical href=file:///c><link rel=canonical>", None, None),
    ],
)
def test_the_canonical_url(html, link, named):
    assert read(html, headers={"link": link} if link else {}).canonical_url == named


def test_only_small_pages_and_made_up_urls_are_looked_into():
    html = f"<p>{prose(1, 2000)}" + "".join(f"<a href=/{n}>x</a>" for n in range(4))
    assert read(html).excerpt is None
    assert (read(html + BULK).sketch, read(BULK).spaces) == ([], BULK.count(" "))
    assert len(read(html + BULK, check_kind="made_up").sketch) == 3
    assert read(html, check_kind="made_up").excerpt.text.startswith(prose(1, 9))
    small = read(f"<p>{prose(1, 200)}<form><input type=Password></form>")
    assert (len(small.excerpt.text), small.excerpt.has_form) == (MAX_TEXT, True)
    assert small.password_fields == 1
    assert read(html[-99:], keeps_content=True).excerpt == read(html[-99:]).excerpt


@pytest.mark.parametrize(
    ("etag", "spaces"),
    [
        ('"65a1b2c3-10"', None),
        ('W/"10-5f0e-gzip"', None),
        ('"65a1b2c3-11"', 1),
        ('"10-Zz"', 1),
    ],
)
def test_a_static_file_is_known_by_its_etag(etag, spaces):
    assert read("<p>sixteen bytes", headers={"etag": etag}).spaces == spaces
