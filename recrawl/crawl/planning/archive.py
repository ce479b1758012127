"""Holds the WARC files to the rows of the pages, each of which says where its record is."""

import logging
import os
from pathlib import Path

from recrawl.crawl.planning import reopening
from recrawl.crawl.state import warc
from recrawl.storage import views
from recrawl.storage.run import Run
from recrawl.terminal import counted

log = logging.getLogger(__name__)

_MAX_TAIL = 2**24  # Rows of version 1 name no record, so all of such a file is its tail.


def cut_files(run: Run) -> list[Path]:
    """The files that end before a record that they should have, or in the middle of one."""
    if not run.settings.crawl.warc:
        return []
    needed, known = _ends(run, "current"), _ends(run, "pages")

    def is_cut(path: Path) -> bool:
        size, least = path.stat().st_size, needed.get(path, 0)
        # Only what follows the last record that a row names needs to be read.
        start = end if (end := known.get(path, 0)) <= size else least
        is_short_tail = size - start <= _MAX_TAIL
        return size < max(least, 1) or (is_short_tail and warc.whole_size(path, start) < size)

    return list(filter(is_cut, warc.files_in(run.workdir.warcs)))


def warn_of_absent_files(run: Run) -> None:
    """Their pages are not fetched again unasked, since a user may have moved them elsewhere."""
    named = _ends(run, "current") if run.settings.crawl.warc else {}
    if absent := [path for path in named if not path.exists()]:
        log.warning(
            "The archive lacks %s, such as %s. If that is lost, BuildNetwork with "
            "--refetch \"warc_file = '%s'\" fetches its pages again.",
            counted(len(absent), "file"),
            absent[0],
            absent[0].name,
        )


def reopen_lost_records(run: Run) -> None:
    """Makes the pages pending again whose records a cut has taken, and drops any half record."""
    for path in cut_files(run):
        size = warc.whole_size(path)
        with run.workdir.scratch("reopen") as scratch, views.connect(run, scratch) as db:
            db.execute("SET VARIABLE warc_file = ?", [path.name])
            lost = f"""
                SELECT url, fetched_at, 'warc' AS reason FROM stored.current
                WHERE warc_file = getvariable('warc_file') AND warc_offset + warc_length > {size}
            """
            urls = reopening.void(db, run.workdir, lost, scratch)
        log.warning("%s is cut short. Asking again for %s", path, counted(urls, "URL"))
        if size:
            os.truncate(path, size)
        else:
            path.unlink()


def _ends(run: Run, view: str) -> dict[Path, int]:
    query = f"""
        SELECT warc_file, max(warc_offset + warc_length) FROM stored.{view}
        WHERE warc_file IS NOT NULL GROUP BY ALL ORDER BY ALL
    """
    with views.session(run) as db:
        return {run.workdir.warcs / name: end for name, end in db.execute(query).fetchall()}
