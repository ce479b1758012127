"""The functions of parts.py as steps with receipts, so that they resume and spread over machines.

A step takes no lock. It works in a scratch folder of its own and renames its results into place,
so it does no harm if a worker that was given up carries out the same step once more.
"""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from recrawl.checkpoints.publish import publish
from recrawl.checkpoints.receipts import Receipt
from recrawl.errors import EXPECTED
from recrawl.graph import parts
from recrawl.graph.parts import Files
from recrawl.storage import database, slices, views
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir

LARGE = 32 * 2**20
"""With fewer bytes of pages the whole graph takes seconds, and is not worth several tasks."""
_FIRST = "nodes"


@dataclass(frozen=True)
class GraphStep:
    whole: Stage
    """Once that stage is done, the step's files are deleted and it counts as done too."""
    task: str
    name: str
    work: Callable[[Connection, Run, Files], None]
    """Writes its results among the files that it is given."""
    outputs: Callable[[Files], list[Path]]
    arguments: Mapping[str, str] = field(default_factory=dict)

    def is_done(self, run: Run) -> bool:
        with suppress(FileNotFoundError):
            if (receipt := self._receipt(run)).holds() and not receipt.damaged():
                return True
        return self.whole.is_done(run)

    def carry_out(self, workdir: Workdir) -> None:
        if not self.is_done(run := Run.load(workdir)):
            self.make(run)

    def make(self, run: Run) -> None:
        receipt = self._receipt(run)
        try:
            with run.workdir.scratch(f"graph-{uuid.uuid4().hex}") as scratch:
                run.workdir.graph_parts.mkdir(exist_ok=True)
                with views.connect(run, scratch) as db:
                    self.work(db, run, Files(scratch))
                for path in receipt.outputs:
                    publish(scratch / path.name, path)
            receipt.issue()
        except EXPECTED:
            if not self.whole.is_done(run):  # Or another worker has deleted the folder.
                raise

    def _receipt(self, run: Run) -> Receipt:
        folder, basis = run.workdir.graph_parts, self.whole.receipt(run).basis
        return Receipt(
            folder / f"{self.name}.json",
            replace(basis, inputs=[basis.inputs, database.HASH_VERSION]),
            self.outputs(files(run)),
            parent=None if self.name == _FIRST else folder / f"{_FIRST}.json",
        )


def is_large(run: Run) -> bool:
    return slices.stored_bytes(run.workdir) >= LARGE


def files(run: Run) -> Files:
    return Files(run.workdir.graph_parts)


def groups(whole: Stage, run: Run) -> Iterator[list[GraphStep]]:
    """Each group must be done before the next is asked for."""
    yield [numbering(whole)]
    try:
        division = files(run).read_division()
    except FileNotFoundError:  # Another worker has finished the network meanwhile.
        return
    yield [joining(whole, number) for number in range(division.slices)]
    yield [encoding(whole, number) for number in range(division.ranges)]


def numbering(whole: Stage) -> GraphStep:
    return GraphStep(
        whole,
        "NumberNodes",
        _FIRST,
        parts.number_nodes,
        lambda made: [made.nodes, made.names, made.url_funnel, made.division],
    )


def joining(whole: Stage, number: int) -> GraphStep:
    return GraphStep(
        whole,
        "JoinLinks",
        f"slice-{number}",
        lambda db, run, made: parts.join_links(db, run, files(run), made, number),
        lambda made: [made.slice_edges(number), made.link_funnel(number)],
        {"part": str(number)},
    )


def encoding(whole: Stage, number: int) -> GraphStep:
    return GraphStep(
        whole,
        "EncodeEdges",
        f"range-{number}",
        lambda db, run, made: parts.encode_edges(db, run, files(run), made, number),
        lambda made: [made.range_edges(number), made.section(number)],
        {"part": str(number)},
    )
