"""What BuildNetwork asks for: the network of a list of URLs.

Starting and resuming are the same thing. The request is checked against the workdir and recorded
in the manifest as a new run. The stages then follow, and each is skipped if its receipt holds.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from recrawl.checkpoints.manifest import Manifest, RunRecord
from recrawl.crawl.planning import archive, reopening
from recrawl.crawl.planning.discovery import rules
from recrawl.crawl.planning.plan import CRAWL
from recrawl.crawl.state import exclusions, sealing
from recrawl.errors import RecrawlError
from recrawl.focus import scoring
from recrawl.focus.training import TRAIN_CLASSIFIER
from recrawl.graph.build import BUILD_GRAPH
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.lists.stage import READ_LIST
from recrawl.runs import checking, damage, extraction, history, joining, refetch
from recrawl.runs import previous as previous_crawl
from recrawl.runs.announcing import announce
from recrawl.runs.compatibility import Compatibility
from recrawl.runs.history import FetchOptions, Worker
from recrawl.runs.request import Claim
from recrawl.sample import server as sample
from recrawl.settings import ArchiveSettings, Settings
from recrawl.storage import views
from recrawl.storage.files import digest
from recrawl.storage.run import Run
from recrawl.storage.sources import URL_LIST
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import DEFAULT_WORKDIR, Workdir
from recrawl.web.outcomes import Detail

log = logging.getLogger(__name__)

SAMPLE_WORKDIR = "sample-work"

# The first two come before the list is read, as a workdir then refuses to change their settings.
STAGES = (
    TRAIN_CLASSIFIER,
    previous_crawl.READ_PREVIOUS,
    READ_LIST,
    CRAWL,
    IDENTIFY_PAGES,
    BUILD_GRAPH,
)


@dataclass(frozen=True)
class CrawlRequest:
    stages: ClassVar[tuple[Stage, ...]] = STAGES

    workdir: Workdir
    urls: Path | None
    """None stands for the list that the workdir already has."""
    given: dict[str, Any]
    """Only the settings that were named. The others keep the workdir's values."""
    options: FetchOptions
    previous: Workdir | None = None
    is_repetition: bool = False
    """It only finishes what the last run was asked for, so an edited file reopens nothing."""

    @classmethod
    def of(
        cls,
        workdir: str | Path | None,
        urls: str | Path | None,
        given: dict[str, Any],
        options: FetchOptions,
        previous: str | Path | None = None,
    ) -> "CrawlRequest":
        if options.partial and options != FetchOptions(partial=True):
            raise RecrawlError(
                "--partial fetches nothing, so it takes no --sample, --retry-unreachable or "
                "--refetch."
            )
        place = Workdir(workdir or DEFAULT_WORKDIR)
        known = Run.load_if_any(place)
        if known and known.kind is not URL_LIST:
            raise RecrawlError(
                f"{place.root} holds {known.kind.contents}. Crawl into a new --workdir."
            )
        if workdir and not known:
            place.refuse_if_taken()
        if options.refetch is not None and not (known and known.source.fingerprint):
            raise RecrawlError(f"--refetch needs a crawl, and {place.root} has none yet.")
        old = Workdir(previous) if previous else None
        if old and not (urls or known):  # The refresh then reads the same list in the same way.
            before = previous_crawl.checked(old, place)
            urls, reading = previous_crawl.list_of(before)
            given = reading | given
        if urls or known:
            path = Path(urls).expanduser().absolute() if urls else None
            return cls(place, path, given, options, old)
        if workdir:
            raise RecrawlError(f"{place.root} has no list yet. Name one with --urls FILE.")
        return cls(Workdir(SAMPLE_WORKDIR), sample.LIST, sample.SETTINGS | given, options)

    @classmethod
    def repeating(cls, run: Run, given: dict[str, Any]) -> "CrawlRequest":
        last = run.record
        options = (
            _options_of(last) if not last.finished else FetchOptions(last.sample, last.partial)
        )
        return cls(run.workdir, None, history.for_later_task(given), options, is_repetition=True)

    def is_fulfilled(self, run_id: str) -> bool:
        if not (run := Run.load_if_any(self.workdir)):
            return False
        last = run.record
        return (
            last.finished is not None
            and self.options == FetchOptions(last.sample, last.partial)
            and self._would_change_nothing(run)
            and damage.is_sound(run, _stages(run))
        )

    def is_current(self, name: str = "") -> bool:
        """A request to fetch again is met once any run has done so, or one with that name."""
        run = Run.load_if_any(self.workdir)
        # The last run may be another task's, which only records a setting of its own.
        if not (run and any(record.finished for record in run.manifest.runs)):
            return False
        sample, partial, *again = self.options
        has_fetched_again = not any(again) or any(
            _options_of(record) == self.options and (not name or history.is_named(record, name))
            for record in run.manifest.runs
        )
        return (
            has_fetched_again
            and (sample, partial) == (run.record.sample, run.record.partial)
            and self._would_change_nothing(run)
        )

    def _would_change_nothing(self, run: Run) -> bool:
        return (
            not (self._changes(run.manifest) or self._lifted(run.manifest))
            and not self._edited_code(run.manifest)
            and (self.urls is None or digest(self.urls) in run.source.sha256)
            and (self.previous is None or str(self.previous.root) == run.manifest.previous)
            and all(stage.is_done(run) for stage in _stages(run))
        )

    def carry_out(self, worker: Worker, claim: Claim) -> Iterator[Stage]:
        begun = self._begin(worker, claim)
        for stage in _stages(begun):
            if stage is CRAWL:
                extraction.trust_previous(begun)
            yield stage
            if stage is CRAWL:
                extraction.require_success(begun)
        joining.finish(self.workdir)

    def _begin(self, worker: Worker, claim: Claim) -> Run:
        """Record a run in the manifest, or join the one under way. A refusal changes nothing."""
        workdir = self.workdir
        known = Run.load_if_any(workdir)
        self._check(known.manifest if known else None)
        if not known:
            assert self.urls is not None
            digest(self.urls)  # A mistyped list should leave no directory behind.
            workdir.create()
        return joining.begin(workdir, worker, claim, self._record, self._differences)

    def _check(self, known: Manifest | None) -> None:
        stored = known and known.previous
        _check_together(Settings.of(self._values(known)), bool(self.previous or stored))
        if self.previous and str(self.previous.root) != stored:
            previous_crawl.checked(self.previous, self.workdir)
        checking.functions(self.given)

    def _differences(self, manifest: Manifest) -> Iterator[str]:
        yield from joining.differences(manifest, self.given, self.urls)
        yield from (f"other code for {key}" for key in self._edited_code(manifest))
        if self.options != _options_of(manifest.runs[-1]):
            yield "another --sample, --partial, --retry-unreachable or --refetch"

    def _record(self, worker: Worker) -> Run:
        workdir = self.workdir
        with workdir.lock():
            if last := Run.load_if_any(workdir):
                joining.clear_up(last, _stages(last))
                if self.options.refetch is not None:
                    refetch.check(last, self.options.refetch)
            compatibility = Compatibility(workdir, self.urls, self.given, self.previous)
            manifest = compatibility.accepted_manifest(last.manifest if last else None)
            if self.previous:
                manifest.previous = str(self.previous.root)
            values = self._values(manifest)
            announce(workdir, manifest, self.given, self.options, worker)
            if last:
                self._reopen(last)
            record = history.new_run(worker, values, **self.options._asdict())
            if self.is_repetition:
                record.files |= manifest.runs[-1].files
            manifest.runs.append(record)
            run = Run.of(workdir, manifest)
            run.save_manifest()
            views.update(run)
            previous_crawl.warn_of_differences(run)
        return run

    def _values(self, manifest: Manifest | None) -> dict[str, Any]:
        return history.settings_for(manifest, self.given)

    def _changes(self, manifest: Manifest) -> dict[str, tuple[Any, Any]]:
        return history.changes(manifest, self.given)

    def _edited_code(self, manifest: Manifest) -> list[str]:
        edited = history.edited_code(manifest, self.given, self.is_repetition)
        return edited if manifest.source.fingerprint and not self.options.partial else []

    def _lifted(self, manifest: Manifest) -> set[Detail]:
        edited = [] if self.is_repetition else history.edited_files(manifest, self.given)
        return reopening.lifted_refusals(self._changes(manifest), edited)

    def _reopen(self, run: Run) -> None:
        """Makes pending again the URLs for which this request may get another result."""
        manifest, last = run.manifest, run.record
        details = self._lifted(manifest)
        is_resumed_retry = last.retry_unreachable and not last.finished
        # A sample's last call came within minutes, and the full crawl's will come much later.
        fetching = [record for record in manifest.runs if not record.partial]
        follows_sample = fetching and fetching[-1].sample and manifest.pending
        is_full = not (self.options.sample or self.options.partial)
        if (self.options.retry_unreachable and not is_resumed_retry) or (
            follows_sample and is_full
        ):
            details |= reopening.UNREACHABLE
        sealing.recover(run)
        damage.refuse_foreign_pages(run)
        archive.reopen_lost_records(run)
        if not self.options.partial:
            extraction.admit_edits(run, self._edited_code(manifest), self.options.refetch)
            extraction.reopen_first_failures(run)
        reopening.reopen_details(run, details)


def workdir_for(workdir: str | Path | None, source: str | Path | None) -> Workdir:
    """Where a request with this --workdir, and this --urls or --previous, works."""
    place = Workdir(workdir or DEFAULT_WORKDIR)
    return place if workdir or source or place.manifest_file.exists() else Workdir(SAMPLE_WORKDIR)


def _options_of(record: RunRecord) -> FetchOptions:
    return FetchOptions(record.sample, record.partial, record.retry_unreachable, record.refetch)


def _check_together(chosen: Settings, has_previous: bool) -> None:
    if chosen.crawl.max_age and not has_previous:
        log.warning("crawl.max_age does nothing without --previous.")
    if chosen.crawl.include_urls and not rules.discovers(chosen.crawl):
        log.warning("crawl.include_urls does nothing while crawl.depth is 0.")
    if chosen.archive != ArchiveSettings():
        log.warning("The settings archive.* do nothing without --archives.")
    checking.patterns(chosen)
    scoring.check(chosen.focus)
    if chosen.crawl.proxy and chosen.crawl.connect_to:
        raise RecrawlError("crawl.proxy and crawl.connect_to exclude each other. Set one to none.")
    exclusions.read(chosen.crawl.exclude)
    exclusions.read(chosen.crawl.shorteners, "crawl.shorteners")


def _stages(run: Run) -> list[Stage]:
    return [stage for stage in STAGES if stage.applies(run)]
