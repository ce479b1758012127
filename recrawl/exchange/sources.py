"""Finds the files that --edges and --nodes name, each of which may be a folder."""

import hashlib
import re
from pathlib import Path
from typing import Any

from recrawl.checkpoints.manifest import SourceRecord
from recrawl.errors import RecrawlError
from recrawl.exchange import package
from recrawl.storage.files import digest, stamp
from recrawl.storage.sources import DESCRIPTOR, EDGE_LIST

# The names within a workdir, an export or a download of Common Crawl's. The best comes first.
_NODES = ("urls.txt.gz", "nodes", "nodes.*", "vertices", "vertices.*", "*-vertices.txt*")
_EDGES = ("network.mtx", "edges", "edges.*", "*-edges.txt*", "links.*")
_NO_PART = re.compile(r"[._]|readme|licen[cs]e", re.IGNORECASE)


def source_of(edges: str | Path, nodes: str | Path | None, layout: dict[str, Any]) -> SourceRecord:
    paths = [Path(path).expanduser().absolute() for path in (edges, nodes) if path]
    digests = [_digest(files_of(path)) for path in paths]
    return SourceRecord(
        EDGE_LIST.name,
        str(paths[0]),
        digests[:1],
        fingerprint="-".join(digests) + (f"-{sorted(layout.items())}" if layout else ""),
        layout=layout,
        node_file=str(paths[1]) if nodes else None,
        method=package.method(paths[0]) if paths[0].name == DESCRIPTOR else "",
        stamps=[stamp(file) for path in paths for file in files_of(path)],
    )


def source_named(
    edges: str | Path, nodes: str | Path | None, layout: dict[str, Any]
) -> SourceRecord:
    """The same, but `edges` may also be a folder with both the edges and the nodes."""
    folder = Path(edges).expanduser()
    if (network := folder / "network.rcg").exists():
        is_package = (folder / DESCRIPTOR).exists()
        return source_of(folder / DESCRIPTOR if is_package else network, nodes, layout)
    if not (own_nodes := _only(folder, _NODES)):
        return source_of(edges, nodes, layout)
    if not (own_edges := _only(folder, _EDGES)):
        raise RecrawlError(f"{folder} has {own_nodes.name}. Name its edges with --edges.")
    return source_of(own_edges, nodes or own_nodes, layout)


def files_of(path: Path) -> list[Path]:
    """A folder has the parts of one table, as Spark writes them."""
    if not path.exists():
        raise RecrawlError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    files = filter(Path.is_file, path.rglob("*"))
    parts = sorted(f for f in files if not any(map(_NO_PART.match, f.relative_to(path).parts)))
    if not parts:
        raise RecrawlError(f"The folder {path} has no file.")
    return parts


def _only(folder: Path, patterns: tuple[str, ...]) -> Path | None:
    for pattern in patterns if folder.is_dir() else ():
        found = sorted(path for path in folder.glob(pattern) if ".paths" not in path.name)
        if len(found) > 1:
            raise RecrawlError(
                f"{folder} has both {found[0].name} and {found[1].name}. Give --edges and --nodes "
                "each a file, or a folder with nothing but its parts."
            )
        if found:
            return found[0]
    return None


def _digest(parts: list[Path]) -> str:
    digests = [*map(digest, parts)]
    return digests[0] if len(parts) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
