"""The record of a workdir: what went in, and each run's dates, settings and software."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from checkpoints.errors import CheckpointError
from checkpoints.publish import publish_json

VERSION = 1


class Source(msgspec.Struct):
    """The input file."""

    path: str
    sha256: list[str]
    """Of each file known to hold the same entries, however saved or ordered."""
    is_sample_web: bool = False
    fingerprint: str | None = None
    """Of the set of entries. Once it is known, the workdir belongs to this input."""
    is_edge_list: bool = False
    """Whether the graph was imported, and not crawled. Another import may replace it."""
    node_file: str | None = None


class RunRecord(msgspec.Struct, kw_only=True):
    id: str
    started: datetime
    finished: datetime | None = None
    workers: int
    shared: bool = False
    """Whether other commands may join it, as they do from other machines."""
    sample: int | None = None
    partial: bool = False
    retry_unreachable: bool = False
    settings: dict[str, Any]
    versions: dict[str, str]


class _Header(msgspec.Struct):
    format: Literal["recrawl-workdir"]
    version: int


class Manifest(_Header):
    source: Source = msgspec.field(name="list")
    runs: list[RunRecord]
    previous: str | None = None
    """The workdir that this one refreshes. Once it has been read, it is no longer needed."""
    previous_fingerprint: str | None = None
    pending: int = 0
    """The URLs left unsettled when a crawl last ended, as after a sample."""
    partial: bool = False
    """Whether the network was built while URLs were pending."""

    @classmethod
    def new(cls, source: Source) -> "Manifest":
        return cls("recrawl-workdir", VERSION, source, [])

    @classmethod
    def load(cls, path: Path) -> "Manifest":
        content = path.read_bytes()
        try:
            version = msgspec.json.decode(content, type=_Header).version
            if version > VERSION:
                raise CheckpointError(
                    f"{path} has format version {version}, and this recrawl reads up to "
                    f"{VERSION}. Upgrade recrawl."
                )
            return msgspec.json.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise CheckpointError(
                f"{path} is damaged or not a recrawl manifest ({error}). "
                "Restore it, or choose another --workdir."
            ) from None

    def save(self, path: Path) -> None:
        publish_json(path, self)
