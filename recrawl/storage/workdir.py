"""Where everything lies in a workdir."""

import hashlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from pathlib import Path

from checkpoints import journal
from checkpoints.locks import locked
from checkpoints.manifest import Manifest
from checkpoints.receipts import Receipt, fingerprint
from recrawl.errors import RecrawlError
from recrawl.settings import Settings
from schemas.tables import ANALYSIS_TABLES, TABLES

log = logging.getLogger(__name__)

DEFAULT_WORKDIR = "work"
EMPTY_PART = "_empty"  # Gives a table its columns before it has rows; a view needs one file.
ANALYSIS_PART = "analysis"


class Workdir:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        self.manifest_file = self.root / "manifest.json"
        self.network_file = self.root / "network.rcg"
        self.database_file = self.root / "crawl.duckdb"
        self.analysis_file = self.root / "analysis.json"
        self.report_file = self.root / "report.html"
        self.exports = self.root / "exports"
        self.index = self.root / "index"
        self.warcs = self.root / "warc"
        self.log_file = self.root / "recrawl.log"
        self.run_lock = self.root / ".running"
        self.tables = self.root / "tables"
        self.checkpoints = self.root / "checkpoints"
        self.rounds = self.checkpoints / "rounds"
        self.classifier_file = self.checkpoints / "classifier.json"
        self.own_views = self.checkpoints / "views.duckdb"  # A copy that no user can lock.
        self.derived = self.checkpoints / "derived"  # Of what is made from the network.

    def create(self) -> None:
        """For one that has no manifest yet."""
        ours = (self.checkpoints, self.tables, self.network_file, self.database_file, self.index)
        taken = next((path for path in (*ours, *self.analysis_outputs()) if path.exists()), None)
        if taken and not self.manifest_file.exists():  # Another machine may just have begun.
            raise RecrawlError(
                f"{self.root} holds {taken.name} but no manifest.json, so it is not a workdir "
                "that can be resumed. Choose another --workdir."
            )
        if file := next(filter(Path.is_file, [self.root, *self.root.parents]), None):
            raise RecrawlError(f"--workdir must be a directory, but {file} is a file.")
        self.root.mkdir(parents=True, exist_ok=True)

    def manifest_if_any(self) -> Manifest | None:
        return self.manifest() if self.manifest_file.exists() else None

    def manifest(self) -> Manifest:
        if not self.manifest_file.exists():
            raise RecrawlError(
                f"{self.root} is not a workdir: it has no manifest.json. Name one with --workdir."
            )
        return Manifest.load(self.manifest_file)

    def settings(self) -> Settings:
        """Those of the latest run."""
        return Settings.of(self.manifest().runs[-1].settings)

    def part(self, table: str, name: str) -> Path:
        return self.tables / table / f"{name}.parquet"

    def parts(self, table: str) -> list[Path]:
        found = (self.tables / table).glob("*.parquet")
        return sorted(file for file in found if file.stem != EMPTY_PART)

    def results_fingerprint(self) -> str:
        return fingerprint(self.parts("pages") + self.parts("reopened"))

    def receipt(self, stage: str, inputs: object, *outputs: Path) -> Receipt:
        return Receipt(self.checkpoints / f"{stage}.json", inputs, outputs)

    def derived_receipt(self, stage: str, inputs: object, *outputs: Path) -> Receipt:
        """A new network revokes it, so the inputs need not name that."""
        return Receipt(self.derived / f"{stage}.json", inputs, outputs)

    def views_receipt(self) -> Receipt:
        # Views hold absolute paths, since DuckDB resolves others against the current directory.
        definition = hashlib.sha256(files("schemas").joinpath("views.sql").read_bytes())
        inputs = {"root": str(self.root), "views": definition.hexdigest()}
        empty_parts = (self.part(table, EMPTY_PART) for table in TABLES)
        return self.receipt("views", inputs, self.database_file, self.own_views, *empty_parts)

    def analysis_outputs(self) -> list[Path]:
        tables = (self.part(table, ANALYSIS_PART) for table in ANALYSIS_TABLES)
        return [self.report_file, self.analysis_file, *tables]

    def journals(self) -> list[Path]:
        return sorted(self.rounds.glob(f"*/*{journal.SUFFIX}"))

    def lock(self, name: str = ".lock") -> AbstractContextManager[None]:
        """Whoever writes anything but a lane's files has the workdir alone."""
        return locked(
            self.root / name, lambda: log.info("Waiting for another worker to finish a step")
        )

    def clear_scratch(self) -> None:
        """Of what killed runs have left. The views' is spared, as any reader may be using it."""
        for path in (self.checkpoints / "scratch").glob("*"):
            if path.name != "views":
                shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        """An empty directory, removed afterwards or, after a kill, by its next user."""
        path = self.checkpoints / "scratch" / name
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
