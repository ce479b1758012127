"""Finds the files that --archives names, and tells which of them a workdir has not seen."""

import filecmp
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.errors import RecrawlError
from recrawl.settings import syntax
from recrawl.storage import Run
from recrawl.storage.files import digest
from recrawl.terminal import is_unicode

# Heritrix adds .open to a file that it has not closed, and a second download gets a number.
_USUAL_NAME = re.compile(
    r"[^.].*\.(warc|arc|wat|wacz)(\.(gz|zst|xz|bz2|open|[0-9]+)| ?\([0-9]+\))*", re.IGNORECASE
)
_SAMPLE = 2**16
_CRAWL = re.compile(r"commoncrawl(?::(CC-[\w-]+)|:.*)?", re.IGNORECASE)
_WAYBACK = "cdx:https://web.archive.org/cdx/search/cdx"


class Found(NamedTuple):
    archives: list[Path]
    others: list[Path]
    """The files beside them, which have other names."""
    remote: Sequence[ArchiveFile] = ()

    @property
    def paths(self) -> set[str]:
        return {*map(str, self.archives), *(file.path for file in self.remote)}


def is_usual_name(name: str) -> bool:
    return _USUAL_NAME.fullmatch(name) is not None


def absolute(text: str) -> str:
    """The path or pattern, in a form that means the same in any directory."""
    if is_url(text):
        return _checked(text)
    if (path := Path(text).expanduser()).exists():
        return str(path.absolute())
    if text.lower() == "wayback":
        return _WAYBACK
    if text.startswith("cdx:"):
        return f"cdx:{_checked(text.removeprefix('cdx:')).rstrip('/')}"
    if not (crawl := _CRAWL.fullmatch(text)):
        return str(Path(glob.escape(str(Path.cwd()))) / path)
    if not crawl[1]:
        raise RecrawlError("--archives needs a crawl's name, as in commoncrawl:CC-MAIN-2024-22.")
    return f"commoncrawl:{crawl[1].upper()}"


def _checked(url: str) -> str:
    try:
        return syntax.archive_url(url)
    except ValueError as expected:
        raise RecrawlError(f"--archives must be {expected}.") from None


def is_url(text: str) -> bool:
    return re.match(r"[a-z][a-z0-9]+:/", text, re.IGNORECASE) is not None


def indexes(run: Run) -> list[str]:
    assert run.manifest.archives
    return [file.path for file in run.manifest.archives.files if file.is_index]


def find(pattern: str) -> Found:
    """A file is taken whatever its name. A folder or a pattern may hold other files too."""
    matches = [Path(pattern)] if Path(pattern).exists() else [*map(Path, _matches(pattern))]
    everything = {file for match in matches for file in _below(match)}
    usual = {file for file in everything if is_usual_name(file.name)}
    found = sorted(usual or (match for match in matches if not match.is_dir()))
    for file in found:
        if not is_unicode(str(file)):
            raise RecrawlError(f"The path {file} is not UTF-8, so it cannot be stored. Rename it.")
        if not file.is_file():
            raise RecrawlError(f"The archive {file} is not a regular file, which resuming needs.")
    return Found(found, sorted(f for f in everything - {*found} if not f.name.startswith(".")))


def _matches(pattern: str) -> list[str]:
    return glob.glob(pattern, recursive=True)  # noqa: PTH207  pathlib takes no absolute pattern.


def _below(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    seen = set()
    for folder, inner, names in os.walk(path, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # A link has led back to it.
            inner.clear()
            continue
        seen.add(real)
        yield from (Path(folder, name) for name in names)


def _raise(error: OSError) -> None:
    raise error


def merged(known: Iterable[ArchiveFile], found: Found) -> list[ArchiveFile]:
    """The known files and the new ones. A file that has grown takes its own place.

    A file is known by its content, so one that has been moved or copied is not a new one.
    """
    by_path = {file.path: file for file in map(_unless_replaced, known)}
    paths, new = found.paths, []
    for file in found.remote:
        if not (old := by_path.get(file.path)) or old.modified != file.modified:
            by_path[file.path] = file
    for path in found.archives:
        status, old = path.stat(), by_path.get(str(path))
        if not old or (old.size, old.modified) != (status.st_size, status.st_mtime_ns):
            by_path.pop(str(path), None)
            key = _key(path, status.st_size)
            new.append(ArchiveFile(str(path), key, status.st_size, status.st_mtime_ns))
    by_key = {file.key: file for file in by_path.values()}
    for file in new:
        if (twin := by_key.get(file.key)) and _differ(twin.path, file.path):
            file.key = digest(Path(file.path))[: len(file.key)]
        if not (twin := by_key.get(file.key)) or twin.path not in paths:
            file.is_used = bool(twin and twin.is_used)
            by_key[file.key] = file
    return sorted(by_key.values(), key=lambda file: file.path)


def _unless_replaced(file: ArchiveFile) -> ArchiveFile:
    """If a file with other bytes has taken its name, it gets a path at which it counts as gone."""
    if file.is_remote or not (path := Path(file.path)).is_file():
        return file
    status = path.stat()
    is_untouched = (file.size, file.modified) == (status.st_size, status.st_mtime_ns)
    if is_untouched or _key(path, file.size) == file.key:
        return file
    return replace(file, path=f"{path} (replaced, {file.key[:8]})")


def _differ(known: str, new: str) -> bool:
    """Whether two files with one key differ, as a broken download does from a sound one."""
    return Path(known).exists() and not filecmp.cmp(known, new, shallow=False)


def _key(path: Path, size: int) -> str:
    """Hashes both ends of the first `size` bytes. All would take hours, and records have IDs."""
    with path.open("rb") as file:
        most = min(size, _SAMPLE)
        start, end = (os.pread(file.fileno(), most, at) for at in (0, size - most))
        return xxh3_128_hexdigest(b"%d %b%b" % (size, start, end))
