"""Finds in an index which records to fetch.

That takes *rounds*, since only a record tells where it redirects or links to.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from recrawl.archives import files, readings
from recrawl.archives.remote import answers, extracts, fetching
from recrawl.archives.remote.extracts import Extract
from recrawl.archives.remote.file import Place, joined
from recrawl.archives.remote.index import SITE, gap_for
from recrawl.archives.remote.service import Service
from recrawl.archives.slices import Slice
from recrawl.storage import Connection, Run, Step, Work, database, scripts
from recrawl.terminal import amount_of_bytes, counted, duration, log


class AskIndex(Step):
    def __init__(self, whole: Step, round: int) -> None:
        self.whole, self._round, self.name = whole, round, f"index-{round}"
        self.folder = extracts.folder_of(round)
        self.writes = (f"{self.folder}/extracts.json", f"{self.folder}/plan.parquet")

    def reading(self, run: Run) -> Sequence[str]:
        return ("urls",) if run.source.path else ()

    def inputs(self, run: Run) -> object:
        asked = [files.indexes(run), answers.last_retry(run)]
        return answers.digest([asked, *extracts.before(run, self._round)])

    def setting_names(self) -> Sequence[str]:
        return ("captures", "slice")

    def make(self, work: Work) -> None:
        run, names = work.run, files.indexes(work.run)
        service = Service(run.settings.crawl, work.scratch, has_answered=self._round > 0)
        self._recall(work)
        for name in names:
            answers.ask(run, work.db, name, fetching.index_of(name, run, service, work.scratch))
        answers.show(run, work.db, names)
        scripts.run(work.db, __package__, "plan", presumes=run.settings.takes_shortcuts)
        listing, plan = (work.draft(run.workdir.root / name) for name in self.writes)
        work.db.execute(f"COPY (FROM plan {extracts.ORDER}) TO {database.literal(plan)}")
        listing.write_bytes(msgspec.json.encode([*self._extracts(work.db)]))

    def _recall(self, work: Work) -> None:
        """Makes the tables of what the earlier rounds have planned and read, and the `queries`."""
        run, (since, until) = work.run, work.run.settings.archive.period
        earlier = (readings.ReadFile(it.key) for it in extracts.before(run, self._round))
        work.other_files = parts = [part for reading in earlier for part in reading.tables(run)]
        db, plans = work.db, [extracts.plan_of(run, round) for round in range(self._round + 1)]
        is_sound = plans[-1].exists() and self.receipt(run) and not self.damaged(run)
        for name, paths in (("planned", plans[:-1]), ("old_plan", plans[-1:] if is_sound else [])):
            rows = database.input_table(*paths) if paths else "(SELECT '' id, '' extract LIMIT 0)"
            db.execute(f"CREATE TEMP VIEW {name} AS SELECT id, extract FROM {rows}")
        db.execute("CREATE TEMP TABLE seen (url TEXT, is_sound BOOLEAN)")
        db.execute("CREATE TEMP TABLE led_to (url TEXT)")
        has_list, capture = bool(run.source.path), run.settings.archive.capture
        scripts.run(db, "recrawl.archives", "failures", has_list=has_list, capture=capture)
        answers.show(run, db, files.indexes(run))
        for group in readings.groups(parts):
            rows = readings.select_from(parts[group.start : group.stop])
            db.execute(f"CREATE OR REPLACE TEMP VIEW some_readings AS {rows}")
            scripts.run(db, __package__, "seen", since=since, until=until)
        queries = "SELECT url FROM stored.urls UNION FROM led_to"
        if not has_list and (sites := Slice.named(run.settings.archive.sites)):
            given = ((SITE + prefix,) for prefix in sites.prefixes)
            queries = f"FROM {database.stream_in(work.scratch / 'sites.zst', ['query'], given)}"
        db.execute(f"CREATE TEMP TABLE queries AS FROM ({queries}) AS wanted (query)")

    def _extracts(self, db: Connection) -> Iterator[Extract]:
        db.execute(f'SELECT extract, source, file, "offset", length FROM plan {extracts.ORDER}')
        for (key, name), rows in groupby(database.fetched(db), lambda row: row[:2]):
            places = [Place(*row[2:]) for row in rows]
            spans = [*joined(places)] if places[0].url else [[place] for place in places]
            size = sum(span[-1].offset + span[-1].length - span[0].offset for span in spans)
            counts = {"round": self._round, "records": len(places), "requests": len(spans)}
            yield Extract(name, key, size, 0, False, **counts)


def announce(run: Run, unread: list[Extract]) -> None:
    if unread:
        log.info(
            "Fetching %s of %s in %s, which takes at least %s",
            counted(sum(it.records for it in unread), "record"),
            amount_of_bytes(sum(it.size for it in unread)),
            counted(sum(it.requests for it in unread), "request"),
            duration(sum(it.requests * gap_for(it.path, run.settings.crawl) for it in unread)),
        )
