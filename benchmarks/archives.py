"""Pages per CPU-second and memory for reading gzipped WARC files, beside a loop of FastWARC."""

import argparse
import base64
import gzip
import hashlib
import os
import shutil
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import deflate

from benchmarks import peers
from benchmarks.measure import Usage, job_folder, luigi, measure, rows
from recrawl.terminal import amount_of_bytes

PEER = Path(peers.__file__).with_name("fastwarc_links.py")
TOOLS: dict[str, list[object]] = {
    "recrawl": luigi("BuildNetwork", "--archives", "warc", "--network-identity", "url"),
    "plain": [sys.executable, PEER, "plain"],
    "tuned": [sys.executable, PEER, "tuned"],
}
FILE_BYTES = 10**9
_REQUEST = """GET {path} HTTP/1.1
Host: {host}
User-Agent: ExampleBot/1.0 (https://bot.example/)
Accept: text/html,application/xhtml+xml,*/*;q=0.8
Accept-Language: en
Accept-Encoding: br,gzip
Connection: keep-alive

"""
_RESPONSE = """HTTP/1.1 200 OK
Server: nginx
Date: Sat, 18 May 2024 01:58:10 GMT
Content-Type: text/html; charset=utf-8
Connection: keep-alive
Vary: Accept-Encoding
Cache-Control: private, max-age=60
Last-Modified: Fri, 17 May 2024 09:12:45 GMT
Set-Cookie: visitor={token}; Path=/; Secure; HttpOnly
Strict-Transport-Security: max-age=31536000; includeSubDomains
X-Content-Type-Options: nosniff
X-Frame-Options: SAMEORIGIN
X-Request-Id: {token}
X-Crawler-Content-Encoding: gzip
X-Crawler-Transfer-Encoding: chunked
Content-Length: {size}

"""
_METADATA = "fetchTimeMs: 120\ncharset-detected: UTF-8\n"


def lines(text: str) -> bytes:
    return text.replace("\n", "\r\n").encode()


def digest(block: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(block).digest()).decode()


def record(kind: str, url: str, block: bytes, payload: bytes = b"") -> bytes:
    media_type = "warc-fields" if kind == "metadata" else f"http; msgtype={kind}"
    header = f"""WARC/1.0
WARC-Type: {kind}
WARC-Date: 2024-05-18T01:58:10Z
WARC-Record-ID: <{uuid.uuid4().urn}>
Content-Length: {len(block)}
Content-Type: application/{media_type}
WARC-Warcinfo-ID: <{uuid.UUID(int=1).urn}>
WARC-IP-Address: 192.0.2.1
WARC-Target-URI: {url}
WARC-Payload-Digest: {digest(payload)}
WARC-Block-Digest: {digest(block)}

"""
    return bytes(deflate.gzip_compress(lines(header) + block + b"\r\n\r\n", 6))


def capture(url: str, body: bytes) -> bytes:
    """The three records that Common Crawl has for a page, with about as many headers."""
    request = lines(_REQUEST.format(path=urlsplit(url).path, host=urlsplit(url).netloc))
    head = lines(_RESPONSE.format(token=uuid.uuid4().hex, size=len(body)))
    return (
        record("request", url, request)
        + record("response", url, head + body, body)
        + record("metadata", url, lines(_METADATA))
    )


def write_archives(pages: Path, folder: Path, copies: int) -> int:
    """Each copy of a page is on a host of its own. Returns the number of pages."""
    listed = (line.split("\t") for line in (pages / "urls.tsv").read_text().splitlines())
    bodies = {url: gzip.decompress((pages / name).read_bytes()) for name, url in listed}
    folder.mkdir()
    written = 0
    for copy in range(copies):
        with (folder / f"{written // FILE_BYTES}.warc.gz").open("ab") as file:
            for original, body in bodies.items():
                url = original.replace("://", f"://copy-{copy}.", 1)
                written += file.write(capture(url, body))
    print(f"{copies * len(bodies):,} pages in {amount_of_bytes(written)}")
    return copies * len(bodies)


def run(tool: str, folder: Path) -> tuple[Usage, int]:
    """Also returns the number of links that the tool has found."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    usage = measure(TOOLS[tool], folder, one_core=True)
    if tool == "recrawl":
        return usage, rows(folder, "SELECT count(*) FROM links")[0][0]
    return usage, int((folder / "links").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="a folder of .html.gz files, with a urls.tsv")
    parser.add_argument("--copies", type=int, default=40, help="of each page")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--runs", type=int, default=3, help="the median one is reported")
    options = parser.parse_args()

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each run would compile the tool anew.
    results: dict[str, list[tuple[Usage, int]]] = {tool: [] for tool in options.tools}
    with job_folder() as folder:
        pages = write_archives(options.pages, folder / "warc", options.copies)
        for tool in options.tools * options.runs:
            results[tool].append(run(tool, folder))
    print(f"{'':8} {'CPU s':>7} {'pages/CPU s':>12} {'largest process':>16} {'links':>11}")
    for tool, runs in results.items():
        usage, links = sorted(runs, key=lambda run: run[0].cpu_seconds)[len(runs) // 2]
        print(
            f"{tool:8} {usage.cpu_seconds:7.1f} {pages / usage.cpu_seconds:12,.0f} "
            f"{amount_of_bytes(usage.largest_process):>16} {links:11,}"
        )


if __name__ == "__main__":
    main()
