"""Sitemaps as sites really serve them."""

import pytest

from recrawl.cli.summary import summary
from tests.crawl.planning.test_discovery import sitemap
from tests.simulated.server import Reply, in_turn, text
from tests.test_parsers import XML_BOMBS

A = "http://a.example"
PATHS = [f"/{n}" for n in range(6)]
WHOLE = sitemap("urlset", "url", *(A + path for path in PATHS))
RSS = "".join(f"<item><link>{A}{path}</link></item>" for path in PATHS)
ATOM = "".join(f'<entry><link rel="edit" href="/no"/><link href="{p}"/></entry>' for p in PATHS)

# Each has its reply, and then the paths that it gives and its number of flaws.
CASES = {
    "ampersand": (Reply(WHOLE.replace(b"/3", b"/3?a&b")), [*PATHS[:3], "/3?a&b", *PATHS[4:]], 1),
    "open-tag": (Reply(WHOLE.replace(b"/3</loc>", b"/3</loc><b>")), PATHS, 1),
    "no-end": (Reply(WHOLE.partition(b"/4")[0]), PATHS[:4], 1),
    "not-a-url": (Reply(WHOLE.replace(b"http://a.example/5", b"mailto:x")), PATHS[:5], 1),
    "php-notice": (Reply(b"<b>Notice</b>: undefined index\n" + WHOLE), PATHS, 1),
    "late-declaration": (Reply(b"<!-- cached -->" + WHOLE), PATHS, 1),
    "style-sheet": (Reply(WHOLE.replace(b"?>", b"?><?xml-stylesheet ?><!-- by -->")), PATHS, 0),
    "capitals": (Reply(WHOLE.replace(b"url>", b"URL>").replace(b"loc>", b"LOC>")), PATHS, 0),
    "no-entries": (Reply(WHOLE.replace(b"<url>", b"").replace(b"</url>", b"")), PATHS, 0),
    "text": (text("\r".join(["Our pages", *(A.upper() + path for path in PATHS)])), PATHS, 1),
    "json": (text('{"error": "no such map"}'), [], 1),
    "rss": (Reply(f"<rss><channel><link>{A}/no</link>{RSS}</channel></rss>"), PATHS, 0),
    "atom": (Reply(f'<feed xmlns="http://www.w3.org/2005/Atom">{ATOM}</feed>'), PATHS, 0),
    "cut-transfer": (
        in_turn(
            Reply(WHOLE[:200], headers={"Content-Type": "text/xml", "Content-Length": len(WHOLE)}),
            Reply(WHOLE),
        ),
        PATHS,
        0,
    ),
}


def discover(job, web, replies, **given):
    web.pages |= replies
    web.pages[f"{A}/robots.txt"] = text("".join(f"Sitemap: {url}\n" for url in replies))
    job.build([f"{A}/"], sitemaps="true", **given)
    return sorted(url.removeprefix(A) for url in job.results() if url != f"{A}/")


def test_all_usable_entries_are_read_and_damage_is_counted(job, web):
    origins = {name: f"http://{name}.example" for name in CASES}
    for name, origin in origins.items():
        web.pages |= {
            f"{origin}/robots.txt": text("Sitemap: /map"),
            f"{origin}/map": CASES[name][0],
        }
    job.build([f"{origin}/" for origin in origins.values()], sitemaps="true")
    rows = job.sql("SELECT url, outcome, pages, flaws FROM stored.latest_sitemaps")
    assert {
        url: (outcome, ["/" + page.split("/", 3)[3] for page in pages], flaws)
        for url, outcome, pages, flaws in rows
    } == {f"{origins[name]}/map": ("ok", *case[1:]) for name, case in CASES.items()}
    assert f"{sum(case[2] for case in CASES.values())} damaged" in summary(job.run)


@pytest.mark.slow
def test_robots_txt_may_name_hundreds(job, web):
    replies = {f"{A}/{'folder/' * 9}{n}.xml": Reply(WHOLE) for n in range(500)}
    discover(job, web, replies, max_sitemaps=400)
    assert len(replies.keys() & web.requested()) == 400


@pytest.mark.slow
def test_one_past_a_limit_is_named_and_the_crawl_goes_on(job, web, capsys):
    bombs = {f"{A}/{kind}.xml.gz": Reply(XML_BOMBS[kind]()) for kind in ("nested", "attribute")}
    assert discover(job, web, bombs | {f"{A}/map": Reply(WHOLE)}) == PATHS
    assert dict(job.sql("SELECT url, detail FROM sitemaps WHERE refusal IS NOT NULL")) == (
        dict.fromkeys(bombs, "parser_failure")
    )
    warnings = capsys.readouterr().err
    assert all(f"The sitemap {url} is not read to its end" in warnings for url in bombs)
