"""From the stored pages to the tables of nodes and edges, and on to network.rcg.

A large network is built by the functions of parts.py as steps of their own, so that they resume
and spread over machines.
"""

import shutil
from collections.abc import Iterator, Sequence

from recrawl.changes import comparing
from recrawl.graph import parts
from recrawl.graph.file.writer import join_sections
from recrawl.graph.parts import Files
from recrawl.graph.store import NetworkStep
from recrawl.storage import SETTLED, Run, Step, Work, database, slices

_PARTS = "checkpoints/graph"


class BuildGraph(NetworkStep):
    name = "graph"
    reads = (*SETTLED, "skipped", "nodes", "edges", "previous_nodes", "previous_edges")
    writes = (*NetworkStep.writes, *comparing.WRITES)

    def reading(self, run: Run) -> Sequence[str]:
        is_of_pages = run.settings.network.identity == "page"
        of_identity = ("aliases", "link_aliases", "suspects") * is_of_pages
        of_changes = comparing.READS * bool(run.manifest.previous)
        return (*self.reads, *of_identity, *of_changes, *slices.further_tables(run))

    def inputs(self, run: Run) -> object:
        return {"pending": run.manifest.pending}

    def parts(self, run: Run) -> Iterator[list[Step]]:
        if not _is_large(run) or self.is_done(run):
            return
        yield [NumberNodes()]
        try:
            division = Files(run.workdir.graph_parts).read_division()
        except FileNotFoundError:  # Another worker has finished the network meanwhile.
            return
        yield [JoinLinks(number) for number in range(division.slices)]
        yield [EncodeEdges(number) for number in range(division.ranges)]

    def make(self, work: Work) -> None:
        run = work.run
        made = Files(run.workdir.graph_parts) if _is_large(run) else _make_parts(work)
        _assemble(work, made)
        run.manifest.partial = run.manifest.pending > 0
        if run.manifest.previous:
            work.close()
            comparing.compare(work, made.nodes)

    def tidy(self, run: Run) -> None:
        shutil.rmtree(run.workdir.graph_parts, ignore_errors=True)


BUILD_GRAPH = BuildGraph()


class _Part(slices.Part):
    whole, folder, logic = BUILD_GRAPH, _PARTS, BuildGraph.logic + 2

    def files(self, work: Work) -> tuple[Files, Files]:
        """Those of the earlier parts, and its own drafts."""
        folder = work.run.workdir.graph_parts
        work.draft(folder).mkdir()
        return Files(folder), Files(work.draft(folder))


class NumberNodes(_Part):
    name = "nodes"
    writes = (f"{_PARTS}/numbered.*",)

    def make(self, work: Work) -> None:
        parts.number_nodes(work.db, work.run, self.files(work)[1])


class JoinLinks(_Part):
    reads = NumberNodes.writes

    def __init__(self, number: int) -> None:
        self.number, self.name = number, f"slice-{number}"
        self.writes = (f"{_PARTS}/{self.name}.*.parquet",)

    def make(self, work: Work) -> None:
        parts.join_links(work.db, work.run, *self.files(work), self.number)


class EncodeEdges(_Part):
    reads = (*NumberNodes.writes, f"{_PARTS}/slice-*.parquet")

    def __init__(self, number: int) -> None:
        self.number, self.name = number, f"range-{number}"
        self.writes = (f"{_PARTS}/{self.name}.*.*",)

    def make(self, work: Work) -> None:
        parts.encode_edges(work.db, work.run, *self.files(work), self.number)


def _is_large(run: Run) -> bool:
    return slices.stored_bytes(run.workdir) >= slices.LARGE


def _make_parts(work: Work) -> Files:
    """Does the work of all parts at once, and without receipts."""
    made = Files(work.scratch)
    parts.number_nodes(work.db, work.run, made)
    division = made.read_division()
    for number in range(division.slices):
        parts.join_links(work.db, work.run, made, made, number)
    for number in range(division.ranges):
        parts.encode_edges(work.db, work.run, made, made, number)
    return made


def _assemble(work: Work, made: Files) -> None:
    division = made.read_division()
    ranges = range(division.ranges)
    shutil.copyfile(made.nodes, work.part("nodes"))
    work.write("edges", f"FROM {database.input_table(*map(made.range_edges, ranges))}")
    counts = database.input_table(made.url_funnel, *map(made.link_funnel, range(division.slices)))
    summed = f"SELECT stage, unit, reason, sum(count) AS count FROM {counts} GROUP BY ALL"
    work.write("funnel", f"FROM ({summed}) WHERE count > 0 ORDER BY ALL")
    [(edges,)] = work.db.execute("SELECT count(*) FROM edges").fetchall()
    sections = [made.section(number) for number in ranges]
    join_sections(work.draft(work.run.workdir.network_file), sections, edges)
