"""A workdir together with its manifest, which is read once and then handed on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from checkpoints.manifest import Manifest, RunRecord, Source
from recrawl.errors import RecrawlError
from recrawl.settings import Settings
from recrawl.storage.files import stamp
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
        return cls.of(workdir, workdir.manifest())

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
    def source(self) -> Source:
        return self.manifest.source

    def has_read(self, path: str | Path | None, node_file: str | Path | None = None) -> bool:
        """Whether these are the source's files, and unchanged. Neither is read.

        It may say no where their digests would say yes. Files that are gone count as unchanged,
        since the workdir has their content.
        """
        source = self.source
        named = [Path(file).expanduser().absolute() for file in (path, node_file) if file]
        if not path or [*map(str, named)] != [*filter(None, (source.path, source.node_file))]:
            return False
        return [stamp(file) for file in named if file.exists()] in ([], source.stamps)

    def with_crawl_settings(self, **values: Any) -> "Run":
        """A copy with other values for this process. The manifest keeps its own."""
        crawl = replace(self.settings.crawl, **values)
        return replace(self, settings=replace(self.settings, crawl=crawl))

    def save_manifest(self) -> None:
        self.manifest.save(self.workdir.manifest_file)
