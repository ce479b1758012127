"""The stage that makes the table of pages from the readings, with one capture for each URL."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from recrawl.archives import deciding, inventory, readings, steps
from recrawl.archives.files import indexes
from recrawl.archives.readings import ReadFile
from recrawl.errors import RecrawlError
from recrawl.lists.stage import ReadList
from recrawl.schemas.tables import Archive, sql_type
from recrawl.storage import Connection, Run, Step, Work, database, tables
from recrawl.terminal import log

PAGES_BYTES = readings.PART_BYTES  # The size of a part. Twice as much fails under 256 MB.


class ChooseCaptures(Step):
    name, part, logic = "captures", "archives", 3
    reads = ("urls", "pages", "skipped", "captures")
    writes = ("archives", "captures", "funnel", "skipped", "pages")

    def writing(self, run: Run) -> Sequence[str]:
        """Without a list, it takes the place of the stage that would read one."""
        of_list = [f"tables/{table}/list.parquet" for table in ReadList.writes]
        return self.writes if run.source.path else (*self.writes, *of_list)

    def setting_names(self) -> Iterable[str]:
        return (self.name, "reading", "slice")

    def inputs(self, run: Run) -> object:
        """There may be 100,000 readings, so it looks at the files that they are of."""
        files = [(file.path, file.key, file.modified) for file in inventory.files(run)]
        files += [(name, "", 0) for name in indexes(run)]
        return [hashlib.sha256(msgspec.json.encode(files)).hexdigest(), ReadFile.logic]

    def parts(self, run: Run) -> Iterator[Sequence[Step]]:
        if not self.is_done(run):
            yield from steps.in_turn(run, self)

    def make(self, work: Work) -> None:
        run, stored = work.run, [ReadFile(file.key) for file in inventory.files(work.run)]
        summaries = [reading.summary(run) for reading in stored]
        if not stored:
            asked = ["the list's URLs" * bool(run.source.path), run.settings.archive.sites]
            raise RecrawlError(
                f"{indexes(run)[0]} has no capture of {' within '.join(filter(None, asked))}. "
                "Check its name and the dates. --retry-unreachable asks it again."
            )
        if not any(summary.records for summary in summaries):
            raise RecrawlError(
                f"{inventory.files(run)[0].path} is no web archive, as {summaries[0].why_empty}. "
                "Name others with --archives."
            )
        log.info("Choosing a capture for each URL")
        parts = [part for reading in stored for part in reading.tables(run)]
        work.other_files = parts
        _write_pages(work, deciding.decide(run, work.db, work.scratch, parts))
        _write_tables(work, summaries)
        _note_in_manifest(run, work.db)

    def tidy(self, run: Run) -> None:
        """Deletes the readings of files that have since grown."""
        used = {reading.name for reading in ReadFile.of_revisits(run)}
        for name in (
            readings.names(run.workdir) - used - {file.key for file in inventory.files(run)}
        ):
            ReadFile(name).discard(run)


CHOOSE_CAPTURES = ChooseCaptures()


def _write_pages(work: Work, parts: list[Path]) -> None:
    for number, query in enumerate(_pages(work, parts)):
        part = work.draft(work.run.workdir.part("pages", f"{number:05}"))
        tables.write_sealed(work.db, "pages", query, part, work.scratch)
    work.renew("pages")


def _pages(work: Work, parts: list[Path]) -> Iterator[str]:
    for group in readings.groups(parts, PAGES_BYTES):
        rows = readings.select_from(parts[group.start : group.stop], group.start)
        yield f"""
            SELECT found.* REPLACE (
                chosen.fetched_at AS fetched_at, chosen.check_kind AS check_kind,
                chosen.hops AS hops, chosen.hops = 0 AS on_list,
                coalesce(chosen.etag, found.etag) AS etag,
                coalesce(chosen.last_modified, found.last_modified) AS last_modified,
                found.digest AS payload_digest
            )
            FROM ({rows}) AS found
            JOIN (
                FROM chosen WHERE source >= {group.start << 32} AND source < {group.stop << 32}
            ) AS chosen ON chosen.source = found.place
        """
    if work.run.source.path and database.has_rows(work.db, "FROM presumed"):
        rows = f"({tables.no_rows('pages')}) UNION ALL BY NAME (FROM presumed) ORDER BY url"
        yield f"SELECT {tables.with_defaults('pages')} FROM ({rows})"


def _write_tables(work: Work, summaries: list[readings.Summary]) -> None:
    run, db, scratch, write = work.run, work.db, work.scratch, work.write
    files = (
        Archive(file.path, file.size, found.records, found.left_out.get("damaged", 0), found.damage)
        for file, found in zip(inventory.files(run), summaries, strict=True)
    )
    (listing := scratch / "files.jsonl").write_bytes(msgspec.json.Encoder().encode_lines([*files]))
    source = f"read_ndjson_objects({database.input_file(listing)}, hive_partitioning = false)"
    write("archives", f"SELECT unnest(json::{sql_type(Archive)}) FROM {source}")
    write("captures", "FROM new_captures")
    counts = Counter(
        dict(db.execute("SELECT fate, count(*) FROM captures GROUP BY ALL").fetchall())
    )
    for summary in summaries:
        counts.update(summary.left_out)
    write("funnel", tables.funnel_rows(("archives", "record", *n) for n in counts.items()))
    write("skipped", "FROM new_skipped" if run.source.path else tables.no_rows("skipped"))
    if not run.source.path:
        write("urls", "FROM stored.pages WHERE on_list ORDER BY url")


def _note_in_manifest(run: Run, db: Connection) -> None:
    assert run.manifest.archives
    outcomes = """
        SELECT outcome, count(*)
        FROM (SELECT outcome FROM stored.pages WHERE check_kind IS NULL UNION ALL
            SELECT 'blocked' FROM stored.skipped)
        GROUP BY ALL
    """
    run.manifest.archives.outcomes = dict(db.execute(outcomes).fetchall())
    for file in run.manifest.archives.files:
        file.is_used = True
