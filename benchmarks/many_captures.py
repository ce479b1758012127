"""Time and memory for many small captures in many files, and for one more file after those."""

import argparse
import gzip
from pathlib import Path

from benchmarks.measure import job_folder, luigi, measure, rows
from recrawl.terminal import amount_of_bytes

_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\n\r\n"
_TEXT = b"<p>" + b"Some words that make a page too long for a closer look. " * 80


def _record(kind: str, url: str, year: int, digest: int, block: bytes) -> bytes:
    header = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: {year}-01-01T00:00:00Z\r\n"
        f"WARC-Record-ID: <urn:x:{year}-{url}>\r\nWARC-Target-URI: {url}\r\n"
        f"WARC-Payload-Digest: sha1:{digest:032}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return gzip.compress(header.encode() + block + b"\r\n\r\n", 1)


def _url(page: int) -> str:
    return f"https://www.site-{page // 100}.example/articles/{page}"


def write_file(path: Path, pages: range, total: int) -> None:
    """Each page has an image and ten links. Half are revisited, a tenth of those elsewhere."""
    html = _HEAD % b"text/html"
    with path.open("wb") as file:
        for page in pages:
            links = "".join(f'<a href="{_url((page * 31 + n) % total)}">x</a>' for n in range(10))
            body = f"<title>{page}</title>{links}".encode() + _TEXT
            file.write(_record("response", _url(page), 2020, page, html + body))
            image = _HEAD % b"image/png" + b"PNG"
            file.write(_record("response", f"{_url(page)}.png", 2020, total, image))
            if page % 2:
                old = (page + total // 2) % total
                url = _url(old) + "?again" * (page % 20 == 1)
                file.write(_record("revisit", url, 2021, old, html))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--memory-limit", default="512MB")
    options = parser.parse_args()
    flags = ["--archives", "warc", "--workers", 2, "--database-memory-limit", options.memory_limit]
    with job_folder() as folder:
        (folder / "warc").mkdir()
        for number in range(options.files):
            pages = range(number, options.pages, options.files)
            write_file(folder / f"warc/{number}.warc.gz", pages, options.pages)
        (folder / "warc/0.warc.gz").rename(folder / "later")
        for step in ("all but one file", "nothing new", "one more file"):
            if step == "one more file":
                (folder / "later").rename(folder / "warc/0.warc.gz")
            usage = measure(luigi("BuildNetwork", "--network-identity", "url", *flags), folder)
            [(captures, nodes)] = rows(
                folder, "SELECT (SELECT count(*) FROM captures), count(*) FROM nodes"
            )
            print(
                f"{step:17} {usage.seconds:6.1f} s, {amount_of_bytes(usage.largest_process)} in "
                f"the largest process, {captures:,} captures, {nodes:,} nodes",
                flush=True,
            )


if __name__ == "__main__":
    main()
