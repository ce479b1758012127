"""The network in the formats of other tools, with a folder for each export."""

from itertools import compress
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.exchange.formats import FINDINGS, WRITERS, Graph
from recrawl.graph import store
from recrawl.storage import SETTLED, Run, Step, Work, Workdir, database, scripts
from recrawl.storage.workdir import EXPORTS, LEVELS
from recrawl.terminal import FORMULA_STARTS, counted, log


class WriteExport(Step):
    logic, folder = 2, "checkpoints/derived"
    reads = ("network.rcg", "nodes", "edges", *SETTLED, "ranks", "communities")

    def __init__(self, format: str | None, level: str | None = None) -> None:
        self.format = _chosen("--format", format, tuple(EXPORTS))
        usual_level = "host" if self.format == "commoncrawl" else "page"
        self.level = _chosen("--level", level or usual_level, LEVELS)
        self.name = f"export-{self.level}-{self.format}"

    def files(self, workdir: Workdir) -> list[Path]:
        return workdir.export_files(self.level, self.format)

    def writing(self, run: Run) -> list[str]:
        return [str(file.relative_to(run.workdir.root)) for file in self.files(run.workdir)]

    def inputs(self, run: Run) -> bool:
        """Whether the ranks are those of a whole analysis."""
        return run.workdir.analysis_receipt.exists()

    def make(self, work: Work) -> None:
        graph = self._graph(work.db, work.run)
        log.info("Writing %s and %s", counted(graph.nodes, "node"), counted(graph.edges, "edge"))
        WRITERS[self.format](graph, *map(work.draft, self.files(work.run.workdir)))

    def make_way(self, work: Work) -> None:
        store.discard_export(work.run.workdir, self.level, self.format)

    def _graph(self, db: database.Connection, run: Run) -> Graph:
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
        scripts.run(db, __package__, "exports", formula_starts=FORMULA_STARTS)
        if self.level != "page":
            scripts.run(db, __package__, "sites", level=self.level)
            texts = [self.level]
        else:
            titles = ["title"] if run.kind.has_pages else []
            texts = ["url", "host", "domain", *titles] if urls or not nodes else []
        [(nodes, edges)] = db.execute("FROM export_size").fetchall()
        findings = _findings(db) if self.inputs(run) else []
        return Graph(db, texts, self.level != "page", nodes, edges, findings)


def _findings(db: database.Connection) -> list[str]:
    """An analysis may have no communities, as that of the first release."""
    counts = ", ".join(f"count({name})" for name in FINDINGS)
    [found] = db.execute(f"SELECT {counts} FROM stored.ranks").fetchall()
    return [*compress(FINDINGS, found)]


def _chosen(flag: str, word: str | None, words: tuple[str, ...]) -> str:
    if word is None or word.lower() not in words:
        given = "is missing, and" if word is None else f"is {word!r}, but"
        raise RecrawlError(f"{flag} {given} must be one of {', '.join(words)}.")
    return word.lower()
