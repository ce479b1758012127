"""The network as a workdir holds it: three tables, and the file made from them."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from recrawl.checkpoints.publish import publish
from recrawl.checkpoints.receipts import Basis, Receipt
from recrawl.errors import RecrawlError
from recrawl.exchange import exports
from recrawl.graph.file.codec import Ids
from recrawl.graph.file.writer import write_network
from recrawl.graph.network import Network
from recrawl.schemas.tables import ANALYSIS_TABLES
from recrawl.storage import database, tables, user_files, views
from recrawl.storage.run import Run
from recrawl.storage.workdir import ANALYSIS_PART, Workdir

log = logging.getLogger(__name__)

PART = "graph"
CHANGES = ("page_changes", "edge_changes")
_TABLES = ("nodes", "edges", "funnel")


def outputs(run: Run) -> list[Path]:
    names = _TABLES + (CHANGES if run.manifest.previous else ())
    return [run.workdir.network_file, *(run.workdir.part(table, PART) for table in names)]


class NewNetwork:
    """A network that is built aside, so that the old one stays until this one is whole."""

    def __init__(self, workdir: Workdir, scratch: Path) -> None:
        self._workdir = workdir
        self._scratch = scratch
        self._tables: list[str] = []

    @property
    def file(self) -> Path:
        return self._scratch / self._workdir.network_file.name

    def add(self, db: database.Connection, table: str, query: str) -> None:
        """Writes one of its tables, which is the view `built_TABLE` from then on."""
        tables.write_rows(db, table, query, self._table_file(table))
        self._tables.append(table)
        self.show_to(db)

    def add_copy(self, table: str, file: Path) -> None:
        shutil.copyfile(file, self._table_file(table))
        self._tables.append(table)

    def show_to(self, db: database.Connection) -> None:
        for table in self._tables:
            rows = database.input_table(self._table_file(table))
            db.execute(f"CREATE TEMP VIEW IF NOT EXISTS built_{table} AS FROM {rows}")

    def write_file(self, db: database.Connection, *, has_urls: bool, in_key_order: bool) -> None:
        log.info("Writing %s", self.file.name)
        [(num_nodes,)] = db.execute("SELECT count(*) FROM built_nodes").fetchall()
        write_network(
            self.file,
            num_nodes,
            edge_batches(db, self._table_file("edges")),
            urls(db, self._table_file("nodes")) if has_urls else None,
            urls_in_key_order=in_key_order,
            threads=database.threads(db),
        )

    def publish(self, receipt: Receipt, sources: Sequence[Path] = ()) -> None:
        """What was made from the old network goes first, so old ranks never meet new IDs.

        The `sources` of the new one stay. They may be an export that the user has edited.
        """
        workdir = self._workdir
        discard_derived(workdir, sources)
        receipt.revoke()
        for table in self._tables:
            (path := workdir.part(table, PART)).parent.mkdir(parents=True, exist_ok=True)
            publish(self._table_file(table), path)
        publish(self.file, workdir.network_file)
        receipt.issue()

    def _table_file(self, table: str) -> Path:
        return self._scratch / f"{table}.parquet"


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


def discard_analysis(workdir: Workdir) -> None:
    for path in (workdir.report_file, workdir.analysis_file, workdir.map_file):
        user_files.make_way(workdir.analysis_receipt, path)
    workdir.analysis_receipt.unlink(missing_ok=True)
    for table in ANALYSIS_TABLES:
        workdir.part(table, ANALYSIS_PART).unlink(missing_ok=True)


def discard_derived(workdir: Workdir, spared: Sequence[Path] = ()) -> None:
    """Whatever else a user has put in the same folders stays."""
    discard_analysis(workdir)
    exports.discard(workdir, spared)
    (workdir.index / "index.json").unlink(missing_ok=True)
    for folder in workdir.index_folders():
        shutil.rmtree(folder, ignore_errors=True)
    for path in (*workdir.derived.glob("*.json"), *workdir.derived.glob("*.npz*")):
        path.unlink()
    for folder in (workdir.index, workdir.derived):
        with suppress(OSError):
            folder.rmdir()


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


def edge_batches(db: database.Connection, edges: Path) -> Iterator[tuple[Ids, Ids]]:
    for batch in tables.batches(db, edges, "source, target"):
        yield batch["source"], batch["target"]


def urls(db: database.Connection, nodes: Path, ids: range | None = None) -> Iterator[str]:
    for batch in tables.batches(db, nodes, "coalesce(url, '') AS url", ids):
        yield from batch["url"]
