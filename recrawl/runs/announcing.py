"""What a run says as it begins."""

from typing import Any

from recrawl.checkpoints.manifest import Manifest
from recrawl.runs import history
from recrawl.runs.history import FetchOptions, Worker
from recrawl.storage import Workdir
from recrawl.storage.sources import URL_LIST
from recrawl.terminal import counted, log
from recrawl.web import native


def announce(
    workdir: Workdir,
    manifest: Manifest,
    given: dict[str, Any],
    options: FetchOptions,
    worker: Worker,
) -> None:
    values, workers = history.settings_for(manifest, given), worker.processes
    is_crawl = manifest.source.kind == URL_LIST.name and not options.partial
    will_fetch = is_crawl and not (manifest.runs and _is_crawled(manifest, options))
    if manifest.source.is_sample_web and will_fetch:
        log.info(
            "This crawls the bundled sample web, served on loopback. "
            "For your own pages, name a list of yours."
        )
    elif will_fetch and not values["crawl.contact"]:
        log.warning("Site owners cannot reach you. Set --crawl-contact to a URL or a mail address.")
    if will_fetch and not native.compiled:
        log.warning(
            "recrawl's C code was not compiled, so it reads pages more slowly, and cannot "
            "tell the positions of their links or sketch their texts. Install a C compiler and "
            "Python's headers, and then reinstall recrawl."
        )
    if manifest.runs:
        log.info("Resuming %s", workdir.root)
        history.announce_changes(manifest, given)
        if will_fetch and manifest.runs[-1].workers != workers:
            log.info("--workers changes from %d to %d", manifest.runs[-1].workers, workers)
    if will_fetch and not worker.shares and (lanes := values["crawl.lanes"] or 1) > workers:
        log.warning(
            "%d lanes take turns on %s. Raise --workers.", lanes, counted(workers, "worker")
        )
    limits = values["crawl.max_pages"] or values["crawl.max_pages_per_host"]
    if will_fetch and values["crawl.depth"] == "unlimited" and not limits:
        log.info("Nothing limits this crawl's size. --crawl-max-pages sets a budget.")
    if will_fetch and values["crawl.accept_failures"]:
        log.warning("crawl.accept_failures is on, so an outage of ours would count against pages.")


def _is_crawled(manifest: Manifest, options: FetchOptions) -> bool:
    has_ended = manifest.runs[-1].finished is not None
    return has_ended and not (manifest.pending or options.retry_unreachable or options.refetch)
