"""The sketch of the main text, and what SQL makes of two."""

import duckdb
import pytest

from recrawl.storage import scripts
from recrawl.web.markup import html, main_text
from tests.changes.texts import ALPHABETS, story, themed
from tests.web.test_positions import read


@pytest.fixture(scope="module")
def similarity():
    scripts.run(db := duckdb.connect(), "recrawl.changes", "similarity")

    def of(*pages):
        bodies = (page.encode() if isinstance(page, str) else page for page in pages)
        sketches = [main_text.sketch(html.read(body, None).main_text) for body in bodies]
        return db.execute("SELECT similarity(?::BIGINT[], ?::BIGINT[])", sketches).fetchall()[0][0]

    return of


@pytest.mark.parametrize("script", ALPHABETS)
@pytest.mark.parametrize("shift", [0, 1, 3, 6, 10])
def test_it_is_near_the_share_of_text_in_common_whatever_the_theme(similarity, script, shift):
    old = themed(story("a", script), "/1", "/2")
    new = themed(story("a", script, range(shift, shift + 10)), "/3", theme=1)
    assert similarity(old, new) == pytest.approx(
        (10 - shift) / (10 + shift), abs=0.12 * bool(shift)
    )


@pytest.mark.parametrize(
    ("script", "encoding"),
    [("chinese", "gbk"), ("cyrillic", "koi8-r"), ("latin", "latin1"), ("latin", "utf-16")],
)
def test_another_encoding_is_no_change(similarity, script, encoding):
    page = themed(story("a", script))
    assert similarity(page, page.replace("utf-8", encoding).encode(encoding, "replace")) == 1
    assert similarity(page, page.encode("ascii", "xmlcharrefreplace")) == 1


def test_typography_and_inline_markup_are_no_change(similarity):
    plain = '<p>It\'s the "café" of the year - or so they say, and we agree with them.</p>'
    fancy = "<p>It&rsquo;s the <b>“C</b>af&eacute;”\n of&nbsp;the year — or so "
    fancy += "<i>they</i> say… and we agree with them"
    assert similarity(plain, fancy) == 1


def test_a_page_of_headlines_is_known_by_them(similarity):
    def front(day):
        lines = story(day, paragraphs=range(30)).replace("<p>", "<p><a href=/x>")
        return themed(lines.replace("</p>", "</a></p>") + story("about", paragraphs=[0]))

    assert similarity(front("monday"), front("friday")) < 0.15


def test_a_text_that_is_gone_gives_0_and_one_that_never_was_gives_null(similarity):
    page, empty = themed(story("a")), "<script src=app.js></script>"
    assert (similarity(page, empty), similarity(empty, page)) == (0, None)


def test_a_request_to_turn_on_scripts_is_no_text():
    shell = b"<body><noscript>You need to enable JavaScript to run this app.</noscript><script>"
    assert read(shell).text_sketch == []
    assert read(f"<body><noscript>{story('forum')}</noscript>".encode()).text_sketch
