"""Brings the rows of a graph's files into DuckDB. A folder has the parts of one table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.exchange.reading import nodes
from recrawl.exchange.reading.edges import EdgeList
from recrawl.exchange.reading.layout import Layout
from recrawl.exchange.reading.text_table import opened
from recrawl.storage import Connection
from recrawl.terminal import counted, log


@dataclass
class GivenEdges:
    has_ids: bool = True
    edges: int = 0
    """An undirected one counts twice."""
    least_nodes: int = 0
    lines: Counter[str] = field(default_factory=Counter)
    """The number of lines for each of the funnel's reasons."""
    has_weights: bool = False
    node_columns: list[str] = field(default_factory=list)


def load_edges(
    db: Connection, paths: list[Path], encoding: str, scratch: Path, flags: Layout
) -> GivenEdges:
    """Makes the view `given_edges`, with any `weight`. Its ends are IDs, or as written."""
    given, layouts, queries = GivenEdges(), {}, []
    for path, free in _each(paths, scratch / "edges"):
        edges = EdgeList(opened(path, encoding, db, free, flags.is_header, 2), flags)
        rows, count, mirrored = edges.load()
        if count:
            layouts[edges.kind, edges.ends, edges.weight, edges.is_undirected] = str(path)
            given.has_ids = edges.kind == "number"
            given.has_weights = edges.weight is not None
            rest = ", weight" * given.has_weights + f" FROM {rows}"
            queries.append(f"SELECT source, target{rest}")
            queries += [f"SELECT target, source{rest} WHERE is_mirrored"] * bool(mirrored)
        if len(layouts) > 1:
            raise RecrawlError(
                f"{' and '.join(layouts.values())} differ in their columns, their kind of node or "
                "their direction. If only the first has a header, join them into one file."
            )
        given.edges += count + mirrored
        given.lines += edges.table.skipped + Counter(kept=count)
        given.least_nodes = max(given.least_nodes, edges.nodes)
    if (mirrored := given.edges - given.lines["kept"]) and not flags.undirected:
        log.info(
            "%s marks %s as undirected, and each becomes an edge in both directions. With "
            "--undirected false, none does.",
            paths[0],
            counted(mirrored, "edge"),
        )
    _define(db, "given_edges", queries or ["SELECT 0 AS source, 0 AS target LIMIT 0"])
    return given


def load_nodes(db: Connection, paths: list[Path], encoding: str, scratch: Path) -> list[str]:
    """Makes the view `given_nodes`, with `id`, `name` and other `cells`, whose names it returns."""
    each = _each(paths, scratch / "nodes")
    found = [nodes.load(opened(it, encoding, db, free, nodes.is_header, 1)) for it, free in each]
    queries = [query for query, *_ in found]
    if any(is_reversed for _, is_reversed, _ in found):
        log.info("The names are reversed hosts, so example.a.www becomes www.a.example.")
        queries = [f"SELECT * REPLACE (web.reversed(name) AS name) FROM ({it})" for it in queries]
    if any(names != found[0][2] for *_, names in found):
        raise RecrawlError(f"The files in {paths[0].parent} differ in their columns.")
    _define(db, "given_nodes", queries)
    return found[0][2]


def _each(paths: list[Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each file, with a path for what is made of it."""
    folder.mkdir()
    more = f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
    log.info("Reading %s%s", paths[0], more)
    return ((path, folder / str(number)) for number, path in enumerate(paths))


def _define(db: Connection, view: str, queries: list[str]) -> None:
    while len(queries) > 1:  # They are joined in pairs, since DuckDB limits the depth of a query.
        pairs = (queries[n : n + 2] for n in range(0, len(queries), 2))
        queries = [" UNION ALL ".join(f"({query})" for query in pair) for pair in pairs]
    db.execute(f"CREATE TEMP VIEW {view} AS {queries[0]}")
