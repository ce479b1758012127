import gzip

import pytest
import zstandard

from recrawl import RecrawlError

URLS = [
    "http://a.example/1,2",
    "http://a.example/it's",
    "https://b.example/?q=%C3%A9",
]
CLEAN = "".join(f"{url}\n" for url in URLS)


def read(job, content, name="urls.txt"):
    job.list = job.folder / name
    job.list.write_bytes(content)
    job.begin()
    return [url for (url,) in job.sql("SELECT url FROM urls ORDER BY url")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf.txt", CLEAN.replace("\n", "\r\n").rstrip().encode("utf-8-sig")),
        ("cr.txt", CLEAN.replace("\n", "\r").encode()),
        ("wide.txt", CLEAN.replace("%C3%A9", "é").encode("utf-16")),
        ("loose.txt", ("# My list\n\n  " + CLEAN.replace("\n", "#top \t\n") + CLEAN).encode()),
        (
            "two members.txt.gz",
            gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
        ),
        (
            "two frames.zst",
            zstandard.compress(CLEAN[:9].encode()) + zstandard.compress(CLEAN[9:].encode()),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_however_it_is_saved_it_is_the_same_list(job, name, content):
    assert read(job, content, name) == URLS
    assert job.sql("FROM rejected") == []


@pytest.mark.parametrize(
    ("name", "compress"), [("a.gz", gzip.compress), ("a.zst", zstandard.compress)]
)
def test_a_cut_archive_is_an_error(job, name, compress):
    with pytest.raises(RecrawlError, match="cut short or damaged"):
        read(job, compress(CLEAN.encode())[:-5], name)


def test_every_line_is_kept_or_counted(job):
    lines = [
        URLS[0],
        "",
        "ftp://me:secret@a.example/",
        "not a url",
        "x" * 200_000,
        URLS[0],
        URLS[1],
    ]
    assert read(job, "\n".join(lines).encode() + b"\nhttp://a.example/\xe9") == URLS[:2]
    assert job.sql("SELECT line, text[:20], reason FROM rejected") == [
        (3, "ftp://a.example/", "not_http"),
        (4, "not a url", "invalid_url"),
        (5, "x" * 20, "too_long"),
        (8, "http://a.example/\ufffd", "not_unicode"),
    ]
    counts = dict(job.sql("SELECT reason, count FROM funnel"))
    assert (sum(counts.values()), counts["duplicate"], counts["kept"]) == (8, 1, 2)


def test_lines_may_straddle_chunks(job):
    urls = [f"http://a.example/{n:05}" for n in range(20_000)]
    assert read(job, "\r\n".join(urls).encode("utf-16")) == urls
