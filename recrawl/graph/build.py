"""From the stored pages to the tables of nodes and edges, and on to network.rcg."""

import logging
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from recrawl.graph import parts, steps, store
from recrawl.graph.file.writer import join_sections
from recrawl.graph.parts import Files
from recrawl.identity.stage import basis_of_pages
from recrawl.storage import database, views
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage

log = logging.getLogger(__name__)


def build_graph(run: Run) -> None:
    workdir, manifest = run.workdir, run.manifest
    is_partial = manifest.pending > 0
    for step in chain.from_iterable(_steps(run)):
        if not step.is_done(run):
            step.make(run)
    with workdir.scratch("graph") as scratch:
        network = store.NewNetwork(workdir, scratch)
        with views.connect(run, scratch) as db:
            made = steps.files(run) if steps.is_large(run) else _make_parts(db, run, scratch)
            _assemble(db, made, network)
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
    discard_parts(run)


def discard_parts(run: Run) -> None:
    """Once the network is whole, also those of a build that was given up."""
    if run.workdir.graph_parts.exists() and BUILD_GRAPH.is_done(run):
        shutil.rmtree(run.workdir.graph_parts, ignore_errors=True)


def _steps(run: Run) -> Iterator[list[steps.GraphStep]]:
    if not BUILD_GRAPH.is_done(run) and steps.is_large(run):
        yield from steps.groups(BUILD_GRAPH, run)


def _inputs(run: Run) -> dict[str, object]:
    inputs = {"pages": run.workdir.results_fingerprint(), "pending": run.manifest.pending}
    if run.settings.network.identity == "url":
        return inputs
    return inputs | {"identity": basis_of_pages(run)}


BUILD_GRAPH = Stage(
    name="graph",
    task="BuildGraph",
    logic=1,
    make=build_graph,
    inputs=_inputs,
    outputs=store.outputs,
    steps=_steps,
)


def _make_parts(db: Connection, run: Run, scratch: Path) -> Files:
    """Does the work of all steps at once, and without receipts."""
    made = Files(scratch / "parts")
    made.folder.mkdir()
    parts.number_nodes(db, run, made)
    division = made.read_division()
    for number in range(division.slices):
        parts.join_links(db, run, made, made, number)
    for number in range(division.ranges):
        parts.encode_edges(db, run, made, made, number)
    return made


def _assemble(db: Connection, made: Files, network: store.NewNetwork) -> None:
    division = made.read_division()
    ranges = range(division.ranges)
    network.add_copy("nodes", made.nodes)
    network.add(db, "edges", f"FROM {database.input_table(*map(made.range_edges, ranges))}")
    counts = database.input_table(made.url_funnel, *map(made.link_funnel, range(division.slices)))
    summed = f"SELECT stage, unit, reason, sum(count) AS count FROM {counts} GROUP BY ALL"
    network.add(db, "funnel", f"FROM ({summed}) WHERE count > 0 ORDER BY ALL")
    [(edges,)] = db.execute("SELECT count(*) FROM built_edges").fetchall()
    join_sections(network.file, [made.section(number) for number in ranges], edges)
