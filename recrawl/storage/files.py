"""Reads a user's file, which may be compressed, as a stream of bytes, of text or of lines."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

import webencodings
from xopen import xopen

from recrawl.errors import RecrawlError
from recrawl.storage import spreadsheets
from recrawl.terminal import is_unicode

MAX_LINE = 65_536
_CHUNK = 65_536


def digest(path: Path) -> str:
    """Return a list's SHA-256. It is cached for as long as the file stays unchanged."""
    if not is_unicode(str(path)):
        raise RecrawlError(f"The path {path} is not UTF-8, so it cannot be stored. Rename it.")
    if not path.exists():
        raise RecrawlError(f"The list {path} does not exist.")
    if not path.is_file():
        raise RecrawlError(f"The list {path} is not a regular file, which resuming needs.")
    return _digest(path, stamp(path))


def stamp(path: Path) -> str:
    """Return a text that changes if the file is written to, or if another takes its place."""
    status = path.stat()
    return f"{status.st_ino}-{status.st_size}-{status.st_ctime_ns}"


@lru_cache
def _digest(path: Path, _state: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def chunks(path: Path) -> Iterator[bytes]:
    """Yield the file's bytes, decompressed. Of a spreadsheet, yield its cells as text."""
    try:
        if spreadsheets.is_spreadsheet(path):
            yield from spreadsheets.chunks(path)
            return
        with _member(path) if _is_zip(path) else xopen(path, "rb", threads=0) as file:
            yield from iter(partial(file.read, _CHUNK), b"")
    except (RecrawlError, PermissionError):
        raise
    except Exception as error:  # Each decompressor raises errors of its own type.
        raise RecrawlError(f"{path} is cut short or damaged: {error}") from None


def unpacked(path: Path, magic: bytes, copy: Path) -> Path:
    """Return a link to a file that starts with `magic`, or else an unpacked copy.

    DuckDB misreads some paths, and it reads no Parquet file that is compressed as a whole.
    """
    copy.unlink(missing_ok=True)
    with path.open("rb") as file:
        is_packed = file.read(len(magic)) != magic
    if is_packed:
        with copy.open("wb") as file:
            file.writelines(chunks(path))
        return copy
    with suppress(OSError):  # Not every file system has links.
        copy.symlink_to(path.absolute())
        return copy
    return path


def _is_zip(path: Path) -> bool:
    """It looks at the file's start too, so that a cut zip file is not taken for text."""
    with path.open("rb") as file:
        return file.read(4) == b"PK\3\4" or zipfile.is_zipfile(path)


@contextmanager
def _member(path: Path) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if len(names) != 1:
            raise RecrawlError(
                f"{path} holds {len(names)} files ({', '.join(names[:8])}). Unpack one of them."
            )
        with archive.open(names[0]) as file:
            yield file


def texts(path: Path, encoding: str) -> Iterator[str]:
    """Yield the file's text in pieces, with a line feed for every kind of line end.

    A byte order mark overrides `encoding`. Bytes that are not in the encoding become U+FFFD.
    """
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(newlines.decode, webencodings.iter_decode(chunks(path), encoding)[0])
    yield newlines.decode("", final=True)


def lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield the file's lines without their ends.

    To bound memory, a line longer than MAX_LINE may lose some of its text. It stays longer than
    MAX_LINE, so that callers can tell.
    """
    rest = ""
    for text in texts(path, encoding):
        *whole, rest = (rest[: MAX_LINE + 1] + text).split("\n")
        yield from whole
    if rest:
        yield rest
