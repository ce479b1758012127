"""A segment is a sorted array of 64-bit entries, and a header that names the parts it covers.

An entry has the top bits of a key's hash, and then the number of a row among those parts.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.workdir import SEALED_TABLES, Workdir

_TO_TARGET = "'to ' || redirect_url"
_MADE_UP = "if(check_kind = 'made_up', 'at ' || regexp_extract(url, '^[^/]+//[^/]+'), NULL)"
KEYS = {
    "pages": ("url", _TO_TARGET, _MADE_UP),
    "previous": ("url", _TO_TARGET),
    "setbacks": ("url", "'at ' || robots_for"),
    "aliases": ("url", "'to ' || page_url"),
    "link_aliases": ("url", "'to ' || page_url"),
    **dict.fromkeys(
        ("urls", "reopened", "skipped", "depths", "reach", "sitemaps", "suspects", "nodes"),
        ("url",),
    ),
    "captures": ("url",),
}
"""A row is found by its URL, by `to URL` if it leads there, and by `at ORIGIN`."""

ROW_BITS = 34
SUFFIX = f".v1-{database.HASH_VERSION}"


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
    rows = tables.select_from(table, list(parts.values()), is_numbered=True)
    return (
        header,
        f"""
        SELECT (hash(key) >> {ROW_BITS}) * {2**ROW_BITS}::UBIGINT + number::UBIGINT AS entry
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
    """By a name that changes with the content."""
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
