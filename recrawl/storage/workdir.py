"""Where everything lies in a workdir."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from recrawl.checkpoints import journal
from recrawl.checkpoints.locks import locked
from recrawl.checkpoints.manifest import Manifest
from recrawl.errors import RecrawlError
from recrawl.schemas import package
from recrawl.storage import migrations
from recrawl.terminal import is_unicode, log

DEFAULT_WORKDIR, SAMPLE_WORKDIR = "work", "sample-work"
EMPTY_PART = "_empty"  # Gives a table its columns before it has rows; a view needs one file.
ANALYSIS_PART = "analysis"
INDEX_FOLDER = "[0-9a-f]" * 12  # Each index has a random name. Any other folder is a user's.
LEVELS = ("page", "host", "domain", "site", "list")
EXPORTS = {
    "edgelist": ("edges.tsv", "nodes.tsv"),
    "csv": ("edges.csv", "nodes.csv"),
    "parquet": ("edges.parquet", "nodes.parquet"),
    "graphml": ("network.graphml",),
    "gexf": ("network.gexf",),
    "mtx": ("network.mtx", "nodes.tsv"),
    "commoncrawl": ("edges.txt.gz", "vertices.txt.gz", "{rest}.txt.gz"),
    "package": (
        *("datapackage.json", "README.md", "network.rcg", "analysis.json", "report.html"),
        *(f"{name}.parquet" for name in package.TABLES),
    ),
}
"""The files of each format. A package has those for which there is something to write."""
SEALED_TABLES = (
    *("pages", "robots", "setbacks", "sitemaps", "reopened"),
    *("reach", "due_checks", "short_links"),
)
"""Their parts never change, and have their checksums in their names."""

# Any other file among the parts is a stray, such as `._x.parquet` or a file manager's copy.
_SEALED_PART = r"(recent-|suspect-)?[0-9a-f-]+\.[0-9a-f]{8}\.parquet"
_STAGE_PART = r"(list|plan|archives|identity|graph|previous|pagerank|analysis|rows)\.parquet"
_URL = re.compile(r"[a-z][a-z0-9+]+:/", re.IGNORECASE)  # A path has lost the second slash.
_ROUND = re.compile(r"[0-9]{5,}(\.closed)?")


def part_pattern(table: str) -> str:
    return _SEALED_PART if table in SEALED_TABLES else _STAGE_PART


def _checked(root: str | Path) -> Path:
    """Refuses the paths that DuckDB or the manifest cannot handle, before anything is written."""
    if _URL.match(str(root)) and not Path(root).exists():
        raise RecrawlError(
            f"The workdir {root} looks like a URL, but must be a folder on a file system. "
            "Crawl to a disk, and upload the results from there."
        )
    path = Path(root).expanduser().resolve()
    for is_bad, flaw in (
        ("?" in str(path), "has a question mark, which DuckDB takes for a URL's query"),
        ("\\" in str(path), "has a backslash, which DuckDB takes for a separator"),
        (not is_unicode(str(path)), "is not UTF-8"),
    ):
        if is_bad:
            raise RecrawlError(f"The path of the workdir {path} {flaw}. Choose another name.")
    return path


class Workdir:
    def __init__(self, root: str | Path) -> None:
        self.root = _checked(root)
        self.manifest_file = self.root / "manifest.json"
        self.network_file = self.root / "network.rcg"
        self.database_file = self.root / "crawl.duckdb"
        self.analysis_file = self.root / "analysis.json"
        self.report_file = self.root / "report.html"
        self.map_file = self.root / "report-map.svg"
        self.exports = self.root / "exports"
        self.lists = self.root / "lists"
        self.index = self.root / "index"
        self.warcs = self.root / "warc"
        self.log_file = self.root / "recrawl.log"
        self.run_lock = self.root / ".running"
        self.run_id_file = self.root / ".run-id"  # On SMB, no one else could read a locked file.
        self.tables = self.root / "tables"
        self.checkpoints = self.root / "checkpoints"
        self.rounds = self.checkpoints / "rounds"
        self.classifier_file = self.checkpoints / "classifier.json"
        self.extractor_mark = self.checkpoints / "extractor-has-worked"
        self.scorer_mark = self.checkpoints / "scorer-has-failed"
        self.network_receipt = self.checkpoints / "graph.json"
        self.graph_parts = self.checkpoints / "graph"  # The parts of an unfinished network.
        self.sites_receipt = self.checkpoints / "sites.json"
        self.site_parts = self.checkpoints / "sites"
        self.readings = self.checkpoints / "readings"  # What has been read of web archives.
        self.answers = self.checkpoints / "answers"  # What their indexes have answered.
        self.lookup = self.checkpoints / "lookup"
        self.derived = self.checkpoints / "derived"  # It serves the stages that read the network.
        self.analysis_receipt = self.derived / "analysis.json"

    @classmethod
    def chosen(cls, root: str | os.PathLike[str] | None, source: object) -> "Workdir":
        """Where BuildNetwork works, given --workdir and any of --urls, --archives or --previous."""
        usual = cls(Path(root or DEFAULT_WORKDIR))
        return usual if root or source or usual.manifest_file.exists() else cls(SAMPLE_WORKDIR)

    def create(self) -> None:
        """Makes the folder of a new workdir, unless that would put someone's files at risk."""
        self.refuse_if_taken()
        if file := next(filter(Path.is_file, [self.root, *self.root.parents]), None):
            raise RecrawlError(f"--workdir must be a directory, but {file} is a file.")
        self.root.mkdir(parents=True, exist_ok=True)

    def refuse_if_taken(self) -> None:
        ours = (self.checkpoints, self.tables, self.network_file, self.database_file, self.index)
        taken = next(filter(Path.exists, (*ours, self.report_file, self.analysis_file)), None)
        if taken and not self.manifest_file.exists():  # Another machine may just have begun.
            raise RecrawlError(
                f"{self.root} holds {taken.name} but no manifest.json, so it is not a workdir "
                "that can be resumed. Restore that file, or choose another --workdir."
            )

    def manifest_if_any(self) -> Manifest | None:
        return self.manifest() if self.manifest_file.exists() else None

    def manifest(self) -> Manifest:
        if not self.manifest_file.exists():
            raise RecrawlError(
                f"{self.root} is not a workdir: it has no manifest.json. Name one with --workdir."
            )
        return Manifest.load(self.manifest_file, migrations.manifest)

    def part(self, table: str, name: str) -> Path:
        return self.tables / table / f"{name}.parquet"

    def parts(self, table: str) -> list[Path]:
        """A table is a folder of Parquet files, which are called its parts."""
        folder = self.tables / table
        with suppress(FileNotFoundError, NotADirectoryError):
            names = os.listdir(folder)  # noqa: PTH208  This is called often, and `glob` is slow.
            return [folder / it for it in sorted(names) if re.fullmatch(part_pattern(table), it)]
        return []

    def results_fingerprint(self) -> str:
        """Changes whenever a URL is settled or reopened."""
        names = sorted(part.name for part in self.parts("pages") + self.parts("reopened"))
        return hashlib.sha256(json.dumps(names, separators=(",", ":")).encode()).hexdigest()

    def export_files(self, level: str, format: str) -> list[Path]:
        forms = (f"listed.{format}",) if level == "list" else EXPORTS[format]
        names = (it.format(rest="urls" if level == "page" else "weights") for it in forms)
        return [self.exports / f"{level}-{format}" / name for name in names]

    def index_folders(self) -> list[Path]:
        return list(self.index.glob(f"{INDEX_FOLDER}/"))

    def journals(self) -> list[Path]:
        return [path for folder in self.round_folders() for path in journal.find(folder)]

    def round_folders(self) -> list[Path]:
        return sorted(path for path in self.rounds.glob("*/") if _ROUND.fullmatch(path.name))

    def lock(self, name: str = ".lock") -> AbstractContextManager[None]:
        """A process takes this lock before it writes anything other than a lane's own files."""
        return locked(
            self.root / name, lambda: log.info("Waiting for another worker to finish a step")
        )

    def clear_scratch(self) -> None:
        """Removes what killed runs have left, but for the views' folder: a reader may be in it."""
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
