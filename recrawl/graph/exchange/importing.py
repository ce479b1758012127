"""From an edge list and a node file to the same tables and file as a crawl gives."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import zstandard

from checkpoints.manifest import Source
from recrawl.errors import RecrawlError
from recrawl.graph import store
from recrawl.lists.graphs import EdgeList, NodeFile
from recrawl.settings import Settings
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.storage.files import digest, stamp
from recrawl.storage.run import Run
from recrawl.storage.sources import EDGE_LIST
from recrawl.storage.stages import Stage
from recrawl.terminal import counted
from recrawl.web.domains import domain_of
from recrawl.web.urls import canonical, host_of, sort_key

log = logging.getLogger(__name__)

MAX_UNUSED_IDS = 20_000_000
_PROGRESS_LINES = 10_000_000
_BATCH = 10_000
_NODE_COLUMNS = ("id", "url", "canonical", "host", "domain", "key")


def source_of(edges: str | Path, nodes: str | Path | None) -> Source:
    paths = [Path(path).expanduser().absolute() for path in (edges, nodes) if path]
    digests = [digest(path) for path in paths]
    return Source(
        EDGE_LIST.name,
        str(paths[0]),
        digests[:1],
        fingerprint="-".join(digests),
        node_file=str(paths[1]) if nodes else None,
        stamps=[stamp(path) for path in paths],
    )


def import_graph(run: Run) -> None:
    """The old network stays until the new one is whole."""
    workdir, source, settings = run.workdir, run.source, run.settings
    if source_of(source.path, source.node_file).fingerprint != source.fingerprint:
        raise RecrawlError(
            f"The network must be imported again, but {source.path} or its node file has "
            "changed. Name them to ImportNetwork with --edges and --nodes."
        )
    with (
        workdir.scratch("import") as scratch,
        database.connect(scratch, settings.database.memory_limit) as db,
    ):
        log.info("Reading %s", source.path)
        edges = EdgeList(Path(source.path), settings.list.encoding)
        given = _load(db, "given_edges", ("source", "target"), edges.edges(), scratch)
        _load(db, "given_nodes", _NODE_COLUMNS, _node_rows(db, source, edges, settings), scratch)
        database.run_script(db, __package__, "importing.sql", has_urls=edges.has_urls)
        if edges.has_urls:
            database.run_script(
                db, __package__, "importing_urls.sql", renumber=not source.node_file
            )
        _refuse_mismatch(db, source)
        num_nodes, has_urls, in_key_order = _shape(db, source, edges.least_nodes)

        network = store.NewNetwork(workdir, scratch)
        network.add(db, "nodes", f"FROM all_nodes({num_nodes})")
        network.add(db, "edges", "FROM distinct_edges")
        [(num_edges,)] = db.execute("SELECT count(*) FROM built_edges").fetchall()
        funnel = [
            *(("list", "line", *count) for count in (+edges.table.counts).items()),
            ("list", "line", "kept", given - edges.mirrored),
            ("graph", "url", "node", num_nodes),
            ("graph", "link", "repeat", given - num_edges),
            ("graph", "link", "edge", num_edges),
        ]
        rows = f"FROM (VALUES {', '.join(map(str, funnel))}) AS counts (stage, unit, reason, count)"
        network.add(db, "funnel", rows)
        network.write_file(db, has_urls=has_urls, in_key_order=in_key_order)
        network.publish(IMPORT_GRAPH.receipt(run))


def _are_files_at_hand(run: Run) -> bool:
    with suppress(RecrawlError):
        return source_of(run.source.path, run.source.node_file) == run.source
    return False


IMPORT_GRAPH = Stage(
    name="import",
    task="ImportNetwork",  # Its request runs it, without a task of its own.
    logic=2,
    make=import_graph,
    inputs=lambda run: run.source.fingerprint,
    outputs=store.outputs,
    can_redo=_are_files_at_hand,
    is_whole=store.is_whole,
    receipt_name="graph",
)


def _node_rows(
    db: Connection, source: Source, edges: EdgeList, settings: Settings
) -> Iterator[tuple[str, ...]]:
    nodes: Iterable[tuple[object, str]] = ()
    if source.node_file:
        log.info("Reading %s", source.node_file)
        nodes = NodeFile(Path(source.node_file), settings.list.encoding).nodes()
    elif edges.has_urls:
        log.info("Numbering the nodes")
        db.execute("SELECT DISTINCT '', unnest([source, target]) FROM given_edges")
        nodes = database.fetched(db)
    for node, name in nodes:
        if name and isinstance(url := canonical(name), str):
            key = "{}\1{}\1{}\1{:05}".format(*sort_key(url))
            yield str(node), name, url, (host := host_of(url)), domain_of(host), key
        else:
            yield str(node), name, "", "", "", ""


def _load(
    db: Connection, view: str, names: Iterable[str], rows: Iterator[tuple[str, ...]], scratch: Path
) -> int:
    """Makes a view of the rows, in which an empty cell is NULL, and returns their number."""
    path, count = scratch / f"{view}.tsv.zst", 0
    with zstandard.open(path, "wt", zstandard.ZstdCompressor(1), encoding="utf-8") as file:
        while lines := list(map("\t".join, islice(rows, _BATCH))):
            file.write("\n".join(lines) + "\n")
            if (count := count + len(lines)) % _PROGRESS_LINES == 0:
                log.info("%s lines read", f"{count:,}")
    db.execute(f"CREATE TEMP VIEW {view} AS FROM {database.input_lines(path, *names)}")
    return count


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
    if hostless:
        log.warning(
            "Not every name is an http or https URL: %s will have no host.",
            counted(hostless, "node"),
        )
    return num_nodes, named > 0, in_key_order and not unused
