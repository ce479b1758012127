"""From another tool's files, or a network file, to the same tables and file as a crawl gives."""

import shutil
from contextlib import suppress
from itertools import chain
from pathlib import Path

from recrawl.checkpoints.manifest import SourceRecord
from recrawl.errors import RecrawlError
from recrawl.exchange import naming, network_file
from recrawl.exchange.reading import loading
from recrawl.exchange.reading.layout import Layout
from recrawl.exchange.reading.loading import GivenEdges
from recrawl.exchange.sources import files_of, source_of
from recrawl.graph import store
from recrawl.graph.file.writer import write_network
from recrawl.storage import Connection, Run, Work, database, own_columns, scripts, tables
from recrawl.storage.sources import package_tables
from recrawl.terminal import counted, log

MAX_UNUSED_IDS = 20_000_000
_ENDS = ("source", "target")


class ImportGraph(store.NetworkStep):
    name, logic = "import", 6
    reads = ("edges",)
    writes = (*store.NetworkStep.writes, "weights", "node_columns", "listed", "aliases")

    def inputs(self, run: Run) -> object:
        return run.source.fingerprint

    def make(self, work: Work) -> None:
        source = work.run.source
        if _as_now(source).fingerprint != source.fingerprint:
            raise RecrawlError(
                f"The network must be imported again, but {source.path} or its node file has "
                "changed. Name them to `recrawl import` with --edges and --nodes."
            )
        given_paths = map(Path, filter(None, (source.path, source.node_file)))
        packed = package_tables(source)
        work.other_files = [*chain(*map(files_of, given_paths), packed.values())]
        db = work.db
        whole = network_file.if_named(source, work.scratch)
        given = network_file.load(db, whole) if whole else _load(work)
        log.info("Numbering the nodes")
        ends = " UNION ALL ".join(f"SELECT NULL, {end} FROM given_edges" for end in _ENDS)
        names = "SELECT id, name FROM given_nodes" + f" UNION ALL {ends}" * (not given.has_ids)
        naming.describe(db, names, work.scratch)
        has_nodes = bool(whole or source.node_file)
        scripts.run(db, __package__, "importing", has_ids=given.has_ids, has_node_file=has_nodes)
        db.execute("DROP TABLE described")
        if source.node_file and (problem := db.execute("FROM mismatches LIMIT 1").fetchone()):
            raise RecrawlError(f"{source.node_file} {problem[0]}.")
        num_nodes, has_urls, in_key_order = _shape(db, source, given.least_nodes)
        if packed:
            _unpack(work, {name: database.input_table(path) for name, path in packed.items()})
        else:
            work.write("nodes", f"SELECT *, NULL AS stable_id FROM all_nodes({num_nodes})")
        work.write("edges", "FROM pairs" if whole else "FROM distinct_edges")
        _keep_columns(work, given)
        work.write("funnel", _funnel(db, given, num_nodes))
        file = work.draft(work.run.workdir.network_file)
        if whole:
            shutil.copyfile(whole, file)
            return
        log.info("Writing %s", file.name)
        edges = store.edge_batches(db, work.part("edges"))
        urls = store.urls(db, work.part("nodes")) if has_urls else None
        threads = database.threads(db)
        write_network(file, num_nodes, edges, urls, urls_in_key_order=in_key_order, threads=threads)

    def can_redo(self, run: Run) -> bool:
        with suppress(RecrawlError):
            return _as_now(run.source).fingerprint == run.source.fingerprint
        return False

    def is_whole(self, run: Run) -> bool:
        return store.is_whole(run)


IMPORT_GRAPH = ImportGraph()


def _as_now(source: SourceRecord) -> SourceRecord:
    return source_of(source.path, source.node_file, source.layout)


def _load(work: Work) -> GivenEdges:
    """Makes the views `given_edges` and `given_nodes`."""
    db, source, encoding = work.db, work.run.source, work.run.settings.list.encoding
    paths, flags = files_of(Path(source.path)), Layout(**source.layout)
    given = loading.load_edges(db, paths, encoding, work.scratch, flags)
    if source.node_file:
        paths = files_of(Path(source.node_file))
        given.node_columns = loading.load_nodes(db, paths, encoding, work.scratch)
    elif not (given.edges or given.least_nodes):
        raise RecrawlError(f"{source.path} has no edge. For nodes without edges, add --nodes.")
    else:
        db.execute("CREATE TEMP TABLE given_nodes (id INTEGER, name TEXT)")
    return given


def _unpack(work: Work, packed: dict[str, str]) -> None:
    """Takes a package's nodes and its user's rows. BuildSites takes its sites."""
    for name in packed.keys() & {"nodes", "weights", "node_columns", "listed", "aliases"}:
        work.write(name, f"FROM {packed[name]}")
    if "node_columns" not in packed and "sites" in packed:
        work.write(
            "node_columns",
            f"""SELECT id, site, NULL AS pages, NULL AS internal_edges, title,
                sites.* EXCLUDE (site, pages, cited_by, fetched)
            FROM {packed["nodes"]} LEFT JOIN {packed["sites"]} AS sites USING (site) ORDER BY id""",
        )


def _keep_columns(work: Work, given: GivenEdges) -> None:
    """Repeated edges add their weights up."""
    db = work.db
    if given.has_weights and database.has_rows(db, "FROM pairs WHERE weight IS NULL"):
        log.warning("Not every weight is a number above 0, so the edges are kept without them.")
    elif given.has_weights:
        summed = "SELECT source, target, sum(weight) AS weight FROM pairs GROUP BY ALL ORDER BY ALL"
        work.write("weights", summed)
    if given.node_columns:
        cells = {name: f"cells[{number}]" for number, name in enumerate(given.node_columns, 1)}
        site, *counts = (cells.pop(it, "NULL") for it in ("site", "pages", "internal_edges"))
        ours = "id, {} AS site, {} AS pages, {} AS internal_edges".format(site, *counts)
        selected = ", ".join([ours, *own_columns.typed(db, "given_nodes", cells)])
        work.write("node_columns", f"SELECT {selected} FROM given_nodes ORDER BY id")


def _funnel(db: Connection, given: GivenEdges, num_nodes: int) -> str:
    [(num_edges,)] = db.execute("SELECT count(*) FROM edges").fetchall()
    funnel = [
        *(("list", "line", *count) for count in given.lines.items()),
        ("graph", "url", "node", num_nodes),
        ("graph", "link", "repeat", given.edges - num_edges),
        ("graph", "link", "edge", num_edges),
    ]
    return tables.funnel_rows(funnel)


def _shape(db: Connection, source: SourceRecord, least_nodes: int) -> tuple[int, bool, bool]:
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
