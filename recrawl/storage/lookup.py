"""An index from URLs to the rows of the stored tables, so that finding one reads no whole table.

It is only a cache. A table's index is a few *segments*, each a sorted array of 64-bit entries with
a header that names the parts it covers. An entry has the top bits of a key's hash, and then the
number of a row among those parts. Parts that no segment covers are read whole.
"""

import os
import uuid
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.locks import try_lock
from recrawl.checkpoints.publish import publish, publish_json
from recrawl.storage import database, tables, views
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.workdir import SEALED_TABLES, Workdir

_TO_TARGET = "'to ' || redirect_url"
_MADE_UP = "if(check_kind = 'made_up', 'at ' || regexp_extract(url, '^[^/]+//[^/]+'), NULL)"
_BY_URL = (
    *("urls", "reopened", "skipped", "depths", "reach", "sitemaps", "suspects", "nodes"),
    *("captures", "fates", "listed"),
)
KEYS = {
    "pages": ("url", _TO_TARGET, _MADE_UP),
    "previous": ("url", _TO_TARGET),
    "setbacks": ("url", "'at ' || robots_for"),
    "aliases": ("url", "'to ' || page_url"),
    "link_aliases": ("url", "'to ' || page_url"),
    **dict.fromkeys(_BY_URL, ("url",)),
}
"""A row is found by its URL, by `to URL` if it leads there, and by `at ORIGIN`."""

ROW_BITS = 34
SUFFIX = f".v2-{database.HASH_VERSION}"
FEW_PARTS, FEW_BYTES = 32, 2**20
"""Fewer parts than this, or parts with fewer bytes, are quickly read and get no segment."""
MANY_SEGMENTS = 20
_MEMORY_IN_LANE = 2**28
_PLAIN = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0"


class Header(msgspec.Struct):
    parts: list[str]
    rows: list[int]
    entries: int = 0
    checksum: str = ""


class Segment(NamedTuple):
    header: Header
    entries: NDArray[np.uint64]
    path: Path | None = None


def plan_segment(db: Connection, table: str, parts: dict[str, Path]) -> tuple[Header, str]:
    """The header of a segment for these parts, and the query for its entries."""
    files = ", ".join(map(database.input_file, parts.values()))
    counts = dict(
        db.execute(f"SELECT file_name, num_rows FROM parquet_file_metadata([{files}])").fetchall()
    )
    header = Header(list(parts), [counts[str(part)] for part in parts.values()])
    database.set_variables(db, firsts=[0, *accumulate(header.rows)])
    rows = tables.select_from(db, table, list(parts.values()), is_numbered=True)
    return (
        header,
        f"""
        SELECT (web.hash(key) >> {ROW_BITS}) * {2**ROW_BITS}::UBIGINT + number::UBIGINT AS entry
        FROM (
            SELECT
                unnest([{", ".join(KEYS[table])}]) AS key,
                getvariable('firsts')[part_number + 1] + row_number AS number
            FROM ({rows})
        )
        WHERE key IS NOT NULL
        ORDER BY entry
    """,
    )


def parts_of(workdir: Workdir, table: str) -> dict[str, Path]:
    """The table's parts, each by a name that changes with the content."""
    if table in SEALED_TABLES:
        return {part.name: part for part in workdir.parts(table)}
    found = {}
    for part in workdir.parts(table):
        with suppress(FileNotFoundError):  # A plan may be writing it anew.
            status = part.stat()
            found[f"{part.name} {status.st_size} {status.st_mtime_ns}"] = part
    return found


def stored_segments(workdir: Workdir, table: str) -> list[Segment]:
    """The largest comes first."""
    segments = []
    for path in workdir.lookup.glob(f"{table}-*{SUFFIX}.u64"):
        with suppress(OSError, ValueError, msgspec.DecodeError):  # Its parts are then read whole.
            header = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=Header)
            entries = np.memmap(path, "<u8", "r") if any(header.rows) else np.empty(0, np.uint64)
            if len(entries) == header.entries:
                segments.append(Segment(header, entries, path))
    return sorted(segments, key=lambda segment: -len(segment.header.parts))


def uncovered(parts: dict[str, Path], segments: Sequence[Segment]) -> dict[str, Path]:
    covered = {name for segment in segments for name in segment.header.parts}
    return {name: part for name, part in parts.items() if name not in covered}


class Index:
    """Finds the rows of one table."""

    def __init__(self, db: Connection, workdir: Workdir, table: str) -> None:
        self._parts = parts_of(workdir, table)
        self._segments = stored_segments(workdir, table)
        if rest := uncovered(self._parts, self._segments):
            header, query = plan_segment(db, table, rest)
            entries = db.execute(query).fetchnumpy()["entry"]
            self._segments.append(Segment(header, np.asarray(entries, np.uint64)))

    def find(self, hashes: NDArray[np.uint64], most: int) -> set[tuple[Path, int]]:
        """The parts and the numbers of the rows whose keys have these hashes, and a few more.

        It stops at `most` rows for each hash, and prefers those of later parts.
        """
        low = hashes >> ROW_BITS << ROW_BITS
        found: list[set[tuple[Path, int]]] = [set() for _ in hashes]
        for header, entries, _ in self._segments:
            starts = np.searchsorted(entries, low)
            ends = np.searchsorted(entries, low | 2**ROW_BITS - 1, "right")
            firsts = [0, *accumulate(header.rows)]
            for key in np.flatnonzero(starts < ends):
                for entry in entries[starts[key] : ends[key]][-most:].tolist():
                    number = bisect_right(firsts, row := entry % 2**ROW_BITS) - 1
                    if part := self._parts.get(header.parts[number]):
                        found[key].add((part, row - firsts[number]))
        return {place for places in found for place in sorted(places)[-most:]}


def hashes(db: Connection, keys: Iterable[str]) -> NDArray[np.uint64]:
    sql = "SELECT web.hash(text) FROM unnest(?::VARCHAR[]) AS given (text)"
    found = db.execute(sql, [list(keys)]).fetchall()
    return np.array([value for (value,) in found], np.uint64)


def update(run: Run, *, in_lane: bool = False) -> None:
    """Covers the new parts, unless another process is doing so.

    A lane adds only small segments. Anyone else also merges, which keeps the segments few.
    """
    workdir = run.workdir
    due = [table for table in (["pages"] if in_lane else KEYS) if _is_due(workdir, table, in_lane)]
    if not (due and os.access(workdir.checkpoints, os.W_OK)):
        return
    workdir.lookup.mkdir(exist_ok=True)
    with (workdir.lookup / ".lock").open("ab+") as lock:
        if try_lock(lock):
            for table in due:
                _cover(run, table, in_lane)


def discard_damaged(workdir: Workdir) -> None:
    """Another process may be merging segments meanwhile, or the workdir may be read-only."""
    for table in KEYS:
        for header, _, path in stored_segments(workdir, table):
            with suppress(OSError):
                if path and checksum(path) != header.checksum:
                    path.unlink()


def _is_due(workdir: Workdir, table: str, in_lane: bool) -> bool:
    segments = stored_segments(workdir, table)
    rest = uncovered(parts_of(workdir, table), segments).values()
    if len(rest) >= FEW_PARTS or (len(segments) > MANY_SEGMENTS and not in_lane):
        return True
    # Most bytes of the pages are links, which are not read.
    return table != "pages" and sum(part.stat().st_size for part in rest) >= FEW_BYTES


def _worth_keeping(segments: list[Segment], parts: dict[str, Path]) -> list[Segment]:
    """Each covers most of the parts that those before it do not, so they are few."""
    kept: list[Segment] = []
    for segment in segments:
        rest = uncovered(parts, kept)
        if 2 * len(rest.keys() & segment.header.parts) > len(rest):
            kept.append(segment)
    return kept


def _cover(run: Run, table: str, in_lane: bool) -> None:
    workdir = run.workdir
    parts, stored = parts_of(workdir, table), stored_segments(workdir, table)
    kept = stored if in_lane else _worth_keeping(stored, parts)
    names = {segment.path.stem for segment in kept if segment.path}
    if rest := uncovered(parts, kept):
        memory_limit = _MEMORY_IN_LANE if in_lane else run.settings.database.memory_limit
        names.add(_write_segment(workdir, table, rest, memory_limit).stem)
    for path in workdir.lookup.glob(f"{table}-*"):
        if path.stem not in names:
            path.unlink()


def _write_segment(workdir: Workdir, table: str, parts: dict[str, Path], memory_limit: int) -> Path:
    path = workdir.lookup / f"{table}-{uuid.uuid4().hex}{SUFFIX}.u64"
    with workdir.scratch("lookup") as scratch, database.connect(scratch, memory_limit) as db:
        views.define(db, {})
        header, query = plan_segment(db, table, parts)
        db.execute(f"COPY ({query}) TO {database.literal(scratch / 'sorted')} ({_PLAIN})")
        with (scratch / path.name).open("wb") as file:
            for batch in tables.batches(db, scratch / "sorted", "entry"):
                file.write(batch["entry"].astype("<u8"))
        publish(scratch / path.name, path)
    header.entries, header.checksum = path.stat().st_size // 8, checksum(path)
    publish_json(path.with_suffix(".json"), header)
    return path
