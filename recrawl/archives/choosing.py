"""The stage that makes the table of pages from the readings, with one capture for each URL."""

import hashlib
import logging
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from recrawl.archives import deciding, readings, steps
from recrawl.archives.readings import Stored
from recrawl.checkpoints.checksums import publish_sealed
from recrawl.errors import RecrawlError
from recrawl.schemas.tables import Archive, sql_type
from recrawl.storage import database, tables, views
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage

log = logging.getLogger(__name__)

PART = "archives"
PAGES_BYTES = readings.PART_BYTES  # For one part of the pages. Twice as much fails under 256 MB.

_TABLES = ("archives", "captures", "funnel", "skipped")


def _choose(run: Run) -> None:
    for batch in steps.batches(run, CHOOSE_CAPTURES):
        batch.make(run)
    stored = [Stored(run, file.key) for file in steps.files(run)]
    summaries = [reading.summary() for reading in stored]
    if not any(summary.records for summary in summaries):
        raise RecrawlError(
            f"{steps.files(run)[0].path} is no web archive, as {summaries[0].why_empty}. "
            "Name others with --archives."
        )
    log.info("Choosing a capture for each URL")
    with run.workdir.scratch("captures") as scratch, views.connect(run, scratch) as db:
        parts = deciding.decide(run, db, scratch, [part for one in stored for part in one.parts])
        pages = [*_write_pages(db, parts, scratch)]
        CHOOSE_CAPTURES.receipt(run).revoke()
        _replace_pages(run, pages)
        _write_tables(run, db, summaries, scratch)
        _note_in_manifest(run, db)
    CHOOSE_CAPTURES.receipt(run).issue()
    _discard_unused(run)


def _write_pages(db: Connection, parts: list[Path], scratch: Path) -> Iterator[Path]:
    for number, group in enumerate(readings.groups(parts, PAGES_BYTES)):
        rows = readings.select_from(parts[group.start : group.stop], group.start)
        query = f"""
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
        tables.write_pages(db, query, draft := scratch / f"{number:05}.parquet")
        yield draft


def _replace_pages(run: Run, drafts: list[Path]) -> None:
    for part in run.workdir.parts("pages"):
        part.unlink()
    for draft in drafts:
        publish_sealed(draft, run.workdir.part("pages", draft.stem))


def _write_tables(
    run: Run, db: Connection, summaries: list[readings.Summary], scratch: Path
) -> None:
    def write(table: str, query: str, part: str = PART) -> None:
        tables.write_part(db, run.workdir, table, part, query)

    files = (
        Archive(file.path, file.size, found.records, found.left_out.get("damaged", 0), found.damage)
        for file, found in zip(steps.files(run), summaries, strict=True)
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
        write("urls", "FROM stored.pages WHERE on_list ORDER BY url", "list")


def _note_in_manifest(run: Run, db: Connection) -> None:
    assert run.manifest.archives
    outcomes = """
        SELECT outcome, count(*)
        FROM (SELECT outcome FROM chosen WHERE check_kind IS NULL UNION ALL
            SELECT 'blocked' FROM stored.skipped)
        GROUP BY ALL
    """
    run.manifest.archives.outcomes = dict(db.execute(outcomes).fetchall())
    for file in steps.files(run):
        file.is_used = True
    run.save_manifest()


def _discard_unused(run: Run) -> None:
    """The readings of files that have since grown."""
    used = {reading.name for reading in Stored.of_revisits(run)}
    for name in readings.names(run.workdir) - used - {file.key for file in steps.files(run)}:
        shutil.rmtree(run.workdir.readings / name, ignore_errors=True)


def _inputs(run: Run) -> dict[str, object]:
    files = [(file.path, file.key, file.modified) for file in steps.files(run)]
    return {
        "files": hashlib.sha256(msgspec.json.encode(files)).hexdigest(),
        "readings": readings.basis(run, None),
        "list": run.source.fingerprint,
        "pages": run.workdir.results_fingerprint(),  # Another copy's may have been laid over them.
    }


def _outputs(run: Run) -> list[Path]:
    urls = [] if run.source.path else [run.workdir.part("urls", "list")]
    return [*(run.workdir.part(table, PART) for table in _TABLES), *urls]


def _steps(run: Run) -> Iterator[list[steps.Batch]]:
    if not CHOOSE_CAPTURES.is_done(run):
        yield steps.batches(run, CHOOSE_CAPTURES)


CHOOSE_CAPTURES = Stage(
    name="captures",
    task="ChooseCaptures",
    logic=2,
    make=_choose,
    inputs=_inputs,
    outputs=_outputs,
    optional_outputs=lambda run: run.workdir.parts("pages"),
    steps=_steps,
)
