"""A receipt records what a stage's files were built from.

A stage issues its receipt last, once all its files are in place. From then on it counts as done
for as long as the receipt *holds*: its basis is what the stage would build from today, and its
files still exist. So a kill, a new input, another setting and a corrected algorithm all lead to
the same thing, which is that the stage runs again.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.publish import publish_json
from recrawl.checkpoints.versions import read_json

VERSION = 2


class Basis(msgspec.Struct, kw_only=True):
    """All that a stage's files depend on."""

    logic: dict[str, int] = {}
    """The version of the code that made them, and of the code that made their inputs, by stage."""
    inputs: Any = None
    """Any JSON value, such as the fingerprints of other files."""
    settings: dict[str, Any] = {}
    """Only those that differ from their defaults, so that a new setting outdates nothing."""


class _Issued(Basis, kw_only=True):
    version: int
    checksums: dict[str, str] | list[str]
    """By path from the receipt. Version 1 has a list, in the order of the outputs."""
    parent: str | None = None


@dataclass(frozen=True)
class Receipt:
    path: Path
    basis: Basis
    outputs: Sequence[Path] = ()
    from_version_1: Callable[[Any], Basis] | None = None
    """Works out the basis from the `inputs` of version 1, which had no other field for it."""
    optional_outputs: Sequence[Path] = ()
    """Those of these that exist when it is issued count as outputs from then on."""
    parent: Path | None = None
    """Another receipt. This one holds only for as long as that one stays the same."""

    @property
    def is_issued(self) -> bool:
        return self._issued() is not None

    @property
    def is_orphan(self) -> bool:
        """Whether it was issued under another parent, as when one copy is laid over another."""
        issued = self._issued()
        return issued is not None and issued.parent not in (None, self._parent_checksum())

    def holds(self, *, any_logic: bool = False, any_inputs: bool = False) -> bool:
        """Whether it was issued for this very basis, and the outputs are still there."""
        issued = self._basis_of(found := self._issued())
        return (
            issued is not None
            and (any_logic or issued.logic == self.basis.logic)
            and (any_inputs or issued.inputs == msgspec.to_builtins(self.basis.inputs))
            and issued.settings == self.basis.settings
            and all(output.exists() for output in (*self.outputs, *self._named(found)))
            and not (self.parent and self.is_orphan)
        )

    def has_other_inputs(self) -> bool:
        issued = self._basis_of(self._issued())
        return issued is not None and issued.inputs != msgspec.to_builtins(self.basis.inputs)

    def changed_settings(self) -> list[str]:
        """Those that have other values than when it was issued, if it was."""
        issued, now = self._basis_of(self._issued()), self.basis.settings
        then = issued.settings if issued else now
        return sorted(key for key in then | now if (key, then.get(key)) not in now.items())

    def missing(self) -> list[Path]:
        """The outputs that have gone since it was issued."""
        return [path for path in self._named(self._issued()) if not path.exists()]

    def damaged(self) -> list[Path]:
        """The outputs that have changed since it was issued. This reads them all."""
        known = self._checksums(self._issued()).items()
        return [path for path, value in known if path.exists() and checksum(path) != value]

    def knows(self, path: Path) -> bool:
        """Whether the file has the content of one of the outputs when it was issued."""
        sums = issued.checksums if (issued := self._issued()) else []
        return checksum(path) in (sums.values() if isinstance(sums, dict) else sums)

    def issue(self) -> None:
        files = [*self.outputs, *filter(Path.exists, self.optional_outputs)]
        issued = _Issued(
            **msgspec.structs.asdict(self.basis),
            version=VERSION,
            checksums={self._name(path): checksum(path) for path in files},
            parent=self._parent_checksum(),
        )
        publish_json(self.path, issued)

    def revoke(self) -> None:
        """Call before changing the outputs, so that a half-done rebuild never counts."""
        self.path.unlink(missing_ok=True)

    def _basis_of(self, issued: _Issued | None) -> Basis | None:
        if issued and issued.version == 1:
            return self.from_version_1(issued.inputs) if self.from_version_1 else None
        return issued

    def _checksums(self, issued: _Issued | None) -> dict[Path, str]:
        sums = issued.checksums if issued else {}
        if isinstance(sums, list):
            is_whole = len(sums) == len(self.outputs)
            return dict(zip(self.outputs, sums, strict=True)) if is_whole else {}
        names = {path: self._name(path) for path in (*self.outputs, *self.optional_outputs)}
        return {path: sums[name] for path, name in names.items() if name in sums}

    def _named(self, issued: _Issued | None) -> list[Path]:
        if not (issued and isinstance(issued.checksums, dict)):
            return list(self._checksums(issued))
        return [Path(os.path.normpath(self.path.parent / name)) for name in issued.checksums]

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self.path.parent)

    def _parent_checksum(self) -> str | None:
        return checksum(self.parent) if self.parent and self.parent.exists() else None

    def _issued(self) -> _Issued | None:
        try:
            return read_json(self.path, _Issued, VERSION)
        except (FileNotFoundError, msgspec.DecodeError):
            return None


def fingerprint(files: Iterable[Path]) -> str:
    """Hashes only the files' names, which is enough for sealed files: a name has the checksum."""
    return hashlib.sha256(msgspec.json.encode(sorted(file.name for file in files))).hexdigest()
