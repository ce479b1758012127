"""The real stages on a generated crawl of 20.5 million pages, and the file that they write."""

import argparse
import os
import random
import select
import shutil
import socket
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import scipy.sparse  # noqa: F401  Its import is no part of a figure.

from benchmarks import synthetic
from benchmarks.measure import BIN, Usage, build_network, disk_used, measure, rows
from recrawl import Network
from recrawl.graph.file.container import ContainerReader
from recrawl.storage.workdir import Workdir

_MEMORY_CAP = 12 * 10**9


def until_first_request(folder: Path, *flags: object) -> Usage:
    """The server never answers, so the workdir gets only the generated pages."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        return run(folder, *flags, "--crawl-connect-to", address, until=partial(_is_called, server))


def _is_called(server: socket.socket) -> bool:
    return bool(select.select([server], [], [], 0)[0])


def run(folder: Path, *flags: object, until: Callable[[], bool] = lambda: False) -> Usage:
    """As after a reboot: none of its files is in the page cache."""
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    command = build_network("--workers", 2, *flags)
    return measure(command, folder, memory_cap=_MEMORY_CAP, until=until)


def add_parts(folder: Path, share: float) -> None:
    """Gives the workdir the first `share` of the generated crawl's parts."""
    for table in ("pages", "robots"):
        parts = Workdir(folder / "fetched").parts(table)
        for part in parts[: round(share * len(parts))]:
            if not (link := folder / "run/tables" / table / part.name).exists():
                link.hardlink_to(part)


def show(step: str, usage: Usage) -> None:
    memory, scratch = usage.peak_bytes / 1e9, usage.peak_scratch / 1e9
    print(f"{step:38} {usage.seconds:6.1f} s {memory:5.2f} GB memory {scratch:5.2f} GB spill")


def seconds(calls: Iterable[Callable[[], object]]) -> list[float]:
    times = []
    for call in calls:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return times


def show_file(path: Path, truth: synthetic.Truth) -> None:
    [opening] = seconds([lambda: Network.open(path).close()])
    with Network.open(path) as network:
        size = network.num_nodes, network.num_edges
        if size != (truth.nodes, truth.edges):
            raise SystemExit(f"The network has {size} nodes and edges, but the truth is {truth}")
        nodes = random.Random(0).choices(range(network.num_nodes), k=1000)
        asking = seconds(partial(network.successors, node) for node in nodes)
        [converting] = seconds([network.to_scipy])
    reader = ContainerReader(path)
    first = reader.shape.edge_blocks
    url_bytes = sum(len(reader.block(first + n)) for n in range(reader.shape.url_blocks))
    reader.close()
    print(f"{truth.nodes:,} nodes and {truth.edges:,} edges, as generated")
    print(
        f"{path.stat().st_size / 1e6:.0f} MB: {url_bytes / truth.nodes:.1f} bytes per URL, "
        f"{8 * (path.stat().st_size - url_bytes) / truth.edges:.1f} bits per edge"
    )
    median, high = statistics.median(asking), statistics.quantiles(asking, n=100)[-1]
    print(f"Opening: {opening * 1e3:.1f} ms")
    print(f"Successors: median {median * 1e3:.2f} ms, 99th percentile {high * 1e3:.2f} ms")
    print(f"to_scipy: {truth.edges / converting / 1e6:.0f} million edges a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the generated crawl for the next time")
    parser.add_argument("--pages", type=int, default=20_500_000)
    parser.add_argument("--memory", default="4GB", help="the value of database.memory_limit")
    options = parser.parse_args()
    folder = options.folder.resolve() / str(options.pages)
    truth = synthetic.generate(folder, options.pages, view="page_truth")
    shutil.rmtree(folder / "run", ignore_errors=True)
    flags = "--database-memory-limit", options.memory, "--network-identity", "page"

    show("From the list to the first request", until_first_request(folder, *flags))
    add_parts(folder, 0.5)
    show("Resuming at half, to the first request", until_first_request(folder, *flags))
    add_parts(folder, 1)
    show("Choosing the checks, to the first one", until_first_request(folder, *flags))
    print(f"{synthetic.answer_checks(Workdir(folder / 'run')):,} checks are answered")
    status = measure([BIN / "recrawl", "status", "--workdir", "run"], folder)
    print(f"{'recrawl status':38} {status.seconds:6.1f} s")
    show("From fetched pages to the summary", run(folder, *flags))
    url = rows(folder, "SELECT url FROM nodes WHERE id = 1000")[0][0]
    why = measure([BIN / "recrawl", "why", url, "--workdir", "run"], folder)
    print(f"{'recrawl why':38} {why.seconds:6.1f} s")
    print(f"The workdir holds {disk_used(folder / 'run') / 1e9:.1f} GB")
    show_file(folder / "run/network.rcg", truth)


if __name__ == "__main__":
    main()
