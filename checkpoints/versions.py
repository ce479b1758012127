"""Every stored format carries its version, and a file from a later release is never misread."""

from pathlib import Path
from typing import TypeVar

import msgspec

from recrawl.checkpoints import CheckpointError

T = TypeVar("T")


class _Header(msgspec.Struct):
    version: int


def check_version(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise CheckpointError(
            f"{path} has format version {found}, and this recrawl reads up to {newest}. "
            "Upgrade recrawl."
        )


def read_json(path: Path, kind: type[T], newest: int) -> T:
    """Reads a JSON object. Its `version` is checked first, as the rest may have another form."""
    content = path.read_bytes().decode(errors="replace")
    check_version(path, msgspec.json.decode(content, type=_Header).version, newest)
    return msgspec.json.decode(content, type=kind)


def read_json_if_sound(path: Path, kind: type[T], newest: int) -> T | None:
    """The same for a file that is made anew if it is missing or damaged."""
    try:
        return read_json(path, kind, newest)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
