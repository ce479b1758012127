"""Reads a spreadsheet as lines of cells with tabs between them. Run as a module, it is the reader.

calamine holds a whole sheet in memory, and ends its process if that fails. A tiny file can ask for
any amount, so it gets a process of its own, with limits.
"""

import re
import resource
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from recrawl.errors import RecrawlError
from recrawl.storage import sheet_links
from recrawl.terminal import log

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


MAX_MEMORY = 900 * 10**6
CPU_SECONDS = 60

_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_SAMPLE = 1000
_BREAKS = str.maketrans("\t\r\n", "   ")
_URL = re.compile(r"\s*(?:https?://|[\w.-]+\.[a-z]{2,}(?:/|\s*$))", re.IGNORECASE)
_SCHEME = re.compile(r"https?://")

Row = list[str]


class _Head(NamedTuple):
    weight: int
    """One for a sheet that is not empty, and one for each of its first rows that has a URL."""
    above: int
    """The number of rows up to the header's."""
    names: list[tuple[int, str]]


def is_spreadsheet(path: Path) -> bool:
    """Other office documents count too, so that they are refused by name."""
    if zipfile.is_zipfile(path):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))
    with path.open("rb") as file:
        return file.read(len(_XLS_MAGIC)) == _XLS_MAGIC


def chunks(path: Path, is_list: bool = False) -> Iterator[bytes]:
    """Yield UTF-8 text with a byte order mark, in which each row has its number as a line.

    A list has the targets of its links, and goes on over all sheets with the same header.
    """
    command = [sys.executable, "-P", "-m", __name__, str(path), "list" if is_list else "table"]
    with TemporaryFile() as remarks:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=remarks) as reader:
            assert reader.stdout
            # Our own note comes first, since libraries write to the standard error too.
            note = reader.stdout.readline().decode().strip()
            yield from iter(partial(reader.stdout.read, 2**16), b"")
        remarks.seek(0)
        remark = remarks.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
    if reader.returncode:
        limits = f"it needs more than {MAX_MEMORY // 10**6} MB or {CPU_SECONDS} seconds"
        cause = limits if reader.returncode < 0 or "MemoryError" in remark else remark
        raise RecrawlError(f"{path} cannot be read as a spreadsheet ({cause}). Save it as CSV.")
    if note:
        _warn_once(path, note)


@cache
def _warn_once(path: Path, note: str) -> None:
    """A file may be read several times, the first time for its format."""
    log.warning("%s: %s", path, note)


def _main(path: Path, is_list: bool) -> None:
    from python_calamine import CalamineWorkbook

    for kind, most in (
        (resource.RLIMIT_DATA, MAX_MEMORY),
        (resource.RLIMIT_CPU, CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if hard < 0 else min(most, hard),) * 2)
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)

    parts = zipfile.ZipFile(path) if is_list and zipfile.is_zipfile(path) else None

    def rows_of(name: str) -> Iterator[Row]:
        has_links = sheet_links.is_xlsx(parts)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False, load_hyperlinks=has_links)
        return _rows(sheet, parts)

    heads = {name: _head(rows_of(name)) for name in book.sheet_names}
    best, *others = sorted(heads, key=lambda name: -heads[name].weight)
    chosen = [n for n in heads if n == best or (is_list and _continues(heads[n], heads[best]))]
    least = min(max(heads[best].weight, 1), 2)
    note = ""
    if left := [name for name in others if name not in chosen and heads[name].weight >= least]:
        note = (
            f"only the sheet {' with '.join(map(repr, chosen))} is read, and not "
            f"{' or '.join(map(repr, left))}. To read another, save it as a file of its own."
        )
    out = sys.stdout.buffer
    out.write(f"{note}\n\ufeff".encode())
    for name in chosen:
        above = 0 if name == chosen[0] else heads[name].above
        for number, row in enumerate(rows_of(name)):
            out.write("\t".join(row if number >= above else ()).encode() + b"\n")


def _rows(sheet: "CalamineSheet", parts: zipfile.ZipFile | None) -> Iterator[Row]:
    """Given the workbook's parts, a cell that is a link has its target in place of its text."""
    whole = cache(partial(sheet.to_python, skip_empty_area=False))

    def shown(row: int, column: int) -> str:
        rows = whole()
        return _text(rows[row][column]) if row < len(rows) and column < len(rows[0]) else ""

    if not (parts and (links := sheet_links.of_sheet(parts, sheet, shown))):
        yield from ([*map(_text, row)] for row in (sheet.iter_rows() if sheet.start else ()))
        return
    # A formula that has never been calculated is empty to calamine, and may lie outside its area.
    columns = {column for row in links.values() for column in row}
    columns |= {sheet.start[1], sheet.end[1]} if sheet.start and sheet.end else set()
    places = range(min(columns), max(columns) + 1)
    for number in range(max(len(whole()), max(links) + 1)):
        targets = links.get(number, {})
        yield [_linked(shown(number, column), targets.get(column)) for column in places]


def _linked(text: str, target: str | None) -> str:
    """A cell that shows several URLs often links to only the first."""
    return text if not target or (target in text and len(_SCHEME.findall(text)) > 1) else target


def _head(rows: Iterator[Row]) -> _Head:
    sample = list(islice(rows, _SAMPLE))
    with_urls = [n for n, row in enumerate(sample) if any(map(_URL.match, row))]
    above, names = 0, list[tuple[int, str]]()
    for number, row in enumerate(sample[: min(with_urls, default=0)], start=1):
        cells = [(n, cell.strip().lower()) for n, cell in enumerate(row) if cell]
        if len(cells) >= len(names):  # The header is the last of the fullest rows above the URLs.
            above, names = number, cells
    return _Head(bool(sample) + len(with_urls), above, names)


def _continues(head: _Head, best: _Head) -> bool:
    """Without a header, a lone URL is more likely a cover sheet's than part of the list."""
    return head.names == best.names and head.weight > (1 if head.names else 2)


def _text(cell: object) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return f"{cell:.0f}" if is_whole else str(cell).translate(_BREAKS)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), sys.argv[2] == "list")
