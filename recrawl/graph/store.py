"""The network as a workdir holds it: three tables, and the file made from them."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from checkpoints.publish import publish
from checkpoints.receipts import Basis, Receipt
from recrawl.errors import RecrawlError
from recrawl.graph.exchange import exports
from recrawl.graph.file.codec import Ids
from recrawl.graph.file.writer import NODES_PER_BLOCK, write_network
from recrawl.graph.network import Network
from recrawl.storage import database, tables, views
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

PART = "graph"
CHANGES = ("page_changes", "edge_changes")
_TABLES = ("nodes", "edges", "funnel")
_NODES_PER_BATCH = 16 * NODES_PER_BLOCK


def outputs(run: Run) -> list[Path]:
    names = _TABLES + (CHANGES if run.manifest.previous else ())
    return [run.workdir.network_file, *(run.workdir.part(table, PART) for table in names)]


class NewNetwork:
    """A network that is built aside, so that the old one stays until this one is whole."""

    def __init__(self, workdir: Workdir, scratch: Path) -> None:
        self._workdir = workdir
        self._scratch = scratch
        self._tables: list[str] = []

    def add(self, db: database.Connection, table: str, query: str) -> None:
        """Writes one of its tables, which is the view `built_TABLE` from then on."""
        tables.write_rows(db, table, query, self._scratch / f"{table}.parquet")
        self._tables.append(table)
        self.show_to(db)

    def show_to(self, db: database.Connection) -> None:
        for table in self._tables:
            file = database.input_file(self._scratch / f"{table}.parquet")
            rows = f"FROM read_parquet({file}, hive_partitioning = false)"
            db.execute(f"CREATE TEMP VIEW IF NOT EXISTS built_{table} AS {rows}")

    def write_file(
        self, db: database.Connection, *, has_urls: bool = True, in_key_order: bool = True
    ) -> None:
        log.info("Writing %s", (name := self._workdir.network_file.name))
        [(num_nodes,)] = db.execute("SELECT count(*) FROM built_nodes").fetchall()
        edges, urls = _edge_batches(db, num_nodes), _urls(db, num_nodes) if has_urls else None
        write_network(self._scratch / name, num_nodes, edges, urls, urls_in_key_order=in_key_order)

    def publish(self, receipt: Receipt) -> None:
        """What was made from the old network goes first, so old ranks never meet new IDs."""
        workdir = self._workdir
        discard_derived(workdir)
        receipt.revoke()
        for table in self._tables:
            (path := workdir.part(table, PART)).parent.mkdir(parents=True, exist_ok=True)
            publish(self._scratch / f"{table}.parquet", path)
        publish(self._scratch / workdir.network_file.name, workdir.network_file)
        receipt.issue()


def is_whole(run: Run) -> bool:
    """Whether the file and the tables can be read, and are of one network."""
    workdir = run.workdir
    with (
        suppress(RecrawlError),
        Network.open(workdir.network_file) as network,
        views.session(run) as db,
    ):
        network.verify()
        if all(tables.is_readable(db, workdir.part(table, PART)) for table in _TABLES):
            sizes = db.execute(
                "SELECT (SELECT count(*) FROM nodes), count(*) FROM edges"
            ).fetchall()
            return sizes == [(network.num_nodes, network.num_edges)]
    return False


def discard_derived(workdir: Workdir) -> None:
    for path in workdir.analysis_outputs():
        path.unlink(missing_ok=True)
    exports.discard(workdir)
    (workdir.index / "index.json").unlink(missing_ok=True)
    for folder in (workdir.index, workdir.derived):
        shutil.rmtree(folder, ignore_errors=True)


def discard_orphans(workdir: Workdir) -> None:
    """Deletes what was made from the network, if some of it was made from another."""

    def has_orphan() -> bool:
        files = (path for path in workdir.derived.glob("*.json") if len(path.suffixes) == 1)
        return any(Receipt(f, Basis(), parent=workdir.network_receipt).is_orphan for f in files)

    if has_orphan():
        with workdir.lock():
            if has_orphan():
                log.warning("%s has results of an earlier network, which go.", workdir.derived)
                discard_derived(workdir)


# Both tables are stored in order, and a scan keeps it.


def _edge_batches(db: database.Connection, num_nodes: int) -> Iterator[tuple[Ids, Ids]]:
    for first in range(0, num_nodes, _NODES_PER_BATCH):
        query = "SELECT source, target FROM built_edges WHERE source >= ? AND source < ?"
        batch = db.execute(query, [first, first + _NODES_PER_BATCH]).fetchnumpy()
        yield batch["source"], batch["target"]


def _urls(db: database.Connection, num_nodes: int) -> Iterator[str]:
    for first in range(0, num_nodes, _NODES_PER_BATCH):
        query = "SELECT coalesce(url, '') AS url FROM built_nodes WHERE id >= ? AND id < ?"
        yield from db.execute(query, [first, first + _NODES_PER_BATCH]).fetchnumpy()["url"]
