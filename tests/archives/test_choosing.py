"""Which URLs there are, and which capture of each counts."""

import gzip
import random

import pytest

from recrawl import RecrawlError, settings
from recrawl.archives import choosing, readings
from recrawl.cli.summary import summary
from recrawl.inspection.why import why
from recrawl.settings.syntax import period
from tests.archives.writing import (
    A,
    B,
    answer,
    build,
    choose,
    edges,
    fates,
    html,
    http,
    page,
    record,
    save,
    wacz,
)

SITE = [
    page(f"{A}/", "/old", "/paper.pdf", "/photo.jpg", "/thumb.png", "/lost.pdf", "/absent"),
    answer(f"{A}/old", 301, Location="/older"),
    answer(f"{A}/older", 302, Location=f"{B}/"),
    page(f"{B}/", f"{A}/", head="<link href=/s.css rel=stylesheet><img src=/logo.gif>"),
    page(f"{B}/File:x.png"),
    answer(f"{B}/away", 301, Location="/nowhere"),
    answer(f"{B}/dead", 404),
    answer(f"{A}/paper.pdf", Content_Type="application/pdf"),
    answer(f"{A}/photo.jpg", Content_Type="image/jpeg"),
    answer(f"{A}/thumb.png", 302, Location="/full"),
    answer(f"{A}/full", Content_Type="image/png"),
    answer(f"{A}/lost.pdf", 404, Content_Type="text/plain"),
]
PARTS = [
    answer(f"{B}/s.css", Content_Type="text/css"),
    answer(f"{B}/app", 301, Location="/app2"),
    answer(f"{B}/app2", 301, Location="/app3"),
    answer(f"{B}/app3", Content_Type="application/javascript"),
    answer(f"{B}/logo.gif", 302, Location="/"),
    answer(f"{B}/icon", 302, Location="/uncaptured.ico"),
    answer(f"{B}/favicon.ico", 404),
    answer(f"{B}/api", Content_Type="application/json"),
    page(f"{B}/robots.txt"),
    answer(f"{A}/robots.txt", 301, Location=f"{B}/robots.txt"),
]


def test_the_urls_without_a_list_and_with_one(job, monkeypatch):
    save(job, "a.warc.gz", SITE + PARTS)
    build(job, network_identity="url")
    assert fates(job) == {"kept": len(SITE), "no_page": len(PARTS)}
    assert set(job.network()[0]) == {
        *(
            f"{A}/{name}"
            for name in ("", "old", "older", "paper.pdf", "photo.jpg", "thumb.png", "full")
        ),
        *(f"{B}/{name}" for name in ("", "File:x.png", "away")),
    }
    assert job.sql("SELECT target_url FROM broken_links") == [(f"{A}/lost.pdf",)]
    assert job.sql("SELECT count(*) FROM urls") == [(len(SITE),)]
    assert "no page, and no page links to it" in why(job.workdir, f"{B}/s.css")
    assert "the archives do not have it" in why(job.workdir, f"{A}/absent")

    listed = [f"{A}/old", f"{A}/absent", f"{B}/away", f"{B}/s.css"]
    build(job, urls=listed)
    missing = ("blocked", "not_archived")
    assert job.results() == {
        **dict.fromkeys([f"{A}/old", f"{A}/older", f"{B}/away"], ("redirect", "http_redirect")),
        **dict.fromkeys([f"{A}/absent", f"{B}/nowhere"], missing),
        f"{B}/": ("ok", "html"),
        f"{B}/s.css": ("ok", "not_html"),
    }
    assert job.sql("SELECT url FROM pages WHERE on_list ORDER BY url") == [
        (u,) for u in sorted(listed)
    ]
    assert "2  not archived" in summary(job.run)
    whole = why(job.workdir, f"{A}/old")
    assert "301, in a.warc.gz at " in whole
    monkeypatch.setitem(why.__globals__, "SMALL", 0)
    assert why(job.workdir, f"{A}/old").splitlines()[:-1] == whole.splitlines()[:-1]

    assert f"{B}/" not in build(job, None, max_redirects=1).results()
    assert fates(build(job)) == {"kept": len(SITE), "no_page": len(PARTS)}
    assert not job.sql("FROM funnel WHERE unit = 'line'")


def test_what_a_script_loads_is_no_page_and_hides_none(job):
    def later(url, status=200, kind="application/json", date="2020-06-15T12:00:07Z", **more):
        return record("response", url, http("{}", status, Content_Type=kind), Date=date, **more)

    def asked(url, destination):
        sent = f"GET / HTTP/1.1\r\nsec-fetch-dest: {destination}\r\n\r\n".encode()
        return [record("request", url, sent), page(url)]

    pages = [f"{A}/{name}" for name in ("json", "refused", "fragment")]
    now_files = [f"{A}/{name}" for name in ("pdf", "api", "shown")]
    records = [
        *asked(f"{B}/ping", "empty"),
        *asked(f"{B}/framed", "iframe"),
        page(f"{A}/", "/next", *now_files, Resource_Type="document"),
        *(page(url, "/") for url in pages + now_files),
        later(f"{A}/json"),
        later(f"{A}/refused", 401),
        later(f"{A}/fragment", kind="text/html", date="2021", Resource_Type="fetch"),
        later(f"{A}/pdf", kind="application/pdf"),
        later(f"{A}/api", date="2021"),
        later(f"{A}/shown", Resource_Type="document"),
        page(f"{A}/next", "/last", Resource_Type="fetch"),
        page(f"{A}/last", "/", Resource_Type="xhr"),
        page(f"{B}/ad", "/ad2", Resource_Type="xhr"),
        page(f"{B}/ad2", "/ad", Resource_Type="xhr"),
        record("response", f"{B}/pixel", http("", 302, Location="/sync"), Resource_Type="image"),
    ]
    save(job, "a.warc.gz", records)
    assert edges(build(job)) == {
        *((url, f"{A}/") for url in (*pages, f"{A}/last")),
        *((f"{A}/", url) for url in (*now_files, f"{A}/next")),
        (f"{A}/next", f"{A}/last"),
    }
    assert [url for url in job.network()[0] if url.startswith(B)] == [f"{B}/framed"]


def years(job):
    return dict(job.sql("SELECT split_part(url, '/', 4), year(fetched_at) FROM pages"))


def test_one_capture_counts_by_its_date(job):
    save(
        job,
        "a.warc",
        [
            *(page(f"{A}/page", f"/{year}", year=year) for year in (2011, 2013, 2012)),
            page(f"{A}/died", year=2011),
            answer(f"{A}/died", 404, year=2013),
            answer(f"{A}/busy", 503, year=2011),
            page(f"{A}/busy", year=2012),
            answer(f"{A}/busy", 429, year=2013),
            answer(f"{A}/down", 500, year=2013),
        ],
    )
    assert years(build(job)) == {"page": 2013, "died": 2013, "busy": 2012, "down": 2013}
    assert job.links(f"{A}/page") == [f"{A}/2013"]
    assert "retry-unreachable" not in summary(job.run)
    build(job, archive_capture="earliest")
    assert years(job) == {"page": 2011, "died": 2011, "busy": 2012, "down": 2013}
    build(job, archive_from="2011-06-16", archive_until=2012)
    assert years(job) == {"page": 2012, "busy": 2012}
    assert fates(job) == {"kept": 2, "out_of_dates": 7}
    with pytest.raises(RecrawlError, match="which is after archive"):
        build(job, archive_from=2013)
    assert (
        "before archive.from or after"
        in summary(build(job, archive_from=1990, archive_until=1990).run).splitlines()[-1]
    )


@pytest.mark.parametrize("block", [b"", b"HTT", http(html("/new"))[:-9]])
@pytest.mark.parametrize(("capture", "year"), [("latest", 2021), ("earliest", 2019)])
def test_an_answer_that_broke_off_gives_way_to_a_whole_one(job, block, capture, year):
    cut = record("response", f"{A}/", block, year, Truncated="disconnect")
    save(job, "a.warc", [page(f"{A}/", "/whole"), cut])
    assert build(job, archive_capture=capture).links(f"{A}/") == [f"{A}/whole"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_post_is_told_by_its_place_although_other_records_lie_around(job, step):
    def exchange(method, year):
        request = record("request", f"{A}/", method + b" / HTTP/1.1\r\n\r\n", year)
        return [request, record("metadata", f"{A}/"), page(f"{A}/", f"/{year}", year=year)][::step]

    log = record("resource", f"{A}/log", Content_Type="text/plain")
    save(job, "a.warc", [log, *exchange(b"GET", 2020), *exchange(b"POST", 2021)])
    assert build(job).links(f"{A}/") == [f"{A}/2020"]


@pytest.mark.slow
def test_pages_with_many_links_are_chosen_under_the_lowest_memory_limit(job):
    links = [*map(str, range(300))]
    save(job, "a.warc.gz", [page(f"{A}/{n}/{'x' * 40}/", *links) for n in range(6000)])
    assert len(build(job, database_memory_limit="256MB").results()) == 6000


@pytest.mark.parametrize(
    ("text", "first", "seconds"),
    [
        ("1972", 730 * 86400, 366 * 86400),
        ("1970-02", 31 * 86400, 28 * 86400),
        ("19700102", 86400, 86400),
        ("1970-01-01 08:30", 30600, 60),
        ("19700101000007", 7, 1),
        ("1970-01-01T02:00:00+02:00", 0, 1),
    ],
)
def test_a_date_stands_for_its_whole_period(text, first, seconds):
    assert period(text) == (first, first + seconds)


@pytest.mark.parametrize("text", ["19", "2019-13", "2019-02-30", "17.05.2019", "0000", "May 2019"])
def test_a_bad_date_is_refused(text):
    with pytest.raises(RecrawlError, match="must be a date such as"):
        settings.parse({"archive.until": text})


def revisit(url, head=b"", year=2021, **headers):
    return record("revisit", url, head, year, **headers)


BODY = html("next", head="<title>T</title>")
ORIGINALS = [
    record("response", f"{A}/a/", http(BODY), Record_ID="<one>", Payload_Digest="sha1:AAA"),
    record("response", f"{A}/gone", http(html("404"), 404), Payload_Digest="sha1:BBB"),
    record("response", f"{A}/r", http("", 301, Location="/a/"), Payload_Digest="sha1:NONE"),
    page(f"{A}/304", "first", year=2019),
    page(f"{A}/304", "second"),
    page(f"{A}/304", "later", year=2030),
    page(f"{A}/cached", "kept"),
    page(f"{A}/orphan", "old"),
    page(f"{A}/back", "first", year=2017, Payload_Digest="sha1:CCC"),
    page(f"{A}/back", "second", year=2018),
    page(f"{A}/hidden", "x", Payload_Digest="sha1:DDD"),
]
REVISITS = [
    revisit(f"{A}/a/", http(ETag="new", Content_Length=99), Payload_Digest="SHA1:aaa"),
    revisit(f"{A}/by-id/", Refers_To="<one>"),
    revisit(f"{A}/by-digest/", http(X_Robots_Tag="noindex"), Payload_Digest="sha1:AAA"),
    revisit(f"{B}/by-date/", Refers_To_Target_URI=f"{A}/a/", Refers_To_Date="2020-06-15T12:00:00Z"),
    revisit(f"{A}/gone", http(), Payload_Digest="sha1:BBB"),
    revisit(f"{A}/r", http("", 301, Location="/304"), Payload_Digest="sha1:NONE"),
    revisit(f"{A}/304", http("", 304)),
    record("response", f"{A}/cached", http("", 304), 2021, Payload_Digest="sha1:NONE"),
    revisit(f"{A}/back", http(), 2019, Payload_Digest="sha1:CCC"),
    revisit(
        f"{A}/back", Profile="http://x.example/server-not-modified", Payload_Digest="sha1:NONE"
    ),
    revisit(f"{A}/hidden", http(X_Robots_Tag="noindex"), Payload_Digest="sha1:DDD"),
    revisit(f"{A}/orphan", http(), Payload_Digest="sha1:ZZZ"),
]
LINKS = {
    f"{A}/a/": f"{A}/a/next",
    f"{A}/by-id/": f"{A}/by-id/next",
    f"{A}/by-digest/": f"{A}/by-digest/next",
    f"{B}/by-date/": f"{B}/by-date/next",
    f"{A}/gone": f"{A}/404",
    f"{A}/r": f"{A}/304",
    f"{A}/304": f"{A}/second",
    f"{A}/cached": f"{A}/kept",
    f"{A}/orphan": f"{A}/old",
    f"{A}/back": f"{A}/first",
    f"{A}/hidden": f"{A}/x",
}


@pytest.mark.parametrize("name", ["old.warc.gz", "old.wacz"])
def test_a_revisit_stands_for_its_original_in_any_file(job, name):
    save(job, "new.warc", REVISITS)
    assert "lack the originals of 11 revisits" in summary(build(job).run)

    whole = wacz({"data.warc.gz": gzip.compress(b"".join(ORIGINALS))})
    old = save(job, name, [whole] if name.endswith("wacz") else ORIGINALS)
    build(job, archive_from=2020, archive_until=2021)
    assert dict(job.sql("SELECT source_url, target_url FROM links")) == LINKS
    assert job.sql("SELECT url FROM pages WHERE year(fetched_at) < 2021") == [(f"{A}/orphan",)]
    assert job.sql("SELECT url FROM pages WHERE noindex ORDER BY 1") == [
        (f"{A}/by-digest/",),
        (f"{A}/hidden",),
    ]
    assert job.sql("SELECT url, etag FROM stored.pages WHERE etag NOTNULL") == [(f"{A}/a/", "new")]

    old.unlink()  # Neither the original's file nor its date need be at hand any more.
    build(job, archive_from=2021)
    assert {
        **dict(job.sql("SELECT source_url, target_url FROM links")),
        f"{A}/orphan": f"{A}/old",
    } == LINKS
    assert fates(job)["no_original"] == 1


def test_a_revisit_outlives_an_upgrade_although_its_original_is_gone(job, monkeypatch):
    old = save(job, "old.warc", ORIGINALS[:1])
    save(job, "new.warc", REVISITS[1:2])
    with monkeypatch.context() as older:
        older.setattr(readings.ReadFile, "logic", 2)
        choose(job)
    old.unlink()
    assert choose(job).links(f"{A}/by-id/") == [f"{A}/by-id/next"]


def test_neither_the_order_nor_the_division_of_the_records_matters(job, monkeypatch):
    rivals = [page(f"{B}/tie", f"{A}/{name}") for name in ("", "old", "a/")]
    everything = [*SITE, *PARTS, *ORIGINALS, *REVISITS]
    results = []
    for seed in range(2):
        rng = random.Random(seed)
        rng.shuffle(everything)
        for number, rival in enumerate(rivals[:: 1 if seed else -1]):
            save(job, f"{seed}/{number}.warc", [rival, *everything[number::3]])
        build(job, f"archives/{seed}", into=f"run-{seed}")
        results.append((job.workdir.network_file.read_bytes(), job.sql("FROM funnel"), edges(job)))
        monkeypatch.setattr(readings, "PART_BYTES", 3000)
        monkeypatch.setattr(readings, "PARTS_IN_QUERY", 3)
        monkeypatch.setattr(choosing, "PAGES_BYTES", 20_000)
    assert results[0] == results[1]
    assert len(job.workdir.parts("pages")) > 1
