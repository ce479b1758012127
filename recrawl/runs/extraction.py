"""What a run does about the user's own code: an extractor that never works, and any edit.

One that has worked on no page stops the run, and the next run asks for those pages again. A crawl
keeps no bodies, so edited code can be given its pages only by --refetch.
"""

from typing import NamedTuple

from recrawl.checkpoints.manifest import Manifest
from recrawl.crawl.planning.plan import CRAWL
from recrawl.errors import RecrawlError
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.parsing.extractor import never_worked
from recrawl.runs import previous, refetch
from recrawl.storage import Run, Step, database, views
from recrawl.terminal import log

_COLUMNS = {"crawl.extractor": "extra", "focus.scorer": "score"}


class Tally(NamedTuple):
    successes: int
    failures: int
    url: str
    """One page on which it failed."""
    error: str


def tally(run: Run) -> Tally:
    with views.session(run) as db:
        [row] = db.execute(
            "SELECT count(extra), count(extra_error), min(url) FILTER (extra_error IS NOT NULL), "
            "arg_min(extra_error, url) FROM stored.settled"
        ).fetchall()
    return Tally(*row)


def before(stage: Step, run: Run) -> None:
    if stage is CRAWL:
        _trust_previous(run)
    elif stage is IDENTIFY_PAGES:
        _require_success(run)


def _trust_previous(run: Run) -> None:
    """A refresh asks again for the pages on which it failed, so those may well come first."""
    mark = run.workdir.extractor_mark
    if run.settings.crawl.extractor and run.manifest.previous and not mark.exists():
        with views.session(run) as db:
            if database.has_rows(db, "SELECT 1 FROM stored.previous WHERE extra IS NOT NULL"):
                mark.touch()


def _require_success(run: Run) -> None:
    """Stops a crawl whose extractor has never worked, if it is too small for a lane to do so."""
    if not run.record.partial and (found := _only_failures(run)):
        assert run.settings.crawl.extractor
        raise never_worked(run.settings.crawl.extractor, found.failures, found.url, found.error)


def reopen_first_failures(run: Run) -> None:
    if run.source.fingerprint and _only_failures(run):
        refetch.void(run, "extra_error IS NOT NULL")


def admit_edits(run: Run, edited: list[str], condition: str | None) -> None:
    """Refuses to mix the results of two versions of the code, unless --refetch says which stay."""
    for key in edited:
        is_mended = key == "focus.scorer" and run.workdir.scorer_mark.exists()
        if not (condition or is_mended) and _has_results(run, key):
            raise RecrawlError(
                f"The code of {key}, {run.settings[key]}, has been edited since it filled "
                f"pages.{_COLUMNS[key]}. To fetch all pages again for the new code, add --refetch "
                "true. With another condition, such as false, the other pages keep what they have. "
                "Or undo the edit."
            )
    run.workdir.scorer_mark.unlink(missing_ok=True)
    if edited and condition:
        previous.READ_PREVIOUS.stop_reusing(run)
        refetch.void(run, condition)  # Even a refetch under way must begin anew.
    elif condition:
        refetch.reopen(run, condition)
    for key in edited:
        if _has_results(run, key):
            log.warning("Pages that are not fetched again keep what the earlier %s gave.", key)
        else:
            forget_code(run.manifest, key)


def forget_code(manifest: Manifest, key: str) -> None:
    """Once no result of the earlier code is left, a refresh has no reason to distrust the pages."""
    for record in manifest.runs:
        record.files.pop(key, None)


def _has_results(run: Run, key: str) -> bool:
    """Those of the previous crawl count for as long as a page may still take them over."""
    column = _COLUMNS[key]
    with views.session(run) as db:
        tables = ("stored.settled", "(FROM stored.previous WHERE is_complete)")
        query = "SELECT 1 FROM {} WHERE {} IS NOT NULL".format
        return any(database.has_rows(db, query(table, column)) for table in tables)


def _only_failures(run: Run) -> Tally | None:
    mark = run.workdir.extractor_mark
    if not run.settings.crawl.extractor or mark.exists():
        return None
    if (found := tally(run)).successes:  # The mark is only a shortcut, and may have been lost.
        mark.touch()
    return found if found.failures and not found.successes else None
