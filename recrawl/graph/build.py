"""From the stored pages to the tables of nodes and edges, and on to network.rcg."""

import logging
from collections.abc import Iterator

from checkpoints.receipts import Receipt
from recrawl import database
from recrawl.graph.codec import Ids
from recrawl.graph.writer import NODES_PER_BLOCK, write_network
from recrawl.workdir import Workdir

log = logging.getLogger(__name__)

_PART = "graph"
_TABLES = ("nodes", "edges", "funnel")
_NODES_PER_BATCH = 16 * NODES_PER_BLOCK


def receipt(workdir: Workdir) -> Receipt:
    inputs = {
        "pages": workdir.results_fingerprint(),
        "settings": workdir.settings().network,
        "pending": workdir.manifest().pending,
    }
    tables = [workdir.part(table, _PART) for table in _TABLES]
    return workdir.receipt("graph", inputs, workdir.network_file, *tables)


def build_graph(workdir: Workdir) -> None:
    """The caller has the workdir alone."""
    with workdir.scratch("graph") as scratch, database.open_workdir(workdir, scratch) as db:
        stale = receipt(workdir)
        stale.revoke()
        # Nothing may show old edges beside new IDs.
        for output in stale.outputs:
            output.unlink(missing_ok=True)
        manifest = workdir.manifest()
        manifest.partial = manifest.pending > 0
        manifest.save(workdir.manifest_file)
        _write_tables(db, workdir)
        log.info("Writing %s", workdir.network_file.name)
        [(num_nodes,)] = db.execute("SELECT count(*) FROM nodes").fetchall()
        edges, urls = _edge_batches(db, num_nodes), _urls(db, num_nodes)
        write_network(workdir.network_file, num_nodes, edges, urls, urls_in_key_order=True)
        receipt(workdir).issue()


def _write_tables(db: database.Connection, workdir: Workdir) -> None:
    settings = workdir.settings().network
    log.info("Numbering the nodes")
    merge, list_only = settings.redirects == "merge", settings.nodes == "list"
    database.run_script(db, __package__, "nodes.sql", merge_redirects=merge, list_only=list_only)
    database.write_part(db, workdir, "nodes", _PART, "FROM numbered")
    log.info("Turning links into edges")
    cross_site_only = settings.links == "cross-site"
    database.run_script(db, __package__, "edges.sql", cross_site_only=cross_site_only)
    database.write_part(db, workdir, "edges", _PART, "FROM distinct_edges")
    database.write_part(db, workdir, "funnel", _PART, "FROM graph_funnel")


# Both tables are stored in order, and a scan keeps it.


def _edge_batches(db: database.Connection, num_nodes: int) -> Iterator[tuple[Ids, Ids]]:
    for first in range(0, num_nodes, _NODES_PER_BATCH):
        query = "SELECT source, target FROM edges WHERE source >= ? AND source < ?"
        batch = db.execute(query, [first, first + _NODES_PER_BATCH]).fetchnumpy()
        yield batch["source"], batch["target"]


def _urls(db: database.Connection, num_nodes: int) -> Iterator[str]:
    for first in range(0, num_nodes, _NODES_PER_BATCH):
        query = "SELECT url FROM nodes WHERE id >= ? AND id < ?"
        yield from db.execute(query, [first, first + _NODES_PER_BATCH]).fetchnumpy()["url"]
