"""The source of each kind, for a later task that names only a workdir."""

from typing import Any

from recrawl.runs import history
from recrawl.runs.from_archives import ArchiveSource
from recrawl.runs.from_edges import EdgeSource
from recrawl.runs.from_list import ListSource
from recrawl.runs.history import FetchOptions
from recrawl.runs.request import Request, options_of
from recrawl.storage import Run, Workdir
from recrawl.terminal import log

SOURCES = (ListSource(), ArchiveSource(), EdgeSource())


def last_request(workdir: Workdir, given: dict[str, Any]) -> Request:
    """What the workdir was last asked for. A later task finishes that, and fetches no more."""
    last = (run := Run.load(workdir)).record
    [source] = (source for source in SOURCES if source.kind is run.kind)
    options = FetchOptions(last.sample, last.partial) if last.finished else options_of(last)
    taken = history.for_later_task(given) if run.kind.has_pages else given
    return Request(workdir, source, taken, options, is_repetition=True)


def warn_of_ignored(request: Request, given: dict[str, Any]) -> None:
    """Names the settings that were given with a new value, and that the request does not take."""
    ignored = {key: value for key, value in given.items() if key not in request.given}
    if (
        ignored
        and request.is_repetition
        and (keys := history.changes(request.workdir.manifest(), ignored))
    ):
        log.warning(
            "Only a build takes the settings of a crawl, so this task ignores the new %s.",
            ", ".join(keys),
        )
