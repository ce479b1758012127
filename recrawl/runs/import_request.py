"""A request to import a graph, held against what the workdir already is."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from checkpoints.manifest import Manifest, Source
from recrawl import terminal
from recrawl.errors import RecrawlError
from recrawl.graph.exchange import importing
from recrawl.runs import history
from recrawl.runs.history import Worker
from recrawl.settings import NetworkSettings, Settings
from recrawl.storage import views
from recrawl.storage.files import digest
from recrawl.storage.workdir import DEFAULT_WORKDIR, Workdir

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportRequest:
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
        known = place.manifest_if_any()
        if known and known.source.fingerprint and not known.source.is_edge_list:
            raise RecrawlError(f"{place.root} holds a crawl. Import into a new --workdir.")
        if edges:
            return cls(place, _source(edges, nodes), given)
        if not (known and known.source.is_edge_list):
            raise RecrawlError(f"{place.root} has no edge list yet. Name one with --edges FILE.")
        return cls(place, _source(known.source.path, nodes) if nodes else known.source, given)

    def is_fulfilled(self, run_id: str) -> bool:
        manifest = self.workdir.manifest_if_any()
        return (
            manifest is not None
            and manifest.runs[-1].finished is not None
            and manifest.source.fingerprint == self.source.fingerprint
            and not history.changes(manifest, self.given)
            and self._is_imported(self.workdir.settings())
            and self.workdir.views_receipt().holds()
        )

    def carry_out(self, worker: Worker, claim: Callable[[Path, bool], None]) -> None:
        """`claim` locks a file for as long as the worker lives."""
        workdir = self.workdir
        if not workdir.manifest_file.exists():
            workdir.create()
        claim(workdir.run_lock, False)
        terminal.show_messages(workdir.log_file)
        with workdir.lock():
            known = workdir.manifest_if_any()
            run = history.new_run(worker, history.settings_for(known, self.given))
            manifest, settings = known or Manifest.new(self.source), Settings.of(run.settings)
            if known:
                history.announce_changes(known, self.given)
            manifest.source = self.source
            manifest.runs.append(run)
            if not workdir.network_file.exists():  # Otherwise a refusal must change nothing.
                manifest.save(workdir.manifest_file)
            if settings.network != NetworkSettings():
                log.warning("An imported graph is kept as given, so network.* has no effect.")
            if not self._is_imported(settings):
                self._refuse_changed_files()
                importing.import_graph(workdir, self.source, settings)
            run.finished = datetime.now(UTC)
            manifest.save(workdir.manifest_file)
            views.update(workdir)

    def _is_imported(self, settings: Settings) -> bool:
        receipt = importing.receipt(self.workdir, self.source, settings)
        return receipt.holds() and not receipt.damaged()

    def _refuse_changed_files(self) -> None:
        source = self.source
        if _source(source.path, source.node_file).fingerprint != source.fingerprint:
            raise RecrawlError(
                f"The network must be imported again, but {source.path} or its node file has "
                "changed. Name them to ImportNetwork with --edges and --nodes."
            )


def _source(edges: str | Path, nodes: str | Path | None) -> Source:
    paths = [Path(path).expanduser().absolute() for path in (edges, nodes) if path]
    digests = [digest(path) for path in paths]
    return Source(
        str(paths[0]),
        digests[:1],
        fingerprint="-".join(digests),
        is_edge_list=True,
        node_file=str(paths[1]) if nodes else None,
    )
