"""Users edit our results, and put files of their own in their place. Neither is ever destroyed.

A file is ours to replace or delete only if the receipt of its stage has its checksum. Any other
is renamed, so that `nodes.csv` becomes `nodes-saved-1.csv`. Damage looks the same as an edit.
"""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from recrawl.checkpoints import receipts
from recrawl.terminal import log


def make_way(receipt: Path, *files: Path, as_folder: bool = False) -> None:
    """Deletes files that belong together, or keeps them all if one of them is not as written."""
    if changed := next((file for file in files if is_changed(receipt, file)), None):
        keep([changed.parent] if as_folder else files, f"{changed} is not as recrawl wrote it")
    for file in files:
        file.unlink(missing_ok=True)


def is_changed(receipt: Path, file: Path) -> bool:
    """An empty file does not count, since it has nothing to lose."""
    if not (file.exists() and file.stat().st_size):
        return False
    return not ((issued := receipts.load(receipt)) and issued.knows(file))


def keep(files: Sequence[Path], reason: str) -> None:
    """Renames those of the files that exist, with one number for all."""

    def saved(file: Path, number: int) -> Path:
        stem, dot, endings = file.name.partition(".")
        return file.with_name(f"{stem}-saved-{number}{dot}{endings}")

    number = next(n for n in count(1) if not any(saved(file, n).exists() for file in files))
    names = [file.rename(saved(file, number)).name for file in files if file.exists()]
    kept = "It is kept" if len(names) == 1 else "It and its companions are kept"
    log.warning("%s. %s as %s.", reason, kept, ", ".join(names))
