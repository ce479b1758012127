"""WARC files of a lane's answers.

A file grows in the round's folder, a whole gzip member at a time, and is moved to warc/ when it is
closed. So warc/ never holds a torn record.
"""

import io
import os
import re
import shutil
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import IO, Any

from recrawl.checkpoints.publish import publish
from recrawl.storage import Workdir
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response

FILE_BYTES = 10**9  # As ISO 28500 recommends.

_SUFFIX = ".warc.gz"
_NAME = re.compile(r"recrawl-[0-9a-f-]+\.warc\.gz")
# curl has undone these, so a reader must not undo them again.
_UNDONE = re.compile(r"^(?=(content-encoding|transfer-encoding|content-length)\s*:)", re.I | re.M)
_CUT_BY = {Detail.SIZE_LIMIT: "length", Detail.TIMEOUT: "time", Detail.BAD_ENCODING: "unspecified"}


class WarcWriter:
    def __init__(self, workdir: Workdir, folder: Path, name: str) -> None:
        self._workdir = workdir
        self._paths = (folder / f"recrawl-{name}-{number:04}{_SUFFIX}" for number in count(1))
        self._file: IO[bytes] | None = None

    def add(self, url: str, response: Response, now: float, purpose: str | None = None) -> None:
        """Writes a record, and notes in the response where it is.

        The purpose keeps a reader of the archive from taking the answer for the URL's own.
        """
        headers = {"WARC-Date": f"{datetime.fromtimestamp(now, UTC):%Y-%m-%dT%H:%M:%SZ}"}
        if purpose:
            headers["Recrawl-Purpose"] = purpose
        if response.address:
            headers["WARC-IP-Address"] = response.address
        if response.error:
            headers["WARC-Truncated"] = _CUT_BY.get(response.error, "disconnect")
        file = self._file or self._open()
        record = _writer(file).create_warc_record(
            url,
            "response",
            io.BytesIO(response.body),
            len(response.body),
            warc_headers_dict=headers,
            http_headers=_Head(response),
        )
        offset = file.tell()
        self._write(file, record)
        response.record = Path(file.name).name, offset, file.tell() - offset
        if file.tell() >= FILE_BYTES:
            self.close()

    def sync(self) -> None:
        if self._file:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        if file := self._file:
            self._file = None
            file.close()
            _publish(self._workdir, Path(file.name))

    def _open(self) -> IO[bytes]:
        path = next(self._paths)
        file = path.open("xb")
        about = {"software": f"recrawl/{version('recrawl')}", "robots": "obey"}
        self._write(file, _writer(file).create_warcinfo_record(path.name, about))
        return file

    def _write(self, file: IO[bytes], record: object) -> None:
        self._file = None  # If the disk fills, the torn file is left to `recover`.
        _writer(file).write_record(record)
        file.flush()  # Ahead of the page's row.
        self._file = file


class _Head:
    """Stands in for warcio's parsed headers, which would write some bytes in another way."""

    def __init__(self, response: Response) -> None:
        head = _UNDONE.sub("X-Crawler-", response.head.strip("\r\n"))
        head = re.sub(r"\A\s*HTTP/[23]\S*", "HTTP/1.1", head)  # The only form that readers know.
        length = f"\r\nContent-Length: {len(response.body)}\r\n\r\n"
        self.headers_buff = (head + length).encode("latin-1")

    def compute_headers_buffer(self, _filter: object) -> None:
        """It is computed already."""


def recover(workdir: Workdir, scratch: Path) -> None:
    """Keep the whole records of what stopped lanes left behind. One may still be writing."""
    for path in [path for folder in workdir.round_folders() for path in files_in(folder)]:
        copy = Path(shutil.copyfile(path, scratch / path.name))
        os.truncate(copy, size := whole_size(copy))
        # An old copy of a file that has since been closed must not take its place.
        published = workdir.warcs / path.name
        if size > (published.stat().st_size if published.exists() else 0):
            _publish(workdir, copy)
        path.unlink()


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _NAME.fullmatch(path.name))


def whole_size(path: Path, start: int = 0) -> int:
    """Where the file's last whole record ends. One is known to end at `start`."""
    member, whole = zlib.decompressobj(wbits=31), start
    with path.open("rb") as file, suppress(zlib.error):
        file.seek(start)
        while chunk := file.read(2**14):
            member.decompress(chunk)
            while member.eof:
                rest = member.unused_data
                member, whole = zlib.decompressobj(wbits=31), file.tell() - len(rest)
                member.decompress(rest)
    return whole


def _publish(workdir: Workdir, path: Path) -> None:
    workdir.warcs.mkdir(exist_ok=True)
    publish(path, workdir.warcs / path.name)


def _writer(file: IO[bytes]) -> Any:
    from warcio.warcwriter import WARCWriter  # Only a crawl that archives pays for the import.

    return WARCWriter(file, gzip=True)
