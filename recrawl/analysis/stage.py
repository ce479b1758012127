"""The stages of AnalyzeNetwork: one for each measure, and a last one that brings them together.

Each measure keeps its result in checkpoints/derived, so a new setting redoes only the measures that
use it. The last stage writes the tables, analysis.json and the report from those files.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from recrawl.analysis import earlier, results, site_network
from recrawl.analysis.chosen import read_nodes
from recrawl.analysis.measures import MEASURES
from recrawl.analysis.report.page import report
from recrawl.checkpoints.publish import publish_json
from recrawl.checkpoints.versions import read_json
from recrawl.errors import TryAgain
from recrawl.graph import store
from recrawl.graph.network import Network
from recrawl.machine import THREADS, in_threads
from recrawl.schemas.tables import ANALYSIS_TABLES, SITE_TABLES
from recrawl.settings import DECLARED, shared
from recrawl.storage import SETTLED, Run, Step, Work, Workdir, database
from recrawl.terminal import log

VERSION = 1
"""The version of analysis.json. When it rises, so must the logic of WriteReport."""

_BYTES_PER_ITEM = 60  # About the most that a measure takes for each node and edge.
_LIBRARIES = ("recrawl", "numpy", "scipy", "numba", "graspologic-native")


class Measure(Step):
    folder = "checkpoints/derived"

    def __init__(self, name: str, network: Network | None = None) -> None:
        """Measures that are given one open `network` read its edges only once."""
        self.name, self.logic, self._network = name, MEASURES[name].logic, network
        self.writes = (f"{self.folder}/{name}.totals.json", f"{self.folder}/{name}.npz")

    def reading(self, run: Run) -> Sequence[str]:
        """A file of nodes may name a page by any of its URLs."""
        by_file = ("aliases", "link_aliases") * bool(self.node_files(run))
        return ("network.rcg", *by_file, *MEASURES[self.name].tables)

    def make(self, work: Work) -> None:
        if not self._network:
            self.announce()
        run, started = work.run, time.monotonic()
        with ExitStack() as stack:
            network = self._network or stack.enter_context(Network.open(run.workdir.network_file))
            files = self.node_files(run).items()
            chosen = {key: read_nodes(work, network, path) for key, path in files}
            settings = run.settings.for_stage(self.name) | chosen
            if sites := MEASURES[self.name].sites:
                settings["sites"] = sites(work, network)
            work.close()
            totals, arrays = MEASURES[self.name].run(network, **settings)
        totals_file, columns_file = map(work.draft, _files(run.workdir, self.name))
        publish_json(totals_file, totals)
        np.savez(columns_file, allow_pickle=False, **arrays)
        log.debug("%s took %.1f s", self.name, time.monotonic() - started)

    def announce(self) -> None:
        log.info("Measuring %s", MEASURES[self.name].title)

    def node_files(self, run: Run) -> dict[str, Path]:
        given = run.settings.for_stage(self.name).items()
        return {k: Path(v) for k, v in given if v and DECLARED[f"analysis.{k}"].by_content}


MEASURING = [*map(Measure, MEASURES)]


class MeasureNetwork(Step):
    """Takes the measures that are due side by side, as far as the cores and the memory allow."""

    name = "measures"

    def holds(self, run: Run, *, any_logic: bool = False) -> bool:
        return all(step.holds(run, any_logic=any_logic) for step in MEASURING)

    def is_done(self, run: Run) -> bool:
        return all(step.is_done(run) for step in MEASURING)

    def perform(self, run: Run) -> None:
        with Network.open(run.workdir.network_file) as network:
            each = _BYTES_PER_ITEM * (network.num_nodes + network.num_edges + 1)
            threads = min(max(run.settings.database.memory_limit // each, 1), THREADS)
            due = [Measure(step.name, network) for step in MEASURING if not step.is_done(run)]
            due.sort(key=lambda step: step.name != "communities")  # The longest must not end last.
            # Those that read a user's file come first, so that a mistake in it shows early.
            early = [step for step in due if step.node_files(run)]
            for steps in (early, [step for step in due if step not in early]):
                ends = in_threads((partial(step.perform, run) for step in steps), threads)
                for step in steps:
                    step.announce()  # Here, and not in its thread, so that the order is fixed.
                    next(ends)


class WriteReport(Step):
    name = part = "analysis"
    logic, folder = 6, Measure.folder
    reads = (
        *("network.rcg", "nodes", "edges", *SETTLED, "skipped", "depths", "funnel", "tallies"),
        *("listed", "page_changes", "edge_changes", "previous_nodes", "previous_edges"),
        *("aliases", "link_aliases", "reach", "template_links", *SITE_TABLES, *ANALYSIS_TABLES),
        *(name for step in MEASURING for name in step.writes),
    )
    writes = ("report.html", "analysis.json", "report-map.svg", *ANALYSIS_TABLES)

    def setting_names(self) -> Iterable[str]:
        return (self.name, *MEASURES)

    def make(self, work: Work) -> None:
        run, workdir = work.run, work.run.workdir
        if not all(step.holds(run) for step in MEASURING):
            raise TryAgain("The network or a setting changed meanwhile. The same command resumes.")
        log.info("Writing the ranks and the report")
        found = _totals(work.db, run)
        site_network.rank(work, found["sites"]["level"], preferred := _preferred(work))
        found |= results.write_tables(work, _all_columns(workdir), found["sites"])
        work.close()  # That frees the arrays.
        sites = columns(workdir, "communities")
        svg, found["map"] = results.drawn_map(work.db, sites, found, run.manifest.partial)
        publish_json(work.draft(workdir.analysis_file), found)
        earlier.define_ranks(work.db, run, preferred)
        page = report(work.db, run, found, svg)
        work.draft(workdir.report_file).write_text(page, encoding="utf-8")
        if svg:
            work.draft(workdir.map_file).write_text(svg, encoding="utf-8")

    def make_way(self, work: Work) -> None:
        store.discard_analysis(work.run.workdir)


STAGES = (MeasureNetwork(), WriteReport())


def read_totals(workdir: Workdir) -> dict[str, Any]:
    return read_json(workdir.analysis_file, dict, VERSION)


def columns(workdir: Workdir, name: str) -> dict[str, np.ndarray]:
    with np.load(_files(workdir, name)[1]) as arrays:
        return dict(arrays)


def _preferred(work: Work) -> np.ndarray | None:
    if not (file := work.run.settings.analysis.preferred):
        return None
    with Network.open(work.run.workdir.network_file) as network:
        return read_nodes(work, network, Path(file))


def _all_columns(workdir: Workdir) -> dict[str, np.ndarray]:
    return {key: array for name in MEASURES for key, array in columns(workdir, name).items()}


def _files(workdir: Workdir, name: str) -> tuple[Path, Path]:
    return workdir.derived / f"{name}.totals.json", workdir.derived / f"{name}.npz"


def _totals(db: database.Connection, run: Run) -> dict[str, Any]:
    [(nodes, edges, self_loops)] = db.execute(
        "SELECT (SELECT count(*) FROM nodes), count(*), count(*) FILTER (source = target) "
        "FROM edges"
    ).fetchall()
    given = msgspec.to_builtins(run.settings.analysis)
    totals = {
        "format": "recrawl-analysis",
        "version": VERSION,
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": {key: shared(f"analysis.{key}", value) for key, value in given.items()},
        "versions": {name: version(name) for name in _LIBRARIES},
        "nodes": nodes,
        "edges": edges,
        "self_loops": self_loops,
    }
    for name in MEASURES:
        totals |= msgspec.json.decode(_files(run.workdir, name)[0].read_bytes())
    return totals
