"""From the stored pages to the tables of nodes and edges, and on to network.rcg."""

import logging

from recrawl.graph import store
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.storage import database, tables, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage

log = logging.getLogger(__name__)


def build_graph(run: Run) -> None:
    workdir, manifest = run.workdir, run.manifest
    store.discard(workdir, BUILD_GRAPH.receipt(run))
    manifest.partial = manifest.pending > 0
    run.save_manifest()
    with workdir.scratch("graph") as scratch:
        with views.connect(run, scratch) as db:
            _write_tables(db, run)
            store.write_file(db, workdir)
        if manifest.previous:
            with views.connect(run, scratch) as db:
                log.info("Comparing it with the previous crawl")
                database.run_script(db, __package__, "changes.sql", is_partial=manifest.partial)
                for table in store.CHANGES:
                    tables.write_part(db, workdir, table, store.PART, f"FROM new_{table}")
    BUILD_GRAPH.receipt(run).issue()


def _inputs(run: Run) -> dict[str, object]:
    inputs = {"pages": run.workdir.results_fingerprint(), "pending": run.manifest.pending}
    if run.settings.network.identity == "url":
        return inputs
    return inputs | {"identity": IDENTIFY_PAGES.receipt(run).basis}


BUILD_GRAPH = Stage(
    name="graph",
    task="BuildGraph",
    logic=1,
    make=build_graph,
    inputs=_inputs,
    outputs=store.outputs,
)


def _write_tables(db: database.Connection, run: Run) -> None:
    settings = run.settings.for_stage("graph")
    log.info("Numbering the nodes")
    database.run_script(db, __package__, f"by_{settings['identity']}.sql", **settings)
    database.run_script(db, __package__, "nodes.sql")
    tables.write_part(db, run.workdir, "nodes", store.PART, "FROM numbered")
    log.info("Turning links into edges")
    database.run_script(db, __package__, "edges.sql")
    tables.write_part(db, run.workdir, "edges", store.PART, "FROM distinct_edges")
    tables.write_part(db, run.workdir, "funnel", store.PART, "FROM graph_funnel")
