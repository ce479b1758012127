"""Reads a network.rcg for an import."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from recrawl.checkpoints.manifest import SourceRecord
from recrawl.errors import NetworkFileError, RecrawlError
from recrawl.exchange import package
from recrawl.exchange.reading.loading import GivenEdges
from recrawl.graph.file.container import MAGIC
from recrawl.graph.network import Network
from recrawl.storage import Connection, database, files
from recrawl.storage.sources import DESCRIPTOR
from recrawl.terminal import log

_MAX_NODES = 2**31 - 1
_URLS_AT_ONCE = 2**16


def if_named(source: SourceRecord, scratch: Path) -> Path | None:
    """The network file that --edges names, unpacked if it was compressed."""
    path = Path(source.path)
    path = package.checked_network(path) if path.name == DESCRIPTOR else path
    if not path.is_file() or not (path.suffix == ".rcg" or _starts_so(path)):
        return None
    if source.node_file:
        raise RecrawlError(f"{path} has its own nodes. Leave out --nodes.")
    log.info("Reading %s", path)
    with path.open("rb") as file:
        is_packed = path.suffix != ".rcg" and file.read(4) != MAGIC[:4]
    return files.unpacked(path, MAGIC[:4], scratch / "unpacked.rcg") if is_packed else path


def _starts_so(path: Path) -> bool:
    """A zip file of several is for the reader of tables to refuse, by its format's name."""
    with suppress(RecrawlError):
        return next(files.chunks(path), b"").startswith(MAGIC[:4])
    return False


def load(db: Connection, path: Path) -> GivenEdges:
    """Makes the tables `given_edges` and `given_nodes`."""
    db.execute("CREATE TEMP TABLE given_edges (source INTEGER, target INTEGER)")
    db.execute("CREATE TEMP TABLE given_nodes (id INTEGER, name VARCHAR)")
    with Network.open(path) as network:
        if network.num_nodes > _MAX_NODES:
            raise NetworkFileError(f"{path} has more than the {_MAX_NODES:,} nodes of an import.")
        for sources, targets in network.edge_arrays():
            database.define_view(db, "block", {"source": sources, "target": targets})
            db.execute("INSERT INTO given_edges FROM block")
        urls, first = network.urls() if network.has_urls else iter(()), 0
        while names := [*islice(urls, _URLS_AT_ONCE)]:
            ids = np.arange(first, first := first + len(names))
            database.define_view(db, "block", {"id": ids, "name": np.array(names, object)})
            db.execute("INSERT INTO given_nodes SELECT id, nullif(name, '') FROM block")
        return GivenEdges(edges=network.num_edges, least_nodes=network.num_nodes)
