"""In a large crawl, `recrawl why` finds its rows by an index, and tells the same story."""

import random
import sys

import pytest

from recrawl.cli import main
from recrawl.inspection import why_rows
from recrawl.inspection.why import why
from recrawl.storage import lookup
from tests.driving import Job
from tests.identity.sites import build
from tests.identity.test_uses import LISTED, PAGES
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import page, redirect

A = "http://a.example"


@pytest.fixture(autouse=True)
def _all_is_large(monkeypatch):
    monkeypatch.setattr(sys.modules[why.__module__], "SMALL", 0)
    monkeypatch.setattr(lookup, "FEW_PARTS", 1)


def assert_same_stories(job, urls):
    for url in urls:
        quick, full = (
            why(job.workdir, url, is_full).split("Links in") for is_full in (False, True)
        )
        assert quick[0] == full[0]
        assert "--full" in quick[1]


@pytest.mark.slow
def test_redirects_failures_and_discovery(job, web):
    model = GeneratedWeb(seed=2, size=120)
    model.serve_on(web)
    job.build(model.listed[:40], depth=1, scope="any", max_pages=60, network_redirects="merge")
    lookup.update(job.run)
    some = "SELECT min(url) FROM pages GROUP BY outcome, depth"
    held = "SELECT min(url) FROM stored.reached WHERE held_by NOT NULL"
    urls = [url for (url,) in job.sql(f"{some} UNION {held}")]
    assert_same_stories(job, urls + random.Random(0).sample(list(model.spots), 3))


@pytest.mark.slow
def test_aliases_suspects_and_a_refresh(job, web):
    build(job, web, PAGES, LISTED)
    assert_same_stories(job, ["http://b.example/index.html", "https://a.example/dead"])
    new = Job(job.folder / "new", web)
    build(new, web, PAGES, LISTED, previous=job.workdir.root)
    assert new.sql("FROM stored.latest WHERE reused = 'not_modified'")
    assert_same_stories(new, ["https://a.example/", "https://b.example/", "http://b.example/"])


def test_what_is_too_much_is_left_to_the_flag(job, web, monkeypatch, capsys):
    monkeypatch.setattr(why_rows, "MAX_TARGETS", 2)
    web.pages |= {f"{A}/{n}": redirect("/") for n in range(70)} | {f"{A}/": page(*"123")}
    job.build(web.pages)
    quick = " ".join(why(job.workdir, f"{A}/").split())
    assert "and at least 47 more. Add --full" in quick
    assert "Links out 3 distinct ones. Add --full" in quick
    main(["why", f"{A}/", "--full", "--workdir", str(job.workdir.root)])
    full = capsys.readouterr().out
    assert ("and 67 more\n" in full, "3 kept" in full, "70 links found" in full) == (True,) * 3


def test_it_reads_only_the_parts_that_hold_its_rows(job, web):
    urls = [f"http://h{n}.example/" for n in range(4)]
    web.pages |= dict.fromkeys(urls, page())
    lookup.update(job.build(urls, lanes=4).run)
    [(own,)] = job.sql(
        f"SELECT filename FROM '{job.workdir.tables}/pages/0*.parquet' WHERE url = ?", urls[0]
    )
    for part in job.workdir.parts("pages"):
        if str(part) != own:
            part.write_bytes(b"unreadable")
    assert "ok (html)" in why(job.workdir, urls[0])


def test_the_index_stays_small(job, web, monkeypatch):
    monkeypatch.setattr(lookup, "MANY_SEGMENTS", 2)
    web.pages |= {f"{A}/{n}": page(f"/{n + 1}") for n in range(6)}
    job.build([f"{A}/0"], depth=5)
    assert 1 <= len([*job.workdir.lookup.glob("pages-*.u64")]) <= 3


def test_a_cut_index_is_ignored_and_a_task_with_nothing_to_do_discards_a_damaged_one(job, web):
    web.pages |= {f"{A}/{n}": page() for n in range(3)}
    lookup.update(job.build(web.pages).run)
    story = why(job.workdir, f"{A}/2")
    segments = {path: path.read_bytes() for path in job.workdir.lookup.glob("*.u64")}
    assert segments
    for path, content in segments.items():
        path.write_bytes(content[:8])
    assert why(job.workdir, f"{A}/2") == story
    for path, content in segments.items():
        path.write_bytes(bytes(len(content)))
    assert "Nothing to do" in job.luigi().stderr
    assert why(job.workdir, f"{A}/2") == story
