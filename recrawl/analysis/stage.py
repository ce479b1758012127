"""The stages of AnalyzeNetwork: one for each measure, and a last one that brings them together.

Each measure keeps its result in checkpoints/derived, so a new setting redoes only the measures that
use it. The last stage writes the tables, analysis.json and the report from those files.
"""

import logging
import time
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from recrawl.analysis import results
from recrawl.analysis.chosen import read_nodes
from recrawl.analysis.measures import MEASURES
from recrawl.analysis.report.page import report
from recrawl.checkpoints.publish import publish_json, publishing
from recrawl.checkpoints.versions import read_json
from recrawl.errors import TryAgain
from recrawl.graph import store
from recrawl.graph.network import Network
from recrawl.identity.stage import basis_of_tallies
from recrawl.settings import DECLARED
from recrawl.storage import database, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

VERSION = 1
"""Of analysis.json. When it rises, so must the logic of WRITE_REPORT."""

_LIBRARIES = ("recrawl", "numpy", "scipy", "numba", "graspologic-native")


def measuring(name: str) -> Stage:
    return Stage(
        name=name,
        task="Measure",
        arguments={"name": name},
        logic=MEASURES[name].logic,
        make=partial(_measure, name),
        outputs=lambda run: _files(run.workdir, name),
        is_derived=True,
    )


def _measure(name: str, run: Run) -> None:
    log.info("Measuring %s", MEASURES[name].title)
    receipt, settings = measuring(name).receipt(run), run.settings.for_stage(name)
    started = time.monotonic()
    with Network.open(run.workdir.network_file) as network:
        for key, value in settings.items():
            if value and DECLARED[f"analysis.{key}"].by_content:  # It is a file of nodes.
                settings[key] = read_nodes(run, network, Path(value))
        totals, arrays = MEASURES[name].run(network, **settings)
    receipt.revoke()
    totals_file, columns_file = receipt.outputs
    publish_json(totals_file, totals)
    with publishing(columns_file) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    receipt.issue()
    log.debug("%s took %.1f s", name, time.monotonic() - started)


def _conclude(run: Run) -> None:
    """Write the tables, analysis.json and the report."""
    if not all(stage.receipt(run).holds() for stage in WRITE_REPORT.reads):
        raise TryAgain("The network or a setting changed meanwhile. The same command resumes.")
    log.info("Writing the ranks and the report")
    workdir, receipt = run.workdir, WRITE_REPORT.receipt(run)
    store.discard_analysis(workdir)
    with workdir.scratch("analysis") as scratch:
        with views.connect(run, scratch) as db:  # Closing it frees the arrays.
            found = _totals(db, run)
            results.write_tables(db, run, _all_columns(workdir), found["sites"])
            found["leading_communities"] = results.leading_communities(db)
        with views.connect(run, scratch) as db:
            svg, found["map"] = results.drawn_map(db, columns(workdir, "communities"), found)
            page = report(db, run, found, svg)
    # These come last, since a stop before the receipt makes them look like a user's files.
    publish_json(workdir.analysis_file, found)
    for path, text in ((workdir.map_file, svg), (workdir.report_file, page)):
        if text:
            with publishing(path) as draft:
                draft.write_text(text, encoding="utf-8")
    receipt.issue()


WRITE_REPORT = Stage(
    name="analysis",
    task="WriteReport",
    logic=2,
    make=_conclude,
    inputs=basis_of_tallies,
    outputs=lambda run: run.workdir.analysis_outputs(),
    optional_outputs=lambda run: [run.workdir.map_file],
    reads=[measuring(name) for name in MEASURES],
    is_derived=True,
)
STAGES = (*WRITE_REPORT.reads, WRITE_REPORT)


def read_totals(workdir: Workdir) -> dict[str, Any]:
    return read_json(workdir.analysis_file, dict, VERSION)


def columns(workdir: Workdir, name: str) -> dict[str, np.ndarray]:
    with np.load(_files(workdir, name)[1]) as arrays:
        return dict(arrays)


def _all_columns(workdir: Workdir) -> dict[str, np.ndarray]:
    return {key: array for name in MEASURES for key, array in columns(workdir, name).items()}


def _files(workdir: Workdir, name: str) -> tuple[Path, Path]:
    return workdir.derived / f"{name}.totals.json", workdir.derived / f"{name}.npz"


def _totals(db: database.Connection, run: Run) -> dict[str, Any]:
    [(nodes, edges, self_loops)] = db.execute(
        "SELECT (SELECT count(*) FROM nodes), count(*), count(*) FILTER (source = target) "
        "FROM edges"
    ).fetchall()
    totals = {
        "format": "recrawl-analysis",
        "version": VERSION,
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": msgspec.to_builtins(run.settings.analysis),
        "versions": {name: version(name) for name in _LIBRARIES},
        "nodes": nodes,
        "edges": edges,
        "self_loops": self_loops,
    }
    for name in MEASURES:
        totals |= msgspec.json.decode(_files(run.workdir, name)[0].read_bytes())
    return totals
