"""The stage after the graph, which counts the links between sites.

It reads all links again, since those count too whose targets are no nodes. For a large crawl that
is done in parts, which resume and spread over machines.
"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from recrawl import sites
from recrawl.identity import signs
from recrawl.schemas.tables import SITE_TABLES
from recrawl.sites import levels
from recrawl.storage import SETTLED, Run, Step, Work, database, own_columns, scripts, slices
from recrawl.storage.sources import DESCRIPTOR, package_tables
from recrawl.terminal import log
from recrawl.web import domains

_PARTS = "checkpoints/sites"
_BYTES_PER_PART = 160 * 2**20
_BYTES_PER_NODE_BYTE = 8  # Each part reads all nodes, which must not cost more than its links do.
_GROUPED = (
    *("new_units", "new_node_units", "sources", "end_stems", "stem_units", "routes"),
    *("known_prefixes", "lost_domains"),
)
_COUNTED = ("cited_units", "new_unit_links")
_DRAFT = "FORMAT parquet, COMPRESSION lz4"


class BuildSites(Step):
    name, logic, writes = "sites", 3, (*SITE_TABLES,)

    def reading(self, run: Run) -> Sequence[str]:
        own = ("nodes", "prefixes", "node_columns", *SITE_TABLES)
        if not run.kind.has_pages:
            return (*own, "edges", "weights")
        of_identity = ("aliases", "link_aliases", "suspects", "previous_checks")
        return (*own, *SETTLED, *of_identity, *slices.further_tables(run))

    def setting_names(self) -> Sequence[str]:
        return ("sites", "identity")

    def parts(self, run: Run) -> Iterator[list[Step]]:
        if _slices(run) and not self.is_done(run):
            yield [GroupNodes()]
            yield [CountLinks(number) for number in range(_slices(run))]

    def make(self, work: Work) -> None:
        run = work.run
        packed = {} if run.settings.sites.file else package_tables(run.source)
        work.other_files = [*packed.values()]
        db = work.db
        if "units" in packed:
            _unpack(work, packed)
        elif not run.kind.has_pages:
            _import(work)
        elif _slices(run):
            _load(work, *_GROUPED[:2], *_COUNTED)
        else:
            _group(work)
            _count(work, 0, 1)
        cited = " UNION ALL FROM cited_units" * run.kind.has_pages
        work.write("units", f"FROM (FROM new_units{cited}) ORDER BY id")
        work.write("node_units", "FROM new_node_units ORDER BY id")
        work.write("unit_links", "FROM new_unit_links")
        levels.define(db, run, "site")
        work.write("site_links", "FROM level_pairs")
        work.write("sites", _sites(db, packed.get("sites")))
        if run.settings.sites.file:
            _warn_of_unused_prefixes(work)

    def can_redo(self, run: Run) -> bool:
        return Path(run.source.path).name != DESCRIPTOR or bool(package_tables(run.source))

    def tidy(self, run: Run) -> None:
        shutil.rmtree(run.workdir.site_parts, ignore_errors=True)


BUILD_SITES = BuildSites()


class _Part(slices.Part):
    whole, folder, logic = BUILD_SITES, _PARTS, BuildSites.logic

    def reading(self, run: Run) -> Sequence[str]:
        return [name for name in super().reading(run) if name not in SITE_TABLES]

    def store(self, work: Work, tables: Sequence[str]) -> None:
        for table in tables:
            file = work.draft(work.run.workdir.site_parts / f"{self.name}.{table}.parquet")
            work.db.execute(f"COPY {table} TO {database.literal(file)} ({_DRAFT})")


class GroupNodes(_Part):
    name = "units"
    writes = (f"{_PARTS}/units.*.parquet",)

    def make(self, work: Work) -> None:
        _group(work)
        self.store(work, _GROUPED)


class CountLinks(_Part):
    reads = GroupNodes.writes

    def __init__(self, number: int) -> None:
        self.number, self.name = number, f"cites-{number}"
        self.writes = (f"{_PARTS}/{self.name}.*.parquet",)

    def make(self, work: Work) -> None:
        _load(work, *_GROUPED)
        _prepare(work)
        _count(work, self.number, _slices(work.run))
        self.store(work, _COUNTED)


def _slices(run: Run) -> int:
    """It is 0 if the stage needs no parts."""
    size = slices.stored_bytes(run.workdir)
    nodes = sum(part.stat().st_size for part in run.workdir.parts("nodes"))
    count = -(-size // max(_BYTES_PER_PART, _BYTES_PER_NODE_BYTE * nodes))
    return min(count, slices.most(run.workdir)) * (size >= slices.LARGE)


def _load(work: Work, *tables: str) -> None:
    for table in tables:
        names = ["units"] if table in _GROUPED else [f"cites-{n}" for n in range(_slices(work.run))]
        files = [work.run.workdir.site_parts / f"{name}.{table}.parquet" for name in names]
        work.db.execute(f"CREATE TEMP VIEW {table} AS FROM {database.input_table(*files)}")


def _prepare(work: Work) -> None:
    settings = work.run.settings
    scripts.run(work.db, "recrawl.identity", "spellings", **signs.patterns(settings.network.signs))
    sites.define_prefixes(work.db)
    scripts.run(
        work.db,
        __package__,
        "domains",
        ends_of_rules=" ".join(domains.ends_of_rules()),
        identity=settings.network.identity,
        **settings.for_stage(BUILD_SITES.name),
    )


def _group(work: Work) -> None:
    _prepare(work)
    scripts.run(work.db, __package__, "ends", "moves", "stems", "units")


def _count(work: Work, number: int, count: int) -> None:
    log.info("Counting the links between sites%s", slices.place(number, count))
    slices.define(work.db, work.run, number, count)
    scripts.run(work.db, __package__, "stems", "unit_links", "links", first_id=(number + 1) << 32)


def _import(work: Work) -> None:
    has_own = {*own_columns.names(work.db, "node_columns")} - {"title"}
    is_folded = bool(has_own or work.run.workdir.parts("weights"))
    sites.define_prefixes(work.db)
    scripts.run(work.db, __package__, "unit_links", "imported", is_folded=is_folded)


def _unpack(work: Work, packed: dict[str, Path]) -> None:
    """A package has counted the links to pages that are no nodes, which its edges cannot tell."""
    rows = {name: f"FROM {database.input_table(path)}" for name, path in packed.items()}
    for name, query in {
        "units": rows["units"],
        "node_units": f"SELECT id, unit {rows['nodes']} WHERE unit IS NOT NULL",
        "unit_links": rows.get("unit_links", "FROM stored.unit_links LIMIT 0"),
    }.items():
        work.db.execute(f"CREATE TEMP TABLE new_{name} AS {query}")


def _sites(db: database.Connection, packed: Path | None) -> str:
    """A query for the sites, with the columns of a package, or of sites.file and a node file."""
    query = "SELECT number AS id, name AS site, pages, cited_by FROM level_nodes"
    if packed:
        own = f"SELECT * EXCLUDE (pages, cited_by, fetched) FROM {database.input_table(packed)}"
        return f"FROM ({query}) LEFT JOIN ({own}) USING (site) ORDER BY id"
    of_nodes = """(SELECT * EXCLUDE (site) FROM stored.node_columns)
        JOIN stored.node_units USING (id)
        JOIN (SELECT id AS unit, site FROM stored.units) USING (unit)"""
    taken = {"title"}
    for table, rows in (("prefixes", "stored.prefixes"), ("node_columns", of_nodes)):
        if names := [name for name in own_columns.names(db, table) if name not in taken]:
            query = f"FROM ({query}) LEFT JOIN ({levels.agreed('site', names, rows)}) USING (site)"
        taken.update(names)
    return f"FROM ({query}) ORDER BY id"


def _warn_of_unused_prefixes(work: Work) -> None:
    others = "SELECT url FROM stored.latest WHERE outcome <> 'ok' UNION ALL SELECT url FROM aliases"
    others += " UNION ALL SELECT url FROM suspects"
    others = others if work.run.kind.has_pages else "SELECT '' AS url LIMIT 0"
    work.db.execute(f"CREATE TEMP VIEW other_urls AS {others}")
    sites.define_prefixes(work.db)
    scripts.run(work.db, __package__, "unused")
    [(count, examples)] = work.db.fetchall()
    if count:
        log.warning(
            "No page and no link matches %s of the prefixes in sites.file: %s%s",
            f"{count:,}",
            ", ".join(examples),
            " and others." if count > len(examples) else ".",
        )
