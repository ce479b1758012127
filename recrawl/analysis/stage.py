"""The stages of AnalyzeNetwork: one for each measure, and a last one that brings them together.

Each measure keeps its result in checkpoints/derived, so a new setting redoes only the measures that
use it. The last stage writes the tables, analysis.json and the report from those files.
"""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy.sparse import csr_array

from checkpoints.publish import publish_json, publishing
from checkpoints.versions import read_json
from recrawl.analysis import BOWTIE_PARTS
from recrawl.analysis.chosen import read_nodes
from recrawl.analysis.map import drawing, places
from recrawl.analysis.matrices import Matrix
from recrawl.analysis.measures import MEASURES
from recrawl.analysis.report.page import write_report
from recrawl.errors import TryAgain
from recrawl.graph.network import Network
from recrawl.settings import DECLARED
from recrawl.storage import database, tables, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import ANALYSIS_PART, Workdir
from schemas.tables import ANALYSIS_TABLES

log = logging.getLogger(__name__)

VERSION = 1
"""Of analysis.json. When it rises, so must the logic of WRITE_REPORT."""

_LIBRARIES = ("recrawl", "numpy", "scipy", "numba", "graspologic-native")
_MEMBERS = ("group_members", "fans", "centres")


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
    receipt.revoke()
    for path in (*receipt.outputs, workdir.map_file):
        path.unlink(missing_ok=True)
    with workdir.scratch("analysis") as scratch:
        with views.connect(run, scratch) as db:  # Closing it frees the arrays.
            found = _totals(db, run)
            _write_tables(db, run, found["sites"])
            found["leading_communities"] = _leading_communities(db)
        with views.connect(run, scratch) as db:
            found["map"] = _write_map(db, workdir, found)
            publish_json(workdir.analysis_file, found)
            write_report(db, run, found)
    receipt.issue()


WRITE_REPORT = Stage(
    name="analysis",
    task="WriteReport",
    logic=2,
    make=_conclude,
    outputs=lambda run: run.workdir.analysis_outputs(),
    optional_outputs=lambda run: [run.workdir.map_file],
    reads=[measuring(name) for name in MEASURES],
    is_derived=True,
)
STAGES = (*WRITE_REPORT.reads, WRITE_REPORT)


def has_other_settings(run: Run) -> bool:
    """Whether there is a report, and it was made with other settings than the run has."""
    receipt = replace(WRITE_REPORT.receipt(run), outputs=())  # An older release wrote fewer.
    return run.workdir.report_file.exists() and not receipt.holds(any_logic=True)


def read_totals(workdir: Workdir) -> dict[str, Any]:
    return read_json(workdir.analysis_file, dict, VERSION)


def columns(workdir: Workdir, name: str) -> dict[str, np.ndarray]:
    with np.load(_files(workdir, name)[1]) as arrays:
        return dict(arrays)


def _files(workdir: Workdir, name: str) -> tuple[Path, Path]:
    return workdir.derived / f"{name}.totals.json", workdir.derived / f"{name}.npz"


def _write_tables(db: database.Connection, run: Run, sites: dict[str, Any]) -> None:
    workdir = run.workdir
    found = {key: array for name in MEASURES for key, array in columns(workdir, name).items()}
    links, community = _site_links(found), found["community"]
    found["community"] = np.append(community, 0)[found["site"]]
    given = {name: dict(zip(("number", "id"), found.pop(name), strict=True)) for name in _MEMBERS}
    given["measured"] = found | {"id": np.arange(len(found["pagerank"]))}
    given["sites"] = _sites(found, links, community, run.settings.analysis.seed)
    for name, arrays in given.items():
        database.define_view(db, name, arrays)
    database.run_script(db, __package__, "tables.sql", parts=BOWTIE_PARTS, **sites)
    for table in ANALYSIS_TABLES:
        tables.write_part(db, workdir, table, ANALYSIS_PART, f"FROM new_{table}")


def _site_links(arrays: dict[str, np.ndarray]) -> Matrix:
    """Takes the matrix out of the arrays of the measure `communities`."""
    edges, targets, ends = (arrays.pop(name) for name in ("edges", "targets", "ends"))
    return csr_array((edges, targets, ends), shape=(len(ends) - 1,) * 2)


def _sites(
    of_nodes: dict[str, np.ndarray], links: Matrix, community: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    sites, first_nodes, pages = np.unique(of_nodes["site"], return_index=True, return_counts=True)
    pagerank = np.bincount(of_nodes["site"] + 1, of_nodes["pagerank"])[1:].astype(float)
    known = {"id": sites, "first_node": first_nodes, "pages": pages}
    return (
        {name: values[sites >= 0] for name, values in known.items()}
        | {"community": community, "pagerank": pagerank}
        | places.placed(links, community, pagerank, seed)._asdict()
    )


def _leading_communities(db: database.Connection) -> list[dict[str, Any]]:
    sql = "FROM community_totals WHERE sites > 1 ORDER BY pagerank DESC, number LIMIT ?"
    return database.records(db.execute(sql, [len(places.PALETTE)]))


def _write_map(db: database.Connection, workdir: Workdir, totals: dict[str, Any]) -> str | None:
    """Returns its caption. There is no map without sites."""
    if not totals["sites"]["count"]:
        return None
    svg, caption = drawing.draw(db, _site_links(columns(workdir, "communities")), totals)
    with publishing(workdir.map_file) as draft:
        draft.write_text(svg, encoding="utf-8")
    return caption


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
