"""A stage is one step of a task: it makes some files, and then issues a receipt for them.

Each stage is declared beside its code. The settings that it depends on are not listed there, since
each setting names the stages that it redoes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from recrawl.checkpoints import manifest
from recrawl.checkpoints.receipts import Basis, Receipt
from recrawl.errors import RecrawlError
from recrawl.settings import DECLARED, DEFAULTS, flag, redoing
from recrawl.storage import files, version_1
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir


class Step(Protocol):
    """What one Luigi task carries out: a stage, or a part of one."""

    @property
    def task(self) -> str: ...

    @property
    def arguments(self) -> Mapping[str, str]: ...

    def is_done(self, run: Run) -> bool: ...

    def carry_out(self, workdir: Workdir) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    """What the settings call it, and the name of its receipt."""
    task: str
    """The Luigi task that runs it."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    """The task's parameters, where one task runs several stages."""
    logic: int
    """The version of its code. Raise it when a correction changes the result."""
    make: Callable[[Run], object]
    """Writes the outputs and issues the receipt, while the caller holds the workdir's lock."""
    outputs: Callable[[Run], Sequence[Path]]
    optional_outputs: Callable[[Run], Sequence[Path]] = lambda _: ()
    inputs: Callable[[Run], object] = lambda _: None
    """A JSON value that changes whenever the files that it reads do."""
    reads: Sequence["Stage"] = ()
    """Other stages whose logic and settings count as its own, because it reads their results."""
    applies: Callable[[Run], bool] = lambda _: True
    can_redo: Callable[[Run], bool] = lambda _: True
    """If not, as when the user's file is gone, a result of older logic is kept."""
    is_whole: Callable[[Run], bool] = lambda _: False
    """Checks the outputs without their receipt. If it cannot be redone, such outputs are kept."""
    is_derived: bool = False
    """Whether its input is the network. A new network deletes all such results and receipts."""
    receipt_name: str | None = None
    steps: Callable[[Run], Iterable[Sequence[Step]]] = lambda _: ()
    """Parts of its work that may be done ahead of it, as tasks of their own, a group at a time.
    Those of one group may run at once on several machines."""

    def receipt(self, run: Run) -> Receipt:
        stages = (self, *self.reads)
        basis = Basis(
            logic={stage.name: stage.logic for stage in stages},
            inputs=self.inputs(run),
            settings=settings_for(run, [stage.name for stage in stages]),
        )
        return self._receipt(run, basis)

    def damaged(self, run: Run) -> list[Path]:
        """Needs none of the inputs, so it works even if a file that a setting names is gone."""
        return self._receipt(run, Basis()).damaged()

    def missing(self, run: Run) -> list[Path]:
        return self._receipt(run, Basis()).missing()

    def is_done(self, run: Run) -> bool:
        # The start of a run looks for damage to the crawl's files, but not to the derived ones.
        return self.holds(run) and not (self.is_derived and self.damaged(run))

    def holds(self, run: Run) -> bool:
        """Whether its receipt says that it is done. None of its outputs is read."""
        receipt = self.receipt(run)
        return receipt.holds() or (receipt.holds(any_logic=True) and not self.can_redo(run))

    def carry_out(self, workdir: Workdir) -> None:
        with workdir.lock():
            run = Run.load(workdir)
            if self.is_done(run):  # Another machine may have been first.
                return
            if run.manifest.version < manifest.VERSION:  # An older release must now keep out.
                run.save_manifest()
            self.make_or_keep(run)

    def make_or_keep(self, run: Run) -> None:
        receipt = self.receipt(run)
        has_only_lost_receipt = not receipt.is_issued and all(map(Path.exists, receipt.outputs))
        if has_only_lost_receipt and not self.can_redo(run) and self.is_whole(run):
            receipt.issue()
        else:
            self.make(run)

    def _receipt(self, run: Run, basis: Basis) -> Receipt:
        workdir = run.workdir
        folder = workdir.derived if self.is_derived else workdir.checkpoints
        return Receipt(
            folder / f"{self.receipt_name or self.name}.json",
            basis,
            self.outputs(run),
            partial(version_1.basis, self.name, run.settings),
            self.optional_outputs(run),
            parent=workdir.network_receipt if self.is_derived else None,
        )


def settings_for(run: Run, stages: Iterable[str]) -> dict[str, Any]:
    """The settings that a receipt records for the stages of these names."""
    keys = (key for stage in stages for key in redoing(stage))
    return {key: _value(run, key) for key in keys if run.settings[key] != DEFAULTS[key]}


def _value(run: Run, key: str) -> Any:
    value = run.settings[key]
    if not DECLARED[key].by_content:
        return value
    if not Path(value).exists():
        raise RecrawlError(
            f"{key} names {value}, which is gone. Give {flag(key)} its new path, or none."
        )
    return files.digest(Path(value))
