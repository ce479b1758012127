import random
import shutil
import zlib

import pytest

from recrawl import RecrawlError
from recrawl.cli.summary import summary
from tests.analysis.test_stage import analysed
from tests.crawl.planning.test_discovery import serve_sitemaps
from tests.driving import Job, slow
from tests.simulated.generated import GeneratedWeb, Spot
from tests.simulated.server import Reply, page, redirect

A, B = "http://a.example", "http://b.example"
DATE = "Thu, 01 Jan 2026 00:00:00 GMT"


def validating(reply, downloads):
    """By ETag or by date, as its body decides."""
    mark = zlib.crc32(reply.body if isinstance(reply.body, bytes) else reply.body.encode())
    name, asking, value = ("ETag", "If-None-Match", f'W/"{mark} \xe9%"')
    if mark % 2:
        name, asking, value = "Last-Modified", "If-Modified-Since", f"{DATE}; {mark}"

    def answer(request):
        if request.headers[asking] == value:
            Reply(status=304)(request)
        else:
            if not (request.is_probe and name == "Last-Modified"):  # A probe sends no date.
                downloads.append(request.url)
            Reply(reply.body, headers=reply.headers | {name: value})(request)

    return answer


def serve(web, replies):
    """Returns the URLs whose bodies get sent."""
    downloads = []
    for url, reply in replies.items():
        is_page = reply.status == 200 and "robots.txt" not in url
        web.pages[url] = validating(reply, downloads) if is_page else reply
    return downloads


def next_job(job, web, name="new"):
    web.log.clear()
    return Job(job.folder / name, web)


def files(workdir):
    return {path: path.stat().st_ctime_ns for path in [workdir.root, *workdir.root.rglob("*")]}


def url_edges(job):
    urls, edges = job.network()
    return {(urls[source], urls[target]) for source, target in edges}


@pytest.mark.parametrize(
    "given", [{}, slow({"network_redirects": "merge", "lanes": 2})], ids=["keep", "merge"]
)
def test_a_refresh_equals_a_crawl_from_nothing_and_lists_the_changes(job, web, given):
    model, rng = GeneratedWeb(seed=8, size=200), random.Random(8)
    for spot in model.spots.values():
        spot.kind = "gone" if spot.kind == "error" else spot.kind
    model.serve_on(web)
    replies = dict(web.pages)
    serve(web, replies)
    job.build(model.listed, **given)
    before = {url for url, outcome in model.outcomes().items() if outcome in ("ok", "redirect")}

    pages = rng.sample([url for url in model.listed if model.spots[url].kind == "page"], 21)
    edited, vanished, unlisted = pages[:10], pages[10:20], pages[20]
    added = [f"http://alpha.example/new{n}" for n in range(5)]
    for url in edited + added:
        links = [*rng.sample(model.listed, 3), rng.choice(added)]
        model.spots[url], replies[url] = Spot("page", "", links=links), page(*links)
    for url in vanished:
        model.spots[url].kind, replies[url] = "gone", Reply(status=404)
    model.listed = sorted({*model.listed, *added} - {unlisted})
    after = {url for url, outcome in model.outcomes().items() if outcome in ("ok", "redirect")}
    downloads, untouched = serve(web, replies), files(job.workdir)
    new = next_job(job, web).build(model.listed, previous=job.workdir.root, **given)

    assert sorted(downloads) == sorted(edited + added)
    assert files(job.workdir) == untouched
    old_edges = url_edges(job)
    shutil.rmtree(job.workdir.root)
    fresh = next_job(job, web, "fresh").build(model.listed, **given)
    assert new.workdir.network_file.read_bytes() == fresh.workdir.network_file.read_bytes()
    for view in ("links", "redirects", "funnel", "duplicates"):
        assert new.sql(f"FROM {view} ORDER BY ALL") == fresh.sql(f"FROM {view} ORDER BY ALL")
    expected = dict.fromkeys(before, "removed") | dict.fromkeys(after, "unchanged")
    expected |= dict.fromkeys(edited, "changed") | dict.fromkeys(added, "added")
    expected |= {unlisted: "not_asked"}
    assert sorted(new.sql("SELECT url, change FROM page_changes")) == sorted(expected.items())
    edges = {(source, target): change for source, target, change in new.sql("FROM edge_changes")}
    assert edges.keys() == old_edges ^ url_edges(new)
    assert {edge for edge in edges if edges[edge] == "added"} == url_edges(new) - old_edges
    assert all(unlisted in edge for edge in edges if edges[edge] == "not_asked")
    assert f"5 added, {len(before - after) - 1} removed, 10 changed" in summary(new.run)
    new.build(previous=job.workdir.root, network_nodes="list", priority="pagerank")


@pytest.mark.slow
def test_an_unreachable_page_is_stale_through_several_refreshes(job, web):
    urls = [f"{A}/", f"{B}/", f"{B}/moved"]
    serve(web, {f"{A}/": page(*urls), f"{B}/": page(f"{A}/"), f"{B}/moved": redirect("/")})
    network = job.build(urls, store_text="true").network()
    web.is_away = lambda host: host == "b.example"
    for name in ("second", "third"):
        job = next_job(job, web, name).build(urls, previous=job.workdir.root, store_text="true")
        assert job.network() == network
        assert job.sql("SELECT url, outcome FROM pages WHERE stale ORDER BY url") == [
            (url, "unreachable") for url in urls[1:]
        ]
        assert job.sql("FROM texts ORDER BY url") == [(f"{A}/", "xxx"), (f"{B}/", "x")]
        changes = job.sql("SELECT change FROM page_changes")
        assert changes == [("unchanged",), ("unknown",), ("unknown",)]
    analysed(job.workdir)
    assert "2 stale pages" in job.workdir.report_file.read_text()

    web.is_away = lambda host: False
    job.build(retry_unreachable=True)
    assert job.results()[f"{B}/"] == ("ok", "not_modified")


@pytest.mark.parametrize("coding", ["gzip", "br"])
def test_an_etag_that_apache_has_marked_with_the_encoding_still_matches(job, web, coding):
    def apache(request):
        is_same = '"x"' in request.headers.get("If-None-Match", "").split(", ")
        Reply(status=304 if is_same else 200, headers={"ETag": f'"x-{coding}"'})(request)

    web.pages[f"{A}/"] = apache
    new = next_job(job.build([f"{A}/"]), web).crawl([f"{A}/"], previous=job.workdir.root)
    assert new.results() == {f"{A}/": ("ok", "not_modified")}


def test_a_refresh_that_has_lost_a_receipt_and_the_old_workdir_still_serves(job, web):
    serve(web, {f"{A}/": page("/x")})
    new = next_job(job.build([f"{A}/"]), web).build([f"{A}/"], previous=job.workdir.root)
    shutil.rmtree(job.workdir.root)
    (new.workdir.checkpoints / "previous.json").unlink()
    assert new.luigi().returncode == 0
    assert new.links(f"{A}/") == [f"{A}/x"]


def test_without_validators_the_content_decides(job, web):
    def image(body):
        return Reply(body, headers={"Content-Type": "image/png"})

    old = [page("/1"), page("/1"), image("x"), image("x"), redirect("/0"), redirect("/0")]
    new = [page("/1"), page("/1", head="!"), image("x"), image("y"), redirect("/0"), redirect("/1")]
    urls = [f"{A}/{n}" for n in range(6)]
    web.pages |= dict(zip(urls, old, strict=True))
    job.build(urls)
    web.pages |= dict(zip(urls, new, strict=True))
    refresh = next_job(job, web).build(urls, previous=job.workdir.root)
    assert refresh.sql("SELECT change FROM page_changes") == [("unchanged",), ("changed",)] * 3
    assert job.sql("SELECT url, copies, first_url FROM duplicates ORDER BY url") == [
        (urls[n], 2, urls[n // 2 * 2]) for n in range(4)
    ]


@pytest.mark.slow
def test_max_age_asks_for_nothing_recent_and_still_discovers(job, web):
    serve_sitemaps(web)
    given = {"depth": 2, "sitemaps": "true"}
    job.build([f"{A}/"], **given)
    new = next_job(job, web).build(
        [f"{A}/", f"{A}/new"], previous=job.workdir.root, max_age="1h", **given
    )
    assert [url for url in web.requested() if not url.endswith((".xml", ".gz", ".txt"))] == [
        f"{A}/new"
    ]
    assert new.network() == job.network()
    times = "SELECT url, fetched_at FROM pages WHERE NOT url LIKE '%new' ORDER BY url"
    assert new.sql(times) == job.sql(times)
    next_job(job, web, "later").crawl([f"{A}/"], previous=new.workdir.root, max_age="0.1s")
    assert web.requested() == [f"{A}/"]


@pytest.mark.parametrize(
    "given", [{"store_text": "true"}, {"warc": "true"}, {"max_bytes": "1MB"}], ids=str
)
@pytest.mark.slow
def test_a_page_is_fetched_whole_if_the_old_crawl_lacks_what_is_kept(job, web, given):
    downloads = serve(web, {f"{A}/": page()})
    job.build([f"{A}/"])
    next_job(job, web).crawl([f"{A}/"], previous=job.workdir.root, max_age="1d", **given)
    assert downloads == [f"{A}/"] * 2


@pytest.mark.slow
def test_under_a_budget_the_previous_pagerank_chooses(job, web):
    urls = [f"{A}/{name}" for name in ("a", "b", "c", "popular", "second")]
    web.pages |= {url: page("/popular") for url in urls} | {f"{A}/popular": page("/second")}
    job.build(urls)
    next_job(job, web).crawl(urls, previous=job.workdir.root, priority="pagerank", max_pages=2)
    assert web.requested() == urls[3:]
    analysed(job.workdir)
    next_job(job, web, "auto").crawl(urls, previous=job.workdir.root)
    assert web.requested()[:2] == urls[3:]


@pytest.mark.slow
def test_a_previous_crawl_that_cannot_serve_is_refused(job, web):
    job.crawl([f"{A}/"])
    new = next_job(job, web).write_list([f"{A}/"])
    for previous, message in ((job.workdir, "unfinished"), (new.workdir, "outside it")):
        with pytest.raises(RecrawlError, match=message):
            new.begin(previous=previous.root)
    assert not new.workdir.root.exists()
    job.build()
    new.crawl()
    with pytest.raises(RecrawlError, match="begun with nothing"):
        new.begin(previous=job.workdir.root)


@pytest.mark.slow
def test_a_damaged_copy_is_made_again_only_from_the_same_crawl(job, web):
    serve(web, {f"{A}/": page("/x")})
    job.build([f"{A}/"])
    new = next_job(job, web).build([f"{A}/"], previous=job.workdir.root)
    new.workdir.part("previous", "previous").write_bytes(b"cut")
    assert new.build(previous=job.workdir.root).links(f"{A}/") == [f"{A}/x"]

    shutil.rmtree(job.workdir.root)
    job.build([f"{B}/"])
    new.workdir.part("previous", "previous").write_bytes(b"cut")
    with pytest.raises(RecrawlError, match="has other pages"):
        new.build(previous=job.workdir.root)
    with pytest.raises(RecrawlError, match="has changed since"):
        new.build()
