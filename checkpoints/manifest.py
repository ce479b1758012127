"""The record of a workdir: what went in, and each run's dates, settings and software."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from recrawl.checkpoints.errors import CheckpointError
from recrawl.checkpoints.publish import publish_json
from recrawl.checkpoints.versions import read_json

VERSION = 3
"""Of the workdir as a whole. It rises whenever the last release could misread what is stored."""


class Source(msgspec.Struct):
    """The input file that the network comes from."""

    kind: str
    """The name of one of the kinds in recrawl/storage/sources.py."""
    path: str
    sha256: list[str]
    """The digest of each file that is known to hold the same entries, however saved or ordered."""
    is_sample_web: bool = False
    fingerprint: str | None = None
    """A hash of the set of entries. Once it is known, the workdir belongs to this input."""
    node_file: str | None = None
    stamps: list[str] = []
    """The inode, size and time of the file and the node file, when they were last digested."""


class ArchiveFile(msgspec.Struct):
    path: str
    key: str
    """A hash of its size, its start and its end."""
    size: int
    modified: int
    is_used: bool = False
    """Whether its captures have been among those that the pages were chosen from."""


class Archives(msgspec.Struct):
    """The web archives that the pages come from. The source is then their list, if there is one."""

    pattern: str
    files: list[ArchiveFile] = []
    """Also those of earlier patterns, and those that have been deleted since they were read."""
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
    settings: dict[str, Any]
    files: dict[str, str] = {}
    """The SHA-256 of each file or code that a setting names, by the setting."""
    versions: dict[str, str]


class Manifest(msgspec.Struct):
    format: Literal["recrawl-workdir"]
    version: int
    source: Source = msgspec.field(name="list")
    runs: Annotated[list[RunRecord], msgspec.Meta(min_length=1)]
    previous: str | None = None
    """The workdir that this one refreshes. Once it has been read, it is no longer needed."""
    previous_fingerprint: str | None = None
    previous_run: RunRecord | None = None
    """The last run of that workdir, with whose settings this one's are compared."""
    pending: int = 0
    """The URLs left unsettled when a crawl last ended, as after a sample."""
    partial: bool = False
    """Whether the network was built while URLs were pending."""
    archives: Archives | None = None

    @classmethod
    def new(cls, source: Source) -> "Manifest":
        return cls("recrawl-workdir", VERSION, source, [])

    @classmethod
    def load(cls, path: Path) -> "Manifest":
        try:
            content = read_json(path, dict, VERSION)
            if content["version"] == 1 and isinstance(source := content.get("list"), dict):
                source["kind"] = "edges" if source.get("is_edge_list") else "list"
            return msgspec.convert(content, cls)
        except msgspec.DecodeError as error:
            raise CheckpointError(
                f"{path} is damaged or not a recrawl manifest ({error}). "
                "Restore it, or choose another --workdir."
            ) from None

    def save(self, path: Path) -> None:
        self.version = VERSION
        publish_json(path, self)
