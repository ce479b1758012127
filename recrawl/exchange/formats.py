"""Writes each export format. DuckDB streams the lines from the views of exports.sql."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path

from recrawl.storage import database, scripts
from recrawl.storage.database import identifier, literal

_XML = '<?xml version="1.0" encoding="UTF-8"?>'
_WITH_LOOKS = """(SELECT node.*, format(
    '<viz:color r="{}" g="{}" b="{}"/><viz:position x="{}" y="{}" z="0"/><viz:size value="{}"/>',
    looks.colour >> 16, (looks.colour >> 8) & 255, looks.colour & 255, looks.x, looks.y, looks.size
) AS viz FROM full_nodes AS node LEFT JOIN looks USING (id) ORDER BY id)"""

FINDINGS = {
    "pagerank": "double",
    "in_degree": "long",
    "out_degree": "long",
    "bowtie": "string",
    "community": "long",
}
_TYPES = {"BIGINT": "long", "DOUBLE": "double", "BOOLEAN": "boolean", "VARCHAR": "string"}


@dataclass(frozen=True)
class Graph:
    """The graph to export, whose nodes and edges are in views of `db`."""

    db: database.Connection
    texts: list[str]
    """The names of the columns that say what a node is. The first holds its name."""
    values: dict[str, str]
    """The nodes' other columns, each with its type by the name that GraphML and GEXF both use."""
    weight: str | None
    """The type of the edges' weights, if they have any."""
    nodes: int
    edges: int

    @classmethod
    def of(
        cls, db: database.Connection, texts: list[str], counts: list[str], findings: list[str]
    ) -> "Graph":
        """It defines the views `plain_nodes`, `full_nodes` with any titles, and `full_edges`."""
        own = db.sql("FROM own_values")
        joins = " LEFT JOIN own_values USING (id)" * (len(own.columns) > 1)
        joins += f" JOIN (SELECT id, {', '.join(findings)} FROM findings) USING (id)" * bool(
            findings
        )
        full = "titled_nodes" if "title" in texts else "export_nodes"
        for view, rows in (("plain_nodes", "export_nodes"), ("full_nodes", full)):
            db.execute(f"CREATE TEMP VIEW {view} AS FROM {rows}{joins and joins + ' ORDER BY id'}")
        values = {name: "boolean" if name == "fetched" else "long" for name in counts}
        values |= {name: _TYPES[str(it)] for name, it in zip(own.columns, own.types, strict=True)}
        values |= {name: FINDINGS[name] for name in findings}
        del values["id"]

        weight, edges = None, "FROM export_edges"
        if "weight" in db.sql(edges).columns:
            has_fractions = database.has_rows(
                db, f"{edges} WHERE weight <> floor(weight) OR weight > 1e18"
            )
            weight = "double" if has_fractions else "long"
            edges = f"SELECT * REPLACE (weight::{weight} AS weight) {edges}"
        db.execute(f"CREATE TEMP VIEW full_edges AS {edges}")
        return cls(db, texts, values, weight, *db.execute("FROM export_size").fetchall()[0])

    @property
    def attributes(self) -> dict[str, str]:
        return dict.fromkeys(self.texts, "string") | self.values

    def cells(self, names: list[str], macro: str) -> list[str]:
        """SQL for these columns, with the macro applied to those of text."""
        forms = (
            f"{macro}({{0}}) AS {{0}}" if self.attributes[it] == "string" else "{0}" for it in names
        )
        return [form.format(identifier(name)) for form, name in zip(forms, names, strict=True)]

    def weighted(self, text: str) -> str:
        """Return `text` if edges have weights, and otherwise the empty text."""
        return text if self.weight else ""

    def write_lines(self, path: Path, *queries: str) -> None:
        database.write_lines(self.db, " UNION ALL ".join(queries), path)

    def copy(self, query: str, path: Path, options: str) -> None:
        self.db.execute(f"COPY ({query}) TO {literal(path)} ({options})")


def _fixed(*lines: str) -> str:
    """Return a query that selects these lines, except the empty ones."""
    return f"SELECT unnest([{', '.join(literal(line) for line in lines if line)}])"


def _edgelist(graph: Graph, edges: Path, nodes: Path) -> None:
    graph.write_lines(edges, "FROM full_edges")
    _node_table(graph, nodes)


def _mtx(graph: Graph, matrix: Path, nodes: Path) -> None:
    field = {None: "pattern", "long": "integer", "double": "real"}[graph.weight]
    graph.write_lines(
        matrix,
        _fixed(
            f"%%MatrixMarket matrix coordinate {field} general",
            f"% A row is a source. Row and column k are the ID k - 1 of {nodes.name}.",
            f"{graph.nodes} {graph.nodes} {graph.edges}",
        ),
        f"SELECT concat_ws(' ', source + 1, target + 1{graph.weighted(', weight')}) "
        "FROM full_edges",
    )
    _node_table(graph, nodes)


def _node_table(graph: Graph, path: Path) -> None:
    columns = ["id", *graph.cells([*graph.texts[:1], *graph.values], "cell")]
    query = f"SELECT {', '.join(columns)} FROM plain_nodes"
    graph.copy(query, path, "FORMAT csv, DELIMITER '\t'")


def _csv(graph: Graph, edges: Path, nodes: Path) -> None:
    label, *others = graph.texts or ["id::VARCHAR"]
    cells = graph.cells([*others, *graph.values], "gephi_cell")
    columns = ["id AS Id", f"gephi_cell({label}) AS Label", *cells]
    graph.copy(f"SELECT {', '.join(columns)} FROM full_nodes", nodes, "FORMAT csv")
    ends = f"source AS Source, target AS Target{graph.weighted(', weight AS Weight')}"
    graph.copy(f"SELECT {ends} FROM full_edges", edges, "FORMAT csv")


def _parquet(graph: Graph, edges: Path, nodes: Path) -> None:
    options = "FORMAT parquet, COMPRESSION zstd"
    columns = ", ".join(["id", *map(identifier, graph.attributes)])
    graph.copy(f"SELECT {columns} FROM full_nodes", nodes, options)
    graph.copy("FROM full_edges", edges, options)


def _graphml(graph: Graph, path: Path) -> None:
    def key(name: str, owner: str, kind: str | None) -> str:
        named = f'attr.name="{escape(name)}" attr.type="{kind}"'
        return f'<key id="{_token(name)}" for="{owner}" {named}/>'

    data = _values(graph, '<data key="{}">', "</data>", _token)
    weight = graph.weighted("""'<data key="weight">', weight, '</data>', """)
    graph.write_lines(
        path,
        _fixed(
            _XML,
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
            *(key(name, "node", kind) for name, kind in graph.attributes.items()),
            graph.weighted(key("weight", "edge", graph.weight)),
            '<graph edgedefault="directed">',
        ),
        f"""SELECT concat('<node id="', id, '">', {data}, '</node>') FROM full_nodes""",
        f"""SELECT concat('<edge source="', source, '" target="', target, '">', {weight}'</edge>')
        FROM full_edges""",
        _fixed("</graph>", "</graphml>"),
    )


def _gexf(graph: Graph, path: Path) -> None:
    attribute = '<attribute id="{0}" title="{0}" type="{1}"/>'.format
    label = f"coalesce(xml({graph.texts[0]}), id::VARCHAR)" if graph.texts else "id"
    values = _values(graph, '<attvalue for="{}" value="', '"/>')
    weight = graph.weighted("""'" weight="', weight, """)
    nodes, viz, namespace = "full_nodes", "''", ""
    if "community" in graph.values:
        scripts.run(graph.db, __package__, "looks")
        nodes, viz = _WITH_LOOKS, "viz"
        namespace = ' xmlns:viz="http://www.gexf.net/1.2draft/viz"'
    graph.write_lines(
        path,
        _fixed(
            _XML,
            f'<gexf xmlns="http://www.gexf.net/1.2draft"{namespace} version="1.2">',
            '<graph defaultedgetype="directed">',
            '<attributes class="node">',
            *(attribute(escape(name), kind) for name, kind in graph.attributes.items()),
            "</attributes>",
            "<nodes>",
        ),
        f"""SELECT concat(
            '<node id="', id, '" label="', {label}, '"><attvalues>', {values}, '</attvalues>',
            {viz}, '</node>'
        ) FROM {nodes}""",
        _fixed("</nodes>", "<edges>"),
        f"""SELECT concat(
            '<edge id="', source, '-', target, '" source="', source, '" target="', target,
            {weight}'"/>'
        ) FROM full_edges""",
        _fixed("</edges>", "</graph>", "</gexf>"),
    )


def _token(name: str) -> str:
    """GraphML allows no space and few marks in a key's ID."""
    return re.sub(r"[^A-Za-z0-9_]", lambda found: f".{ord(found[0]):x}.", name)


def _values(graph: Graph, opening: str, closing: str, key: Callable[[str], str] = escape) -> str:
    """Return SQL arguments for `concat`, with an XML element for each of a node's attributes.

    The element of a NULL value is itself NULL, so `concat` leaves it out.
    """
    elements = (
        f"'{opening.format(key(name))}' || xml({identifier(name)}::VARCHAR) || '{closing}'"
        for name in graph.attributes
    )
    return ", ".join(elements) or "''"


def _commoncrawl(graph: Graph, edges: Path, vertices: Path, rest: Path) -> None:
    graph.write_lines(vertices, "SELECT id, reversed FROM export_nodes")
    graph.write_lines(edges, "SELECT source, target FROM full_edges")
    if graph.texts[0] != "url":
        graph.write_lines(rest, "SELECT weight FROM full_edges")
    else:
        graph.write_lines(rest, "SELECT id, cell(url) FROM export_nodes")


WRITERS: dict[str, Callable[..., None]] = {
    "edgelist": _edgelist,
    "csv": _csv,
    "parquet": _parquet,
    "graphml": _graphml,
    "gexf": _gexf,
    "mtx": _mtx,
    "commoncrawl": _commoncrawl,
}
"""Each is called with the graph, and then a path for each of the format's files."""
