"""Fetches the records of an extract, by way of the index that has named them."""

import io
from collections.abc import Iterator
from pathlib import Path

from recrawl.archives import containers
from recrawl.archives.remote.cdx import CdxServer
from recrawl.archives.remote.commoncrawl import CommonCrawl
from recrawl.archives.remote.extracts import ORDER, Extract, plan_of
from recrawl.archives.remote.index import Entry, Index
from recrawl.archives.remote.service import Service
from recrawl.storage import Connection, Run, database

_COLUMNS = ", ".join(f'"{name}"' for name in Entry.__struct_fields__)


def index_of(name: str, run: Run, service: Service, scratch: Path) -> Index:
    kind, _, rest = name.partition(":")
    if kind == "cdx":
        return CdxServer(rest, run, service)
    return CommonCrawl(rest, run, service, scratch)


def members(
    extract: Extract, index: Index, run: Run, db: Connection, only: set[str] | None
) -> Iterator[containers.Member]:
    """Each record is a member, and has its number for a name."""
    plan = database.input_table(plan_of(run, extract.round))
    rows = db.execute(f"SELECT {_COLUMNS} FROM {plan} WHERE extract = ? {ORDER}", [extract.key])
    named = {f"record {n}": Entry(*row) for n, row in enumerate(rows.fetchall(), 1)}
    named = {name: entry for name, entry in named.items() if only is None or name in only}
    for name, (source, data) in zip(named, index.fetch([*named.values()]), strict=True):
        entry, file = named[name], io.BytesIO(data)
        origin = (source, entry.offset, entry.length) if entry.file else (source, None, None)
        yield containers.Member(name, file, containers.reader_of("", file), origin=origin)
