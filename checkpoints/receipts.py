"""A receipt says that a stage's files were built from certain inputs."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from checkpoints.publish import publish_json

VERSION = 1


@dataclass(frozen=True)
class Receipt:
    path: Path
    inputs: object
    """Any JSON value: the settings and fingerprints that the outputs depend on."""
    outputs: Sequence[Path] = ()

    def holds(self) -> bool:
        """Whether it was issued for these very inputs, and the outputs are still there."""
        try:
            return bool(msgspec.json.decode(self.path.read_bytes()) == self._content())
        except (FileNotFoundError, msgspec.DecodeError):
            return False

    def issue(self) -> None:
        publish_json(self.path, self._content())

    def revoke(self) -> None:
        """Call before changing the outputs, so that a half-done rebuild never counts."""
        self.path.unlink(missing_ok=True)

    def _content(self) -> object:
        inputs = msgspec.to_builtins(self.inputs)
        return {"version": VERSION, "inputs": inputs, "outputs": fingerprint(self.outputs)}


def fingerprint(files: Iterable[Path]) -> str:
    """Of names and sizes, which is enough for files that are never changed in place."""
    listing = sorted((file.name, file.stat().st_size) for file in files)
    return hashlib.sha256(msgspec.json.encode(listing)).hexdigest()
