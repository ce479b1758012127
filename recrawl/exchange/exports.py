"""The network in the formats of other tools, with a folder for each export."""

from itertools import compress
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.exchange import package
from recrawl.exchange.formats import FINDINGS, WRITERS, Graph
from recrawl.graph import store
from recrawl.schemas.tables import SITE_TABLES
from recrawl.sites import levels
from recrawl.storage import SETTLED, Run, Step, Work, Workdir, database, own_columns, scripts
from recrawl.storage.workdir import EXPORTS, LEVELS
from recrawl.terminal import FORMULA_STARTS, counted, log


def export_step(format: str | None, level: str | None = None) -> "Export":
    if (format or "").lower() == "package":
        if (level or "page").lower() != "page":
            raise RecrawlError(
                "A package has the pages, the sites and the list. Leave out --level."
            )
        return WritePackage("package", "page")
    if (level or "").lower() == "list":
        return WriteList(_chosen("--format", format or "csv", ("csv", "parquet")), "list")
    format = _chosen("--format", format, tuple(EXPORTS))
    usual_level = "host" if format == "commoncrawl" else "page"
    return WriteExport(format, _chosen("--level", level or usual_level, LEVELS))


class Export(Step):
    logic, folder = 3, "checkpoints/derived"

    def __init__(self, format: str, level: str) -> None:
        self.format, self.level, self.name = format, level, f"export-{level}-{format}"

    def files(self, workdir: Workdir) -> list[Path]:
        return workdir.export_files(self.level, self.format)

    def writing(self, run: Run) -> list[str]:
        return [str(file.relative_to(run.workdir.root)) for file in self.files(run.workdir)]

    def inputs(self, run: Run) -> bool:
        """Whether it has ranks, which must be those of a whole analysis."""
        return "ranks" in self.reads and run.workdir.analysis_receipt.exists()

    def make(self, work: Work) -> None:
        self._write(work, *map(work.draft, self.files(work.run.workdir)))

    def make_way(self, work: Work) -> None:
        store.discard_export(work.run.workdir, self.level, self.format)

    def _write(self, work: Work, *paths: Path) -> None:
        raise NotImplementedError


class WriteExport(Export):
    reads = (
        *("network.rcg", "nodes", "edges", *SETTLED, "weights", "node_columns", *SITE_TABLES),
        *("ranks", "communities", "site_ranks"),
    )

    def _write(self, work: Work, *paths: Path) -> None:
        graph = self._graph(work.db, work.run)
        log.info("Writing %s and %s", counted(graph.nodes, "node"), counted(graph.edges, "edge"))
        WRITERS[self.format](graph, *paths)

    def _graph(self, db: database.Connection, run: Run) -> Graph:
        if (self.level, self.format) == ("site", "commoncrawl") and levels.are_own(db):
            raise RecrawlError(
                "The format commoncrawl names only hosts. Give --level host or domain."
            )
        is_folded = self.level != "page"
        needed = "site" if self.level == "site" else "host"
        [(nodes, urls, placed)] = db.execute(
            f"SELECT count(*), count(url), (SELECT count({needed}) FROM stored.node_units "
            "JOIN stored.units ON units.id = unit) FROM nodes"
        ).fetchall()
        if nodes > placed and (is_folded or self.format == "commoncrawl"):
            if not placed:
                raise RecrawlError(
                    "The network has no URLs, and so no hosts or domains. Import it with --nodes, "
                    "or export its pages in another --format."
                )
            if is_folded:
                log.warning("Left out for want of a URL: %s", counted(nodes - placed, "node"))
        scripts.run(db, __package__, "exports", formula_starts=FORMULA_STARTS)
        if is_folded:
            levels.define(db, run, self.level)
            scripts.run(db, __package__, "folded")
            texts, own = [self.level], levels.described(db)
            counts = ["pages", "internal_edges"]
            counts += ["fetched"] * database.has_rows(db, "FROM level_nodes WHERE pages = 0")
        else:
            titles = ["title"] if run.kind.has_pages else []
            texts = ["url", "host", "domain", *titles] if urls or not nodes else []
            counts, own = [], _own_of_pages(db, run)
            if run.workdir.parts("weights"):
                db.execute("CREATE OR REPLACE TEMP VIEW export_edges AS FROM weights")
        db.execute(f"CREATE TEMP VIEW own_values AS {own}")
        return Graph.of(db, texts, counts, _findings(db) if self.inputs(run) else [])


class WritePackage(Export):
    reads = (
        *(*WriteExport.reads, "analysis.json", "report.html", "listed", "skipped", "depths"),
        *("aliases", "link_aliases", "suspects", "page_changes", "edge_changes", "previous_nodes"),
        *("archives", "funnel", "reach"),
    )

    def _write(self, work: Work, *paths: Path) -> None:
        package.write(work, paths[0].parent, self.inputs(work.run))


class WriteList(Export):
    reads = ("network.rcg", "listed")

    def _write(self, work: Work, *paths: Path) -> None:
        run, rows = work.run, work.db.sql("FROM listed")
        if not (run.kind.has_pages or run.workdir.parts("listed")):
            raise RecrawlError(f"{run.workdir.root} holds {run.kind.contents}, and no list.")
        cells = [*map(database.identifier, rows.columns)]
        options = "FORMAT parquet, COMPRESSION zstd"
        if self.format == "csv":
            scripts.run(work.db, __package__, "exports", formula_starts=FORMULA_STARTS)
            options, pairs = "FORMAT csv", zip(cells, database.are_numbers(rows), strict=True)
            cells = [it if is_number else f"cell({it}::TEXT) AS {it}" for it, is_number in pairs]
            cells[0] += ' AS "\ufeffline"'  # Without a BOM, Excel does not take it for UTF-8.
        query = f"SELECT {', '.join(cells)} FROM listed"
        work.db.execute(f"COPY ({query}) TO {database.literal(paths[0])} ({options})")


def _own_of_pages(db: database.Connection, run: Run) -> str:
    """A query for `id`, the columns of an imported node file, and those of sites.file."""
    [counts] = db.execute("SELECT count(COLUMNS(*)) FROM stored.node_columns").fetchall()
    names = [*compress(db.sql("FROM stored.node_columns").columns, counts)][1:]
    selected = [f"given.{database.identifier(name)}" for name in names]
    rows = "nodes LEFT JOIN stored.node_columns AS given USING (id)"
    if run.settings.sites.file:
        of_sites = [it for it in own_columns.names(db, "sites") if it not in names]
        selected = [it for it in selected if it != 'given."site"']
        selected += [f"sites.{database.identifier(name)}" for name in ("site", *of_sites)]
        rows += """ LEFT JOIN stored.node_units USING (id) LEFT JOIN stored.units ON units.id = unit
            LEFT JOIN stored.sites ON sites.site = units.site"""
    return f"SELECT {', '.join(['nodes.id', *selected])} FROM {rows}"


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
