"""Opens the WARC and ARC files within a user's file: the file itself, or those of a WACZ."""

import gzip
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, NamedTuple, cast

import zstandard
from xopen import xopen

from recrawl.archives.files import is_usual_name
from recrawl.archives.streams import (
    GZIP_START,
    GzipStream,
    PlainStream,
    Stream,
    ZstdStream,
    read_at,
)
from recrawl.errors import RecrawlError
from recrawl.storage import files
from recrawl.web import compression

MAX_GROWTH = 200
"""How many times its own size a file may take when it is unpacked to disk."""

_ZIP_START = b"PK\3\4"
_OTHER_COMPRESSIONS = (b"\xfd7zXZ", b"BZh")
_PLAIN_STARTS = (b"WARC/", b"filedesc:")
_CHUNK, _START = 2**20, 1024
_MAX_DEPTH = 3  # A WACZ may hold further ones.

Opener = Callable[[], IO[bytes]]
OnProgress = Callable[[int], None]


class Member(NamedTuple):
    name: str
    """Within a WACZ file. It is empty for any other."""
    file: IO[bytes]
    reader: type[Stream]
    flaw: str | None = None
    """Why it could not be unpacked to its end."""
    origin: tuple[str, int | None, int | None] | None = None
    """The file, offset and length from which it was fetched, if it is a single record."""

    @property
    def size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def stream(self, on_progress: OnProgress, start: int = 0) -> Stream:
        return self.reader(self.file, start, on_progress)


def members(
    name: str, file: IO[bytes], scratch: Path, on_progress: OnProgress, only: set[str] | None = None
) -> Iterator[Member]:
    """Each is open until the next is asked for. One that no stream reads goes to `scratch`."""
    room = _CHUNK + MAX_GROWTH * file.seek(0, os.SEEK_END)

    def within(outer: Member, depth: int) -> Iterator[Member]:
        for name, opener in _wrapped(outer) if depth < _MAX_DEPTH else [(outer.name, None)]:
            if not opener:
                yield outer
            elif only is None or any(wanted.startswith(name) for wanted in only):
                with _copied(name, opener, scratch, room, on_progress) as inner:
                    yield from within(inner._replace(flaw=inner.flaw or outer.flaw), depth + 1)

    with file:
        yield from within(Member("", file, reader_of(name, file)), 0)


def is_archive(path: Path) -> bool:
    """Checks the start of a file whose name does not say what it is."""
    with path.open("rb") as file:
        if file.read(len(_ZIP_START)) == _ZIP_START or reader_of("", file) is ZstdStream:
            return True
    return next(files.chunks(path), b"").lstrip().startswith((*_PLAIN_STARTS, GZIP_START))


def refuse_unless_archive(path: Path) -> None:
    if is_archive(path):
        return
    if next(files.chunks(path), b"")[257:262] == b"ustar":
        raise RecrawlError(f"{path} is a tar file. Unpack it, and name its folder.")
    raise RecrawlError(
        f"{path} is no web archive. --archives reads WARC, ARC, WACZ and WAT files, and a list of "
        "URLs or a CDX file goes to --urls."
    )


def _wrapped(outer: Member) -> list[tuple[str, Opener | None]]:
    """The files within it, or its own name without an opener if it has the records itself."""
    file = outer.file
    start = read_at(file, _START, 0)
    is_gzipped_twice = compression.gunzip(start, len(GZIP_START))[0] == GZIP_START
    is_for_xopen = start.startswith(_OTHER_COMPRESSIONS) or _has_container_in_zstd(file)
    file.seek(0)
    if is_for_xopen:
        return [(outer.name, lambda: xopen(file, "rb", threads=0))]
    if is_gzipped_twice:
        return [(outer.name, lambda: cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")))]
    if start.startswith(_ZIP_START) and (archive := _zip_file(file)):
        names = (name for name in archive.namelist() if is_usual_name(PurePosixPath(name).name))
        return [(f"{outer.name}/{name}".lstrip("/"), partial(archive.open, name)) for name in names]
    return [(outer.name, None)]


def _has_container_in_zstd(file: IO[bytes]) -> bool:
    file.seek(0)
    with suppress(zstandard.ZstdError):
        start = zstandard.ZstdDecompressor().stream_reader(file, closefd=False).read(4)
        return start.startswith((GZIP_START, _ZIP_START))
    return False


def _zip_file(file: IO[bytes]) -> zipfile.ZipFile | None:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return None


def reader_of(name: str, file: IO[bytes]) -> type[Stream]:
    """The name decides only if the start is damaged. Even a cut WACZ has gzip members to find."""
    start = read_at(file, _START, 0)
    if start.startswith(_PLAIN_STARTS):
        return PlainStream
    if start.startswith((GZIP_START, _ZIP_START)):
        return GzipStream
    if compression.ZSTD_FRAME.match(start) or name.lower().endswith(".zst"):
        return ZstdStream
    return GzipStream if name.lower().endswith(".gz") else PlainStream


@contextmanager
def _copied(
    name: str, opener: Opener, scratch: Path, room: int, on_progress: OnProgress
) -> Iterator[Member]:
    with TemporaryFile(dir=scratch) as copy:
        flaw = None
        for chunk in _chunks(opener):
            on_progress(0)
            if isinstance(chunk, str):
                flaw = chunk
            elif copy.write(chunk) and copy.tell() > room:
                flaw = f"it unpacks to more than {MAX_GROWTH} times its size"
                break
        copy.flush()
        yield Member(name, copy, reader_of(name, copy), flaw)


def _chunks(opener: Opener) -> Iterator[bytes | str]:
    """The last is a text, if there is a fault."""
    try:
        with opener() as file:
            yield from iter(partial(file.read, _CHUNK // 16), b"")
    except Exception as error:  # Each decompressor raises errors of its own type.
        yield f"it cannot be unpacked ({error})"
