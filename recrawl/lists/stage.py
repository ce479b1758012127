"""The list stage: a file's lines become the tables `urls`, `rejected` and `entries`."""

from pathlib import Path
from typing import NamedTuple

from recrawl.errors import RecrawlError
from recrawl.lists.loading import LoadedList
from recrawl.settings import ListSettings
from recrawl.storage import Run, Step, Work, database, files, tables, views
from recrawl.terminal import log
from recrawl.web.domains import domain_of
from recrawl.web.urls import host_of


class Difference(NamedTuple):
    urls: int
    example: str | None


class ReadList(Step):
    name = part = "list"
    reads = ("urls",)
    writes = ("urls", "rejected", "funnel", "priorities", "entries")

    def applies(self, run: Run) -> bool:
        return bool(run.source.path)  # Archives need no list.

    def inputs(self, run: Run) -> object:
        return run.source.fingerprint

    def make(self, work: Work) -> None:
        counts, db = _write_entries(work).counts, work.db
        work.write("urls", f"FROM {_distinct_urls(db, work.scratch)}")
        work.write("rejected", "SELECT unnest(flaws, recursive := true) FROM records")
        if database.has_rows(db, prioritised := "FROM lines WHERE priority IS NOT NULL"):
            best = f"SELECT url, max(priority) AS priority {prioritised} GROUP BY url"
            work.write("priorities", f"SELECT *, 'list' AS source FROM ({best})")
        counts["kept"], work.run.source.fingerprint = _fingerprint(db, "urls")
        counts["duplicate"] -= counts["kept"]
        work.write("funnel", tables.funnel_rows(("list", "line", *n) for n in counts.items()))

    def is_done(self, run: Run) -> bool:
        """A release stored no entries, which the file can still give."""
        has_entries = bool(run.workdir.parts("entries"))
        return super().is_done(run) and (has_entries or not self.can_redo(run))

    def perform(self, run: Run) -> None:
        if not self.holds(run):
            super().perform(run)
            return
        with self.working(run, amends=True) as work:  # Today's rules might find other URLs.
            _write_entries(work)

    def can_redo(self, run: Run) -> bool:
        path = Path(run.source.path)
        return path.is_file() and files.digest(path) in run.source.sha256

    def is_whole(self, run: Run) -> bool:
        parts = [run.workdir.part(table, self.part) for table in self.writes[:3]]
        with views.session(run) as db:
            are_readable = all(tables.is_readable(db, part) for part in parts)
            return are_readable and _fingerprint(db, "urls")[1] == run.source.fingerprint


READ_LIST = ReadList()


def _write_entries(work: Work) -> LoadedList:
    source = work.run.source
    if files.digest(path := Path(source.path)) not in source.sha256:
        raise RecrawlError(f"The list {path} has changed. Name the original with --urls.")
    log.info("Reading %s", path)
    work.other_files = [path]
    loaded = LoadedList(work.db, path, work.run.settings.list, work.scratch)
    work.write("entries", loaded.entries())
    return loaded


def compare(run: Run, path: Path, settings: ListSettings) -> tuple[Difference, Difference]:
    """The URLs that a file has beyond the workdir's list, and those that it lacks."""
    with run.workdir.scratch("list") as scratch, views.session(run, [path]) as db:
        log.info("Comparing %s with the workdir's list", path)
        LoadedList(db, path, settings, scratch)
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
