"""`recrawl sample`: the files with which the guides study the sample web."""

import shutil
from io import BytesIO
from pathlib import Path

from warcio import StatusAndHeaders, WARCWriter

from recrawl.errors import RecrawlError
from recrawl.sample import pages
from recrawl.sample.server import FILES

_YEARS = (2016, 2021)


def write(folder: Path) -> str:
    if folder.exists():
        raise RecrawlError(f"{folder} exists already. Name a new folder.")
    shutil.copytree(FILES, folder)
    (folder / "archive").mkdir()
    for year in _YEARS:
        with (folder / "archive" / f"{year}.warc.gz").open("wb") as file:
            _archive(WARCWriter(file), year)
    return f"{folder} now has {', '.join(sorted(path.name for path in folder.iterdir()))}."


def _archive(writer: WARCWriter, year: int) -> None:
    for url, entry in pages.entries().items():
        if entry.get("since", 0) <= year:
            status, headers, body = pages.answer(url, year)
            record = writer.create_warc_record(
                url,
                "response",
                BytesIO(body),
                http_headers=StatusAndHeaders(f"{status} -", headers.items(), "HTTP/1.1"),
                warc_headers_dict={"WARC-Date": f"{year}-06-01T12:00:00Z"},
            )
            writer.write_record(record)
