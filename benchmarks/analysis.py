"""AnalyzeNetwork on a workdir or a real graph, by measure, with PageRank beside igraph's."""

import argparse
import json
import re
import shutil
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.compression import read_graph
from benchmarks.measure import BIN, Usage, job_folder, luigi, measure
from recrawl import Network
from recrawl.storage import views
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

_MEMORY_CAP = 12 * 10**9
_TOTALS = (
    "nodes edges self_loops strong_components largest_strong_component bowtie mean_distance "
    "mean_distance_interval distance_sources longest_distance"
)


def run(folder: Path, task: str, *flags: object) -> Usage:
    return measure(luigi(task, *flags), folder, memory_cap=_MEMORY_CAP)


def show(step: str, usage: Usage) -> None:
    print(f"{step:20} {usage.seconds:6.1f} s {usage.peak_bytes / 1e9:5.2f} GB")


def analyse(folder: Path) -> None:
    workdir = Workdir(folder / "run")
    shutil.rmtree(workdir.derived, ignore_errors=True)
    usage = run(folder, "AnalyzeNetwork")
    for name, seconds in dict(
        re.findall(r"(\w+) took (.*) s", workdir.log_file.read_text())
    ).items():
        print(f"{name:20} {float(seconds):6.1f} s")
    show("The whole command", usage)
    totals = json.loads(workdir.analysis_file.read_text())
    print(*(f"{key}: {totals[key]}" for key in _TOTALS.split()), sep="\n")

    show("Export as edgelist", run(folder, "ExportNetwork", "--format", "edgelist"))
    peer = [sys.executable, Path(peers.__file__).with_name("igraph_pagerank.py")]
    files = ["run/exports/page-edgelist/edges.tsv", totals["nodes"], "igraph.npz"]
    show("igraph, with reading", measure([*peer, *files], folder, memory_cap=_MEMORY_CAP))
    with np.load(folder / "igraph.npz") as theirs, views.session(Run.load(workdir)) as db:
        ours = db.execute("SELECT pagerank FROM ranks ORDER BY id").fetchnumpy()["pagerank"]
        distance = np.abs(ours - theirs["scores"]).sum()
        print(f"igraph's PageRank: {theirs['seconds']:.1f} s, {distance:.1e} from ours in L1")
    hand_on(folder)
    find_paths(folder)


def hand_on(folder: Path) -> None:
    show("Export as parquet", run(folder, "ExportNetwork", "--format", "parquet"))
    show("Export as package", run(folder, "ExportNetwork", "--format", "package"))
    package = folder / "run/exports/page-package"
    validate = [BIN / "frictionless", "validate", "datapackage.json"]
    show("frictionless", measure(validate, package, memory_cap=_MEMORY_CAP))
    with job_folder() as other:
        show("Import of the package", run(other, "ImportNetwork", "--edges", package.resolve()))


def find_paths(folder: Path) -> None:
    with Network.open(folder / "run/network.rcg") as network:
        pairs = np.random.default_rng(0).integers(network.num_nodes, size=(10, 2)).tolist()
        started = time.monotonic()
        graph = network.to_igraph()
        print(f"Loading into igraph: {time.monotonic() - started:.1f} s")
        for tool, find in (("recrawl", network.path), ("igraph", graph.get_shortest_path)):
            started = time.monotonic()
            lengths = [len(find(*pair)) for pair in pairs]
            print(f"A path by {tool}: {(time.monotonic() - started) / len(pairs):.2f} s, {lengths}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "graph",
        type=Path,
        help="a folder with the workdir `run`, or a graph as benchmarks.compression takes it",
    )
    graph = parser.parse_args().graph
    if graph.is_dir():
        analyse(graph)
        return
    with job_folder() as folder:
        lists = read_graph(graph)
        with (folder / "edges.txt").open("w") as file:
            file.writelines(f"{s} {t}\n" for s, targets in enumerate(lists) for t in targets)
        (folder / "nodes.txt").write_text("\n".join(map(str, range(len(lists)))))
        show("Import", run(folder, "ImportNetwork", "--edges", "edges.txt", "--nodes", "nodes.txt"))
        analyse(folder)


if __name__ == "__main__":
    main()
