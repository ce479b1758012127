"""Decides which URLs there are, and which capture of each counts.

It is a chain of SQL scripts, each of which reads the temporary tables of those before it:

1. found.sql gathers the captures, and revisits.sql finds the originals of the revisits.
2. candidates.sql picks the best capture of each URL.
3. listed.sql finds the URLs that are wanted. Without a list, unlisted.sql and two more do.
4. fates.sql makes the table `chosen` and the view `new_captures`.
"""

from pathlib import Path

from recrawl.archives import readings, revisits
from recrawl.storage import Connection, Run, database, scripts

_SMALL_COLUMNS = """
    place, file, number, member, "offset", record_id, concurrent_to, digest, is_from_wat,
    is_revisit, lacks_body, head, refers_to, refers_to_url, refers_to_date, url, fetched_at,
    outcome, detail, status, content_type, redirect_url, redirect_domain, check_kind, fingerprint,
    size, warc_file, warc_offset, head_key, etag, last_modified, is_part
"""


def decide(run: Run, db: Connection, scratch: Path, parts: list[Path]) -> list[Path]:
    """Returns all the parts that the places in `chosen` count."""
    settings = run.settings.archive
    database.set_variables(
        db,
        since=settings.period[0],
        until=settings.period[1],
        capture=settings.capture,
        max_redirects=run.settings.crawl.max_redirects,
        unwanted="not_listed" if run.source.path else "no_page",
    )
    _gather(db, parts, scratch)
    scripts.run(db, __package__, "found")
    parts = parts + revisits.resolve(run, db, scratch, len(parts))
    scripts.run(db, __package__, "failures", "candidates")
    if run.source.path:
        scripts.run(db, __package__, "listed", presumes=run.settings.takes_shortcuts)
    else:
        _find_urls(db, parts)
    scripts.run(db, __package__, "fates")
    return parts


def _gather(db: Connection, parts: list[Path], scratch: Path) -> None:
    """A few files with the small columns are much quicker to read again than thousands."""
    files = []
    for group in [*readings.groups(parts)] or [range(0)]:
        files.append(scratch / f"readings-{group.start}.parquet")
        rows = readings.select_from(parts[group.start : group.stop], group.start)
        db.execute(
            f"COPY (SELECT {_SMALL_COLUMNS} FROM ({rows})) TO {database.literal(files[-1])} "
            "(FORMAT parquet, COMPRESSION lz4, ROW_GROUP_SIZE 16384, PRESERVE_ORDER false)"
        )
    db.execute(f"CREATE TEMP VIEW readings AS FROM {database.input_table(*files)}")


def _find_urls(db: Connection, parts: list[Path]) -> None:
    scripts.run(db, __package__, "unlisted")
    for group in readings.groups(parts) if database.has_rows(db, "FROM others") else ():
        rows = readings.select_from(parts[group.start : group.stop], group.start)
        db.execute(f"CREATE OR REPLACE TEMP VIEW some_readings AS {rows}")
        scripts.run(db, __package__, "linked", first=group.start << 32, stop=group.stop << 32)
    scripts.run(db, __package__, "led_to")
