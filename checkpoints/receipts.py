"""A receipt records what a step's files were made from, and their checksums.

It is issued last, once all the files are in place. From then on the step counts as done for as
long as the receipt *holds*: its basis is what the step would build from today, and its files still
exist. So a kill, a new input, another setting and a corrected algorithm all lead to the same
thing, which is that the step runs again.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.publish import publish_json
from recrawl.checkpoints.versions import read_json_if_sound

VERSION = 3


class Basis(msgspec.Struct, kw_only=True):
    """All that a step's files depend on."""

    logic: dict[str, int] = {}
    """The version of the code that made them, by its name."""
    settings: dict[str, Any] = {}
    """The settings that differ from their defaults, so that a new one outdates nothing."""
    inputs: Any = None
    """A JSON value that stands for what came from outside the workdir."""
    reads: dict[str, str] = {}
    """A fingerprint of each table or file of the workdir that was read. An absent one has ""."""


class Receipt(Basis, kw_only=True):
    version: int
    checksums: dict[str, str] | list[str]
    """Each file's checksum by its path from the receipt. Version 1 has a list, in their order."""
    parent: str | None = None
    """In version 2, the checksum of the network's receipt."""

    def is_for(self, basis: Basis, *, any_logic: bool = False) -> bool:
        return (
            (any_logic or self.logic == basis.logic)
            and self.settings == basis.settings
            and self.inputs == msgspec.json.decode(msgspec.json.encode(basis.inputs))
            and all(self.reads.get(name, "") == value for name, value in basis.reads.items())
        )

    def files(self, path: Path) -> dict[Path, str]:
        """The checksum of each file, given the path of this receipt."""
        sums = self.checksums if isinstance(self.checksums, dict) else {}
        return {Path(os.path.normpath(path.parent / name)): sums[name] for name in sums}

    def knows(self, file: Path) -> bool:
        """Whether the file has the content that one of the files had."""
        sums = self.checksums
        return checksum(file) in (sums.values() if isinstance(sums, dict) else sums)


def load(path: Path) -> Receipt | None:
    return read_json_if_sound(path, Receipt, VERSION)


def issue(path: Path, basis: Basis, files: Iterable[Path]) -> None:
    sums = {os.path.relpath(file, path.parent): checksum(file) for file in files}
    publish_json(path, Receipt(**msgspec.structs.asdict(basis), version=VERSION, checksums=sums))
