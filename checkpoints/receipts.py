"""A receipt says that a stage's files were built from certain inputs."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from checkpoints.checksums import checksum
from checkpoints.publish import publish_json

VERSION = 1


class _Issued(msgspec.Struct):
    version: int
    inputs: Any
    checksums: list[str]


@dataclass(frozen=True)
class Receipt:
    path: Path
    inputs: object
    """Any JSON value: the settings and fingerprints that the outputs depend on."""
    outputs: Sequence[Path] = ()

    def holds(self) -> bool:
        """Whether it was issued for these very inputs, and the outputs are still there."""
        issued = self._issued()
        return (
            issued is not None
            and issued.inputs == msgspec.to_builtins(self.inputs)
            and all(output.exists() for output in self.outputs)
        )

    def damaged(self) -> list[Path]:
        """The outputs that have changed since. This reads them all."""
        issued = self._issued()
        expected = zip(self.outputs, issued.checksums if issued else [], strict=False)
        return [path for path, value in expected if path.exists() and checksum(path) != value]

    def issue(self) -> None:
        publish_json(self.path, _Issued(VERSION, self.inputs, list(map(checksum, self.outputs))))

    def revoke(self) -> None:
        """Call before changing the outputs, so that a half-done rebuild never counts."""
        self.path.unlink(missing_ok=True)

    def _issued(self) -> _Issued | None:
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=_Issued)
        except (FileNotFoundError, msgspec.DecodeError):
            return None


def fingerprint(files: Iterable[Path]) -> str:
    """Of their names, which is enough for sealed files."""
    return hashlib.sha256(msgspec.json.encode(sorted(file.name for file in files))).hexdigest()
