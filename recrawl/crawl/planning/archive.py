"""Holds the WARC files to the rows of the pages, each of which says where its record is."""

import os
from pathlib import Path
from typing import NamedTuple

from recrawl.crawl.planning import reopening
from recrawl.crawl.state import warc
from recrawl.storage import Run, views
from recrawl.terminal import counted, log

_MAX_TAIL = 2**24  # Rows of version 1 name no record, so all of such a file is its tail.


class _Ends(NamedTuple):
    """Where a file's last record ends, among those of the rows that count and among all."""

    needed: int
    known: int


def cut_files(run: Run) -> list[Path]:
    """The files that end before a record that they should have, or in the middle of one."""
    if not run.settings.crawl.warc:
        return []
    ends = _ends(run)

    def is_cut(path: Path) -> bool:
        size, (needed, known) = path.stat().st_size, ends.get(path, _Ends(0, 0))
        # Only what follows the last record that a row names needs to be read.
        start = known if known <= size else needed
        is_short_tail = size - start <= _MAX_TAIL
        return size < max(needed, 1) or (is_short_tail and warc.whole_size(path, start) < size)

    return list(filter(is_cut, warc.files_in(run.workdir.warcs)))


def warn_of_absent_files(run: Run) -> None:
    """Their pages are not fetched again unasked, since a user may have moved them elsewhere."""
    ends = _ends(run) if run.settings.crawl.warc else {}
    if absent := [path for path, end in ends.items() if end.needed and not path.exists()]:
        log.warning(
            "The archive lacks %s, such as %s. If that is lost, a build with "
            "--refetch \"warc_file = '%s'\" fetches its pages again.",
            counted(len(absent), "file"),
            absent[0],
            absent[0].name,
        )


def reopen_lost_records(run: Run) -> None:
    """Makes the pages pending again whose records a cut has taken, and drops any half record."""
    for path in cut_files(run):
        size = warc.whole_size(path)
        with views.session(run) as db:
            db.execute("SET VARIABLE warc_file = ?", [path.name])
            lost = f"""
                SELECT url, fetched_at, 'warc' AS reason FROM stored.current
                WHERE warc_file = getvariable('warc_file') AND warc_offset + warc_length > {size}
            """
            urls = reopening.void(db, run.workdir, lost)
        log.warning("%s is cut short. Asking again for %s", path, counted(urls, "URL"))
        if size:
            os.truncate(path, size)
        else:
            path.unlink()


def _ends(run: Run) -> dict[Path, _Ends]:
    query = """
        SELECT
            warc_file,
            max(if(reopened.url IS NULL, warc_offset + warc_length, 0)),
            max(warc_offset + warc_length)
        FROM stored.pages LEFT JOIN stored.reopened USING (url, fetched_at)
        WHERE warc_file IS NOT NULL GROUP BY ALL ORDER BY ALL
    """
    with views.session(run) as db:
        rows = db.execute(query).fetchall()
    return {run.workdir.warcs / name: _Ends(*ends) for name, *ends in rows}
