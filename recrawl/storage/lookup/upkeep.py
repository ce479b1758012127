"""Writes, merges and discards segments as the tables change."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.locks import try_lock
from recrawl.checkpoints.publish import publish, publish_json
from recrawl.storage import database, tables
from recrawl.storage.lookup.segments import (
    KEYS,
    SUFFIX,
    Segment,
    parts_of,
    plan_segment,
    stored_segments,
    uncovered,
)
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

FEW_PARTS, FEW_BYTES = 32, 2**20
"""Fewer parts than this, or parts with fewer bytes, are quickly read and get no segment."""
MANY_SEGMENTS = 20
_MEMORY_IN_LANE = 2**28
_PLAIN = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0"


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
        header, query = plan_segment(db, table, parts)
        db.execute(f"COPY ({query}) TO {database.literal(scratch / 'sorted')} ({_PLAIN})")
        with (scratch / path.name).open("wb") as file:
            for batch in tables.batches(db, scratch / "sorted", "entry"):
                file.write(batch["entry"].astype("<u8"))
        publish(scratch / path.name, path)
    header.entries, header.checksum = path.stat().st_size // 8, checksum(path)
    publish_json(path.with_suffix(".json"), header)
    return path
