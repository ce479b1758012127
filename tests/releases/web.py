"""The web that the releases' workdirs were crawled from. Their tests need it unchanged."""

import zlib

from tests.simulated.server import Reply, redirect, text

A, B = "http://a.example", "http://www.b.example"
STARS = "This is an English page about a star, a planet and the telescope that we use."
FOOD = "Das ist eine deutsche Seite über Mehl, Butter und die Rezepte für unsere Häuser."
PAGES = [f"{B}/{n}" for n in range(12)]
LISTED = [
    f"{A}/{path}" for path in ("", "old", "timed", "no", "gone", "error", "paper.pdf")
] + PAGES
UNLISTED = f"{A}/found"


def serve_on(web, edition=1):
    """In the second edition one page has changed, and one is gone."""
    web.pages |= {
        f"{A}/robots.txt": text("User-agent: *\nDisallow: /no"),
        f"{A}/": _html("Home", STARS, *LISTED[1:8], UNLISTED, "http://c.example/", "mailto:a"),
        f"{A}/old": redirect("/new"),
        f"{A}/new": _html("New", STARS + "<video src=/film.webm></video>", "/"),
        f"{A}/timed": _html("Timed", "<meta http-equiv=refresh content='5;/new'>"),
        f"{A}/error": Reply(status=500),
        f"{A}/paper.pdf": Reply("%PDF", headers={"Content-Type": "application/pdf"}),
        UNLISTED: _html("Found", STARS, PAGES[3]),
    }
    for n, url in enumerate(PAGES):
        web.pages[url] = _html(f"Seite {n}", FOOD, f"{A}/", *PAGES[n + 1 : n + 4])
    web.pages[PAGES[-2]] = web.pages[PAGES[-1]]
    if edition == 2:
        web.pages[PAGES[1]] = _html("Seite 1", FOOD, f"{A}/old")
        del web.pages[PAGES[2]]


def _html(title, words, *links):
    anchors = "".join(f'<a href="{link}">link {n}</a> ' for n, link in enumerate(links))
    body = f"<meta charset=utf-8><title>{title}</title><p>{words} {anchors}"
    etag = f'"{zlib.crc32(body.encode())}"'
    whole, unchanged = Reply(body, headers={"ETag": etag}), Reply(status=304)
    return lambda request: (unchanged if request.headers["If-None-Match"] == etag else whole)(
        request
    )
