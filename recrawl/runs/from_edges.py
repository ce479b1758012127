"""An edge list as the source of a network. A later import may replace it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import structs

from recrawl.checkpoints.manifest import Manifest, SourceRecord
from recrawl.errors import RecrawlError
from recrawl.exchange.importing import IMPORT_GRAPH
from recrawl.exchange.sources import source_named, source_of
from recrawl.runs import history
from recrawl.runs.request import Request, Source
from recrawl.settings import NetworkSettings, Settings
from recrawl.sites.reading import READ_SITES
from recrawl.sites.stage import BUILD_SITES
from recrawl.storage import Run
from recrawl.storage.sources import EDGE_LIST
from recrawl.terminal import log


@dataclass(frozen=True)
class EdgeSource(Source):
    kind, advice = EDGE_LIST, "Import into a new --workdir."
    stages = (IMPORT_GRAPH, READ_SITES, BUILD_SITES)

    edges: str | Path | None = None
    nodes: str | Path | None = None
    layout: dict[str, Any] = field(default_factory=dict)

    def check(self, request: Request, known: Manifest | None, chosen: Settings) -> None:
        if not (self.edges or known):
            request.workdir.refuse_if_taken()
            raise RecrawlError(
                f"{request.workdir.root} has no edge list yet. Name one with --edges FILE."
            )
        self._record(known)
        if chosen.network != NetworkSettings():
            log.warning("An imported graph is kept as given, so network.* has no effect.")

    def differences(self, request: Request, manifest: Manifest) -> Iterator[str]:
        if self._record(manifest).fingerprint != manifest.source.fingerprint:
            yield "other edges"

    def admit(self, request: Request, last: Run | None) -> Manifest:
        if not last:
            return Manifest.new(self._record(None))
        return structs.replace(last.manifest, source=self._record(last.manifest))

    def prepare(self, request: Request, run: Run, last: Run | None, edited: list[str]) -> None:
        """Runs its first stage now, since the manifest may name new files only once they are in."""
        if not run.is_bound:
            run.save_manifest()
        if not IMPORT_GRAPH.is_done(run):
            IMPORT_GRAPH.perform(run)

    def _record(self, known: Manifest | None) -> SourceRecord:
        stored = known.source if known else None
        if self.edges:
            is_read = stored and history.has_read(stored, self.edges, self.nodes)
            if stored and is_read and stored.layout == self.layout:
                return stored
            return source_named(self.edges, self.nodes, self.layout)
        assert stored
        if not (self.nodes or self.layout):
            return stored
        return source_of(stored.path, self.nodes or stored.node_file, stored.layout | self.layout)
