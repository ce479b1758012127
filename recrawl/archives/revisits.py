"""Gives each revisit the page of its original, which may be in any file.

Mostly the original's row will do. If the revisit has another URL, though, the body's relative links
lead elsewhere, and other headers may change how it is read. The original is then read again, and
the result is kept as a reading of its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from recrawl.archives import captures, inventory, readings
from recrawl.archives.captures import Capture
from recrawl.archives.containers import Member
from recrawl.archives.reader import Reader, note_place
from recrawl.archives.readings import ReadFile
from recrawl.archives.records import Record
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.schemas.tables import Reading
from recrawl.storage import Connection, Run, database, scripts, views
from recrawl.terminal import counted, log

_IN_ONE_READING = 50_000
# A row of older logic serves only if its original cannot be read again.
_MATCHED = """
    rereadings.url = pairs.url AND rereadings.fetched_at = pairs.fetched_at
    AND rereadings.refers_to = pairs.record_id
    AND (rereadings.place >= getvariable('first_current') OR pairs.is_gone)
"""


class _Revisit(NamedTuple):
    original_file: str
    member: str
    offset: int
    record_id: str
    has_crashed: bool
    file: str
    number: int
    url: str
    fetched_at: float
    head: str | None
    is_gone: bool


def resolve(run: Run, db: Connection, scratch: Path, first: int) -> list[Path]:
    """Fills the table `sources`. Returns further parts, whose places count from `first`."""
    parts = _show_rereadings(run, db, first)
    if not database.has_rows(db, "FROM found WHERE is_revisit"):
        return parts
    gone = [file.key for file in inventory.files(run) if not file.is_at_hand]
    scripts.run(db, __package__, "revisits", gone=" ".join(gone))
    unread = f"FROM pairs ANTI JOIN rereadings ON {_MATCHED}"
    [(count,)] = db.execute(f"SELECT count(*) {unread}").fetchall()
    if count:
        log.info(
            "Reading the originals of %s with other URLs or headers", counted(count, "revisit")
        )
        columns = ", ".join(f'"{name}"' for name in _Revisit._fields)
        db.execute(f"SELECT {columns} {unread} ORDER BY ALL")
        _reread(run, scratch, map(_Revisit._make, database.fetched(db)))
        parts = _show_rereadings(run, db, first)
    db.execute(
        "INSERT INTO sources SELECT pairs.place, max(rereadings.place) "
        f"FROM pairs JOIN rereadings ON {_MATCHED} GROUP BY ALL"
    )
    return parts


def _show_rereadings(run: Run, db: Connection, first: int) -> list[Path]:
    older: list[Path] = []
    current: list[Path] = []
    for reading in ReadFile.of_revisits(run):
        if reading.is_sound(run, any_logic=True) and reading.tables(run):
            (current if reading.holds(run) else older).extend(reading.tables(run))
        else:
            reading.discard(run)
    parts = older + current
    database.set_variables(db, first_current=(first + len(older)) << 32)
    db.execute(f"CREATE OR REPLACE TEMP VIEW rereadings AS {readings.select_from(parts, first)}")
    return parts


def _reread(run: Run, scratch: Path, revisits: Iterator[_Revisit]) -> None:
    files = {file.key: file for file in inventory.files(run)}
    with views.borrowed(scratch / "rereading", readings.MEMORY) as db:
        reader = Reader(run, db, scratch, lambda _: None)
        while batch := [*islice(revisits, _IN_ONE_READING)]:
            with reader.writing(ReadFile.new_of_revisits()) as writer:
                for (key, is_gone), group in groupby(batch, attrgetter("original_file", "is_gone")):
                    if is_gone:
                        log.warning(
                            "Some of those originals are in %s, which is gone. Put it back.",
                            files[key].path,
                        )
                        continue
                    for row in _rows(reader, files[key], group):
                        writer.add(row)


def _rows(reader: Reader, file: ArchiveFile, revisits: Iterable[_Revisit]) -> Iterator[Reading]:
    places: dict[str, dict[int, list[_Revisit]]] = defaultdict(lambda: defaultdict(list))
    for revisit in revisits:
        places[revisit.member][revisit.offset].append(revisit)
    for member in reader.members(file, only=set(places)):
        for offset, here in places[member.name].items():
            for original, revisit in _originals(reader, member, offset, here):
                moved = replace(original, url=revisit.url, at=revisit.fetched_at)
                page = reader.page(
                    moved, reader.response(original, revisit.head), revisit.has_crashed
                )
                note_place(page, original, file, member)
                yield Reading(
                    file=revisit.file,
                    number=revisit.number,
                    page=page,
                    refers_to=original.id,
                    digest=original.header("warc-payload-digest"),
                )


def _originals(
    reader: Reader, member: Member, offset: int, revisits: list[_Revisit]
) -> Iterator[tuple[Capture, _Revisit]]:
    """If a file is gzipped as a whole, all its records have one offset."""
    wanted = defaultdict(list)
    for revisit in revisits:
        wanted[revisit.record_id].append(revisit)
    for record in reader.records(member, offset):
        if record.offset > offset:
            return
        if isinstance(record, Record) and isinstance(found := captures.meaning(record), Capture):
            yield from ((found, revisit) for revisit in wanted.pop(found.id, ()))
        if not wanted:
            return
