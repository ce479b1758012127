"""Refuses by name the known formats of graphs that are not read."""

import re
from pathlib import Path

from recrawl.errors import RecrawlError

_BY_SUFFIX = {
    ".graph": "WebGraph's or METIS's",
    **dict.fromkeys((".properties", ".offsets", ".graph-txt"), "WebGraph's"),
    ".adjlist": "NetworkX's adjacency list",
    ".npz": "NumPy's",
    ".gephi": "Gephi's own",
    ".wacz": "WACZ",
    ".tgf": "TGF",
    ".sif": "Cytoscape's SIF",
}
_COMPRESSION = re.compile(r"\.(gz|zst|xz|bz2)$")
_COMMENTS = r"(?>(?:\s*+(?:#|%|//|/\*)[^\n]*+)*)\s*+"
_BY_START = {
    "DuckDB's": r".{2,8}DUCK.{1,4}\0",  # First, as its checksum may look like another start.
    "GraphML": r"\s*<.*<graphml\b|\s*<graphml\b",
    "GEXF": r"\s*<.*<gexf\b|\s*<gexf\b",
    "XML or HTML": r"\s*<(?:[?!]|html\b)",
    "GML": _COMMENTS + r"(?:(?:Creator|Version) [^\n]*\n\s*)*graph\s*\[",
    "Graphviz's DOT": _COMMENTS + r"(?:strict\s+)?(?:di)?graph\b[^\n,;]*\s*\{",
    "Pajek's": _COMMENTS + r"\*(?:vertices|network)\b",
    "UCINET's DL": r"\s*dl\b[\s,]+(?:n\s*=|format)",
    "GDF": r"\s*nodedef>",
    "DIMACS": r"(?>(?:c\b[^\n]*+\n)*)p (?:edge|sp|max|min) [0-9]",
    "LEDA's": _COMMENTS + r"LEDA\.GRAPH",
    "JSON": r'\s*(?:\{\s*"|\[\s*[\[{"0-9])',
    "Common Crawl's ranks": r"#harmonicc_pos",
    "WARC": r"WARC/[01]",
    "ARC": r"filedesc:",
    "NumPy's": r".NUMPY",
    "MATLAB's": r"MATLAB \d",
    "HDF5": r".HDF\n",
    "Arrow's": r"ARROW1|FEA1",
    "ORC": r"ORC[\x00-\x1f]",
    "Avro": r"Obj\x01",
    "Python's pickle": r"\ufffd[\x02-\x05]",
    "SQLite's": r"SQLite format 3",
    "graph-tool's": r"\u26fe gt",
}
_ARCHIVES = ("WARC", "ARC", "WACZ")


def refuse(path: Path, start: str = "") -> None:
    """Goes by the file's name, and by the `start` of its text."""
    suffix = Path(_COMPRESSION.sub("", path.name.lower())).suffix
    found = (name for name, by in _BY_START.items() if re.match(by, start[:4096], re.I | re.S))
    name = _BY_SUFFIX.get(suffix) or next(found, None)
    if name in _ARCHIVES:
        raise RecrawlError(f"{path} is a web archive ({name}). Give it to --archives.")
    if name:
        raise RecrawlError(
            f"{path} is in a format that an import does not read: {name}. Save the graph as an "
            "edge list, CSV, Parquet or Matrix Market."
        )
