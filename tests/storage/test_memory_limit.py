"""No stage holds all links at once, in memory or in its spill, where they exceed the memory limit.

The pages are written by SQL, since to fetch so many would take minutes.
"""

from functools import partial

import numpy as np
import pytest

from recrawl.schemas.tables import TABLES, columns
from recrawl.search.documents import Documents
from recrawl.storage import database, tables, views
from tests.driving import Job

pytestmark = pytest.mark.slow

PAGES, PER_PART, LINKS, INTERNAL, CROWD, TWINS = 20_000, 2000, 150, 10, 6, 4
PATH = "/news/2024/an-article-whose-title-is-as-long-as-those-of-the-press-often-are-"
URLS = [f"{'http' if n < 0 else 'https'}://a.example{PATH}{abs(n)}" for n in range(-TWINS, PAGES)]
LEAST = {"database_memory_limit": "256MB", "network_identity": "page", "checks": "off"}

# The last pages are soft 404s. A negative number is the copy of a page under http, with
# one other link. So each rule that compares links has work to do.
ROWS = f"""
    SELECT
        concat(if(n < 0, 'http', 'https'), '://a.example{PATH}', abs(n)) AS url,
        'a.example' AS host, host AS domain, true AS on_list, 'ok' AS outcome, 1.7e9 AS fetched_at,
        1 AS attempts, 200 AS status, 'html' AS detail, least(abs(n), {PAGES - CROWD}) AS model,
        'Story ' || model AS title, md5(title) AS fingerprint, 50_000 AS size,
        [hash(model, 1) >> 1, hash(model, 2) >> 1, hash(model, 3) >> 1] AS sketch,
        {LINKS} AS distinct_links, repeat('a', {LINKS}) AS link_marks,
        list_transform(range(1, {LINKS} + 1), lambda i: CASE
            WHEN i <= {INTERNAL} THEN 'https://a.example{PATH}' || (model + i) % {PAGES - CROWD}
            WHEN n < 0 AND i = {LINKS} THEN 'https://c.example/'
            ELSE 'https://b.example{PATH}' || model % 100 * {LINKS} + i
        END) AS links,
        {{text: title, anchors: list_transform(links, lambda _: 'More'), media: []}} AS content,
        if(model = {PAGES - CROWD}, 'Page not found', NULL) AS notice,
        NULL::VARCHAR AS reused
    FROM range({-TWINS}, {PAGES}) AS numbers (n)
"""
NOT_MODIFIED = """
    304 AS status, 'not_modified' AS detail, 'not_modified' AS reused, [] AS links,
    '' AS link_marks, 0 AS distinct_links, NULL AS content
"""


@pytest.fixture(autouse=True)
def _without_spill(monkeypatch):
    monkeypatch.setattr(database, "opened", partial(database.opened, max_temp_directory_size="0B"))


def store_pages(job, rows):
    nulls = ", ".join(f'NULL AS "{name}"' for name in columns(TABLES["pages"]))
    with views.session(job.run) as db:
        for first in range(0, PAGES, PER_PART):
            some = f"FROM ({rows}) WHERE model >= {first} AND model < {first + PER_PART}"
            query = f"{some} UNION ALL BY NAME (SELECT {nulls} LIMIT 0)"
            query = f"SELECT {tables.with_defaults('pages')} FROM ({query})"
            tables.write_sealed(
                db, "pages", query, job.workdir.part("pages", f"00000-{first:05}"), job.folder
            )


def test_a_crawl_and_its_refreshes_stream_their_links(tmp_path, web):
    first, second, third = (Job(tmp_path / name, web).write_list(URLS) for name in "123")
    store_pages(first.begin(), ROWS)
    first.build(**LEAST, depth=1)
    assert first.sql("SELECT count(*) FROM stored.reached") == [(len(URLS),)]
    assert first.sql("SELECT kind, count(*) FROM suspects GROUP BY ALL") == [("soft_404", CROWD)]
    assert first.sql("SELECT count(*) FROM aliases") == [(TWINS,)]
    assert first.sql("SELECT count(*) FROM edges") == [((PAGES - CROWD) * INTERNAL,)]
    with views.session(first.run) as db:
        assert Documents(db, np.ones(PAGES - CROWD), ["en"]).candidates == PAGES - CROWD

    second.begin(previous=first.workdir.root, **LEAST)
    store_pages(second, f"SELECT * REPLACE ({NOT_MODIFIED}) FROM ({ROWS})")
    assert second.proceed().network() == first.network()

    third.begin(previous=second.workdir.root, **LEAST)
    copied = third.sql("SELECT count(DISTINCT url), sum(len(links)) FROM stored.previous")
    assert copied == [(len(URLS), len(URLS) * LINKS)]
