"""A lane's memory over the first minutes of a crawl of one huge host, and of as many hosts."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import nginx
from benchmarks.measure import build_network, job_folder, measure, write_list

SERVER = """
default_type text/html;
location = /robots.txt { return 200 "User-agent: *\\nDisallow: /private/"; }
location / { return 200 '<title>$uri</title>$host <a href="/">up</a> <a href="$uri/more">on</a>'; }
"""
LISTS = {
    "One host": "http://www.one.example/articles/number-{}.html",
    "A host each": "http://www.site-number-{}.example/",
}


def has_crawled(log: Path, seconds: float) -> Callable[[], bool]:
    return lambda: log.stat().st_size > 0 and time.time() > first_request(log) + seconds


def first_request(log: Path) -> float:
    with log.open() as lines:
        return float(lines.readline().split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=5_000_000)
    parser.add_argument("--seconds", type=float, default=180, help="of crawling")
    options = parser.parse_args()

    for name, pattern in LISTS.items():
        with job_folder() as folder:
            log = folder / "access.log"
            write_list(folder, map(pattern.format, range(options.urls)))
            with nginx.serving(folder, SERVER, log=True) as port:
                usage = measure(
                    build_network("--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", 0),
                    folder,
                    memory_cap=8 * 10**9,
                    until=has_crawled(log, options.seconds),
                )
            began, requests = first_request(log), log.read_bytes().count(b"\n")
        sizes = [size / 1e6 for at, size in usage.memory.items() if at >= began]
        peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(sizes, 4))
        print(
            f"{name}: first request after {began - min(usage.memory):.0f} s, then {requests:,} "
            f"requests. Peak MB in each quarter: {peaks}"
        )


if __name__ == "__main__":
    main()
