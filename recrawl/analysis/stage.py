"""The analysis in a workdir. Each measure is kept on its own, and then all are brought together.

Whoever writes has the workdir alone. A new network discards all of it.
"""

import logging
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from checkpoints.publish import publish_json, publishing
from checkpoints.receipts import Receipt
from recrawl.analysis import BOWTIE_PARTS
from recrawl.analysis.chosen import read_nodes
from recrawl.analysis.measures import MEASURES
from recrawl.analysis.report.page import write_report
from recrawl.errors import RecrawlError, TryAgain
from recrawl.graph.network import Network
from recrawl.storage import database
from recrawl.storage.files import digest
from recrawl.storage.workdir import ANALYSIS_PART, Workdir
from schemas.tables import ANALYSIS_TABLES

log = logging.getLogger(__name__)

VERSION = 1
"""Of analysis.json, and of the measures' files. Raising it redoes them."""

_NODE_FILES = ("preferred", "roots")
_LIBRARIES = ("recrawl", "numpy", "scipy", "numba")
_MEMBERS = ("group_members", "fans", "centres")


def measure_receipt(workdir: Workdir, name: str) -> Receipt:
    settings = _settings(workdir, name)
    files = {key: _digest(key, Path(settings[key])) for key in _NODE_FILES if settings.get(key)}
    inputs = {"version": VERSION, "settings": settings | files}
    return workdir.derived_receipt(name, inputs, *_files(workdir, name))


def measure(workdir: Workdir, name: str) -> None:
    log.info("Measuring %s", MEASURES[name].title)
    receipt, settings = measure_receipt(workdir, name), _settings(workdir, name)
    started = time.monotonic()
    with Network.open(workdir.network_file) as network:
        for key in filter(settings.get, _NODE_FILES):
            settings[key] = read_nodes(workdir, network, Path(settings[key]))
        totals, arrays = MEASURES[name].run(network, **settings)
    receipt.revoke()
    totals_file, columns_file = receipt.outputs
    publish_json(totals_file, totals)
    with publishing(columns_file) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    receipt.issue()
    log.debug("%s took %.1f s", name, time.monotonic() - started)


def receipt(workdir: Workdir) -> Receipt:
    inputs = {name: measure_receipt(workdir, name).inputs for name in MEASURES}
    return workdir.derived_receipt("analysis", inputs, *workdir.analysis_outputs())


def conclude(workdir: Workdir) -> None:
    """Write the tables, analysis.json and the report."""
    if not all(measure_receipt(workdir, name).holds() for name in MEASURES):
        raise TryAgain("The network or a setting changed meanwhile. The same command resumes.")
    log.info("Writing the ranks and the report")
    concluded = receipt(workdir)
    concluded.revoke()
    for path in concluded.outputs:
        path.unlink(missing_ok=True)
    with workdir.scratch("analysis") as scratch:
        with database.open_workdir(workdir, scratch) as db:  # Closing it frees the arrays.
            _write_tables(db, workdir)
        with database.open_workdir(workdir, scratch) as db:
            totals = _totals(db, workdir)
            publish_json(workdir.analysis_file, totals)
            write_report(db, workdir, totals)
    concluded.issue()


def columns(workdir: Workdir, name: str) -> dict[str, np.ndarray]:
    with np.load(_files(workdir, name)[1]) as arrays:
        return dict(arrays)


def _digest(key: str, path: Path) -> str:
    if not path.exists():
        raise RecrawlError(
            f"analysis.{key} names {path}, which is gone. "
            f"Give --analysis-{key} its new path, or none."
        )
    return digest(path)


def _settings(workdir: Workdir, name: str) -> dict[str, Any]:
    settings = workdir.settings().analysis
    return {key: getattr(settings, key) for key in MEASURES[name].settings}


def _files(workdir: Workdir, name: str) -> tuple[Path, Path]:
    return workdir.derived / f"{name}.totals.json", workdir.derived / f"{name}.npz"


def _write_tables(db: database.Connection, workdir: Workdir) -> None:
    found = {key: array for name in MEASURES for key, array in columns(workdir, name).items()}
    given = {name: dict(zip(("number", "id"), found.pop(name), strict=True)) for name in _MEMBERS}
    given["measured"] = found | {"id": np.arange(len(found["pagerank"]))}
    for name, arrays in given.items():
        database.define_view(db, name, arrays)
    database.run_script(db, __package__, "tables.sql", parts=BOWTIE_PARTS)
    for table in ANALYSIS_TABLES:
        database.write_part(db, workdir, table, ANALYSIS_PART, f"FROM new_{table}")


def _totals(db: database.Connection, workdir: Workdir) -> dict[str, Any]:
    [(nodes, edges, self_loops)] = db.execute(
        "SELECT (SELECT count(*) FROM nodes), count(*), count(*) FILTER (source = target) "
        "FROM edges"
    ).fetchall()
    totals = {
        "format": "recrawl-analysis",
        "version": VERSION,
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": msgspec.to_builtins(workdir.settings().analysis),
        "versions": {name: version(name) for name in _LIBRARIES},
        "nodes": nodes,
        "edges": edges,
        "self_loops": self_loops,
    }
    for name in MEASURES:
        totals |= msgspec.json.decode(_files(workdir, name)[0].read_bytes())
    return totals
