"""Finds in an index which records to fetch.

That takes *rounds*, since only a record tells where it redirects or links to. The index's answers
are kept, so that no query is sent twice.
"""

import gzip
import time
import uuid
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec
from xxhash import xxh3_64_hexdigest

from recrawl.archives import files, readings
from recrawl.archives.remote import extracts
from recrawl.archives.remote.extracts import Extract
from recrawl.archives.remote.file import Place, joined
from recrawl.archives.remote.index import SITE, Entry, Index, gap_for
from recrawl.archives.remote.service import Service
from recrawl.archives.slices import Slice
from recrawl.checkpoints.publish import publishing
from recrawl.schemas.tables import sql_type
from recrawl.storage import Run, Step, Work, database, scripts
from recrawl.terminal import amount_of_bytes, counted, duration, log
from recrawl.web.urls import is_respelt

_SAVE_EVERY, _MOST_UNSAVED = 20.0, 200_000


class _Answer(msgspec.Struct, gc=False):
    """An entry that a query has found, or else how far that query has come."""

    source: str
    query: str
    entry: Entry | None = None
    cursor: str | None = None
    at: float | None = None


class AskIndex(Step):
    def __init__(self, whole: Step, round: int) -> None:
        self.whole, self._round, self.name = whole, round, f"index-{round}"
        self.folder = extracts.folder_of(round)
        self.writes = (f"{self.folder}/extracts.json", f"{self.folder}/plan.parquet")

    def reading(self, run: Run) -> Sequence[str]:
        return ("urls",) if run.source.path else ()

    def inputs(self, run: Run) -> object:
        return [files.indexes(run), _digest([it.key for it in extracts.before(run, self._round)])]

    def setting_names(self) -> Sequence[str]:
        return ("captures", "slice")

    def make(self, work: Work) -> None:
        run, service = work.run, Service(work.run.settings.crawl, work.scratch)
        sites, service.has_answered = Slice.named(run.settings.archive.sites), self._round > 0
        indexes = {
            it: extracts.index_of(it, run, service, work.scratch) for it in files.indexes(run)
        }
        self._recall(work, sites)
        for name, index in indexes.items():
            _ask(work, name, index, sites)
        _show_answers(work, *indexes)
        scripts.run(work.db, __package__, "plan", presumes=run.settings.takes_shortcuts)
        listing, plan = (work.draft(run.workdir.root / name) for name in self.writes)
        work.db.execute(f"COPY (FROM plan {extracts.ORDER}) TO {database.literal(plan)}")
        listing.write_bytes(msgspec.json.encode([*self._extracts(work, indexes)]))

    def _recall(self, work: Work, sites: Slice | None) -> None:
        """Makes the tables of what the earlier rounds have planned and read, and the `queries`."""
        run, (since, until) = work.run, work.run.settings.archive.period
        earlier = (readings.ReadFile(it.key) for it in extracts.before(run, self._round))
        work.other_files = parts = [part for reading in earlier for part in reading.tables(run)]
        db, plans = work.db, [extracts.plan_of(run, round) for round in range(self._round + 1)]
        is_sound = plans[-1].exists() and self.receipt(run) and not self.damaged(run)
        for name, paths in (("planned", plans[:-1]), ("old_plan", plans[-1:] if is_sound else [])):
            empty = "(SELECT '' AS id, '' AS extract LIMIT 0)"
            rows = database.input_table(*paths) if paths else empty
            db.execute(f"CREATE TEMP VIEW {name} AS SELECT id, extract FROM {rows}")
        db.execute("CREATE TEMP TABLE seen (url TEXT, is_sound BOOL)")
        db.execute("CREATE TEMP TABLE led_to (url TEXT)")
        has_list, capture = bool(run.source.path), run.settings.archive.capture
        scripts.run(db, "recrawl.archives", "failures", has_list=has_list, capture=capture)
        _show_answers(work, *files.indexes(run))
        for group in readings.groups(parts):
            rows = readings.select_from(parts[group.start : group.stop])
            db.execute(f"CREATE OR REPLACE TEMP VIEW some_readings AS {rows}")
            scripts.run(db, __package__, "seen", since=since, until=until)
        queries = "SELECT url FROM stored.urls UNION FROM led_to"
        if sites and not run.source.path:
            given = ((SITE + prefix,) for prefix in sites.prefixes)
            queries = f"FROM {database.stream_in(work.scratch / 'sites.zst', ['query'], given)}"
        db.execute(f"CREATE TEMP TABLE queries AS FROM ({queries}) AS wanted (query)")

    def _extracts(self, work: Work, indexes: dict[str, Index]) -> Iterator[Extract]:
        rows = work.db.execute(
            f'SELECT extract, source, file, "offset", length FROM plan {extracts.ORDER}'
        )
        for (key, name), group in groupby(database.fetched(rows), lambda row: row[:2]):
            places = [Place(*row[2:]) for row in group]
            spans = [*joined(places)] if places[0].url else [[place] for place in places]
            size = sum(span[-1].offset + span[-1].length - span[0].offset for span in spans)
            yield Extract(
                name, key, size, 0, round=self._round, records=len(places), requests=len(spans)
            )


def announce(run: Run, unread: list[Extract]) -> None:
    if unread:
        log.info(
            "Fetching %s of %s in %s, which takes at least %s",
            counted(sum(it.records for it in unread), "record"),
            amount_of_bytes(sum(it.size for it in unread)),
            counted(sum(it.requests for it in unread), "request"),
            duration(sum(it.requests * gap_for(it.path, run.settings.crawl) for it in unread)),
        )


def _ask(work: Work, name: str, index: Index, sites: Slice | None) -> None:
    """Sends the queries that have no whole answer yet, in about the order of the index."""
    _show_answers(work, name)
    work.db.execute("""
        CREATE OR REPLACE TEMP TABLE unanswered AS
        SELECT query, coalesce(arg_max(cursor, "at"), '') AS cursor
        FROM queries LEFT JOIN (FROM answers WHERE cursor NOT NULL) USING (query)
        GROUP BY query HAVING min(cursor) IS DISTINCT FROM ''
        ORDER BY web.reversed(web.without_www(web.host_of(ltrim(query, '*')))), lower(query[8:])
    """)
    [(total,)] = work.db.execute("SELECT count(*) FROM unanswered").fetchall()
    if total:
        what, time_ = (
            "URL" if work.run.source.path else "site",
            duration(total * gap_for(name, work.run.settings.crawl, is_query=True)),
        )
        log.info(
            "Looking up %s in %s, which may take %s or more", counted(total, what), name, time_
        )
    found, saved_at = list[_Answer](), time.monotonic()
    try:
        for done, (query, start) in enumerate(database.fetched(work.db.execute("FROM unanswered"))):
            site = Slice([query.removeprefix(SITE)]) if query.startswith(SITE) else None
            is_asked = site or not sites or sites.has(query)
            for entries, cursor in index.ask(query, start) if is_asked else [([], "")]:
                usable = (it for it in entries if it.url)
                matches = (
                    it for it in usable if (site.has(it.url) if site else is_respelt(query, it.url))
                )
                found += (_Answer(name, query, entry) for entry in matches)
                found.append(_Answer(name, query, cursor=cursor, at=time.time()))
                if time.monotonic() > saved_at + _SAVE_EVERY or len(found) > _MOST_UNSAVED:
                    _save(work.run, name, found)
                    found, saved_at = [], time.monotonic()
                    log.info("%s of %s looked up", f"{done:,}", f"{total:,}")
    finally:
        _save(work.run, name, found)


def _folder(run: Run, name: str) -> Path:
    """Each set of settings that has a say in the answers gets a folder."""
    sites = Slice.named(run.settings.archive.sites) if run.source.path else None
    dates = repr(run.settings.archive.period) if name.startswith("cdx:") else None
    return run.workdir.answers / _digest([name, dates, sites and sites.prefixes])


def _save(run: Run, name: str, found: list[_Answer]) -> None:
    with publishing(_folder(run, name) / f"{uuid.uuid4().hex}.jsonl.gz") as draft:
        draft.write_bytes(gzip.compress(msgspec.json.Encoder().encode_lines(found), 1))


def _show_answers(work: Work, *names: str) -> None:
    for name in names:
        if not any(_folder(work.run, name).glob("*.gz")):
            _save(work.run, name, [])
    paths = (path for name in names for path in _folder(work.run, name).glob("*.gz"))
    source = f"read_ndjson_objects([{', '.join(map(database.input_file, paths))}])"
    rows = f"SELECT unnest(json::{sql_type(_Answer)}) FROM {source}"
    work.db.execute(f"CREATE OR REPLACE TEMP VIEW answers AS {rows}")


def _digest(value: object) -> str:
    return xxh3_64_hexdigest(msgspec.json.encode(value))
