"""A list shaped like the web, on slow servers: how near the crawl comes to its bound."""

import argparse
from bisect import bisect_left
from itertools import pairwise

import numpy as np

from benchmarks import nginx
from benchmarks.measure import build_network, job_folder, measure, rows, write_list

SERVER = """
default_type text/html;
location = /robots.txt {{ echo_sleep {answer}; echo "User-agent: *"; }}
location / {{ echo_sleep {answer}; echo '<title>$uri</title>{links}'; }}
"""
_LINKS = "".join(f'<a href="/{n}">page {n}</a>' for n in range(15))


def zipf_sizes(urls: int, hosts: int, largest: int) -> list[int]:
    """Host sizes by Zipf's law, between 1 and `largest`, that add up to about `urls`."""

    def sizes(scale: int) -> np.ndarray:
        return np.clip(scale // np.arange(1, hosts + 1), 1, largest)

    scale = bisect_left(range(hosts * largest), urls, key=lambda scale: sizes(scale).sum())
    return [int(size) for size in sizes(scale)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=500_000)
    parser.add_argument("--hosts", type=int, default=100_000)
    parser.add_argument("--largest", type=int, default=250, help="pages of the largest hosts")
    parser.add_argument("--delay", type=float, default=1.0)
    parser.add_argument("--answer", type=float, default=0.2, help="seconds that an answer takes")
    parser.add_argument("--connections", type=int, default=2000, help="of all lanes together")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    sizes = zipf_sizes(options.urls, options.hosts, options.largest)

    with job_folder() as folder:
        write_list(
            folder, (f"http://h{h}.example/{n}" for h, s in enumerate(sizes) for n in range(s))
        )
        server = SERVER.format(answer=options.answer, links=_LINKS)
        with nginx.serving(folder, server, log=True) as port:
            flags = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", options.delay]
            flags += ["--crawl-connections", options.connections // options.workers]
            command = build_network(*flags, "--workers", options.workers)
            usage = measure(command, folder, memory_cap=4 * 10**9)
        hosts = nginx.requests_by_host(folder).values()
        outcomes = dict(rows(folder, "SELECT outcome, count(*) FROM pages GROUP BY ALL"))
        rates = nginx.rates(folder)

    requests = sum(map(len, hosts))
    bounds = {
        "politeness": max(map(len, hosts)) * (options.delay + options.answer) - options.delay,
        "connections": requests * options.answer / options.connections,
        "CPU": usage.cpu_seconds / options.workers,
    }
    bound = max(bounds.values())
    crawl = max(host[-1][1] for host in hosts) - min(host[0][0] for host in hosts)
    gap = min(b[0] - a[1] for host in hosts for a, b in pairwise(host))
    print(f"{sum(sizes):,} URLs on {len(sizes):,} hosts, {requests:,} requests, {outcomes}")
    print("Bounds:", ", ".join(f"{name} {seconds:.0f} s" for name, seconds in bounds.items()))
    print(f"Shortest gap on a host {gap:.3f} s; at most {usage.peak_bytes / 1e6:.0f} MB")
    print(f"First request to last: {crawl:.1f} s, {crawl / bound:.2f} times the bound")
    print(f"Whole command: {usage.seconds:.1f} s, {usage.seconds / bound:.2f} times the bound")
    print("Requests a second, by tenths of the requests:", *rates)


if __name__ == "__main__":
    main()
