"""Reads the lists that have a structure of their own: JSON, Parquet and sitemaps."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.lists import columns, prose
from recrawl.lists.delimited import peek
from recrawl.lists.entries import Header, Record, entry, is_url, rejected, skipped, trimmed
from recrawl.lists.priorities import Entries, PriorityColumn
from recrawl.settings import ListSettings
from recrawl.storage import database
from recrawl.storage.files import MAX_LINE
from recrawl.terminal import log
from recrawl.web import sitemaps
from recrawl.web.markup import xml

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_OBJECT = 2**25
_ENCODER = json.JSONEncoder(ensure_ascii=False)

Records = Iterator[Record | Header]


def json_document(
    db: database.Connection, texts: Iterator[str], copy: Path, settings: ListSettings
) -> Records:
    return json_lines(json_items(db, texts, copy), settings)


def json_items(db: database.Connection, texts: Iterator[str], copy: Path) -> Iterator[str]:
    """Yield the items of an array, like the lines of JSON Lines. An object may be around it."""
    with copy.open("w", encoding="utf-8") as file:
        file.writelines(texts)
    try:
        db.execute(
            f"FROM read_json_objects({database.input_file(copy)}, format = 'auto', "
            f"maximum_object_size = {_MAX_OBJECT}, hive_partitioning = false)"
        )
        items = (item or "null" for (item,) in database.fetched(db))
        head = list(islice(items, 2))
        yield from _unwrapped(*head) if len(head) == 1 else chain(head, items)
    except database.SqlError as error:
        cause = str(error).splitlines()[0].replace(str(copy), copy.name)
        raise RecrawlError(f"its JSON is broken, or has too large an object: {cause}") from None


def _unwrapped(text: str) -> Iterator[str]:
    """The items of the array with the most URLs in an object, unless it has a URL of its own."""
    value = _json(text)
    members = value if isinstance(value, dict) else {}
    if any(columns.is_usual_name(key) and is_url(_text(members[key])) for key in members):
        return iter([text])
    arrays = [[*map(json.dumps, items)] for items in members.values() if isinstance(items, list)]
    best = max(arrays, key=_count_urls, default=[])
    return iter(best if _count_urls(best) else [text])


def _count_urls(items: list[str]) -> int:
    return sum("://" in item or is_url(item) for item in items[: columns.SAMPLE])


def json_lines(lines: Iterator[str], settings: ListSettings) -> Records:
    head, lines = peek(lines, columns.SAMPLE, from_text=False)
    records = [value for value in map(_json, head) if isinstance(value, dict)]
    names = list(dict.fromkeys(key for record in records for key in record))
    del names[columns.MAX_COLUMNS :]
    rows = [[_text(record.get(name)) for name in names] for record in records]
    key = names[_choose(names, rows, settings)] if names else ""
    priorities = PriorityColumn(names, len(names), settings.priority)
    places = {name: place for place, name in enumerate(names)}
    for number, line in enumerate(lines, start=1):
        value, cells = _json(line) if len(line) <= MAX_LINE else None, []
        if isinstance(value, dict):
            for name in value if len(places) < columns.MAX_COLUMNS else ():
                places.setdefault(name, len(places))
            cells = [_cell(value.get(name)) for name in places]
        if text := _text(value.get(key) if isinstance(value, dict) else value):
            found = prose.in_cell(number, text, settings.scheme, prose.IN_VALUE)
            yield Record(number, priorities.of_row(found, cells), text, cells)
        elif not trimmed(line):
            yield skipped(number, "", "blank")
        elif len(line) > MAX_LINE:
            yield skipped(number, line, "too_long")
        elif value is None and line.strip() != "null":
            yield skipped(number, line, "not_json")
        else:
            yield Record(number, [rejected(number, line, "no_url")], "", cells)
    yield Header(columns.others([*map(_text, places)], len(places), places.get(key, -1)))


def _json(line: str) -> Any:
    """An array is a row, and so becomes an object with the numbers of its columns as keys."""
    try:
        value = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return {str(n): cell for n, cell in enumerate(value, 1)} if isinstance(value, list) else value


def _text(value: object) -> str:
    """Return a JSON string's text, or the empty text for any other value.

    JSON can spell half of a surrogate pair, which UTF-8 cannot hold, so that becomes U+FFFD.
    """
    if not isinstance(value, str):
        return ""
    return value if value.isascii() else _SURROGATE.sub("\ufffd", value)


def _cell(value: object) -> str:
    if type(value) in (int, float):  # The encoder is slow for these.
        return repr(value)
    return _text(_ENCODER.encode(value) if isinstance(value, (list, dict, bool)) else value)


def _choose(names: list[str], rows: list[list[str]], settings: ListSettings) -> int:
    column = columns.choose(names, rows, settings.column)
    log.info("The URLs are in %s", columns.label(column, names))
    return column


def parquet(db: database.Connection, path: Path, settings: ListSettings) -> Records:
    source = f"read_parquet({database.input_file(path)}, hive_partitioning = false)"
    try:
        rows = db.execute(
            f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {source} LIMIT {columns.SAMPLE}"
        ).fetchall()
        names = [name for name, *_ in db.execute(f"DESCRIBE FROM {source}").fetchall()]
        column = _choose(names, [list(row) for row in rows], settings)
        priorities = PriorityColumn(names, len(names), settings.priority)
        priority = "NULL" if priorities.place is None else f"#{priorities.place + 1}"
        yield Header(columns.others(names, len(names), column), source)
        db.execute(f"SELECT coalesce(#{column + 1}::VARCHAR, ''), {priority} FROM {source}")
        for number, (text, cell) in enumerate(database.fetched(db), start=1):
            found = prose.in_cell(number, text, settings.scheme, prose.IN_VALUE)
            yield Record(number, priorities.attach(found, cell), text)
    except database.SqlError as error:
        raise RecrawlError(f"it is cut short or damaged: {str(error).splitlines()[0]}") from None


def sitemap(texts: Iterator[str], settings: ListSettings) -> Records:
    reader, has_begun = sitemaps.Reader(), False
    priorities: PriorityColumn | None = None
    try:
        for text in chain(texts, [None]):
            if text is None:
                reader.parser.close()
            else:
                # XML allows nothing before its declaration, but many files have a blank line there.
                reader.parser.feed(text if has_begun else text.lstrip())
                has_begun = has_begun or bool(text.strip())
            _refuse_other_root(reader)
            for line, loc, priority in reader.found:
                found: Entries = [entry(line, loc, settings.scheme)]
                if priority:
                    priorities = priorities or PriorityColumn(["priority"], 1, None)
                    found = priorities.attach(found, priority)
                yield Record(line, found, loc)
            reader.found.clear()
    except xml.Malformed as error:
        _refuse_other_root(reader)
        raise RecrawlError(f"it is not well-formed XML: {error}.") from None
    except xml.OverLimit as error:
        raise RecrawlError(f"it has {error}, which no sitemap needs.") from None


def _refuse_other_root(reader: sitemaps.Reader) -> None:
    if reader.root == "sitemapindex":
        raise RecrawlError("it only names other sitemaps. Download one, and name that.")
    if reader.root and not reader.form:
        raise RecrawlError(f"it is a document of <{reader.root[:40]}>, and no sitemap.")
