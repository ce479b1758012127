"""Asks an index, and keeps its answers so that no query is sent twice."""

import gzip
import time
import uuid
from pathlib import Path

import msgspec
from xxhash import xxh3_64_hexdigest

from recrawl.archives.remote.index import SITE, Entry, Index, gap_for
from recrawl.archives.slices import Slice
from recrawl.checkpoints.publish import publishing
from recrawl.schemas.tables import sql_type
from recrawl.storage import Connection, Run, database
from recrawl.terminal import counted, duration, log
from recrawl.web.urls import is_respelt

_SAVE_EVERY, _MOST_UNSAVED = 20.0, 200_000
# In about the order of an index, so that neighbours share a block of it. One that has found nothing
# to fetch is sent again after --retry-unreachable.
_UNANSWERED = """
    CREATE OR REPLACE TEMP TABLE unanswered AS
    SELECT query, coalesce(arg_max(cursor, "at"), '') AS cursor
    FROM queries LEFT JOIN answers USING (query)
    GROUP BY query
    HAVING min(cursor) IS DISTINCT FROM ''
        OR (max("at") < getvariable('retried')
            AND coalesce(max(entry.file || entry.spelling), '') = '')
    ORDER BY web.reversed(web.without_www(web.host_of(ltrim(query, '*')))), lower(query[8:])
"""


class _Answer(msgspec.Struct, gc=False):
    """An entry that a query has found, or else how far that query has come."""

    source: str
    query: str
    entry: Entry | None = None
    cursor: str | None = None
    at: float | None = None


def ask(run: Run, db: Connection, name: str, index: Index) -> None:
    """Sends those of the table `queries` that have no whole answer yet."""
    folder, sites = _folder(run, name), Slice.named(run.settings.archive.sites)
    show(run, db, [name])
    database.set_variables(db, retried=last_retry(run))
    [(total,)] = db.execute(_UNANSWERED).fetchall()
    if not total:
        return
    what = counted(total, "URL" if run.source.path else "site")
    seconds = total * gap_for(name, run.settings.crawl, is_query=True)
    least = f", which takes at least {duration(seconds)}" * (name.startswith("cdx:") and total > 1)
    log.info("Looking up %s in %s%s", what, name, least)
    found, saved_at, captures = list[_Answer](), time.monotonic(), 0
    try:
        for done, (query, start) in enumerate(database.fetched(db.execute("FROM unanswered"))):
            is_in_slice, before = not sites or sites.has(query.removeprefix(SITE)), captures
            for entries, cursor in index.ask(query, start) if is_in_slice else [([], "")]:
                captures += len(entries := _matching(query, entries))
                found += (_Answer(name, query, entry) for entry in entries)
                found.append(_Answer(name, query, cursor=cursor, at=time.time()))
                if time.monotonic() > saved_at + _SAVE_EVERY or len(found) > _MOST_UNSAVED:
                    _save(folder, found)
                    found, saved_at = [], time.monotonic()
                    log.info("%s of %s done, %s", f"{done:,}", what, counted(captures, "capture"))
            if query.startswith(SITE) and captures == before and not start:
                log.warning("The index has no capture of %s", query.partition("//")[2].rstrip("/"))
    finally:
        _save(folder, found)


def show(run: Run, db: Connection, names: list[str]) -> None:
    """Makes the view `answers`, with those of these indexes."""
    paths = [path for name in names for path in _folder(run, name).glob("*.gz")]
    files = ", ".join(map(database.input_file, paths))
    rows = f"read_ndjson_objects([{files}], hive_partitioning = false)"
    db.execute(
        f"CREATE OR REPLACE TEMP VIEW answers AS SELECT unnest(json::{sql_type(_Answer)}) "
        f"FROM {rows if paths else '(SELECT NULL AS json LIMIT 0)'}"
    )


def last_retry(run: Run) -> float:
    retries = (it.started.timestamp() for it in run.manifest.runs if it.retry_unreachable)
    return max(retries, default=0.0)


def digest(value: object) -> str:
    return xxh3_64_hexdigest(msgspec.json.encode(value))


def _matching(query: str, entries: list[Entry]) -> list[Entry]:
    """An index takes URLs for one that differ in their case, a closing slash and more."""
    if query.startswith(SITE):
        site = Slice([query.removeprefix(SITE)])
        return [entry for entry in entries if entry.url and site.has(entry.url)]
    return [entry for entry in entries if entry.url and is_respelt(query, entry.url)]


def _folder(run: Run, name: str) -> Path:
    """Each set of the settings that have a say in the answers gets a folder."""
    sites = Slice.named(run.settings.archive.sites) if run.source.path else None
    dates = repr(run.settings.archive.period) if name.startswith("cdx:") else None
    return run.workdir.answers / digest([name, dates, sites and sites.prefixes])


def _save(folder: Path, found: list[_Answer]) -> None:
    with publishing(folder / f"{uuid.uuid4().hex}.jsonl.gz") as draft:
        draft.write_bytes(gzip.compress(msgspec.json.Encoder().encode_lines(found), 1))
