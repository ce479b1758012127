"""From the stored pages to the tables of nodes and edges, and on to network.rcg."""

import logging

from checkpoints.receipts import Receipt
from recrawl.graph import store
from recrawl.storage import database
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)


def receipt(workdir: Workdir) -> Receipt:
    inputs = {
        "pages": workdir.results_fingerprint(),
        "settings": workdir.settings().network,
        "pending": workdir.manifest().pending,
    }
    return store.receipt(workdir, inputs)


def build_graph(workdir: Workdir) -> None:
    """The caller has the workdir alone."""
    store.discard(workdir)
    manifest = workdir.manifest()
    manifest.partial = manifest.pending > 0
    manifest.save(workdir.manifest_file)
    with workdir.scratch("graph") as scratch:
        with database.open_workdir(workdir, scratch) as db:
            _write_tables(db, workdir)
            store.write_file(db, workdir)
        if manifest.previous:
            with database.open_workdir(workdir, scratch) as db:
                log.info("Comparing it with the previous crawl")
                database.run_script(db, __package__, "changes.sql", is_partial=manifest.partial)
                for table in store.CHANGES:
                    database.write_part(db, workdir, table, store.PART, f"FROM new_{table}")
    receipt(workdir).issue()


def _write_tables(db: database.Connection, workdir: Workdir) -> None:
    settings = workdir.settings().network
    log.info("Numbering the nodes")
    merge, list_only = settings.redirects == "merge", settings.nodes == "list"
    database.run_script(db, __package__, "nodes.sql", merge_redirects=merge, list_only=list_only)
    database.write_part(db, workdir, "nodes", store.PART, "FROM numbered")
    log.info("Turning links into edges")
    cross_site_only = settings.links == "cross-site"
    database.run_script(db, __package__, "edges.sql", cross_site_only=cross_site_only)
    database.write_part(db, workdir, "edges", store.PART, "FROM distinct_edges")
    database.write_part(db, workdir, "funnel", store.PART, "FROM graph_funnel")
