"""A crawl of nothing but misbehaving servers, killed if its processes pass a memory cap."""

import argparse
import gzip
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from benchmarks.measure import build_network, job_folder, measure, rows, write_list
from tests.simulated.server import Reply, Web, hang_up, raw, redirect, stall, text

_MB = 2**20
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def _endless(head: bytes, piece: bytes, pause: float = 0) -> Callable[[Any], None]:
    def reply(request: Any) -> None:
        request.send(head)
        for _ in range(100_000):
            request.connection.sendall(piece)
            time.sleep(pause)

    return reply


def _pages() -> dict[str, Any]:
    zeros = gzip.compress(bytes(1000 * _MB))
    unclosed = "<p>" + "".join(f"<b id={n}>" for n in range(20))
    return {
        "bomb": Reply(zeros, headers={"Content-Encoding": "gzip"}),
        "endless": _endless(_HEAD + b"\r\n", b"text " * 10_000),
        "radio": _endless(b"HTTP/1.1 200 OK\r\nContent-Type: audio/mpeg\r\n\r\n", bytes(50_000)),
        "drip": _endless(_HEAD + b"\r\n", b" ", pause=1),
        "headers": _endless(_HEAD, b"X: y\r\n" * 1000),
        "continue": _endless(b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 100),
        "short": Reply(b" " * 5 * _MB, headers={"Content-Length": 6 * _MB}),
        "noise": raw(bytes(range(256)) * 100),
        "silent": stall,
        "rude": hang_up,
        "loop": redirect("?again", **{"Set-Cookie": "a=" + "x" * 4000}),
        "busy": Reply(status=429, headers={"Retry-After": 10**9}),
        "long-links": Reply(
            f"<base href=/{'x' * 7000}/>" + "".join(f"<a href={n}>" for n in range(9000))
        ),
        "many-links": Reply("".join(f"<a href=/{n}>" for n in range(600_000))),
        "deep": Reply("<div>" * 2 * _MB),
        "repairs": Reply(unclosed + "<p>x" * 2 * _MB),
    }


_SLOW_TO_PARSE = ("long-links", "many-links", "deep", "repairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--hosts", type=int, default=50, help="of each kind; a tenth if slow to parse"
    )
    parser.add_argument("--cap", type=int, default=1000, help="megabytes")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    rules = text("User-agent: *\n" + "".join(f"Disallow: /*{n}*$\n" for n in range(100_000)))

    with job_folder() as folder, closing(Web()) as web:
        listed = []
        for kind, reply in _pages().items():
            for n in range(options.hosts // (10 if kind in _SLOW_TO_PARSE else 1)):
                listed.append(url := f"http://{kind}.h{n}.example/")
                web.pages |= {url: reply, f"{url}?again": reply}
                web.pages[f"{url}robots.txt"] = Reply(status=404) if n % 4 else rules
        write_list(folder, listed)
        flags = ["--crawl-connect-to", web.connect_to, "--crawl-timeout", 10]
        flags += ["--crawl-retry-delay", 1, "--crawl-max-retry-after", 5]
        command = build_network(*flags, "--workers", options.workers)
        usage = measure(command, folder, memory_cap=options.cap * 10**6)
        query = "SELECT split_part(host, '.', 1), outcome, detail, count(*) FROM pages GROUP BY ALL"
        for kind, outcome, detail, count in sorted(rows(folder, query)):
            print(f"{kind:12}{count:5}  {outcome} ({detail})")
    print(
        f"{len(listed):,} hosts in {usage.seconds:.0f} s, at most {usage.peak_bytes / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    main()
