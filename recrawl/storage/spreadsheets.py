"""Reads a spreadsheet as lines of cells with tabs between them. Run as a module, it is the reader.

calamine holds a whole sheet in memory, and ends its process if that fails. A tiny file can ask for
any amount, so it gets a process of its own, with limits.
"""

import logging
import re
import resource
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile

from recrawl.errors import RecrawlError

log = logging.getLogger(__name__)

MAX_MEMORY = 900 * 10**6
CPU_SECONDS = 60

_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_SAMPLE = 1000
_BREAKS = str.maketrans("\t\r\n", "   ")
_URL = re.compile(r"\s*(?:https?://|[\w.-]+\.[a-z]{2,}(?:/|\s*$))", re.IGNORECASE)


def is_spreadsheet(path: Path) -> bool:
    """Other office documents count too, so that they are refused by name."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))
    with path.open("rb") as file:
        return file.read(len(_XLS_MAGIC)) == _XLS_MAGIC


def chunks(path: Path) -> Iterator[bytes]:
    """Yield UTF-8 text with a byte order mark, in which each row has its number as a line."""
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    with TemporaryFile() as remarks:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=remarks) as reader:
            assert reader.stdout
            yield from iter(partial(reader.stdout.read, 2**16), b"")
        remarks.seek(0)
        remark = remarks.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
    if reader.returncode:
        limits = f"it needs more than {MAX_MEMORY // 10**6} MB or {CPU_SECONDS} seconds"
        cause = limits if reader.returncode < 0 or "MemoryError" in remark else remark
        raise RecrawlError(f"{path} cannot be read as a spreadsheet ({cause}). Save it as CSV.")
    if remark:
        _warn_once(path, remark)


@cache
def _warn_once(path: Path, remark: str) -> None:
    """A list is read twice, the first time for its format."""
    log.warning("%s: %s", path, remark)


def _main(path: Path) -> None:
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

    def weight(name: str) -> int:
        rows = book.get_sheet_by_name(name).to_python(nrows=_SAMPLE)
        return bool(rows) + sum(any(_URL.match(str(cell)) for cell in row) for row in rows)

    weights = {name: weight(name) for name in book.sheet_names}
    chosen, *others = sorted(weights, key=lambda name: -weights[name])
    if others and weights[others[0]] >= min(max(weights[chosen], 1), 2):
        advice = "To read another, save it as a file of its own."
        print(
            f"only the sheet {chosen!r} is read, and not {others[0]!r}. {advice}", file=sys.stderr
        )
    out = sys.stdout.buffer
    out.write("\ufeff".encode())
    for row in book.get_sheet_by_name(chosen).iter_rows():
        out.write("\t".join(map(_text, row)).encode() + b"\n")


def _text(cell: object) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return f"{cell:.0f}" if is_whole else str(cell).translate(_BREAKS)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
