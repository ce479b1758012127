"""From generated pages of 150 links to network.rcg: at two sizes, and with one and two workers."""

import argparse
import os
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks import full_size, nginx, synthetic
from benchmarks.measure import (
    BIN,
    Usage,
    build_network,
    disk_used,
    job_folder,
    luigi,
    measure,
    rows,
)
from benchmarks.takeover import running
from recrawl import Network
from tests.driving import free_port

_STAGES = {
    "templates": "sites.templates import FIND_TEMPLATES",
    "graph": "graph.build import BUILD_GRAPH",
    "sites": "sites.stage import BUILD_SITES",
}


def prepare(folder: Path, pages: int) -> synthetic.Truth:
    """Leaves a workdir with all its pages fetched in `ready`."""
    with ProcessPoolExecutor(1) as pool:  # Or its memory would count as that of later commands.
        truth = pool.submit(synthetic.generate, folder, pages, "dense").result()
    for name in ("run", "ready"):
        shutil.rmtree(folder / name, ignore_errors=True)
    full_size.until_first_request(folder)
    full_size.add_parts(folder, 1)
    (folder / "run").rename(folder / "ready")
    return truth


def restore(folder: Path) -> None:
    def copy(source: str, target: str) -> None:
        (os.link if source.endswith(".parquet") else shutil.copy2)(source, target)

    shutil.rmtree(folder / "run", ignore_errors=True)
    shutil.copytree(folder / "ready", folder / "run", copy_function=copy)


def on_one_core(command: list[object], folder: Path) -> Usage:
    return measure(command, folder, memory_cap=4 * 10**9, one_core=True)


def cost(usage: Usage) -> str:
    return (
        f"{usage.seconds:.1f} s, {usage.largest_process / 1e6:.0f} MB in the largest process, "
        f"{usage.peak_scratch / 1e6:.0f} MB of spill"
    )


def alone(folder: Path, command: list[object], truth: synthetic.Truth) -> bytes:
    restore(folder)
    usage = on_one_core(command, folder)
    with Network.open(folder / "run/network.rcg") as network:
        if (size := (network.num_nodes, network.num_edges)) != (truth.nodes, truth.edges):
            raise SystemExit(f"The network has {size} nodes and edges, but the truth is {truth}")
    [(links,)] = rows(folder, "SELECT sum(distinct_links) FROM stored.pages")
    print(
        f"{truth.pages:,} pages, {links:,} links, {truth.edges:,} edges: {cost(usage)}, a workdir "
        f"of {disk_used(folder / 'run') / 1e6:.0f} MB"
    )
    url = rows(folder, "SELECT url FROM nodes WHERE id = 1000")[0][0]
    why = measure([BIN / "recrawl", "why", url, "--workdir", "run"], folder)
    print(f"recrawl why: {why.seconds:.1f} s")
    return (folder / "run/network.rcg").read_bytes()


def each_stage(folder: Path) -> None:
    """Times the stages by themselves, in a finished workdir."""
    seconds = {}
    for name, source in _STAGES.items():
        (folder / f"run/checkpoints/{name}.json").unlink(missing_ok=True)
        code = f"from recrawl.{source} as stage; from recrawl.storage import Workdir; "
        code += "stage.carry_out(Workdir('run'))"
        seconds[name] = (usage := on_one_core([sys.executable, "-c", code], folder)).seconds
        print(f"The stage {name}: {cost(usage)}")
    print(f"The sites add {seconds['sites'] / seconds['graph']:.2f} to the graph's time")


def under_luigid(folder: Path, command: list[object], workers: int) -> float:
    restore(folder)
    port = free_port()
    luigid = [BIN / "luigid", "--address", "127.0.0.1", "--port", port, "--state-path", "state"]
    with ExitStack() as stack:
        stack.enter_context(running(luigid, folder))
        nginx.await_listening("127.0.0.1", port)
        command = [*command, "--scheduler-url", f"http://127.0.0.1:{port}"]
        started = time.monotonic()
        processes = [
            stack.enter_context(running(["taskset", "-c", core, *command], folder))
            for core in sorted(os.sched_getaffinity(0))[:workers]
        ]
        if any(codes := [process.wait(timeout=1800) for process in processes]):
            raise SystemExit(f"The workers ended with {codes}")
        return time.monotonic() - started


def imported(folder: Path) -> Usage:
    """Exports the network's edges, and imports them under a low limit."""
    measure(luigi("ExportNetwork", "--format", "edgelist"), folder)
    [edges] = folder.glob("run/exports/page-edgelist/edges.*")
    with job_folder() as place:
        command = luigi("ImportNetwork", "--edges", edges, "--database-memory-limit", "256MB")
        return on_one_core(command, place)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the generated crawls for the next time")
    parser.add_argument("--pages", type=int, default=500_000)
    parser.add_argument("--memory", default="512MB", help="the value of database.memory_limit")
    options = parser.parse_args()
    command = build_network("--database-memory-limit", options.memory)

    for pages in (options.pages // 10, options.pages):
        folder = options.folder.resolve() / f"dense-{pages}"
        network = alone(folder, command, prepare(folder, pages))
    each_stage(folder)
    for workers in (1, 2):
        print(f"Under luigid with {workers}: {under_luigid(folder, command, workers):.1f} s")
        if (folder / "run/network.rcg").read_bytes() != network:
            raise SystemExit("The file's bytes have changed")
    print(f"Importing its edges under 256 MB: {cost(imported(folder))}")
    restore(folder)
    by_page = [*command, "--network-identity", "page", "--crawl-checks", "off"]
    print(f"With network.identity = page: {cost(on_one_core(by_page, folder))}")


if __name__ == "__main__":
    main()
