"""Tells a list's format from its first bytes and its file name, and hands it to that reader."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.lists import cdx, structured, text
from recrawl.lists.entries import Header, Record
from recrawl.schemas.tables import RejectedLine
from recrawl.settings import ListSettings
from recrawl.storage import database, files, spreadsheets

_MARKUP = re.compile(r"<(?:[?!]|[\w:]+(?:\s|>))")
_JSON_DOCUMENT = re.compile(
    r"""\[\s*(?: \{ | \[\s*["\d] | null | "[^\n]*?"\s*(?:,|\](?!\()) )  # It is no link in Markdown.
    | \{(?: \s*\n | (?!(?s:.*)\n\{)[^\n]*\[ )  # No second object follows, as in JSON Lines.""",
    re.VERBOSE,
)


def entries(
    path: Path, settings: ListSettings, db: database.Connection, scratch: Path
) -> Iterator[str | RejectedLine]:
    """Yield for each line, row or <loc> its canonical URLs, or the reason why it has none."""
    for record in records(path, settings, db, scratch):
        yield from record.found if isinstance(record, Record) else ()


def records(
    path: Path, settings: ListSettings, db: database.Connection, scratch: Path
) -> Iterator[Record | Header]:
    if path.suffix.lower() == ".wacz":
        raise RecrawlError(f"{path} is a web archive, and no list. Give it to --archives.")
    readable, start = opened(path, settings.encoding, scratch)
    try:
        yield from _by_format(readable, start, settings, db, scratch)
    except RecrawlError as error:
        if str(path) in str(error):
            raise
        raise RecrawlError(f"The list {path} cannot be read: {error}") from None


def opened(path: Path, encoding: str, scratch: Path) -> tuple[Path, str]:
    """The file, or a spreadsheet's cells as one of text, and how that begins."""
    if spreadsheets.is_spreadsheet(sheets := path):
        with (path := scratch / "sheets.txt").open("wb") as file:
            file.writelines(spreadsheets.chunks(sheets, is_list=True))
    return path, "".join(islice(files.texts(path, encoding), 2)).lstrip()


def _by_format(
    path: Path, start: str, settings: ListSettings, db: database.Connection, scratch: Path
) -> Iterator[Record | Header]:
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if start.startswith("PAR1"):
        return structured.parquet(
            db, files.unpacked(path, b"PAR1", scratch / "list.parquet"), settings
        )
    if start.startswith(("WARC/", "filedesc:")):
        raise RecrawlError("it is a web archive. Give it to --archives.")
    if _MARKUP.match(start) and ".md" not in suffixes:
        return structured.sitemap(files.texts(path, settings.encoding), settings)
    is_named_lines = bool(suffixes & {".jsonl", ".ndjson"})
    if _JSON_DOCUMENT.match(start) and not (is_named_lines and start.startswith("{")):
        texts = files.texts(path, settings.encoding)
        return structured.json_document(db, texts, scratch / "list.json", settings)
    if start.count("\0", 0, 1024) > 4:
        raise RecrawlError(
            "it is not text. Save it as text or CSV, or if it is UTF-16 without a BOM, "
            "add --list-encoding utf-16le."
        )
    lines = files.lines(path, settings.encoding)
    if cdx.begins(start):
        return cdx.records(lines, settings.scheme)
    if start.startswith("{") or is_named_lines:
        return structured.json_lines(lines, settings)
    return text.records(lines, settings, is_named_table=bool(suffixes & {".csv", ".tsv"}))
