"""Brings the rows of a graph's files into DuckDB."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.exchange.reading import cells
from recrawl.exchange.reading.cells import Kind
from recrawl.exchange.reading.edges import EdgeList
from recrawl.exchange.reading.nodes import NodeFile
from recrawl.exchange.reading.opening import opener
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.terminal import counted

log = logging.getLogger(__name__)


@dataclass
class GivenEdges:
    kind: Kind = cells.ID
    edges: int = 0
    """An undirected one counts twice."""
    least_nodes: int = 0
    lines: Counter[str] = field(default_factory=Counter)
    """By the funnel's reasons."""


def load_edges(db: Connection, paths: list[Path], encoding: str, scratch: Path) -> GivenEdges:
    """Makes the view `given_edges`, with `source` and `target` as IDs, canonical URLs or names."""
    given, first = GivenEdges(), None
    queries: list[str] = []
    for path, free in _each(paths, scratch / "edges"):
        edges = EdgeList(opener(path, encoding, db, free.with_suffix(".copy")))
        taken = edges.table.take_regular(db, edges.regular, free.with_suffix(".taken"))
        others = database.stream_in(free, ("source", "target", "is_undirected"), edges.edges())
        kind = "INTEGER" if edges.kind is cells.ID else "VARCHAR"
        query = f"SELECT source::{kind}, target::{kind}, is_undirected IS NOT NULL FROM {others}"
        query = f"FROM ({query}) AS others (source, target, is_undirected)"
        query += f" UNION ALL {taken}" if taken else ""
        mirrors = "count(*) FILTER (is_undirected AND source <> target)"
        [(rows, mirrored)] = db.execute(f"SELECT count(*), {mirrors} FROM ({query})").fetchall()
        edges.conclude(rows, mirrored)
        if rows:
            first = first or edges
            _refuse_other_layout(first, edges)
            given.kind = edges.kind
            queries.append(f"SELECT source, target FROM ({query})")
        if mirrored:
            queries.append(
                f"SELECT target, source FROM ({query}) WHERE is_undirected AND source <> target"
            )
        given.edges += rows + mirrored
        given.lines += edges.table.counts + Counter(kept=rows)
        given.least_nodes = max(given.least_nodes, edges.least_nodes)
    _define(db, "given_edges", queries or ["SELECT 0 AS source, 0 AS target LIMIT 0"])
    return given


def load_nodes(db: Connection, paths: list[Path], encoding: str, scratch: Path) -> str:
    """Makes the view `given_nodes`, with `id` and `name`. Returns SQL for a node's true name."""
    queries: list[str] = []
    first = None
    for path, free in _each(paths, scratch / "nodes"):
        nodes = NodeFile(opener(path, encoding, db, free.with_suffix(".copy")))
        first = first or (nodes if nodes.table.sample else None)
        taken = nodes.table.take_regular(db, nodes.regular, free.with_suffix(".taken"))
        others = database.stream_in(free, ("id", "name"), nodes.nodes())
        queries += filter(None, [f"SELECT id::INTEGER AS id, name FROM {others}", taken])
    _define(db, "given_nodes", queries)
    if first and first.has_reversed_hosts:
        log.info("The names are reversed hosts, so example.a.www becomes www.a.example.")
        return "web.reversed(name)"
    # Where a graph has no names, an export for Gephi labels each node with its ID.
    other_labels = "FROM given_nodes WHERE name <> id::VARCHAR LIMIT 1"
    is_unnamed = first and first.has_labels and not db.execute(other_labels).fetchall()
    return "NULL::VARCHAR" if is_unnamed else "name"


def _refuse_other_layout(first: EdgeList, other: EdgeList) -> None:
    if other.layout != first.layout:
        raise RecrawlError(
            f"{first.table.path} and {other.table.path} differ in their columns, their kind of "
            "node or their direction. If only the first has a header, join them into one file."
        )


def _each(paths: list[Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each file, with a path for what is made of it."""
    folder.mkdir()
    more = f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
    log.info("Reading %s%s", paths[0], more)
    return ((path, folder / f"{number}.zst") for number, path in enumerate(paths))


def _define(db: Connection, view: str, queries: list[str]) -> None:
    while len(queries) > 1:  # In pairs, since DuckDB limits how deep a query may be.
        pairs = (queries[n : n + 2] for n in range(0, len(queries), 2))
        queries = [" UNION ALL ".join(f"({query})" for query in pair) for pair in pairs]
    db.execute(f"CREATE TEMP VIEW {view} AS {queries[0]}")
