"""A real graph through network.rcg and back, beside the same edges as gzipped text."""

import argparse
import gzip
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import job_folder
from recrawl import Network
from recrawl.graph.file.writer import write_network


def read_graph(path: Path) -> list[list[int]]:
    with gzip.open(path, "rt") as file:
        return [sorted(map(int, file.readline().split())) for _ in range(int(file.readline()))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "graph", type=Path, help="gzipped text: the node count, then each node's successors"
    )
    lists = read_graph(parser.parse_args().graph)
    nodes = len(lists)
    sources = np.repeat(np.arange(nodes), [len(targets) for targets in lists])
    targets = np.array([target for targets in lists for target in targets])

    with job_folder() as folder:
        path, started = folder / "network.rcg", time.perf_counter()
        write_network(path, nodes, [(sources, targets)])
        seconds, size = time.perf_counter() - started, path.stat().st_size
        with Network.open(path) as network:
            same = [network.successors(node) for node in range(network.num_nodes)] == lists

    text = "".join(f"{source}\t{target}\n" for source, target in zip(sources, targets, strict=True))
    print(f"{nodes:,} nodes, {len(targets):,} links, written in {seconds:.1f} s")
    for name, length in (("network.rcg", size), ("gzipped TSV", len(gzip.compress(text.encode())))):
        print(f"{name}: {length:,} bytes, {8 * length / len(targets):.3f} bits per link")
    if not same:
        raise SystemExit("The graph came back changed")
    print("The graph came back unchanged")


if __name__ == "__main__":
    main()
