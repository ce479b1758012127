"""Writes archives byte by byte, as their many writers do, and builds networks from them."""

import gzip
import io
import json
import uuid
import zipfile

from recrawl import settings
from recrawl.archives.choosing import CHOOSE_CAPTURES
from recrawl.runs import from_archives
from recrawl.runs.history import FetchOptions
from recrawl.storage.workdir import Workdir
from tests.driving import carry_out, new_worker

A, B = "http://a.example", "https://b.example"


def http(body=b"", status=200, **headers):
    """Headers are keywords, such as `Content_Type`. None leaves out one that would be sent."""
    body = body.encode() if isinstance(body, str) else body
    given = {"Content_Type": "text/html", "Content_Length": len(body)} | headers
    lines = "".join(f"{k.replace('_', '-')}: {v}\r\n" for k, v in given.items() if v is not None)
    return f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode("latin-1") + body


def html(*hrefs, head=""):
    return head + "".join(f'<a href="{href}">x</a>' for href in hrefs)


def record(kind, url, block=b"", year=2020, **headers):
    """Further headers are keywords without their prefix, such as `Refers_To`."""
    given = {
        "Type": kind,
        "Record_ID": f"<{uuid.uuid4().urn}>",
        "Date": f"{year}-06-15T12:00:00Z",
        "Target_URI": url,
    } | headers
    media_type = given.pop("Content_Type", "application/http")
    lines = "".join(f"WARC-{k.replace('_', '-')}: {v}\r\n" for k, v in given.items() if v)
    head = f"WARC/1.0\r\n{lines}Content-Type: {media_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    return head.encode() + block + b"\r\n\r\n"


def page(url, *hrefs, head="", **options):
    return record("response", url, http(html(*hrefs, head=head)), **options)


def answer(url, status=200, body=b"", year=2020, **headers):
    return record("response", url, http(body, status, **headers), year)


def arc(pages):
    about = b"1 0 Tests\nURL IP-address Archive-date Content-type Archive-length\n"
    rows = [("filedesc://x.arc", about), *pages.items()]
    line = "{} 127.0.0.1 20010615120000 text/html {}\n".format
    return [line(url, len(block)).encode() + block + b"\n" for url, block in rows]


def wat(url, kind="response", status=200, headers=None, metadata=None, file="x", **envelope):
    described = {"WARC-Type": kind, "WARC-Target-URI": url, "WARC-Date": "2020-06-15T12:00:00Z"}
    if digest := envelope.pop("digest", None):
        described["WARC-Payload-Digest"] = digest
    response = {
        "Response-Message": {"Status": str(status)},
        "Headers": {"Content-Type": "text/html", "Content-Encoding": "gzip"} | (headers or {}),
        "Entity-Length": "5000",
    } | ({"HTML-Metadata": metadata} if metadata else {})
    whole = {
        "WARC-Header-Metadata": described,
        "Payload-Metadata": {"HTTP-Response-Metadata": response},
    } | envelope
    block = json.dumps({"Container": {"Filename": file}, "Envelope": whole}).encode()
    return record("metadata", url, block, 2024, Content_Type="application/json")


def members(records):
    return [gzip.compress(one, 1, mtime=0) for one in records]


def gzipped(records):
    return b"".join(members(records))


def wacz(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        archive.writestr("indexes/index.cdx.gz", gzip.compress(b"example,a)/ 2020 {}"))
        for name, content in files.items():
            archive.writestr(f"archive/{name}", content)
    return buffer.getvalue()


def save(job, name, records):
    (path := job.folder / "archives" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzipped(records) if name.endswith(".gz") else b"".join(records))
    return path


def request_of(job, archives="archives", urls=None, previous=None, retry=False, **given):
    keys = {key.replace(".", "_").removeprefix("crawl_"): key for key in settings.DECLARED}
    values = settings.parse({keys[name]: str(value) for name, value in given.items()})
    path = archives if ":" in str(archives) else archives and job.folder / archives
    urls = job.write_list(urls).list if isinstance(urls, list) else urls
    options = FetchOptions(retry_unreachable=retry)
    return from_archives.request(job.workdir, path, urls, values, options, previous)


def build(job, *arguments, into=None, **options):
    """In this process. Settings are keywords, as for `Job`."""
    job.workdir = Workdir(job.folder / into) if into else job.workdir
    stages = request_of(job, *arguments, **options).carry_out(new_worker(), claim=lambda *_: None)
    carry_out(stages, job.workdir)
    return job


def choose(job, *arguments, **options):
    """Stops once the pages are there, which halves the time of a test that needs no network."""
    request = request_of(job, *arguments, **options)
    for stage in request.carry_out(new_worker(), claim=lambda *_: None):
        stage.carry_out(job.workdir)
        if stage is CHOOSE_CAPTURES:
            break
    return job


def fates(job):
    return dict(job.sql("SELECT reason, count FROM funnel WHERE unit = 'record'"))


def edges(job):
    urls, pairs = job.network()
    return {(urls[source], urls[target]) for source, target in pairs}
