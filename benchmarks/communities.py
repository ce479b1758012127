"""The communities of a generated graph of sites, beside those of igraph's Leiden."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.measure import job_folder, luigi, measure
from recrawl.storage import database
from recrawl.storage.workdir import Workdir

_MEMORY_CAP = 12 * 10**9
_OURS = """
import sys
from recrawl.analysis.stage import Measure
from recrawl.storage.workdir import Workdir

if sys.argv[1:]:
    sys.modules["recrawl.analysis.communities"].MOST_PAIRS = int(sys.argv[1])
Measure("communities").carry_out(Workdir("run"))
"""


def site_links(sites: int, within: float) -> dict[str, np.ndarray]:
    """The sizes of the planted groups, and the sites' degrees, follow power laws."""
    random = np.random.default_rng(0)
    sizes = (20 + 20 * random.pareto(1, sites // 20)).astype(int).clip(max=sites // 20)
    groups = np.repeat(np.arange(len(sizes)), sizes)[:sites]
    firsts, sizes = np.searchsorted(groups, groups), np.bincount(groups)[groups]
    degrees = (1 + 3 * random.pareto(1.5, sites)).astype(int).clip(max=2000)
    sources = np.repeat(np.arange(sites), degrees)
    near = firsts[sources] + (sizes[sources] * random.random(len(sources)) ** 2).astype(int)
    far = random.permutation(sites)[(sites * random.random(len(sources)) ** 3).astype(int)]
    targets = np.where(random.random(len(sources)) < within, near, far)
    names = random.permutation(sites)  # Or the order of the nodes would give the groups away.
    return {"source": names[sources], "target": names[targets]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=1_000_000)
    parser.add_argument("--within", type=float, default=0.6, help="share of links within a group")
    parser.add_argument("--most-pairs", nargs=1, default=[], help="a lower limit for Leiden")
    options = parser.parse_args()
    with job_folder() as folder:
        with database.connect(folder, 2**31) as db:
            database.define_view(db, "links", site_links(options.sites, options.within))
            named = "SELECT 's' || source || '.example', 's' || target || '.example' FROM links"
            database.write_lines(db, f"{named} WHERE source <> target", folder / "edges.tsv")
        measure(luigi("ImportNetwork", "--edges", "edges.tsv"), folder)
        measure(luigi("ExportNetwork", "--format", "edgelist"), folder)
        ours = measure(
            [sys.executable, "-c", _OURS, *options.most_pairs], folder, memory_cap=_MEMORY_CAP
        )
        derived = Workdir(folder / "run").derived
        totals = json.loads((derived / "communities.totals.json").read_text())
        peer = [sys.executable, Path(peers.__file__).with_name("igraph_leiden.py")]
        files = ["run/exports/page-edgelist/edges.tsv", derived / "communities.npz", "igraph.json"]
        theirs = measure([*peer, *files], folder, memory_cap=_MEMORY_CAP)
        found = json.loads((folder / "igraph.json").read_text())
    print(f"{totals['sites']['count']:,} sites and {totals['sites']['links']:,} links")
    for name, usage, modularity in (
        ("recrawl", ours, totals["modularity"]),
        ("igraph", theirs, found["own"]),
    ):
        cost = f"{usage.seconds:.0f} s and {usage.peak_bytes / 1e9:.1f} GB with reading"
        print(f"{name:8} modularity {modularity:.4f}, {cost}")
    print(f"igraph gives recrawl's communities a modularity of {found['given']:.4f}")


if __name__ == "__main__":
    main()
