"""Files on a server or in a bucket, and how their server is treated."""

import base64
import gzip
import io
import lzma
import random
import re
import time
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

import pytest
import zstandard

from recrawl import RecrawlError, settings
from recrawl.archives import files
from recrawl.archives.remote.file import RemoteFile
from recrawl.archives.remote.service import Service
from recrawl.errors import TryAgain
from recrawl.settings import Settings
from tests.archives.remote.services import STORE, troubled
from tests.archives.writing import A, choose, gzipped, page, wacz
from tests.driving import run_recrawl
from tests.simulated.server import Reply, hang_up, in_turn, redirect

RECORDS = [page(f"{A}/{n}", f"/{n + 1}") for n in range(3)]
WARC, URL = gzipped(RECORDS), f"{STORE}/a.warc.gz"
URLS = {f"{A}/{n}" for n in range(3)}


def file(content, fault=lambda reply, _: reply, **more):
    def reply(request):
        start, last = re.findall(r"\d+|$", request.headers["Range"])[:2]
        part = content[int(start) : int(last or len(content)) + 1]
        span = f"bytes {start}-{int(start) + len(part) - 1}/{len(content)}"
        headers = {"Content-Type": None, "Content-Range": span, "Content-Length": len(part)}
        fault(Reply(part, 206, headers | more), request)(request)

    return reply


def read(job, source, **given):
    return set(choose(job, source, **job.defaults | {"ip_delay": 0} | given).results())


def service_of(job, **given):
    values = settings.parse(job.texts(**{"ip_delay": 0} | given))
    return Service(Settings.of(values).crawl, job.folder)


def stored(job):
    return b"".join(it.read_bytes() for it in job.workdir.root.rglob("*") if it.is_file())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.warc", b"".join(RECORDS)),
        ("a.warc.zst", b"".join(map(zstandard.compress, RECORDS))),
        ("a.warc.xz", lzma.compress(b"".join(RECORDS))),
        ("a.wacz", wacz({"a.warc.gz": WARC})),
        ("download?id=1", WARC[:50] + WARC),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_kind_of_file_is_streamed(job, web, name, content):
    web.pages[f"{STORE}/{name}"] = file(content)
    assert read(job, f"{STORE}/{name}") == URLS
    assert len(web.log) == 2
    assert content not in stored(job)


def test_a_remote_file_reads_as_a_local_one_does(job, web):
    rng = random.Random(0)
    local = io.BytesIO(content := rng.randbytes(12_000_000))
    web.pages[URL] = file(content, troubled(2))
    remote = RemoteFile(service_of(job, retry_delay=0.001), URL)
    moves = [(0, 1, 9_000_000), (-1_000_000, 1, 2_000_000), (5, 0, 9), (-7, 2, 99), (9, 2, 1)]
    for offset, whence, size in [*moves, (11_000_000, 0, -1), (0, 0, 0), (70, 1, 70)]:
        assert remote.seek(offset, whence) == local.seek(offset, whence)
        assert remote.read(size) == local.read(size)


def test_a_broken_transfer_goes_on_where_it_stopped_unless_the_file_has_changed(job, web):
    def cut(reply, _):
        reply.body = reply.body[:100]
        return reply

    web.pages[URL] = in_turn(file(WARC, cut), file(WARC), file(WARC, cut), file(WARC, ETag="2"))
    assert RemoteFile(service_of(job), URL).read() == WARC
    assert [it.headers["Range"] for it in web.log] == ["bytes=0-", "bytes=100-"]
    with pytest.raises(TryAgain, match="has changed"):
        RemoteFile(service_of(job), URL).read()


def test_lists_of_paths(job, web):
    web.pages |= {
        f"{STORE}/m/crawl-data/{n}%20x.warc.gz": file(gzipped([RECORDS[n]])) for n in range(3)
    }
    web.pages[f"{STORE}/m/crawl-data/warc.paths.gz"] = file(
        gzip.compress(b"crawl-data/0 x.warc.gz\n")
    )
    assert read(job, f"{STORE}/m/crawl-data/warc.paths.gz") == {f"{A}/0"}
    (job.folder / "own.warc").write_bytes(page(f"{A}/own"))
    text = f"crawl-data/1 x.warc.gz\r\n\r\n{STORE}/m/crawl-data/2%20x.warc.gz\r\nown.warc"
    (job.folder / "some.txt").write_text(text, "utf-16")
    assert read(job, "some.txt", archive_base_url=f"{STORE}/m") == {*URLS, f"{A}/own"}
    (job.folder / "own.warc").rename(job.folder / "archive.txt")
    assert f"{A}/own" in read(job, "some.txt") & read(job, "archive.txt")
    (job.folder / "some.txt").write_text("slip.warc")
    with pytest.raises(RecrawlError, match=r"slip\.warc, which does not exist"):
        read(job, "some.txt")
    (job.folder / "urls.txt").write_text(f"{A}/\n")
    with pytest.raises(RecrawlError, match=r"Line 1 .* goes to --urls"):
        read(job, "urls.txt")


def test_a_finished_run_needs_no_server_and_stores_no_password(job, web):
    (job.folder / ".netrc").write_text("machine store.example login ann password hunter2\n")
    web.pages |= {URL: redirect("https://cdn.example/x?token=hunter3", 302)}
    web.pages["https://cdn.example/x?token=hunter3"] = file(WARC)
    words = ["build", "--archives", URL, *job.command()[2:]]
    result = run_recrawl(*words, cwd=job.folder)
    assert (result.returncode, len(job.network()[0])) == (0, 3)
    assert "1 request for about" in result.stderr
    signed_in = "Basic " + base64.b64encode(b"ann:hunter2").decode()
    assert [it.headers["Authorization"] for it in web.log] == [signed_in, None] * 2
    assert all(re.match("recrawl/.*tests@", it.headers["User-Agent"]) for it in web.log)
    assert "Nothing to do" in run_recrawl(*words, cwd=job.folder).stderr
    assert len(web.log) == 4
    assert b"hunter" not in stored(job) + (result.stdout + result.stderr).encode()


@pytest.mark.parametrize(
    "text",
    [
        "https://ann:hunter2@store.example/a.warc",
        "cdx:https://hunter2@store.example/cdx",
        f"{URL}?X-Amz-Signature=hunter2",
        f"{URL}?sv=1&sig=hunter2",
    ],
)
def test_a_url_with_a_secret_is_refused_and_not_shown(text):
    for use in (
        files.absolute,
        lambda it: settings.parse({"archive.base_url": it.removeprefix("cdx:")}),
    ):
        with pytest.raises(RecrawlError, match="without a password") as error:
            use(text)
        assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(status=404), "answers 404"),
        (Reply(status=403), "credentials"),
        (Reply("<html>Please sign in"), "web page"),
        (redirect(URL), "answers 301"),
        (hang_up, "cannot be read"),
    ],
)
def test_a_wrong_url_is_refused_before_a_workdir_is_made(job, web, reply, words):
    web.pages[URL] = reply
    with pytest.raises(RecrawlError, match=words):
        read(job, URL)
    assert not job.workdir.root.exists()


def test_a_server_that_stays_away_stops_the_run_which_then_resumes(job, web):
    web.pages[URL] = in_turn(file(WARC), Reply(status=403), hang_up, Reply(status=503))
    with pytest.raises(TryAgain, match="answers 503"):
        read(job, URL, outage_patience=0.3)
    web.pages[URL] = file(WARC)
    assert read(job, URL) == URLS


@pytest.mark.parametrize("proxy", [False, True])
def test_private_addresses_are_guarded(job, web, proxy):
    web.pages[url := f"http://{web.connect_to}/a.warc.gz"] = file(WARC)
    web.pages[URL.replace("https", "http")] = redirect(url)
    given = {"connect_to": "none", "proxy": f"http://{web.connect_to}" if proxy else "none"}
    with pytest.raises(RecrawlError, match="is private"):
        read(job, URL.replace("https", "http") if proxy else url, **given)
    assert url not in web.requested()
    assert read(job, url, allow_private=True, **given) == URLS


def test_the_pace_holds_and_falls_after_any_error(job, web):
    busy = [Reply(status=503), Reply(status=403), Reply(status=429, headers={"Retry-After": 1})]
    web.pages[URL] = in_turn(*[file(WARC)] * 3, *busy, file(WARC))
    began, service = time.time(), service_of(job, ip_delay=0.1, retry_delay=0.2)
    for _ in range(4):
        assert RemoteFile(service, URL).read() == WARC
    assert web.log[3].started - began >= 4 * 0.1
    waits = web.gaps()["store.example"][3:]
    assert all(wait >= least for wait, least in zip(waits, [0.2, 0.4, 1], strict=True)), waits


def test_a_pattern_in_a_bucket(job, web, monkeypatch):
    """benchmarks/remote.py has a real server, which checks the signatures."""
    keys = {f"a b/{n}/x+y.warc.gz": gzipped([RECORDS[n]]) for n in range(3)}
    keys |= {"a b/0/deeper/x.warc.gz": page(f"{A}/deep"), "a b/0/notes.gz": b""}

    def bucket(request):
        url = urlsplit(request.url)
        asked, key = dict(parse_qsl(url.query)), unquote(url.path.removeprefix("/bucket/"))
        if not re.match("AKIAHUNTER/.*/eu-west-1/", asked["X-Amz-Credential"]):
            return Reply(status=400, headers={"x-amz-bucket-region": "eu-west-1"})
        if "list-type" not in asked:
            return file(keys[key])
        names = [name for name in sorted(keys) if name.startswith(asked.get("prefix", ""))]
        start = int(asked.get("continuation-token", 0))
        more = f"<NextContinuationToken>{start + 2}</NextContinuationToken>"
        text = more * (start + 2 < len(names)) + "".join(
            f"<Contents><Key>{quote_plus(it)}</Key><Size>{len(keys[it])}</Size></Contents>"
            for it in names[start : start + 2]
        )
        listing = f'<ListBucketResult xmlns="urn:s3">{text}</ListBucketResult>'.encode()
        return Reply(gzip.compress(listing), headers={"Content-Encoding": "gzip"})

    web.stand_in = bucket
    (job.folder / ".aws").mkdir()
    lines = ["[default]", "aws_access_key_id = AKIAHUNTER", "aws_secret_access_key = HUNTER2"]
    (job.folder / ".aws" / "credentials").write_text("\n".join(lines))
    monkeypatch.setenv("AWS_ENDPOINT_URL", STORE)
    assert read(job, "s3://bucket/a b/[0-1]/*.gz") == {f"{A}/0", f"{A}/1"}
    assert read(job, "s3://bucket/a b") == {*URLS, f"{A}/deep"}
    assert sum("warc.gz" in url for url in web.requested()) == 4 + 4  # Each reader is sent on once.
    assert b"HUNTER" not in stored(job)
    for pattern in ("a", "[a", "[9-0]*"):
        with pytest.raises(RecrawlError, match="names no file"):
            read(job, f"s3://bucket/{pattern}")
    web.stand_in = lambda it: bucket(it) if "list-type" in it.url else Reply(status=403)
    with pytest.raises(RecrawlError, match="Check your credentials"):
        read(job, "s3://bucket/**/x+y.*", archive_sites=".example")
