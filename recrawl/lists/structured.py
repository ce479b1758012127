"""Lists with a structure of their own: JSON Lines, Parquet and sitemaps."""

import json
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.parsers import expat

from recrawl import database
from recrawl.errors import RecrawlError
from recrawl.lists import columns
from recrawl.lists.delimited import SAMPLE
from recrawl.lists.entries import entry, rejected, trimmed
from recrawl.lists.text import MAX_LINE
from recrawl.settings import ListSettings
from schemas.tables import RejectedLine

log = logging.getLogger(__name__)

_SURROGATE = re.compile("[\ud800-\udfff]")

Entries = Iterator[str | RejectedLine]


def json_lines(lines: Iterator[str], settings: ListSettings) -> Entries:
    head = list(islice(lines, SAMPLE))
    records = [value for value in map(_json, head) if isinstance(value, dict)]
    names = list(dict.fromkeys(key for record in records for key in record))
    rows = [[_text(record.get(name)) for name in names] for record in records]
    key = names[_choose(names, rows, settings)] if names else ""
    for number, line in enumerate(chain(head, lines), start=1):
        value = _json(line) if len(line) <= MAX_LINE else None
        if text := _text(value.get(key) if isinstance(value, dict) else value):
            yield entry(number, text, settings.scheme)
        elif not trimmed(line):
            yield rejected(number, "", "blank")
        elif len(line) > MAX_LINE:
            yield rejected(number, line, "too_long")
        else:
            yield rejected(number, line, "not_json" if value is None else "no_url")


def _json(line: str) -> Any:
    try:
        return json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None


def _text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which nothing else can hold."""
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else ""


def _choose(names: list[str], rows: list[list[str]], settings: ListSettings) -> int:
    column = columns.choose(names, rows, settings.column)
    log.info("The URLs are in %s", columns.label(column, names))
    return column


def parquet(db: database.Connection, path: Path, settings: ListSettings) -> Entries:
    source = f"read_parquet({database.input_file(path)}, hive_partitioning = false)"
    try:
        rows = db.execute(
            f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {source} LIMIT {SAMPLE}"
        ).fetchall()
        names = [name for name, *_ in db.execute(f"DESCRIBE FROM {source}").fetchall()]
        column = _choose(names, [list(row) for row in rows], settings)
        db.execute(f"SELECT coalesce(#{column + 1}::VARCHAR, '') FROM {source}")
        cells = chain.from_iterable(iter(lambda: db.fetchmany(65_536), []))
        for number, (text,) in enumerate(cells, start=1):
            yield entry(number, text, settings.scheme)
    except database.SqlError as error:
        raise RecrawlError(f"it is cut short or damaged: {str(error).splitlines()[0]}") from None


def sitemap(texts: Iterator[str], settings: ListSettings) -> Entries:
    """The <loc> of each <url>, and not those of its images or videos."""
    reader = _SitemapReader(settings.scheme)
    try:
        for text in texts:
            # XML allows nothing before its declaration, but many sitemaps have a blank line there.
            reader.parser.Parse(text if reader.has_begun else text.lstrip())
            reader.has_begun = reader.has_begun or bool(text.strip())
            yield from reader.found
            reader.found.clear()
        reader.parser.Parse("", True)
        yield from reader.found
    except expat.ExpatError as error:
        raise RecrawlError(f"it is not well-formed XML: {error}.") from None


class _SitemapReader:
    def __init__(self, scheme: str) -> None:
        self.found: list[str | RejectedLine] = []
        self.has_begun = False
        self._scheme = scheme
        self._open: list[str] = []
        self._page_path: list[str] = []
        self._text = ""
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._add_text

    def _start(self, name: str, _attributes: object) -> None:
        if not self._open:
            space, mark, root = name.rpartition(" ")
            if root == "sitemapindex":
                raise RecrawlError("it only names other sitemaps. Download one, and name that.")
            if root != "urlset":
                raise RecrawlError(f"it is a document of <{root[:40]}>, and no sitemap.")
            self._page_path = [name, f"{space}{mark}url", f"{space}{mark}loc"]
        self._open.append(name)
        self._text = ""

    def _add_text(self, text: str) -> None:
        self._text = (self._text + text)[:MAX_LINE]

    def _end(self, _name: str) -> None:
        if self._open == self._page_path:
            self.found.append(entry(self.parser.CurrentLineNumber, self._text, self._scheme))
        self._open.pop()
