"""The network as a workdir holds it: three tables, and the file made from them."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, product
from pathlib import Path

from recrawl.checkpoints import receipts
from recrawl.errors import RecrawlError
from recrawl.graph.file.codec import Ids
from recrawl.graph.network import Network
from recrawl.schemas.tables import ANALYSIS_TABLES, SITE_TABLES
from recrawl.storage import (
    Run,
    Step,
    Work,
    Workdir,
    database,
    fingerprints,
    migrations,
    tables,
    user_files,
    views,
)
from recrawl.storage.workdir import ANALYSIS_PART, EXPORTS, LEVELS
from recrawl.terminal import log


class NetworkStep(Step):
    """A stage that makes the network."""

    part = "graph"
    writes: Sequence[str] = ("network.rcg", "nodes", "edges", "funnel")

    def receipt_file(self, workdir: Workdir) -> Path:
        return workdir.network_receipt

    def make_way(self, work: Work) -> None:
        """What was made from another network goes first, so that old ranks never meet new IDs."""
        run, old, new = work.run, self.receipt(work.run), self.basis(work.run)
        if not (
            old
            and old.knows(work.draft(run.workdir.network_file))
            and (old.settings, old.inputs) == (new.settings, new.inputs)
            and old.reads.get("pages") == new.reads.get("pages")
        ):
            run.workdir.sites_receipt.unlink(missing_ok=True)
            for part in chain.from_iterable(map(run.workdir.parts, SITE_TABLES)):
                part.unlink()
            discard_derived(run.workdir, _sources(run))


def is_whole(run: Run) -> bool:
    """Whether the file and the tables can be read, and are of one network."""
    parts = [run.workdir.part(table, NetworkStep.part) for table in NetworkStep.writes[1:]]
    with (
        suppress(RecrawlError, FileNotFoundError),
        Network.open(run.workdir.network_file) as network,
        views.session(run) as db,
    ):
        network.verify()
        if all(tables.is_readable(db, part) for part in parts):
            sizes = db.execute("SELECT (SELECT count(*) FROM nodes), count(*) FROM edges")
            return sizes.fetchall() == [(network.num_nodes, network.num_edges)]
    return False


def discard_analysis(workdir: Workdir) -> None:
    for path in (workdir.report_file, workdir.analysis_file, workdir.map_file):
        user_files.make_way(workdir.analysis_receipt, path)
    workdir.analysis_receipt.unlink(missing_ok=True)
    for table in ANALYSIS_TABLES:
        workdir.part(table, ANALYSIS_PART).unlink(missing_ok=True)


def discard_export(workdir: Workdir, level: str, format: str) -> None:
    """An edited file keeps the others of its export, since only they explain its IDs.

    A package's folder is handed on as a whole, so nothing of an earlier package may stay in it.
    """
    receipt = workdir.derived / f"export-{level}-{format}.json"
    user_files.make_way(
        receipt, *workdir.export_files(level, format), as_folder=format == "package"
    )


def discard_outdated_exports(run: Run) -> None:
    """The sites and the list's rows may change while the network stays the same."""
    now = fingerprints.of_files(run.workdir, (*SITE_TABLES, "listed")).items()

    def is_outdated(name: str) -> bool:
        found = receipts.load(run.workdir.derived / f"{name}.json")
        return bool(found and any(found.reads.get(table, it) != it for table, it in now))

    _discard_exports(run.workdir, _sources(run), is_outdated)


def _sources(run: Run) -> list[Path]:
    return [Path(path) for path in (run.source.path, run.source.node_file) if path]


def _discard_exports(workdir: Workdir, spared: Sequence[Path], goes: Callable[[str], bool]) -> None:
    for level, format in product(LEVELS, EXPORTS) if workdir.exports.exists() else ():
        folder = workdir.export_files(level, format)[0].parent
        is_spared = any(path.resolve().is_relative_to(folder.resolve()) for path in spared)
        if goes(f"export-{level}-{format}") and not is_spared:
            discard_export(workdir, level, format)
            with suppress(OSError):
                folder.rmdir()


def discard_derived(workdir: Workdir, spared: Sequence[Path] = ()) -> None:
    """A user's own files stay, and so does an export that holds a `spared` path."""
    discard_analysis(workdir)
    _discard_exports(workdir, spared, lambda _: True)
    (workdir.index / "index.json").unlink(missing_ok=True)
    for folder in workdir.index_folders():
        shutil.rmtree(folder, ignore_errors=True)
    for path in (*workdir.derived.glob("*.json"), *workdir.derived.glob("*.npz*")):
        path.unlink()
    for folder in (workdir.exports, workdir.index, workdir.derived):
        with suppress(OSError):
            folder.rmdir()


def discard_orphans(workdir: Workdir) -> None:
    """Deletes what was made from the network if some of it is another's, as in a mix of copies."""

    def has_orphan() -> bool:
        paths = (path for path in workdir.derived.glob("*.json") if len(path.suffixes) == 1)
        [(name, now)] = fingerprints.of_files(workdir, [workdir.network_file.name]).items()
        return any(
            found.reads.get(name, now) != now or migrations.is_orphan(found, workdir)
            for found in filter(None, map(receipts.load, paths))
        )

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
