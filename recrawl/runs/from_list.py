"""A list of URLs to crawl, as the source of a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import structs

from recrawl.checkpoints.manifest import Manifest, SourceRecord
from recrawl.crawl.planning import archive, reopening
from recrawl.crawl.planning.discovery import rules
from recrawl.crawl.planning.plan import CRAWL
from recrawl.crawl.state import exclusions, sealing
from recrawl.errors import RecrawlError
from recrawl.focus import scoring
from recrawl.focus.training import TRAIN_CLASSIFIER
from recrawl.lists.stage import READ_LIST
from recrawl.runs import compatibility, damage, extraction, history, refetch
from recrawl.runs import previous as previous_crawl
from recrawl.runs.history import FetchOptions
from recrawl.runs.previous import READ_PREVIOUS
from recrawl.runs.request import AFTER_PAGES, Request, Source
from recrawl.sample import server as sample
from recrawl.settings import ArchiveSettings, Settings
from recrawl.sites.reading import READ_SITES
from recrawl.storage import Run, Workdir
from recrawl.storage.files import digest
from recrawl.storage.sources import URL_LIST
from recrawl.storage.workdir import SAMPLE_WORKDIR
from recrawl.terminal import log
from recrawl.web import native
from recrawl.web.outcomes import Detail


@dataclass(frozen=True)
class ListSource(Source):
    kind, advice = URL_LIST, "Crawl into a new --workdir."
    # The first three come before the list is read, which then binds the workdir to their settings.
    stages = (READ_SITES, TRAIN_CLASSIFIER, READ_PREVIOUS, READ_LIST, CRAWL, *AFTER_PAGES)

    urls: Path | None = None

    def check(self, request: Request, known: Manifest | None, chosen: Settings) -> None:
        if request.options.refetch is not None and not (known and known.source.fingerprint):
            raise RecrawlError(f"--refetch needs a crawl, and {request.workdir.root} has none yet.")
        if not (known or self.urls):
            request.workdir.refuse_if_taken()
            raise RecrawlError(
                f"{request.workdir.root} has no list yet. Name one with --urls FILE."
            )
        if chosen.network.position == "content" and not (known or native.compiled):
            raise RecrawlError(
                "network.position = content needs recrawl's compiled part. Install a C compiler "
                "and Python's headers, and then recrawl again."
            )
        _check_together(chosen, bool(request.previous or (known and known.previous)))
        if self.urls and not known:
            digest(self.urls)

    def differences(self, request: Request, manifest: Manifest) -> Iterator[str]:
        if self.urls and not history.is_list(manifest.source, self.urls):
            yield f"the list {manifest.source.path}"

    def is_due(self, request: Request, manifest: Manifest) -> bool:
        return bool(_lifted(request, manifest)) or history.adds_entries(request.workdir, self.urls)

    def admit(self, request: Request, last: Run | None) -> Manifest:
        if last and request.options.refetch is not None:
            refetch.check(last, request.options.refetch)
        if last and last.is_bound:
            compatibility.require(last, self.urls, request.given, request.previous)
            return last.manifest
        path = self.urls or Path(last.source.path if last else "")
        source = SourceRecord(URL_LIST.name, "", [], is_sample_web=sample.has_list(path))
        history.note_list(source, path)
        return structs.replace(last.manifest, source=source) if last else Manifest.new(source)

    def prepare(self, request: Request, run: Run, last: Run | None, edited: list[str]) -> None:
        """Makes pending again the URLs for which this request may get another result."""
        if not last:
            return
        manifest, options = last.manifest, request.options
        details = _lifted(request, manifest)
        is_resumed_retry = last.record.retry_unreachable and not last.record.finished
        # A sample's last call came within minutes, and the full crawl's will come much later.
        fetching = [record for record in manifest.runs if not record.partial]
        follows_sample = fetching and fetching[-1].sample and manifest.pending
        is_full = not (options.sample or options.partial)
        if (options.retry_unreachable and not is_resumed_retry) or (follows_sample and is_full):
            details |= reopening.UNREACHABLE
        sealing.recover(last)
        damage.refuse_foreign_pages(last)
        archive.reopen_lost_records(last)
        if not options.partial:
            extraction.admit_edits(last, edited, options.refetch)
            extraction.reopen_first_failures(last)
        reopening.reopen_details(last, details)


def request(
    workdir: str | Path | None,
    urls: str | Path | None,
    given: dict[str, Any],
    options: FetchOptions,
    previous: str | Path | None = None,
) -> Request:
    if options.partial and options != FetchOptions(partial=True):
        raise RecrawlError(
            "--partial fetches nothing, so it takes no --sample, --retry-unreachable or --refetch."
        )
    folder, old = Workdir.chosen(workdir, urls or previous), Workdir(previous) if previous else None
    if not (workdir or urls or old) and folder.root == Workdir(SAMPLE_WORKDIR).root:
        urls = sample.LIST
    if old and not (urls or folder.manifest_file.exists()):
        # The refresh then reads the same list in the same way.
        urls, reading = previous_crawl.list_of(previous_crawl.checked(old, folder))
        given = reading | given
    path = Path(urls).expanduser().absolute() if urls else None
    given = sample.SETTINGS | given if path and sample.has_list(path) else given
    return Request(folder, ListSource(path), given, options, old)


def _lifted(request: Request, manifest: Manifest) -> set[Detail]:
    edited = [] if request.is_repetition else history.edited_files(manifest, request.given)
    return reopening.lifted_refusals(history.changes(manifest, request.given), edited)


def _check_together(chosen: Settings, has_previous: bool) -> None:
    if chosen.crawl.max_age and not has_previous:
        log.warning("crawl.max_age does nothing without --previous.")
    if chosen.crawl.include_urls and not rules.discovers(chosen.crawl):
        log.warning("crawl.include_urls does nothing while crawl.depth is 0.")
    if chosen.archive != ArchiveSettings():
        log.warning("The settings archive.* do nothing without --archives.")
    scoring.check(chosen.focus)
    if chosen.crawl.proxy and chosen.crawl.connect_to:
        raise RecrawlError("crawl.proxy and crawl.connect_to exclude each other. Set one to none.")
    exclusions.read(chosen.crawl.exclude)
    exclusions.read(chosen.crawl.shorteners, "crawl.shorteners")
