"""A step is a piece of work that resumes. It declares what it reads and writes, and makes drafts.

All else is done here, in the same way for every step. Its database has only the tables that it has
declared, its drafts are renamed into place once they are whole, and its receipt comes last. So a
result is outdated exactly when something that it has read has changed.

A step does not list its settings, since each setting names the steps that it redoes.
"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path

import msgspec

from recrawl.checkpoints import manifest, receipts
from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.publish import publish
from recrawl.checkpoints.receipts import Basis, Receipt
from recrawl.errors import EXPECTED
from recrawl.storage import fingerprints, migrations
from recrawl.storage.run import Run
from recrawl.storage.work import Work
from recrawl.storage.workdir import Workdir

SETTLED = ("pages", "reopened", "previous")
"""The tables behind the view `stored.settled`."""


class Step:
    """Luigi knows it by the name of its class. A stage is a step that is no part of another."""

    name: str
    """What the settings and its receipt call it."""
    logic = 1
    """The version of its code. Raise it when a correction changes the result."""
    reads: Sequence[str] = ()
    """Tables by their names, and other files by patterns for their paths within the workdir."""
    writes: Sequence[str] = ()
    """The same, with the most visible first. Of a table it writes one part, named `part`."""
    updates: Sequence[str] = ()
    """Those of them that it changes in place, and not by way of drafts."""
    part = "rows"
    folder = "checkpoints"
    """Where its receipt lies. With any other folder, `is_done` also looks for damage."""
    whole: "Step | None" = None
    """The stage that it is a part of. A part takes no lock, so that workers can share a stage."""
    is_light = False
    """Whether it takes so little memory that a worker may run one in each of its processes."""

    def make(self, work: Work) -> None:
        raise NotImplementedError

    # What a step may say beyond its declarations.

    def applies(self, run: Run) -> bool:
        return True

    def reading(self, run: Run) -> Sequence[str]:
        return self.reads

    def writing(self, run: Run) -> Sequence[str]:
        return self.writes

    def inputs(self, run: Run) -> object:
        """A JSON value that changes whenever what it takes from outside the workdir does."""
        return None

    def family(self) -> str:
        """The name of its logic, which the parts of a stage share."""
        return (self.whole or self).name

    def setting_names(self) -> Iterable[str]:
        """The names by which settings redo it."""
        return [self.family()]

    def parts(self, run: Run) -> Iterable[Sequence["Step"]]:
        """The steps to take first, a group at a time. Those of one group may run at once."""
        return ()

    def can_redo(self, run: Run) -> bool:
        """If not, as when the user's file is gone, a result of older logic is kept."""
        return True

    def is_whole(self, run: Run) -> bool:
        """Checks the files without their receipt. If it cannot be redone, such files are kept."""
        return False

    def make_way(self, work: Work) -> None:
        """Is called once the drafts are whole, while the old files still have their receipt."""

    def tidy(self, run: Run) -> None:
        """Is called once it is done."""

    # The runner.

    def receipt_file(self, workdir: Workdir) -> Path:
        return workdir.root / self.folder / f"{self.name}.json"

    def patterns(self, run: Run) -> list[str]:
        return [fingerprints.pattern(name, self.part) for name in self.writing(run)]

    def outputs(self, run: Run) -> list[Path]:
        """Those that exist."""
        return fingerprints.files(run.workdir, self.patterns(run))

    def basis(self, run: Run) -> Basis:
        return Basis(
            logic={self.family(): self.logic},
            settings=fingerprints.of_settings(run, self.setting_names()),
            inputs=self.inputs(run),
            reads=self._fingerprints(run),
        )

    def receipt(self, run: Run) -> Receipt | None:
        found = receipts.load(self.receipt_file(run.workdir))
        if found and found.version < receipts.VERSION:
            name, reads = self.family(), self._fingerprints(run)
            return migrations.receipt(found, name, run, self.folder, self.patterns(run), reads)
        return found

    def checksums(self, run: Run) -> dict[Path, str]:
        found = self.receipt(run)
        return found.files(self.receipt_file(run.workdir)) if found else {}

    def damaged(self, run: Run) -> list[Path]:
        """The files that have changed since they were made. This reads them all."""
        known = self.checksums(run).items()
        return [path for path, value in known if path.exists() and checksum(path) != value]

    def holds(self, run: Run, *, any_logic: bool = False) -> bool:
        """Whether its receipt says that it is done. None of its files is read."""
        if not (found := self.receipt(run)):
            return False
        named, present = set(found.files(self.receipt_file(run.workdir))), set(self.outputs(run))
        if not (named == present if found.version == receipts.VERSION else named <= present):
            return False
        basis = self.basis(run)
        has_other_logic = found.logic != basis.logic and not any_logic
        return found.is_for(basis, any_logic=True) and not (has_other_logic and self.can_redo(run))

    def is_done(self, run: Run) -> bool:
        with suppress(FileNotFoundError):  # Another worker may be deleting a part's files.
            if self.holds(run) and (self.folder == Step.folder or not self.damaged(run)):
                return True
        return self.whole is not None and self.whole.is_done(run)

    def revoke(self, run: Run) -> None:
        """Has it done again, though its receipt may hold."""
        self.receipt_file(run.workdir).unlink(missing_ok=True)

    def carry_out(self, workdir: Workdir) -> None:
        with nullcontext() if self.whole else workdir.lock():
            run = Run.load(workdir)
            if self.is_done(run):  # Another machine may have been first.
                return
            if run.manifest.version < manifest.VERSION and not self.whole:
                run.save_manifest()  # An older release must now keep out.
            self.perform(run)

    def perform(self, run: Run) -> None:
        """The caller holds the workdir's lock, unless this is a part."""
        for part in chain.from_iterable(self.parts(run)):
            if not part.is_done(run):
                part.perform(run)
        if not (self.receipt(run) or self.can_redo(run)) and self.is_whole(run):
            self._issue(run)
            return
        try:
            with self.working(run) as work:
                self.make(work)
        except EXPECTED:
            if not (self.whole and self.whole.is_done(run)):  # If so, its inputs are gone.
                raise

    @contextmanager
    def working(self, run: Run, *, amends: bool = False) -> Iterator[Work]:
        """Publishes what the block drafts. Unless it `amends`, the step's other files then go."""
        stored = b"" if self.whole else msgspec.json.encode(run.manifest)
        if self.updates:
            self.revoke(run)
        name = f"{self.name}-{uuid.uuid4().hex}" if self.whole else self.name
        with run.workdir.scratch(name) as scratch:
            old = set() if amends else set(self._replaced(run))
            with ExitStack() as stack:
                yield (
                    work := Work(run, scratch, stack, self.reading(run), self.patterns(run), old)
                )
            if work.is_unfinished or (self.whole and self.is_done(run)):
                return
            self.make_way(work)
            self.revoke(run)
            drafts = work.drafts()
            for path, draft in drafts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                publish(draft, path)
            for path in old - drafts.keys():
                path.unlink(missing_ok=True)
        if stored and stored != msgspec.json.encode(run.manifest):
            run.save_manifest()
        self._issue(run)
        self.tidy(run)

    def _replaced(self, run: Run) -> list[Path]:
        kept = {fingerprints.pattern(name, self.part) for name in self.updates}
        return fingerprints.files(run.workdir, set(self.patterns(run)) - kept)

    def _fingerprints(self, run: Run) -> dict[str, str]:
        names = self.reading(run)
        return fingerprints.of_files(run.workdir, names, self.outputs(run)) if names else {}

    def _issue(self, run: Run) -> None:
        receipts.issue(self.receipt_file(run.workdir), self.basis(run), self.outputs(run))
