"""From the stored pages to the tables of nodes and edges, and on to network.rcg."""

import logging

from recrawl.graph import store
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.storage import database, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage

log = logging.getLogger(__name__)


def build_graph(run: Run) -> None:
    workdir, manifest = run.workdir, run.manifest
    is_partial = manifest.pending > 0
    with workdir.scratch("graph") as scratch:
        network = store.NewNetwork(workdir, scratch)
        with views.connect(run, scratch) as db:
            _add_tables(db, run, network)
            network.write_file(db)
        if manifest.previous:
            with views.connect(run, scratch) as db:
                log.info("Comparing it with the previous crawl")
                network.show_to(db)
                database.run_script(db, __package__, "changes.sql", is_partial=is_partial)
                for table in store.CHANGES:
                    network.add(db, table, f"FROM new_{table}")
        manifest.partial = is_partial
        run.save_manifest()
        network.publish(BUILD_GRAPH.receipt(run))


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


def _add_tables(db: database.Connection, run: Run, network: store.NewNetwork) -> None:
    settings = run.settings.for_stage("graph")
    log.info("Numbering the nodes")
    database.run_script(db, __package__, f"by_{settings['identity']}.sql", **settings)
    database.run_script(db, __package__, "nodes.sql")
    network.add(db, "nodes", "FROM numbered")
    log.info("Turning links into edges")
    database.run_script(db, __package__, "edges.sql")
    network.add(db, "edges", "FROM distinct_edges")
    db.execute("SET VARIABLE edges = (SELECT count(*) FROM built_edges)")
    network.add(db, "funnel", "FROM graph_funnel")
