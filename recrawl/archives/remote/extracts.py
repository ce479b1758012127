"""An *extract* is some of the records that an index has named. It is read as if it were a file."""

import io
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path

import msgspec

from recrawl.archives import containers, files
from recrawl.archives.remote.cdx import CdxServer
from recrawl.archives.remote.commoncrawl import CommonCrawl
from recrawl.archives.remote.index import Entry, Index
from recrawl.archives.remote.service import Service
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.storage import Connection, Run, database

COLUMNS = ", ".join(f'"{name}"' for name in Entry.__struct_fields__)
ORDER = 'ORDER BY extract, file, "offset", url'


class Extract(ArchiveFile, kw_only=True):
    """Its path is the name of its index."""

    round: int
    records: int
    requests: int


def folder_of(round: int) -> str:
    return f"checkpoints/extracts/{round}"


def plan_of(run: Run, round: int) -> Path:
    return run.workdir.root / folder_of(round) / "plan.parquet"


def of_round(run: Run, round: int) -> list[Extract]:
    path = run.workdir.root / folder_of(round) / "extracts.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[Extract])
    except (FileNotFoundError, msgspec.DecodeError):  # Its step is then done again.
        return []


def rounds(run: Run) -> range:
    """Beside those for redirects there is the first, and some for another spelling or capture."""
    return range(run.settings.crawl.max_redirects + 3 if files.indexes(run) else 0)


def before(run: Run, stop: int | None = None) -> Iterator[Extract]:
    """The first round without any is the last. Later ones are left from an older plan."""
    return chain.from_iterable(takewhile(bool, (of_round(run, it) for it in rounds(run)[:stop])))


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
    rows = db.execute(f"SELECT {COLUMNS} FROM {plan} WHERE extract = ? {ORDER}", [extract.key])
    named = {f"record {n}": Entry(*row) for n, row in enumerate(rows.fetchall(), 1)}
    named = {name: entry for name, entry in named.items() if only is None or name in only}
    for name, (source, data) in zip(named, index.fetch([*named.values()]), strict=True):
        entry, file = named[name], io.BytesIO(data)
        origin = (source, entry.offset, entry.length) if entry.file else (source, None, None)
        yield containers.Member(name, file, containers.reader_of("", file), origin=origin)
