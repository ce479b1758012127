"""A list file as a stream of lines, each judged."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import webencodings
import zstandard

from recrawl.errors import RecrawlError
from recrawl.web.urls import canonical
from schemas.tables import RejectedLine

MAX_LINE = 65_536
_CHUNK = 65_536
_KEPT_TEXT = 500
_CREDENTIALS = re.compile(r"(?<=//)[^/]*@")

IGNORED = ("blank", "comment")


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


def entries(path: Path) -> Iterator[str | RejectedLine]:
    """For each line, its canonical URL or why it has none."""
    for number, line in enumerate(_lines(path), start=1):
        text = line.strip().lstrip("\ufeff")  # Lists that were joined keep their BOMs.
        if len(line) > MAX_LINE:
            reason = "too_long"
        elif not text:
            reason = "blank"
        elif text[0] == "#":
            reason = "comment"
        elif "\ufffd" in text:
            reason = "not_unicode"
        elif "\t" in text:  # The URL parser would drop the tab and join the columns.
            reason = "several_columns"
        elif isinstance(url := canonical(text), str):
            yield url
            continue
        else:
            reason = url.value
        yield RejectedLine(number, _CREDENTIALS.sub("", text[:_KEPT_TEXT]), reason)


def _lines(path: Path) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest = ""
    try:
        for text in webencodings.iter_decode(_chunks(path), "utf-8")[0]:
            *lines, rest = (rest[: MAX_LINE + 1] + newlines.decode(text)).split("\n")
            yield from lines
    except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError) as error:
        raise RecrawlError(f"The list {path} is cut short or damaged: {error}") from None
    if rest := rest + newlines.decode("", final=True):
        yield rest


def _chunks(path: Path) -> Iterator[bytes]:
    suffix = path.suffix.lower()
    with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
        chunks = iter(partial(file.read, _CHUNK), b"")
        yield from _zstd_frames(chunks) if suffix == ".zst" else chunks


def _zstd_frames(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """zstandard's own reader takes a cut file for a whole one, which would lose URLs unseen."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
    frame = None
    for chunk in chunks:
        while chunk:
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(chunk)
            chunk, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise EOFError("it ends inside a zstd frame")
