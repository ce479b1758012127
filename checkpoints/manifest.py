"""The record of a workdir: what went in, and each run's dates, settings and software."""

from collections.abc import Callable
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from recrawl.checkpoints import CheckpointError
from recrawl.checkpoints.publish import publish_json
from recrawl.checkpoints.versions import read_json

VERSION = 3
"""The workdir's version. It rises whenever the last release could misread what is stored."""


class SourceRecord(msgspec.Struct):
    """The input file that the network comes from."""

    kind: str
    """The name of one of the kinds in recrawl/storage/sources.py."""
    path: str
    sha256: list[str]
    """The digest of the file. A release also kept those of earlier files with the same entries."""
    is_sample_web: bool = False
    fingerprint: str | None = None
    """A hash of the set of entries. Once it is known, the workdir belongs to this input."""
    node_file: str | None = None
    layout: dict[str, Any] = {}
    """The flags that say how to read an edge list."""
    stamps: list[str] = []
    """The inode, size and time of the file and the node file, when they were last digested."""
    method: str = ""
    """What a package says of how its network was made."""


class ArchiveFile(msgspec.Struct):
    path: str
    """It may also be a URL, or the name of an index such as commoncrawl:CC-MAIN-2024-22."""
    key: str
    """A hash of its size, its start and its end, or else of that URL."""
    size: int
    modified: int
    is_used: bool = False
    """Whether its captures have been among those that the pages were chosen from."""

    @property
    def is_remote(self) -> bool:
        return not self.path.startswith("/")

    @property
    def is_index(self) -> bool:
        return self.path.startswith(("commoncrawl:", "cdx:"))

    @property
    def is_at_hand(self) -> bool:
        return self.is_remote or Path(self.path).exists()


class Archives(msgspec.Struct):
    """The web archives that the pages come from. The source is then their list, if there is one."""

    pattern: str
    files: list[ArchiveFile] = []
    """It includes the files of earlier patterns, and those deleted since they were read."""
    outcomes: dict[str, int] = {}


class RunRecord(msgspec.Struct, kw_only=True):
    """One start of a command that had work to do."""

    id: str
    started: datetime
    finished: datetime | None = None
    workers: int
    shared: bool = False
    """Whether other commands may join it, as they do from other machines."""
    sample: int | None = None
    partial: bool = False
    retry_unreachable: bool = False
    refetch: str | None = None
    is_idle: bool = False
    """Whether the network was up to date, so that it only recorded a setting."""
    settings: dict[str, Any]
    files: dict[str, str] = {}
    """The SHA-256 of each file or code that a setting names, by the setting."""
    versions: dict[str, str]


class Manifest(msgspec.Struct):
    format: Literal["recrawl-workdir"]
    version: int
    source: SourceRecord = msgspec.field(name="list")
    runs: Annotated[list[RunRecord], msgspec.Meta(min_length=1)]
    previous: str | None = None
    """The workdir that this one refreshes. Once it has been read, it is no longer needed."""
    previous_fingerprint: str | None = None
    previous_network: str | None = None
    """These two tell whether its pages and its network have changed since."""
    previous_run: RunRecord | None = None
    """The last run of that workdir, with whose settings this one's are compared."""
    pending: int = 0
    """The URLs left unsettled when a crawl last ended, as after a sample."""
    unmade_checks: str = ""
    """The checks for which the limits then left no room, in words."""
    partial: bool = False
    """Whether the network was built while URLs were pending."""
    archives: Archives | None = None

    @classmethod
    def new(cls, source: SourceRecord) -> "Manifest":
        return cls("recrawl-workdir", VERSION, source, [])

    @classmethod
    def load(cls, path: Path, upgrade: Callable[[Any], Any]) -> "Manifest":
        try:
            return msgspec.convert(upgrade(read_json(path, dict, VERSION)), cls)
        except msgspec.DecodeError as error:
            raise CheckpointError(
                f"{path} is damaged or not a recrawl manifest ({error}). "
                "Restore it, or choose another --workdir."
            ) from None

    @property
    def finished(self) -> datetime | None:
        """When the work on the network ended, unless the last run has yet to."""
        worked = (it.finished for it in reversed(self.runs) if it.finished and not it.is_idle)
        return self.runs[-1].finished and next(worked, self.runs[-1].finished)

    def unfinished_refetches(self) -> set[str]:
        """The conditions of --refetch in the runs since the last one that finished."""
        records = takewhile(lambda record: not record.finished, reversed(self.runs))
        return {record.refetch for record in records if record.refetch}

    def save(self, path: Path) -> None:
        self.version = VERSION
        publish_json(path, self)
