"""Crawls millions of pages with a kill in the middle, and checks every node and edge.

nginx makes each page from the seven digits of its number: five name the host, and two the page.
A link is a template that rearranges the digits, so NumPy can work out the true graph.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import nginx
from benchmarks.measure import build_network, job_folder, measure, write_list
from recrawl import Network
from recrawl.crawl.state.counters import CrawlProgress
from recrawl.crawl.state.rounds import Round
from recrawl.storage.workdir import Workdir

DIGITS = "abcdefg"
LOCAL = ["abcde00", "abcde01", "abcde13", "abcdef0", "abcdef5", "abcdegf", "abcdeff", "abcde0g"]
FOREIGN = ["abgfedc", "gfedcba", "0000gab", "abcedfg"]
MOVED_TO = "abcedgf"
GONE, MOVED = 13, 77  # The last two digits of such pages.


def url(digits: str) -> str:
    return f"http://h{digits[:5]}.example/{digits[5:]}"


def _for_nginx(template: str, relative: bool = False) -> str:
    parts = [f"${{{char}}}" if char in DIGITS else char for char in template]
    host, page = "".join(parts[:5]), "".join(parts[5:])
    return page if relative else f"http://h{host}.example/{page}"


def server() -> str:
    """No two hosts share a page. That would look like a portal, and be asked for once more."""
    targets = [_for_nginx(t, relative=True) for t in LOCAL] + list(map(_for_nginx, FOREIGN))
    body = "".join(f'<p><a href="{target}">a link</a>' for target in targets)
    host = "".join(rf"(?<{name}>\d)" for name in DIGITS[:5])
    return rf"""
    server_name ~^h{host}\.example$;
    default_type text/html;
    location = /robots.txt {{ default_type text/plain; return 200 "User-agent: *"; }}
    location = /{GONE} {{ return 404; }}
    location ~ ^/(?<f>\d)(?<g>\d)$ {{
        if ($uri = /{MOVED}) {{ return 301 {_for_nginx(MOVED_TO)}; }}
        return 200 '<title>$a $b $c $d $e $uri</title>{body}';
    }}
    """


def true_graph(pages: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' numbers, and the edges between their IDs as source * 2**32 + target."""
    numbers = np.arange(pages)
    nodes = numbers[numbers % 100 != GONE]
    digits = {name: nodes // 10 ** (6 - place) % 10 for place, name in enumerate(DIGITS)}
    edges = []
    for template in (*LOCAL, *FOREIGN, MOVED_TO):
        targets = np.zeros_like(nodes)
        for char in template:
            targets = 10 * targets + (digits[char] if char in digits else int(char))
        has_link = (nodes % 100 == MOVED) == (template == MOVED_TO)
        kept = has_link & np.isin(targets, nodes) & (targets != nodes)
        edges.append(np.flatnonzero(kept) << 32 | np.searchsorted(nodes, targets[kept]))
    return nodes, np.unique(np.concatenate(edges))


def check(path: Path, pages: int) -> None:
    nodes, edges = true_graph(pages)
    with Network.open(path) as network:
        found = np.concatenate([source << 32 | target for source, target in network.edge_arrays()])
        if list(network.urls()) != [url(f"{number:07}") for number in nodes]:
            raise SystemExit(f"The {network.num_nodes:,} nodes are not the true {len(nodes):,}")
    if not np.array_equal(found, edges):
        raise SystemExit(f"The {len(found):,} edges are not the true {len(edges):,}")
    print(f"{len(nodes):,} nodes and {len(edges):,} edges, each as generated")


def _done(workdir: Workdir) -> int:
    planned = Round.latest(workdir)
    return CrawlProgress.read(workdir, planned).done if planned else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200, help="in 10,000 pages, up to 1000")
    pages = 10_000 * parser.parse_args().size

    with job_folder() as folder:
        workdir = Workdir(folder / "run")
        write_list(folder, (url(f"{number:07}") for number in range(pages)))
        with nginx.serving(folder, server(), log=True) as port:
            flags = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", 0, "--workers", 2]
            command, cap = build_network(*flags), 8 * 10**9
            runs = [
                measure(command, folder, memory_cap=cap, until=lambda: _done(workdir) >= pages / 2),
                measure(command, folder, memory_cap=cap),
            ]
        check(workdir.network_file, pages)
        requests = sum(map(len, nginx.requests_by_host(folder).values()))
        print(f"{requests - pages - pages // 100:,} of {requests:,} requests were repeats")
        for name, run in zip(("Until the kill", "After it"), runs, strict=True):
            print(f"{name}: {run.seconds:.0f} s, at most {run.peak_bytes / 1e6:.0f} MB")
        print("Requests a second, by tenths of the requests:", *nginx.rates(folder))


if __name__ == "__main__":
    main()
