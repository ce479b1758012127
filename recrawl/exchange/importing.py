"""From another tool's files, or a network file, to the same tables and file as a crawl gives."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

from recrawl.checkpoints.manifest import Source
from recrawl.errors import RecrawlError
from recrawl.exchange import naming, network_file
from recrawl.exchange.reading import cells, loading
from recrawl.exchange.reading.loading import GivenEdges
from recrawl.exchange.sources import files_of, source_of
from recrawl.graph import store
from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.terminal import counted

log = logging.getLogger(__name__)

MAX_UNUSED_IDS = 20_000_000


def import_graph(run: Run) -> None:
    """The old network stays until the new one is whole."""
    workdir, source = run.workdir, run.source
    if source_of(source.path, source.node_file).fingerprint != source.fingerprint:
        raise RecrawlError(
            f"The network must be imported again, but {source.path} or its node file has "
            "changed. Name them to ImportNetwork with --edges and --nodes."
        )
    with (
        workdir.scratch("import") as scratch,
        database.connect(scratch, run.settings.database.memory_limit) as db,
    ):
        naming.prepare(db)
        whole = network_file.if_named(source, scratch)
        given, names = network_file.load(db, whole) if whole else _load(db, run, scratch)
        log.info("Numbering the nodes")
        naming.describe(db, names, scratch)
        database.run_script(db, __package__, "importing.sql", has_ids=given.kind is cells.ID)
        if given.kind is not cells.ID:
            database.run_script(
                db, __package__, "importing_names.sql", renumber=not source.node_file
            )
        _refuse_mismatch(db, source)
        num_nodes, has_urls, in_key_order = _shape(db, source, given.least_nodes)

        network = store.NewNetwork(workdir, scratch)
        network.add(db, "nodes", f"FROM all_nodes({num_nodes})")
        network.add(db, "edges", "FROM pairs" if whole else "FROM distinct_edges")
        network.add(db, "funnel", _funnel(db, given, num_nodes))
        if whole:
            shutil.copyfile(whole, network.file)
        else:
            network.write_file(db, has_urls=has_urls, in_key_order=in_key_order)
        sources = [Path(path) for path in (source.path, source.node_file) if path]
        network.publish(IMPORT_GRAPH.receipt(run), sources)


def _load(db: Connection, run: Run, scratch: Path) -> tuple[GivenEdges, str]:
    """Also returns a query for each node's `id` and `name`."""
    source, encoding = run.source, run.settings.list.encoding
    given = loading.load_edges(db, files_of(Path(source.path)), encoding, scratch)
    if given.kind is cells.NAME:
        db.execute("ALTER VIEW given_edges RENAME TO written_edges")
        folded = "SELECT folded(source) AS source, folded(target) AS target FROM written_edges"
        db.execute(f"CREATE TEMP VIEW given_edges AS {folded}")
    if not source.node_file:
        ends = (
            "SELECT NULL::INTEGER AS id, unnest([source, target])::VARCHAR AS name FROM given_edges"
        )
        return given, f"{ends} WHERE {given.kind is not cells.ID}"
    name = loading.load_nodes(db, files_of(Path(source.node_file)), encoding, scratch)
    return given, f"SELECT id, {name} AS name FROM given_nodes"


def _funnel(db: Connection, given: GivenEdges, num_nodes: int) -> str:
    [(num_edges,)] = db.execute("SELECT count(*) FROM built_edges").fetchall()
    funnel = [
        *(("list", "line", *count) for count in given.lines.items()),
        ("graph", "url", "node", num_nodes),
        ("graph", "link", "repeat", given.edges - num_edges),
        ("graph", "link", "edge", num_edges),
    ]
    return tables.funnel_rows(funnel)


def _are_files_at_hand(run: Run) -> bool:
    with suppress(RecrawlError):
        return source_of(run.source.path, run.source.node_file) == run.source
    return False


IMPORT_GRAPH = Stage(
    name="import",
    task="ImportNetwork",  # Its request runs it, without a task of its own.
    logic=3,
    make=import_graph,
    inputs=lambda run: run.source.fingerprint,
    outputs=store.outputs,
    can_redo=_are_files_at_hand,
    is_whole=store.is_whole,
    receipt_name="graph",
)


def _refuse_mismatch(db: Connection, source: Source) -> None:
    if source.node_file and (problem := db.execute("FROM mismatches LIMIT 1").fetchone()):
        raise RecrawlError(f"{source.node_file} {problem[0]}.")


def _shape(db: Connection, source: Source, least_nodes: int) -> tuple[int, bool, bool]:
    [(num_nodes, used, named, hostless, in_key_order)] = db.execute("FROM shape").fetchall()
    num_nodes = max(num_nodes, least_nodes)
    if (unused := num_nodes - used) > MAX_UNUSED_IDS:
        raise RecrawlError(
            f"{source.path} has {counted(used, 'node')}, with IDs up to {num_nodes - 1:,}. "
            f"Every ID below that would be a node, and at most {MAX_UNUSED_IDS:,} may be "
            "unused. Number the nodes from 0."
        )
    if unused:
        log.info(
            "Each ID below the highest that never occurs becomes a node without edges: %s.",
            counted(unused, "ID"),
        )
    if 0 < hostless < named:
        log.warning(
            "Not every name is an http or https URL or a host: %s will have no host.",
            counted(hostless, "node"),
        )
    is_empty_crawl = bool(source.node_file) and not num_nodes
    return num_nodes, named > 0 or is_empty_crawl, (in_key_order and not unused) or is_empty_crawl
