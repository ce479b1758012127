"""The network in the formats of other tools, with a folder for each export."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.publish import publish
from recrawl.errors import RecrawlError
from recrawl.exchange.formats import FINDINGS, FORMATS, Graph
from recrawl.storage import database, user_files, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from recrawl.terminal import FORMULA_STARTS, counted

log = logging.getLogger(__name__)

LEVELS = ("page", "host", "domain")


@dataclass(frozen=True)
class Export:
    workdir: Workdir
    format: str
    level: str

    @classmethod
    def of(cls, workdir: Workdir, format: str | None, level: str | None) -> "Export":
        format = _chosen("--format", format, tuple(FORMATS))
        usual_level = "host" if format == "commoncrawl" else "page"
        return cls(workdir, format, _chosen("--level", level or usual_level, LEVELS))

    @property
    def folder(self) -> Path:
        return self.workdir.exports / f"{self.level}-{self.format}"

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in FORMATS[self.format].files(self.level)]

    @property
    def stage(self) -> Stage:
        return Stage(
            name=f"export-{self.folder.name}",
            task="WriteExport",
            arguments={"format": self.format, "level": self.level},
            logic=2,
            make=self._write,
            inputs=lambda _: self._analysis(),
            outputs=lambda _: self.files,
            is_derived=True,
        )

    def make_way(self) -> None:
        """An edited file keeps the others of its export, since only they explain its IDs."""
        user_files.make_way(self.workdir.derived / f"{self.stage.name}.json", *self.files)

    def _analysis(self) -> str | None:
        """Changes with the analysis, and is None without a whole one."""
        receipt = self.workdir.analysis_receipt
        return checksum(receipt) if receipt.exists() else None

    def _write(self, run: Run) -> None:
        workdir = self.workdir
        with workdir.scratch("export") as scratch, views.connect(run, scratch) as db:
            graph = self._graph(db, run.kind.has_pages)
            log.info(
                "Writing %s and %s", counted(graph.nodes, "node"), counted(graph.edges, "edge")
            )
            FORMATS[self.format].write(graph, *(scratch / file.name for file in self.files))
            self.folder.mkdir(parents=True, exist_ok=True)
            self.make_way()
            for file in self.files:
                publish(scratch / file.name, file)
            self.stage.receipt(run).issue()

    def _graph(self, db: database.Connection, has_titles: bool) -> Graph:
        [(nodes, urls, hosts)] = db.execute(
            "SELECT count(*), count(url), count(host) FROM nodes"
        ).fetchall()
        if nodes > hosts and (self.level != "page" or self.format == "commoncrawl"):
            if not hosts:
                raise RecrawlError(
                    "The network has no URLs, and so no hosts or domains. Import it with --nodes, "
                    "or export its pages in another --format."
                )
            if self.level != "page":
                log.warning("Left out for want of a URL: %s", counted(nodes - hosts, "node"))
        database.run_script(db, __package__, "exports.sql", formula_starts=FORMULA_STARTS)
        if self.level != "page":
            database.run_script(db, __package__, "sites.sql", level=self.level)
            texts = [self.level]
        else:
            titles = ["title"] if has_titles else []
            texts = ["url", "host", "domain", *titles] if urls or not nodes else []
        [(nodes, edges)] = db.execute("FROM export_size").fetchall()
        return Graph(db, texts, self.level != "page", nodes, edges, self._findings(db))

    def _findings(self, db: database.Connection) -> list[str]:
        """An analysis may have no communities, as that of an earlier release."""
        counts = ", ".join(f"count({name})" for name in FINDINGS)
        [found] = db.execute(f"SELECT {counts} FROM stored.ranks").fetchall()
        return [*compress(FINDINGS, found)] if self._analysis() else []


def discard(workdir: Workdir, spared: Sequence[Path] = ()) -> None:
    """Deletes every export, but not one that holds a `spared` path, nor a user's own files."""
    for export in (Export(workdir, format, level) for format in FORMATS for level in LEVELS):
        if any(path.resolve().is_relative_to(export.folder.resolve()) for path in spared):
            continue
        export.make_way()
        with suppress(OSError):
            export.folder.rmdir()
    with suppress(OSError):
        workdir.exports.rmdir()


def _chosen(flag: str, word: str | None, words: tuple[str, ...]) -> str:
    if word is None or word.lower() not in words:
        given = "is missing, and" if word is None else f"is {word!r}, but"
        raise RecrawlError(f"{flag} {given} must be one of {', '.join(words)}.")
    return word.lower()
