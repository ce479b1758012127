"""The network as a workdir holds it: three tables, and the file made from them."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

from checkpoints.receipts import Receipt
from recrawl.graph.exchange import exports
from recrawl.graph.file.codec import Ids
from recrawl.graph.file.writer import NODES_PER_BLOCK, write_network
from recrawl.storage import database
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

PART = "graph"
CHANGES = ("page_changes", "edge_changes")
_TABLES = ("nodes", "edges", "funnel")
_NODES_PER_BATCH = 16 * NODES_PER_BLOCK


def outputs(run: Run) -> list[Path]:
    names = _TABLES + (CHANGES if run.manifest.previous else ())
    return [run.workdir.network_file, *(run.workdir.part(table, PART) for table in names)]


def discard(workdir: Workdir, stale: Receipt) -> None:
    """Deletes the network. What was made from it goes first, so old ranks never meet new IDs."""
    stale.revoke()
    for path in workdir.analysis_outputs():
        path.unlink(missing_ok=True)
    exports.discard(workdir)
    (workdir.index / "index.json").unlink(missing_ok=True)
    for folder in (workdir.index, workdir.derived):
        shutil.rmtree(folder, ignore_errors=True)
    for path in stale.outputs:
        path.unlink(missing_ok=True)


def write_file(
    db: database.Connection, workdir: Workdir, *, has_urls: bool = True, in_key_order: bool = True
) -> None:
    log.info("Writing %s", workdir.network_file.name)
    [(num_nodes,)] = db.execute("SELECT count(*) FROM stored.nodes").fetchall()
    edges, urls = _edge_batches(db, num_nodes), _urls(db, num_nodes) if has_urls else None
    write_network(workdir.network_file, num_nodes, edges, urls, urls_in_key_order=in_key_order)


# Both tables are stored in order, and a scan keeps it.


def _edge_batches(db: database.Connection, num_nodes: int) -> Iterator[tuple[Ids, Ids]]:
    for first in range(0, num_nodes, _NODES_PER_BATCH):
        query = "SELECT source, target FROM stored.edges WHERE source >= ? AND source < ?"
        batch = db.execute(query, [first, first + _NODES_PER_BATCH]).fetchnumpy()
        yield batch["source"], batch["target"]


def _urls(db: database.Connection, num_nodes: int) -> Iterator[str]:
    for first in range(0, num_nodes, _NODES_PER_BATCH):
        query = "SELECT coalesce(url, '') AS url FROM stored.nodes WHERE id >= ? AND id < ?"
        yield from db.execute(query, [first, first + _NODES_PER_BATCH]).fetchnumpy()["url"]
