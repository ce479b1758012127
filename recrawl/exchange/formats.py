"""Writes each export format. DuckDB streams the lines from the views of exports.sql."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from recrawl.storage import database, scripts
from recrawl.storage.database import literal

_XML = '<?xml version="1.0" encoding="UTF-8"?>'
_VIZ = """format(
    '<viz:color r="{}" g="{}" b="{}"/><viz:position x="{}" y="{}" z="0"/><viz:size value="{}"/>',
    colour >> 16, (colour >> 8) & 255, colour & 255, x, y, size
)"""

FINDINGS = {
    "pagerank": "double",
    "in_degree": "long",
    "out_degree": "long",
    "bowtie": "string",
    "community": "long",
}


@dataclass(frozen=True)
class Graph:
    """The graph to export, whose nodes and edges are in views of `db`."""

    db: database.Connection
    texts: list[str]
    """The names of the nodes' text columns. The first column holds a node's name."""
    is_folded: bool
    """Whether pages are folded into hosts or domains, so that edges have weights."""
    nodes: int
    edges: int
    findings: list[str]
    """Those of FINDINGS that an analysis has made."""

    @property
    def measures(self) -> list[str]:
        """The names of the columns that hold no text from the web."""
        return ["pages", "internal_edges"] * self.is_folded + self.findings

    @property
    def attributes(self) -> dict[str, str]:
        """Map each node attribute to its type, by the name that GraphML and GEXF both use."""
        measures = {name: FINDINGS.get(name, "long") for name in self.measures}
        return dict.fromkeys(self.texts, "string") | measures

    @property
    def node_view(self) -> str:
        return self.with_findings("titled_nodes" if "title" in self.texts else "export_nodes")

    def with_findings(self, view: str) -> str:
        return f"(FROM {view} JOIN findings USING (id) ORDER BY id)" if self.findings else view

    def weighted(self, text: str) -> str:
        """Return `text` if edges have weights, and otherwise the empty text."""
        return text if self.is_folded else ""

    def write_lines(self, path: Path, *queries: str) -> None:
        database.write_lines(self.db, " UNION ALL ".join(queries), path)

    def copy(self, query: str, path: Path, options: str) -> None:
        self.db.execute(f"COPY ({query}) TO {literal(path)} ({options})")


def _fixed(*lines: str) -> str:
    """Return a query that selects these lines, except the empty ones."""
    return f"SELECT unnest([{', '.join(literal(line) for line in lines if line)}])"


def _edgelist(graph: Graph, edges: Path, nodes: Path) -> None:
    graph.write_lines(edges, "FROM export_edges")
    _node_table(graph, nodes)


def _mtx(graph: Graph, matrix: Path, nodes: Path) -> None:
    graph.write_lines(
        matrix,
        _fixed(
            f"%%MatrixMarket matrix coordinate {graph.weighted('integer') or 'pattern'} general",
            f"% A row is a source. Row and column k are the ID k - 1 of {nodes.name}.",
            f"{graph.nodes} {graph.nodes} {graph.edges}",
        ),
        f"SELECT concat_ws(' ', source + 1, target + 1{graph.weighted(', weight')}) "
        "FROM export_edges",
    )
    _node_table(graph, nodes)


def _node_table(graph: Graph, path: Path) -> None:
    columns = ["id", *(f"cell({name}) AS {name}" for name in graph.texts[:1]), *graph.measures]
    query = f"SELECT {', '.join(columns)} FROM {graph.with_findings('export_nodes')}"
    graph.copy(query, path, "FORMAT csv, DELIMITER '\t'")


def _csv(graph: Graph, edges: Path, nodes: Path) -> None:
    label, *others = graph.texts or ["id::VARCHAR"]
    texts = (f"gephi_cell({name}) AS {name}" for name in others)
    columns = ["id AS Id", f"gephi_cell({label}) AS Label", *texts, *graph.measures]
    graph.copy(f"SELECT {', '.join(columns)} FROM {graph.node_view}", nodes, "FORMAT csv")
    ends = f"source AS Source, target AS Target{graph.weighted(', weight AS Weight')}"
    graph.copy(f"SELECT {ends} FROM export_edges", edges, "FORMAT csv")


def _parquet(graph: Graph, edges: Path, nodes: Path) -> None:
    options = "FORMAT parquet, COMPRESSION zstd"
    columns = ", ".join(["id", *graph.attributes])
    graph.copy(f"SELECT {columns} FROM {graph.node_view}", nodes, options)
    graph.copy("FROM export_edges", edges, options)


def _graphml(graph: Graph, path: Path) -> None:
    key = '<key id="{0}" for="{1}" attr.name="{0}" attr.type="{2}"/>'.format
    data = _values(graph, '<data key="{}">', "</data>")
    weight = graph.weighted("""'<data key="weight">', weight, '</data>', """)
    graph.write_lines(
        path,
        _fixed(
            _XML,
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
            *(key(name, "node", kind) for name, kind in graph.attributes.items()),
            graph.weighted(key("weight", "edge", "long")),
            '<graph edgedefault="directed">',
        ),
        f"""SELECT concat('<node id="', id, '">', {data}, '</node>') FROM {graph.node_view}""",
        f"""SELECT concat('<edge source="', source, '" target="', target, '">', {weight}'</edge>')
        FROM export_edges""",
        _fixed("</graph>", "</graphml>"),
    )


def _gexf(graph: Graph, path: Path) -> None:
    attribute = '<attribute id="{0}" title="{0}" type="{1}"/>'.format
    label = f"coalesce(xml({graph.texts[0]}), id::VARCHAR)" if graph.texts else "id"
    values = _values(graph, '<attvalue for="{}" value="', '"/>')
    weight = graph.weighted("""'" weight="', weight, """)
    nodes, viz, namespace = graph.node_view, "''", ""
    if "community" in graph.findings:
        scripts.run(graph.db, __package__, "looks")
        nodes, viz = f"(FROM {nodes} LEFT JOIN looks USING (id) ORDER BY id)", _VIZ
        namespace = ' xmlns:viz="http://www.gexf.net/1.2draft/viz"'
    graph.write_lines(
        path,
        _fixed(
            _XML,
            f'<gexf xmlns="http://www.gexf.net/1.2draft"{namespace} version="1.2">',
            '<graph defaultedgetype="directed">',
            '<attributes class="node">',
            *(attribute(name, kind) for name, kind in graph.attributes.items()),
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
        ) FROM export_edges""",
        _fixed("</edges>", "</graph>", "</gexf>"),
    )


def _values(graph: Graph, opening: str, closing: str) -> str:
    """Return SQL arguments for `concat`, with an XML element for each of a node's attributes.

    The element of a NULL value is itself NULL, so `concat` leaves it out.
    """
    elements = (
        f"'{opening.format(name)}' || xml({name}::VARCHAR) || '{closing}'"
        for name in graph.attributes
    )
    return ", ".join(elements) or "''"


def _commoncrawl(graph: Graph, edges: Path, vertices: Path, rest: Path) -> None:
    graph.write_lines(vertices, "SELECT id, reversed FROM export_nodes")
    graph.write_lines(edges, "SELECT source, target FROM export_edges")
    if graph.is_folded:
        graph.write_lines(rest, "SELECT weight FROM export_edges")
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
