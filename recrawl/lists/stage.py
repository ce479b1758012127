"""The list stage: a file's lines become the tables `urls` and `rejected`."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec

from recrawl.errors import RecrawlError
from recrawl.lists import formats
from recrawl.lists.entries import IGNORED, Assumed
from recrawl.lists.priorities import Prioritised
from recrawl.schemas.tables import RejectedLine
from recrawl.settings import ListSettings
from recrawl.storage import Run, Step, Work, database, files, tables, views
from recrawl.terminal import counted, log
from recrawl.web.domains import domain_of
from recrawl.web.urls import host_of

_PROGRESS_LINES = 2_000_000


class Difference(NamedTuple):
    urls: int
    example: str | None


class ReadList(Step):
    name = part = "list"
    reads = ("urls",)
    writes = ("urls", "rejected", "funnel", "priorities")

    def applies(self, run: Run) -> bool:
        return bool(run.source.path)  # Archives need no list.

    def inputs(self, run: Run) -> object:
        return run.source.fingerprint

    def make(self, work: Work) -> None:
        source = work.run.source
        if files.digest(path := Path(source.path)) not in source.sha256:
            raise RecrawlError(f"The list {path} has changed. Name the original with --urls.")
        log.info("Reading %s", path)
        work.other_files = [path]
        counts = _load(db := work.db, path, work.run.settings.list, work.scratch)
        work.write("urls", f"FROM {_distinct_urls(db, work.scratch)}")
        work.write("rejected", "FROM unusable")
        if database.has_rows(db, "FROM prioritised"):
            best = "SELECT url, max(priority::DOUBLE) AS priority FROM prioritised GROUP BY url"
            work.write("priorities", f"SELECT *, 'list' AS source FROM ({best})")
        counts["kept"], source.fingerprint = _fingerprint(db, "urls")
        counts["duplicate"] -= counts["kept"]
        work.write("funnel", tables.funnel_rows(("list", "line", *n) for n in counts.items()))

    def can_redo(self, run: Run) -> bool:
        path = Path(run.source.path)
        return path.is_file() and files.digest(path) in run.source.sha256

    def is_whole(self, run: Run) -> bool:
        parts = [run.workdir.part(table, self.part) for table in self.writes[:3]]
        with views.session(run) as db:
            are_readable = all(tables.is_readable(db, part) for part in parts)
            return are_readable and _fingerprint(db, "urls")[1] == run.source.fingerprint


READ_LIST = ReadList()


def compare(run: Run, path: Path, settings: ListSettings) -> tuple[Difference, Difference]:
    """The URLs that a file has beyond the workdir's list, and those that it lacks."""
    with run.workdir.scratch("list") as scratch, views.session(run, [path]) as db:
        log.info("Comparing %s with the workdir's list", path)
        _load(db, path, settings, scratch)
        if _fingerprint(db, "(SELECT DISTINCT url FROM lines)")[1] == run.source.fingerprint:
            return Difference(0, None), Difference(0, None)

        def only_in(these: str, those: str) -> Difference:
            urls = f"SELECT url FROM {these} EXCEPT SELECT url FROM {those}"
            return Difference(*db.execute(f"SELECT count(*), min(url) FROM ({urls})").fetchall()[0])

        return only_in("lines", "urls"), only_in("urls", "lines")


def _distinct_urls(db: database.Connection, scratch: Path) -> str:
    """SQL for a table of the distinct URLs, with their hosts and domains."""
    # Sorting the URLs alone is quick, and their order lets `domain_of` use its cache.
    sorted_file, rows_file = scratch / "sorted", scratch / "urls.tsv"
    database.write_lines(db, "SELECT DISTINCT url FROM lines ORDER BY url", sorted_file)
    with sorted_file.open() as urls, rows_file.open("w") as rows:
        for url in map(str.rstrip, urls):
            rows.write(f"{url}\t{(host := host_of(url))}\t{domain_of(host)}\n")
    return database.input_lines(rows_file, "url", "host", "domain")


def _fingerprint(db: database.Connection, table: str) -> tuple[int, str]:
    [(urls, combined)] = db.execute(
        f"SELECT count(*), bit_xor(md5_number(url)) FROM {table}"
    ).fetchall()
    return urls, f"{urls}-{combined or 0:032x}"


def _load(
    db: database.Connection, path: Path, settings: ListSettings, scratch: Path
) -> Counter[str]:
    """Makes the views `lines`, `prioritised` and `unusable`, and counts the lines by their fate.

    Every usable line is counted as `duplicate`, until the caller subtracts the distinct URLs.
    """
    counts: Counter[str] = Counter()
    usable_file, unusable_file = scratch / "usable", scratch / "unusable.jsonl"
    first_rejected: RejectedLine | None = None
    number = assumed = 0
    with (
        usable_file.open("w", encoding="ascii") as usable,
        unusable_file.open("wb") as unusable,
        (scratch / "priorities").open("w", encoding="ascii") as priorities,
    ):
        for number, entry in enumerate(formats.entries(path, settings, db, scratch), start=1):
            if isinstance(entry, str):
                usable.write(f"{entry}\n")
                if isinstance(entry, Prioritised):
                    priorities.write(f"{entry}\t{entry.priority}\n")
                    assumed += entry.is_assumed
                else:
                    assumed += isinstance(entry, Assumed)
            else:
                counts[entry.reason] += 1
                if entry.reason not in IGNORED:
                    unusable.write(msgspec.json.encode(entry) + b"\n")
                    first_rejected = first_rejected or entry
            if number % _PROGRESS_LINES == 0:
                log.info("%s lines read", f"{number:,}")
    counts["duplicate"] = number - counts.total()
    _report(path, settings, counts, assumed, first_rejected)
    db.execute(
        f"""
        CREATE TEMP VIEW lines AS FROM {database.input_lines(usable_file, "url")};
        CREATE TEMP VIEW prioritised AS
        FROM {database.input_lines(scratch / "priorities", "url", "priority")};
        CREATE TEMP VIEW unusable AS FROM read_ndjson(
            {database.input_file(unusable_file)},
            columns = {{line: BIGINT, text: VARCHAR, reason: VARCHAR}}, hive_partitioning = false
        )
        """
    )
    return counts


def _report(
    path: Path,
    settings: ListSettings,
    counts: Counter[str],
    assumed: int,
    first: RejectedLine | None,
) -> None:
    example = f"line {first.line} is {first.text[:80]!r} ({first.reason})" if first else ""
    if counts["not_unicode"]:
        example += f". Some are not {settings.encoding}: --list-encoding names another encoding"
    if not counts["duplicate"]:
        raise RecrawlError(f"The list {path} has no usable URL: {example or 'it is empty'}.")
    if assumed:
        log.info(
            "%s:// is assumed for %s without a scheme. --list-scheme changes that.",
            settings.scheme,
            counted(assumed, "URL"),
        )
    if first:
        unusable = sum(n for reason, n in counts.items() if reason not in (*IGNORED, "duplicate"))
        log.warning("%s went to the view `rejected`: %s.", counted(unusable, "line"), example)
