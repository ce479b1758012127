"""What a single record gives: the same row as a crawl has for the same answer."""

import gzip
import zlib

import brotli
import pytest
import zstandard

from recrawl.cli.summary import summary
from tests.archives.writing import A, arc, build, choose, fates, html, http, record, save, wat
from tests.archives.writing import page as page_record
from tests.driving import Job
from tests.simulated.server import raw

FILLING = "".join(f"<p>{number * 7919 % 10007}" for number in range(400))
BODY = f"<title>T</title><a href=/1>{FILLING}<a href=/2>".encode()
PACKED = gzip.compress(BODY)
SKIPPED = b"\x50\x2a\x4d\x18\1\0\0\0x"
FRAMES = [zstandard.compress(BODY[:99]), SKIPPED, zstandard.compress(BODY[99:])]
CLOSED = BODY + b"</body></HTML>\n<!-- cached -->\n"
CHUNKED = {"Transfer_Encoding": "chunked", "Content_Length": None}
WHOLE, CUT = ("html", 2), ("truncated", 1)


def chunks(body, size=100):
    pieces = [body[n : n + size] for n in range(0, len(body), size)]
    return b"".join(b"%x;x=y\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"


SENT = {
    "plain": http(BODY),
    "chunked": http(chunks(BODY), **CHUNKED),
    "trailers": http(chunks(BODY)[:-2] + b"X: y\r\n\r\n", **CHUNKED),
    "gzip": http(PACKED, Content_Encoding="gzip"),
    "both": http(chunks(PACKED), Content_Encoding="gzip", **CHUNKED),
    "brotli": http(brotli.compress(BODY), Content_Encoding="br"),
    "zstd": http(zstandard.compress(BODY), Content_Encoding="zstd"),
    "zstd-frames": http(b"".join(FRAMES), Content_Encoding="zstd"),
    "deflate": http(zlib.compress(BODY), Content_Encoding="deflate"),
    "decoded": http(BODY, Content_Encoding="gzip"),
    "decoded-brotli": http(BODY, Content_Encoding="br"),
    "gzip-called-brotli": http(PACKED, Content_Encoding="br"),
    "broken": http(b"\x1f\x8b\x08\0" + bytes(range(255, 0, -1)), Content_Encoding="gzip"),
    "cut": http(BODY)[:-500],
    "cut-chunks": http(chunks(BODY), **CHUNKED)[:-500],
    "cut-gzip": http(PACKED, Content_Encoding="gzip")[:-200],
    "bomb": http(gzip.compress(BODY + b" " * 10**7), Content_Encoding="gzip"),
    "long": http(BODY + b" " * 30_000 + b"<a href=/3>"),
    "interim": b"HTTP/1.1 100 Continue\r\n\r\n" + http(BODY),
    "latin": http(
        "<title>ü</title><a href=?ü>".encode("latin-1"), Content_Type="text/html;charset=l1"
    ),
    "untyped": http(BODY, Content_Type=None),
    "noindex": http(BODY, X_Robots_Tag="noindex", Link="</1>; rel=canonical", ETag='"x"'),
    "text": http("some words", Content_Type="text/plain"),
    "pdf": http("%PDF", Content_Type="application/pdf"),
    "moved": http("", 301, Location="/plain", Set_Cookie="a=b"),
    "nowhere": http("", 302),
    "gone": http(BODY, 404),
    "challenge": http("<script>_cf_chl_opt</script>", 403),
    "no-http": b"SSH-2.0\r\n",
}


def test_a_capture_gives_the_row_that_a_crawl_gives(job, web, tmp_path):
    given = {"max_bytes": "20kB", "store_text": True}
    closing = {f"{A}/{name}": sent for name, sent in SENT.items()}
    web.pages |= {url: raw(sent) for url, sent in closing.items()}
    crawled = Job(tmp_path / "crawl", web).crawl(closing, retries=0, warc=True, **given)
    query = """
        SELECT * EXCLUDE (fetched_at, attempts, bytes, seconds, address, round_number, warc_file,
            warc_offset, warc_length, payload_digest)
        FROM stored.pages ORDER BY url
    """
    expected = crawled.sql(query)
    assert len({row[5] for row in expected}) == 10  # Details
    web.log.clear()

    save(job, "a.warc.gz", [record("response", url, sent) for url, sent in closing.items()])
    assert build(job, urls=[*closing], **given).sql(query) == expected
    build(job, crawled.workdir.warcs, urls=[*closing], into="own", **given)
    unanswered = f"{A}/no-http"
    assert job.sql(query) == [row for row in expected if row[0] != unanswered]
    assert not web.log


STORED = {
    "dechunked": (http(BODY, **CHUNKED), {}, WHOLE),
    "dechunked-hex": (http(b"ab\r\n" + BODY, **CHUNKED), {}, WHOLE),
    "dechunked-gzip": (http(PACKED, Content_Encoding="gzip", **CHUNKED), {}, WHOLE),
    "old-length": (http(BODY, Content_Encoding="gzip", Content_Length=len(PACKED)), {}, WHOLE),
    "renamed": (http(BODY, X_Crawler_Content_Encoding="gzip"), {}, WHOLE),
    "http2": (http(BODY).replace(b"HTTP/1.1 200 X", b"HTTP/2 200"), {}, WHOLE),
    "large-head": (http(BODY, X="x" * 50_000), {}, WHOLE),
    "by-length": (http(BODY[:99]), {"Truncated": "length"}, ("size_limit", 1)),
    "by-time": (http(BODY[:99]), {"Truncated": "time"}, CUT),
    "segment": (http(BODY[:99]), {"Segment_Number": "1"}, CUT),
    "first-chunk-cut": (http(chunks(BODY, 9999), **CHUNKED)[:-500], {}, CUT),
    "resource": (BODY, {"Type": "resource", "Content_Type": "text/html"}, WHOLE),
    "frames": (http(b"".join(FRAMES), Content_Encoding="zstd"), {}, WHOLE),
    "cut-frame": (http(b"".join(FRAMES)[:-9], Content_Encoding="zstd"), {}, CUT),
    "bare": (b"\n<?xml?>" + BODY, {}, WHOLE),
    "bare-typed": (b"Hello " + BODY, {"Content_Type": "text/html"}, WHOLE),
    "typed-as-its-body": (http(BODY, 404), {"Content_Type": "text/html"}, ("not_found", 0)),
    "no-version": (http(BODY).replace(b"HTTP/1.1 200 X", b"HTTP 200 Document follows"), {}, WHOLE),
    "lower-case": (http(BODY).replace(b"HTTP/", b"http/"), {}, WHOLE),
    "not-too-long": (http(CLOSED, Content_Length=None), {"Truncated": "length"}, WHOLE),
    "too-long": (http(b" " * 2**20 + CLOSED), {"Truncated": "length"}, ("size_limit", 2)),
    "open-head": (b"HTTP/1.1 302 X\r\nLocation: /1", {}, ("http_redirect", 1)),
}


def test_what_writers_do_to_a_body(job):
    ones = (
        record("response", f"{A}/{name}", sent, **more) for name, (sent, more, _) in STORED.items()
    )
    save(job, "a.warc", ones)
    save(job, "b.arc.gz", arc({f"{A}/arc with a space": http(BODY)}))
    rows = choose(job).sql("SELECT split_part(url, '/', 4), detail, len(links) FROM stored.pages")
    assert {name: (detail, links) for name, detail, links in rows} == {
        **{name: result for name, (_, _, result) in STORED.items()},
        "arc%20with%20a%20space": WHOLE,
    }
    assert job.sql("SELECT DISTINCT fetched_at::VARCHAR, address FROM pages ORDER BY ALL") == [
        ("2001-06-15 12:00:00", "127.0.0.1"),
        ("2020-06-15 12:00:00", None),
    ]


def test_no_page_is_lost_to_its_date(job):
    dates = {
        "2009-03-65T08:43:19-0800": "2009-03-06 16:43:19",
        "Fri, 06 Mar 2009 08:43:19 GMT": "2009-03-06 08:43:19",
        "yesterday": "2009-01-13 18:05:10",
        None: "2009-01-13 18:05:10",
    }
    sent = http(BODY, Date="Tue, 13 Jan 2009 18:05:10 GMT")
    ones = [record("response", f"{A}/{n}", sent, Date=date) for n, date in enumerate(dates)]
    save(job, "a.warc", [*ones, page_record(f"{A}/undated", Date=None)])
    found = choose(job).sql("SELECT fetched_at::VARCHAR FROM pages ORDER BY url")
    assert [date for (date,) in found] == [*dates.values(), "1970-01-01 00:00:00"]


def request(url, method, **headers):
    return record("request", url, f"{method} / HTTP/1.1\r\n\r\n".encode(), **headers)


def test_only_an_answer_to_a_get_is_a_page_and_every_record_is_counted(job):
    save(
        job,
        "named.warc",
        [
            record("warcinfo", None),
            page_record(f"{A}/post-after", Record_ID="<a>"),
            request(f"{A}/post-after", "POST", Concurrent_To="<a>"),
            request(f"{A}/post-before", "POST", Record_ID="<b>"),
            page_record(f"{A}/post-before", Concurrent_To="<b>"),
            request(f"{A}/far", "HEAD", Concurrent_To="<c>"),
            page_record(f"{A}/?__wb_method=post&x"),
            page_record(f"{A}/far", Record_ID="<c>"),
            record("conversion", f"{A}/", b"text"),
            record("continuation", f"{A}/", b"more"),
            record("response", "dns:a.example", b"127.0.0.1"),
            page_record("http://[/"),
            record("metadata", f"{A}/", b'{"Envelope"', Content_Type="application/json"),
        ],
    )
    # Neither record names the other, and the page that a form is on shares the form's URL.
    first, second = f"{A}/form-1", f"{A}/form-2"
    get, post = (request(first, "GET"), request(first, "POST"))
    save(
        job,
        "1.warc",
        [get, page_record(first, "/get"), post, page_record(first, "/post", year=2021)],
    )
    get, post = (request(second, "GET"), request(second, "POST"))
    save(
        job,
        "2.warc",
        [page_record(second, "/post", year=2021), post, page_record(second, "/get"), get],
    )
    assert build(job).sql("SELECT source_url, target_url FROM links ORDER BY ALL") == [
        (first, f"{A}/get"),
        (second, f"{A}/get"),
    ]
    assert fates(job) == {
        **dict.fromkeys(["metadata", "conversion", "other", "not_http", "invalid_url"], 1),
        "unreadable": 1,
        "request": 7,
        "not_get": 6,
        "kept": 2,
    }
    assert job.sql("SELECT sum(records) FROM archives") == [(sum(fates(job).values()),)]


def test_a_wat_file_gives_the_links_and_says_what_it_lacks(job):
    links = [
        {"path": "A@/href", "url": "x?a=1&amp;b=2", "text": "old \ud83d"},
        {"path": "A@/href", "url": 'y?a=1&copy=2"><a href="z', "rel": "nofollow"},
        {"path": "IMG@/src", "url": "/logo.png"},
        {"path": "IFRAME@/src", "url": "/ü"},
        {"path": "AREA@/href", "url": "/moved"},
        {"path": "A@/href"},
    ]
    head = {
        "Title": "a </title> b",
        "Base": "/dir/",
        "Metas": [{"name": "robots", "content": "noindex"}, {"property": "og:x"}],
        "Link": [{"path": "LINK@/href", "url": "/own", "rel": "canonical"}],
    }
    old = {"ARC-Header-Metadata": {"Target-URI": f"{A}/arc", "Date": "19990101000000"}}
    post = {"HTTP-Request-Metadata": {"Request-Message": {"Method": "POST"}}}
    save(
        job,
        "a.warc.wat.gz",
        [
            wat(f"{A}/form", "request", **{"Payload-Metadata": post}),
            wat(f"{A}/form"),
            wat(
                f"{A}/",
                headers={"Content-Type": "text/html; charset=l1"},
                metadata={"Head": head, "Links": links},
            ),
            wat(f"{A}/moved", status=301, headers={"Location": ["/"], "X": "a\r\n\r\nb"}),
            wat(f"{A}/both", metadata={"Head": {"Title": "WAT"}}),
            wat("", **old),
            wat(f"{A}/odd", metadata={"Links": 7}),
        ],
    )
    save(job, "a.warc.gz", [page_record(f"{A}/both", head="<title>WARC</title>")])
    build(job, store_text=True, network_identity="page")
    assert job.sql(f"FROM links WHERE source_url = '{A}/'") == [
        (f"{A}/", f"{A}/dir/x?a=1&b=2", "a", False, None),
        (f"{A}/", f"{A}/dir/y?a=1&copy=2%22%3E%3Ca%20href=%22z", "a", True, None),
        (f"{A}/", f"{A}/%C3%BC", "iframe", False, None),
        (f"{A}/", f"{A}/moved", "area", False, None),
    ]
    columns = "url, title, year(fetched_at), noindex, canonical_url, fingerprint IS NULL"
    assert job.sql(f"SELECT {columns} FROM pages ORDER BY url") == [
        (f"{A}/", "a </title> b", 2020, True, f"{A}/own", True),
        (f"{A}/arc", None, 1999, False, None, True),
        (f"{A}/both", "WARC", 2020, False, None, False),
        (f"{A}/moved", None, 2020, False, None, True),
    ]
    assert job.sql("SELECT url FROM texts") == [(f"{A}/both",)]
    assert (fates(job)["not_get"], fates(job)["unreadable"]) == (1, 1)
    assert "WAT files have given 2 pages, with titles and links but no bodies" in summary(job.run)


def test_a_wat_file_gives_the_links_that_its_warc_file_gives(job):
    def a(url, path="A@/href"):
        return {"path": path, "url": url}

    russian = "text/html; charset=windows-1251"
    meta = {"http-equiv": "Content-Type", "content": russian}
    query = '<title>я</title><a href="/я?q=я&#x4e2d;">'
    in_russian = {"Head": {"Title": "я"}, "Links": [a("/я?q=я中")]}
    frames = [a("/1", "FRAME@/src"), a("/2", "FRAME@/src"), a("/3")]
    # Each has a page, its media type, and what a WAT file says of it.
    cases = {
        "decoded": (
            '<a href="/p?a=1&amp;reg_id=5">',
            "text/html",
            {"Links": [a("/p?a=1&reg_id=5")]},
        ),
        "as-written": (
            '<a href="/p?a&amp;b&#61;">',
            "text/html",
            {"Links": [a("/p?a&amp;b&#61;")]},
        ),
        "twice": ('<a href="/p?a&amp;amp;b">', "text/html", {"Links": [a("/p?a&amp;b")]}),
        "header": (query, russian, in_russian),
        "meta": (
            f'<meta http-equiv=Content-Type content="{russian}">{query}',
            "text/html",
            in_russian | {"Head": {"Title": "я", "Metas": [meta]}},
        ),
        "frames": (
            "<frameset><frame src=/1><frame src=/2><noframes><a href=/3>",
            "text/html",
            {"Links": frames},
        ),
        "stray-frame": ("<a href=/3>x</a><frame src=/1>", "text/html", {"Links": frames[::-2]}),
    }
    records = []
    for name, (body, kind, said) in cases.items():
        file = "CC-MAIN-20240517233122-00000.warc.gz" if name == "twice" else "x.warc.gz"
        records += (
            record("response", f"{A}/warc/{name}", http(body.encode("cp1251"), Content_Type=kind)),
            wat(f"{A}/wat/{name}", headers={"Content-Type": kind}, metadata=said, file=file),
        )
    save(job, "a.warc.gz", records)
    query = "SELECT title, links, link_marks FROM stored.pages WHERE url LIKE ? ORDER BY url"
    assert choose(job).sql(query, "%/wat/%") == job.sql(query, "%/warc/%")
    assert job.links(f"{A}/wat/meta") == [f"{A}/%D1%8F?q=%FF%26%2320013%3B"]


@pytest.mark.slow
def test_a_hostile_page_is_read_apart_as_in_a_crawl(job):
    repairs = "<p>" + "".join(f"<b id={n}>" for n in range(20)) + "<p>x" * 300_000
    deep = html("/1") + "<div>" * 100_000 + html("/2")
    save(
        job,
        "a.warc.gz",
        [page_record(f"{A}/bad", head=repairs), page_record(f"{A}/deep", head=deep)],
    )
    assert build(job, store_text=True).results() == {
        f"{A}/bad": ("failed", "parser_failure"),
        f"{A}/deep": ("ok", "html"),
    }
