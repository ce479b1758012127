"""What ImportNetwork asks for: the network of an edge list. A later import may replace it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

from recrawl import terminal
from recrawl.checkpoints.manifest import Manifest, Source
from recrawl.errors import RecrawlError
from recrawl.exchange.importing import IMPORT_GRAPH
from recrawl.exchange.sources import source_named, source_of
from recrawl.runs import damage, history
from recrawl.runs.history import Worker
from recrawl.runs.request import Claim
from recrawl.settings import NetworkSettings
from recrawl.storage import views
from recrawl.storage.run import Run
from recrawl.storage.sources import EDGE_LIST
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import DEFAULT_WORKDIR, Workdir

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportRequest:
    stages: ClassVar[tuple[Stage, ...]] = ()

    workdir: Workdir
    source: Source
    given: dict[str, Any]

    @classmethod
    def of(
        cls,
        workdir: str | Path | None,
        edges: str | Path | None,
        nodes: str | Path | None,
        given: dict[str, Any],
    ) -> "ImportRequest":
        """Without `edges`, it is the import that the workdir has."""
        place = Workdir(workdir or DEFAULT_WORKDIR)
        known = Run.load_if_any(place)
        if (
            known
            and (known.source.fingerprint or known.manifest.archives)
            and known.kind is not EDGE_LIST
        ):
            raise RecrawlError(
                f"{place.root} holds {known.kind.contents}. Import into a new --workdir."
            )
        if edges:
            return cls(place, source_named(edges, nodes), given)
        if not (known and known.kind is EDGE_LIST):
            place.refuse_if_taken()
            raise RecrawlError(f"{place.root} has no edge list yet. Name one with --edges FILE.")
        return cls(place, source_of(known.source.path, nodes) if nodes else known.source, given)

    @classmethod
    def repeating(cls, run: Run, given: dict[str, Any]) -> "ImportRequest":
        return cls(run.workdir, run.source, given)

    def is_fulfilled(self, run_id: str) -> bool:
        return self.is_current() and _is_imported(Run.load(self.workdir))

    def is_current(self) -> bool:
        run = Run.load_if_any(self.workdir)
        return (
            run is not None
            and run.record.finished is not None
            and run.source.fingerprint == self.source.fingerprint
            and not history.changes(run.manifest, self.given)
            and IMPORT_GRAPH.holds(run)
        )

    def carry_out(self, worker: Worker, claim: Claim) -> Iterator[Stage]:
        """Runs its one stage itself, as the manifest may name new files only once they are in."""
        workdir = self.workdir
        if not workdir.manifest_file.exists():
            workdir.create()
        claim(workdir.run_lock, False)
        terminal.show_messages(workdir.log_file)
        with workdir.lock():
            run = self._new_run(worker)
            if not workdir.network_file.exists():  # Otherwise a refusal must change nothing.
                run.save_manifest()
            if run.settings.network != NetworkSettings():
                log.warning("An imported graph is kept as given, so network.* has no effect.")
            if not _is_imported(run):
                damage.discard(run, [IMPORT_GRAPH])
                IMPORT_GRAPH.make_or_keep(run)
            run.record.finished = datetime.now(UTC)
            run.save_manifest()
            views.update(run)
        yield from ()

    def _new_run(self, worker: Worker) -> Run:
        known = self.workdir.manifest_if_any()
        if known:
            history.announce_changes(known, self.given)
        record = history.new_run(Worker(worker.id), history.settings_for(known, self.given))
        manifest = known or Manifest.new(self.source)
        manifest.source = self.source
        manifest.runs.append(record)
        return Run.of(self.workdir, manifest)


def _is_imported(run: Run) -> bool:
    return IMPORT_GRAPH.is_done(run) and not IMPORT_GRAPH.damaged(run)
