"""A list file as a stream of bytes, of text or of lines."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

import webencodings
from xopen import xopen

from recrawl.errors import RecrawlError

MAX_LINE = 65_536
_CHUNK = 65_536


def digest(path: Path) -> str:
    if not path.exists():
        raise RecrawlError(f"The list {path} does not exist.")
    if not path.is_file():
        raise RecrawlError(f"The list {path} is not a regular file, which resuming needs.")
    status = path.stat()
    return _digest(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache
def _digest(path: Path, _state: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def chunks(path: Path) -> Iterator[bytes]:
    """Decompressed."""
    try:
        with _member(path) if zipfile.is_zipfile(path) else xopen(path, "rb", threads=0) as file:
            yield from iter(partial(file.read, _CHUNK), b"")
    except (RecrawlError, PermissionError):
        raise
    except Exception as error:  # Each decompressor has its own.
        raise RecrawlError(f"{path} is cut short or damaged: {error}") from None


@contextmanager
def _member(path: Path) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if {"[Content_Types].xml", "mimetype"} & set(names):
            raise RecrawlError(f"{path} is a spreadsheet or a document. Save the list as CSV.")
        if len(names) != 1:
            raise RecrawlError(
                f"{path} holds {len(names)} files ({', '.join(names[:8])}). Unpack one of them."
            )
        with archive.open(names[0]) as file:
            yield file


def texts(path: Path, encoding: str) -> Iterator[str]:
    """With "\\n" for each line's end, and U+FFFD for what is not in the encoding."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(newlines.decode, webencodings.iter_decode(chunks(path), encoding)[0])
    yield newlines.decode("", final=True)


def lines(path: Path, encoding: str) -> Iterator[str]:
    """One that is longer than MAX_LINE is cut, but stays longer."""
    rest = ""
    for text in texts(path, encoding):
        *whole, rest = (rest[: MAX_LINE + 1] + text).split("\n")
        yield from whole
    if rest:
        yield rest
