"""Texts to which DuckDB gives one hash are never taken for one another."""

import re

import duckdb
import pytest

from recrawl.storage import views
from tests.changes.texts import story, themed
from tests.driving import ROOT, Job
from tests.explorer.conftest import explore  # noqa: F401
from tests.simulated.server import Reply, redirect


def twins(pattern):
    """Pairs of texts that fit the pattern, and have one hash."""
    return duckdb.execute(
        """
        SELECT min(text), max(text)
        FROM (SELECT format(?, range % 10, range // 10) AS text FROM range(100))
        GROUP BY hash(text) HAVING count(*) > 1 ORDER BY 1
        """,
        [pattern],
    ).fetchall()


@pytest.mark.parametrize("form", ["hash(url)", "hash(1, url)", "hash(url, 1, 1)", "long_hash(url)"])
def test_numbers_count_wherever_they_stand(tmp_path, form):
    with views.borrowed(tmp_path, 2**28) as db:
        [(urls, hashes)] = db.execute(f"""
            SELECT count(*), count(DISTINCT web.{form})
            FROM (
                SELECT repeat('/', shift) || regexp_replace(n::TEXT, '.', '\\0/pages/', 'g') AS url
                FROM range(8) AS shifts (shift), range(20_000) AS numbers (n)
            )
        """).fetchall()
    assert urls == hashes == 160_000


def test_no_script_calls_the_weak_hash():
    scripts = [path for name in ("recrawl", "schemas") for path in (ROOT / name).rglob("*.sql")]
    assert ROOT / "recrawl/identity/fates.sql" in scripts
    assert [path for path in scripts if re.search(r"(?<![\w.])hash\(", path.read_text())] == []


def test_twins_keep_their_own_fates_links_and_changes(job, web, explore):  # noqa: F811
    (alive, dead), (moved, page), (linked, unlisted), *_ = twins(
        "http://a.example/years/{}/month/{}"
    )
    (one, other), *_ = twins("weblogs{}-number{}.example")
    one, other = f"http://{one}/", f"http://{other}/"
    links = {alive: [unlisted, moved, one], page: [linked, dead], linked: [], one: [], other: [one]}
    web.pages |= {url: Reply(themed(story(url), *to, title=url)) for url, to in links.items()}
    web.pages[moved] = redirect(other)
    listed = [alive, dead, moved, page, linked, one, other]
    job.build(listed, network_identity="page")

    rows = job.sql("SELECT entry, (fate, nodes.url) FROM listed LEFT JOIN nodes ON id = node")
    fates = {url: ("alive", url) for url in links} | {dead: ("dead", None), moved: ("moved", other)}
    assert sorted(rows) == sorted(fates.items())
    urls, edges = job.network()
    pairs = {(alive, other), (alive, one), (page, linked), (other, one)}
    assert {(urls[a], urls[b]) for a, b in edges} == pairs
    assert job.sql("SELECT links FROM site_links") == [(1,)] * 3
    get = explore(job.workdir)
    assert get("/page", url=dead).all("#from td a") == [page]
    assert get("/page", url=linked).all("#in td a") == [page]

    web.pages |= {alive: Reply(status=404), dead: Reply(themed(story(dead)))}
    now = Job(job.folder / "new", web).build(
        listed, previous=job.workdir.root, network_identity="page"
    )
    changes = dict(now.sql("SELECT url, change FROM page_changes"))
    assert changes == dict.fromkeys(links, "unchanged") | {alive: "removed", dead: "added"}
