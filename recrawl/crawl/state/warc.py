"""WARC files of a lane's answers.

A file grows in the round's folder, a whole gzip member at a time, and is moved to warc/ when it is
closed. So warc/ never holds a torn record.
"""

import io
import os
import re
import zlib
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import IO, Any

from checkpoints.publish import publish
from recrawl.storage.workdir import Workdir
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response

FILE_BYTES = 10**9  # As ISO 28500 recommends.

_SUFFIX = ".warc.gz"
# curl has undone these, so a reader must not undo them again.
_UNDONE = re.compile(r"^(?=(content-encoding|transfer-encoding|content-length)\s*:)", re.I | re.M)
_CUT_BY = {Detail.SIZE_LIMIT: "length", Detail.TIMEOUT: "time"}


class WarcWriter:
    def __init__(self, workdir: Workdir, folder: Path, name: str) -> None:
        self._workdir = workdir
        self._paths = (folder / f"recrawl-{name}-{number:04}{_SUFFIX}" for number in count(1))
        self._file: IO[bytes] | None = None

    def add(self, url: str, response: Response, now: float) -> None:
        head = _UNDONE.sub("X-Crawler-", response.head.strip())
        head = re.sub(r"\AHTTP/[23]\S*", "HTTP/1.1", head)  # The only form that readers know.
        block = f"{head}\r\nContent-Length: {len(response.body)}\r\n\r\n".encode("latin-1")
        block += response.body
        headers = {"WARC-Date": f"{datetime.fromtimestamp(now, UTC):%Y-%m-%dT%H:%M:%SZ}"}
        if response.address:
            headers["WARC-IP-Address"] = response.address
        if response.error:
            headers["WARC-Truncated"] = _CUT_BY.get(response.error, "disconnect")
        file = self._file or self._open()
        record = _writer(file).create_warc_record(
            url, "response", io.BytesIO(block), len(block), warc_headers_dict=headers
        )
        self._write(file, record)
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


def recover(workdir: Workdir, scratch: Path) -> None:
    """Keep the whole records of what stopped lanes left behind. One may still be writing."""
    for path in sorted(workdir.rounds.glob(f"*/*{_SUFFIX}")):
        with path.open("rb") as file, (scratch / path.name).open("wb") as copy:
            size = _copy_whole_members(file, copy)
        if size:
            _publish(workdir, scratch / path.name)
        path.unlink()


def _copy_whole_members(file: IO[bytes], copy: IO[bytes]) -> int:
    member, whole = zlib.decompressobj(wbits=31), 0
    try:
        while chunk := file.read(2**14):
            copy.write(chunk)
            member.decompress(chunk)
            while member.eof:
                rest = member.unused_data
                member, whole = zlib.decompressobj(wbits=31), copy.tell() - len(rest)
                member.decompress(rest)
    except zlib.error:
        pass
    return copy.truncate(whole)


def _publish(workdir: Workdir, path: Path) -> None:
    workdir.warcs.mkdir(exist_ok=True)
    publish(path, workdir.warcs / path.name)


def _writer(file: IO[bytes]) -> Any:
    from warcio.warcwriter import WARCWriter  # Only a crawl that archives pays for the import.

    return WARCWriter(file, gzip=True)
