"""What index/ holds. Replacing index.json is what publishes a new index."""

from pathlib import Path

import msgspec

from recrawl.errors import RecrawlError
from recrawl.storage import Run, Workdir

VERSION = 1


class Catalog(msgspec.Struct, kw_only=True):
    version: int = VERSION
    folder: str
    shards: int
    languages: list[str]
    pages: dict[str, int]
    """The number of pages that are indexed, by language."""
    left_out: dict[str, int]
    """The number of pages in each language that search.languages does not name."""
    media: dict[str, int]
    copies: int
    named_copies: int = 0
    """Those of the copies that some result has among its `duplicates`."""
    noindex: int
    no_nodes: int
    """Pages that the network's settings drop."""

    @classmethod
    def of(cls, workdir: Workdir) -> "Catalog | None":
        """Returns None if there is no index of this version, which is then built anew."""
        try:
            catalog = msgspec.json.decode(file(workdir).read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        return catalog if catalog.version == VERSION else None

    def folders(self, workdir: Workdir) -> list[Path]:
        """The folder of each shard."""
        return [workdir.index / self.folder / str(shard) for shard in range(self.shards)]


class Shown(msgspec.Struct, kw_only=True):
    """What is stored for a result, beside its text."""

    url: str
    title: str
    type: str
    language: str | None
    last_modified: str | None
    id: int | None
    pagerank: float
    copies: int
    duplicates: list[str] = []
    """The URLs of its other copies, up to a hundred."""
    referrers: list[str]
    """For audio and video, all pages that refer to it."""


def file(workdir: Workdir) -> Path:
    return workdir.index / "index.json"


def require_text(run: Run) -> None:
    if not run.kind.has_pages:
        raise RecrawlError(
            f"{run.workdir.root} holds {run.kind.contents}, which has no text to search."
        )
    if not run.settings.crawl.store_text and run.manifest.archives:
        raise RecrawlError(
            f"{run.workdir.root} has no text. Build it again with --crawl-store-text true, "
            "which reads the archives again."
        )
    if not run.settings.crawl.store_text:
        raise RecrawlError(
            f"The crawl in {run.workdir.root} kept no text. Turn on crawl.store_text: crawl into a "
            "new --workdir with --crawl-store-text true."
        )
