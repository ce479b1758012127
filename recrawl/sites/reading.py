"""The stage that reads sites.file, in which users define their own sites by prefixes."""

import glob
import json
import re
from pathlib import Path
from unicodedata import normalize

from recrawl.errors import RecrawlError
from recrawl.lists import columns, table
from recrawl.lists.delimited import Row
from recrawl.lists.entries import is_host_name, trimmed
from recrawl.storage import Run, Step, Work, database, own_columns, scripts, views
from recrawl.web.urls import host_of, site_url

_PREFIX = ("prefix", "prefixes", "prefixes as url", "url", "domain", "host", "website", "site")
"""The headings under which prefixes may stand, the likeliest first."""


class ReadSites(Step):
    name = "prefixes"
    writes = ("prefixes",)

    def applies(self, run: Run) -> bool:
        return bool(run.settings.sites.file or run.workdir.parts("prefixes"))

    def make(self, work: Work) -> None:
        if not (file := work.run.settings.sites.file):
            return
        work.other_files = [path := Path(file)]
        encoding = work.run.settings.list.encoding
        try:
            _load(work, list(table.records(path, encoding, _is_header, work.db, work.scratch)))
        except (RecrawlError, database.SqlError) as error:
            raise RecrawlError(f"sites.file, {path}: {str(error).splitlines()[0]}") from None


READ_SITES = ReadSites()


def prefix_of(entry: str, line: int) -> str:
    """The canonical URL of a prefix."""
    url = site_url(re.sub(r"(?<=/)(\*|index\.\w+)$", "", entry))
    is_plausible = "." in entry and not re.fullmatch(r"\d*\.\d*", entry)
    if not (isinstance(url, str) and is_host_name(host_of(url)) and is_plausible):
        raise RecrawlError(f"line {line} has {entry[:80]!r}, which is no prefix.")
    return url


def prefix_column(path: Path, scratch: Path) -> list[tuple[int, str]]:
    """The lines and cells of a table's column of prefixes. It is empty without a header."""
    with views.borrowed(scratch, 2**30) as db:
        records = [*table.records(path, "utf-8", _is_header, db, scratch)]
    names = [*dict.fromkeys(name for _, cells in records for name in cells)]
    place = _place(names, *_PREFIX)
    return [] if place is None else [(n, cells.get(names[place], "")) for n, cells in records]


def _is_header(row: Row) -> bool:
    return _place(row, *_PREFIX) is not None


def _place(names: Row, *wanted: str) -> int | None:
    return next((n for it in wanted if (n := columns.find(names, 0, it)) is not None), None)


def _load(work: Work, records: list[table.Record]) -> None:
    names = [*dict.fromkeys(name for _, cells in records for name in cells)]
    if (of_prefix := _place(names, *_PREFIX)) is None:
        raise RecrawlError("it needs a header with the columns prefix and site, and rows below it.")
    of_site = _place(names, "site", "name")
    own = [n for n in range(len(names)) if n not in (of_prefix, of_site)]
    with (file := work.scratch / "sites.jsonl").open("w") as lines:
        for line, record in records:
            cells = [normalize("NFC", record.get(name, "")).strip() for name in names]
            if any("\ufffd" in cell for cell in cells):
                raise RecrawlError(f"line {line} needs another --list-encoding, such as cp1252.")
            if not any(cells):
                continue
            values = [cells[n] for n in own]
            entries = re.split(r"[,;|]?\s+", trimmed(cells[of_prefix]))
            for entry in entries:
                url = prefix_of(entry, line)
                site = "" if of_site in (None, of_prefix) else cells[of_site or 0]
                site = " ".join(site.split()) or entries[0].split("://")[-1].rstrip("/")
                row = {"line": line, "entry": entry, "url": url, "site": site, "cells": values}
                print(json.dumps(row), file=lines)
    db, kept = work.db, [names[n] for n in own]
    scripts.run(db, __package__, "prefixes", "reading", file=glob.escape(str(file)), names=kept)
    for (problem,) in db.execute("FROM conflicts").fetchall():
        raise RecrawlError(problem)
    named = {own_columns.free_name(name): f"cells[{n}]" for n, name in enumerate(kept, 1)}
    if len({*map(str.lower, named)}) < len(kept):
        raise RecrawlError(f"two of its columns would get one name: {', '.join(kept)}.")
    selected = ["prefix", "entry", "site", *own_columns.typed(db, "given_prefixes", named)]
    work.write("prefixes", f"SELECT {', '.join(selected)} FROM given_prefixes ORDER BY prefix")
