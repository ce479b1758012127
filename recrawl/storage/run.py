"""A workdir together with its manifest, which is read once and then handed on."""

from dataclasses import dataclass, replace
from typing import Any

from recrawl.checkpoints.locks import is_locked
from recrawl.checkpoints.manifest import Manifest, RunRecord, SourceRecord
from recrawl.errors import RecrawlError
from recrawl.settings import Settings
from recrawl.storage import copies
from recrawl.storage.sources import KINDS, SourceKind
from recrawl.storage.workdir import Workdir


@dataclass(frozen=True)
class Run:
    """The latest run of a workdir. To change the manifest, load it under the workdir's lock."""

    workdir: Workdir
    manifest: Manifest
    settings: Settings
    kind: SourceKind

    @classmethod
    def load(cls, workdir: Workdir) -> "Run":
        copies.refuse_other_marks(workdir, manifest := workdir.manifest())
        return cls.of(workdir, manifest)

    @classmethod
    def load_if_any(cls, workdir: Workdir) -> "Run | None":
        return cls.load(workdir) if workdir.manifest_file.exists() else None

    @classmethod
    def of(cls, workdir: Workdir, manifest: Manifest) -> "Run":
        if (name := manifest.source.kind) not in KINDS:
            raise RecrawlError(
                f"{workdir.root} was made from a source of the kind {name!r}, which this recrawl "
                "does not know. Upgrade recrawl."
            )
        return cls(workdir, manifest, Settings.of(manifest.runs[-1].settings), KINDS[name])

    @property
    def record(self) -> RunRecord:
        return self.manifest.runs[-1]

    @property
    def source(self) -> SourceRecord:
        return self.manifest.source

    @property
    def is_bound(self) -> bool:
        """Until it has something to lose, a workdir may be taken over by any other source."""
        if self.kind.has_pages:
            return bool(self.source.fingerprint or self.manifest.archives)
        return self.workdir.network_file.exists() or bool(self.workdir.parts("edges"))

    def running(self) -> str | None:
        """The ID of the run that is going on. While it starts, the manifest does not have it."""
        if self.record.finished or not is_locked(self.workdir.run_lock):
            return None
        file = self.workdir.run_id_file
        return file.read_text("utf-8") if file.exists() else ""

    def with_crawl_settings(self, **values: Any) -> "Run":
        """A copy with other values for this process. The manifest keeps its own."""
        crawl = replace(self.settings.crawl, **values)
        return replace(self, settings=replace(self.settings, crawl=crawl))

    def save_manifest(self) -> None:
        self.manifest.save(self.workdir.manifest_file)
        self.workdir.checkpoints.mkdir(exist_ok=True)
        if self.kind.has_pages and self.is_bound:
            copies.mark(self.workdir, self.manifest)
