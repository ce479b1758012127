"""The request for each kind of source."""

from pathlib import Path
from typing import Any

from recrawl.runs.crawl_request import CrawlRequest
from recrawl.runs.import_request import ImportRequest
from recrawl.runs.request import Request
from recrawl.storage.run import Run
from recrawl.storage.sources import EDGE_LIST, URL_LIST
from recrawl.storage.workdir import DEFAULT_WORKDIR, Workdir

REQUESTS: dict[str, type[Request]] = {URL_LIST.name: CrawlRequest, EDGE_LIST.name: ImportRequest}


def last_request(workdir: str | Path | None, given: dict[str, Any]) -> Request:
    """What the workdir was last asked for. A later task finishes that, and fetches no more."""
    run = Run.load(Workdir(workdir or DEFAULT_WORKDIR))
    return REQUESTS[run.kind.name].repeating(run, given)
