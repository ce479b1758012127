"""A few large hosts and many small ones: how near the crawl comes to what politeness allows."""

import argparse
from itertools import pairwise

from benchmarks import nginx
from benchmarks.measure import build_network, job_folder, measure, rows, write_list

# Every tenth page redirects within its domain, and every hundredth to another domain.
SERVER = """
default_type text/html;
location = /robots.txt {{ echo_sleep {answer}; echo "User-agent: *"; }}
location ~ ^/\\d*99$ {{ return 301 http://to-$host/page; }}
location ~ ^/\\d*5$ {{ return 301 http://www.$host/moved$uri; }}
location / {{ echo_sleep {answer}; echo '$host <a href="/0">first</a> <a href="/1">second</a>'; }}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--largest", type=int, default=200, help="pages of the largest host")
    parser.add_argument("--delay", type=float, default=0.25)
    parser.add_argument("--answer", type=float, default=0.05, help="seconds that an answer takes")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    sizes = [max(options.largest // rank, 2) for rank in range(1, options.hosts + 1)]

    with job_folder() as folder:
        write_list(
            folder, (f"http://h{h}.example/{n}" for h, s in enumerate(sizes) for n in range(s))
        )
        with nginx.serving(folder, SERVER.format(answer=options.answer), log=True) as port:
            flags = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", options.delay]
            usage = measure(build_network(*flags, "--workers", options.workers), folder)
        requests = nginx.requests_by_host(folder).values()
        outcomes = dict(rows(folder, "SELECT outcome, count(*) FROM pages GROUP BY ALL"))

    bound = max(sum(options.delay + end - start for start, end in host) for host in requests)
    crawl = max(host[-1][1] for host in requests) - min(host[0][0] for host in requests)
    gap = min(b[0] - a[1] for host in requests for a, b in pairwise(host))
    print(f"{sum(sizes):,} URLs on {options.hosts:,} hosts, {sum(map(len, requests)):,} requests")
    print(f"Outcomes {outcomes}; shortest gap on a host {gap:.3f} s; bound {bound:.1f} s")
    print(f"First request to last: {crawl:.1f} s, {crawl / bound:.2f} times the bound")
    print(f"Whole command: {usage.seconds:.1f} s, {usage.seconds / bound:.2f} times the bound")


if __name__ == "__main__":
    main()
