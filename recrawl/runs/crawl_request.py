"""What a user asks for, held against what the workdir already is."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from checkpoints.locks import is_locked
from checkpoints.manifest import Manifest, RunRecord
from checkpoints.receipts import Receipt
from recrawl import terminal
from recrawl.crawl.planning import plan, reopening
from recrawl.crawl.planning.discovery import steps as discovery
from recrawl.crawl.state import exclusions, heartbeats, sealing
from recrawl.crawl.state.heartbeats import Heartbeat
from recrawl.errors import RecrawlError
from recrawl.focus import scoring, training
from recrawl.graph import build
from recrawl.lists import stage as list_stage
from recrawl.runs import history
from recrawl.runs import previous as previous_crawl
from recrawl.runs.announcing import announce
from recrawl.runs.compatibility import Binding
from recrawl.runs.history import FetchOptions, Worker
from recrawl.runs.import_request import ImportRequest
from recrawl.sample import server as sample
from recrawl.settings import Settings, shown
from recrawl.storage import views
from recrawl.storage.files import digest
from recrawl.storage.workdir import DEFAULT_WORKDIR, Workdir

log = logging.getLogger(__name__)

SAMPLE_WORKDIR = "sample-work"


@dataclass(frozen=True)
class CrawlRequest:
    workdir: Workdir
    urls: Path | None
    """None for the list that the workdir has."""
    given: dict[str, Any]
    """Only the settings that were named. The others keep the workdir's values."""
    options: FetchOptions
    previous: Workdir | None = None

    @classmethod
    def of(
        cls,
        workdir: str | Path | None,
        urls: str | Path | None,
        given: dict[str, Any],
        options: FetchOptions,
        previous: str | Path | None = None,
    ) -> "CrawlRequest":
        if options.partial and (options.sample or options.retry_unreachable):
            raise RecrawlError(
                "--partial fetches nothing, so it takes no --sample or --retry-unreachable."
            )
        place = Workdir(workdir or DEFAULT_WORKDIR)
        known = place.manifest_if_any()
        if known and known.source.is_edge_list:
            raise RecrawlError(f"{place.root} holds an imported graph. Crawl into a new --workdir.")
        old = Workdir(previous) if previous else None
        if old and not (urls or known):
            previous_crawl.check(old, place)
            urls, read_as = old.manifest().source.path, old.manifest().runs[-1].settings
            given = {key: read_as[key] for key in read_as if key.startswith("list.")} | given
        if urls or known:
            path = Path(urls).expanduser().absolute() if urls else None
            return cls(place, path, given, options, old)
        if workdir:
            raise RecrawlError(f"{place.root} has no list yet. Name one with --urls FILE.")
        return cls(Workdir(SAMPLE_WORKDIR), sample.LIST, sample.SETTINGS | given, options)

    def is_fulfilled(self, run_id: str) -> bool:
        """Whether this run has finished, or would change nothing."""
        workdir = self.workdir
        if not workdir.manifest_file.exists():
            return False
        manifest = workdir.manifest()
        last = manifest.runs[-1]
        if last.finished is None or self._is_in(last, run_id):
            return last.finished is not None
        return (
            self.options == FetchOptions(last.sample, last.partial)
            and not self._changes(manifest)
            and (self.urls is None or digest(self.urls) in manifest.source.sha256)
            and (self.previous is None or str(self.previous.root) == manifest.previous)
            and all(receipt.holds() for receipt in (*_receipts(workdir), plan.receipt(workdir)))
            and not (_damaged_outputs(workdir) or reopening.damaged_parts(workdir))
        )

    def begin(self, worker: Worker, claim: Callable[[Path, bool], None]) -> None:
        """Record a run in the manifest, or join the one under way. A refusal changes nothing.

        `claim` locks a file, shared or not, for as long as the worker lives.
        """
        workdir = self.workdir
        known = workdir.manifest_if_any()
        if known and self._is_in(known.runs[-1], worker.id):
            return
        _check_together(
            Settings.of(self._values(known)), self.previous or (known and known.previous)
        )
        if self.previous and not (known and known.previous == str(self.previous.root)):
            previous_crawl.check(self.previous, workdir)
        if scorer := self.given.get("focus.scorer"):
            scoring.imported(scorer)
        if not known:
            assert self.urls is not None
            digest(self.urls)  # A mistyped list should leave no directory behind.
            workdir.create()
        with workdir.lock(".starting"):
            joins = worker.shares and self._is_open_to_join()
            if joins:
                self._refuse_other_job(workdir.manifest())
            claim(workdir.run_lock, worker.shares)
            terminal.show_messages(workdir.log_file)
            if joins:
                log.info("Joining the run in %s", workdir.root)
            else:
                self._record(worker)
            if worker.shares:
                Heartbeat(workdir, worker.id).create(worker.processes)

    def _is_in(self, run: RunRecord, run_id: str) -> bool:
        return run.id == run_id or Heartbeat(self.workdir, run_id).exists

    def _is_open_to_join(self) -> bool:
        workdir = self.workdir
        is_live = workdir.manifest_file.exists() and is_locked(workdir.run_lock)
        return is_live and workdir.manifest().runs[-1].shared

    def _refuse_other_job(self, manifest: Manifest) -> None:
        run = manifest.runs[-1]
        differences = [
            f"{key} = {shown(old)}, not {shown(new)}"
            for key, (old, new) in self._changes(manifest).items()
        ]
        if self.options != FetchOptions(run.sample, run.partial, run.retry_unreachable):
            differences.append("another --sample, --partial or --retry-unreachable")
        if self.urls and digest(self.urls) not in manifest.source.sha256:
            differences.append(f"the list {manifest.source.path}")
        if differences:
            raise RecrawlError(
                f"The run in {self.workdir.root} has {'; '.join(differences)}. Give every machine "
                "the same command, or stop all workers to change it."
            )

    def _record(self, worker: Worker) -> None:
        workdir = self.workdir
        with workdir.lock():
            if workdir.manifest_file.exists():
                workdir.clear_scratch()
                heartbeats.clear(workdir)
                _discard_damage(workdir)
            manifest = Binding(workdir, self.urls, self.given, self.previous).accepted_manifest()
            if self.previous:
                manifest.previous = str(self.previous.root)
            values = self._values(manifest)
            announce(workdir, manifest, self.given, self.options, worker)
            if manifest.runs:
                self._reopen(manifest)
            manifest.runs.append(history.new_run(worker, values, **self.options._asdict()))
            manifest.save(workdir.manifest_file)
            views.update(workdir)

    def finish(self) -> None:
        with self.workdir.lock():
            manifest = self.workdir.manifest()
            if not manifest.runs[-1].finished:
                manifest.runs[-1].finished = datetime.now(UTC)
                manifest.save(self.workdir.manifest_file)

    def _values(self, manifest: Manifest | None) -> dict[str, Any]:
        return history.settings_for(manifest, self.given)

    def _changes(self, manifest: Manifest) -> dict[str, tuple[Any, Any]]:
        return history.changes(manifest, self.given)

    def _reopen(self, manifest: Manifest) -> None:
        details, last = reopening.lifted_refusals(self._changes(manifest)), manifest.runs[-1]
        is_resumed_retry = last.retry_unreachable and not last.finished
        # A sample's last call came within minutes, and the full crawl's will come much later.
        fetching = [run for run in manifest.runs if not run.partial]
        follows_sample = fetching and fetching[-1].sample and manifest.pending
        is_full = not (self.options.sample or self.options.partial)
        if (self.options.retry_unreachable and not is_resumed_retry) or (
            follows_sample and is_full
        ):
            details |= reopening.UNREACHABLE
        sealing.recover(self.workdir)
        reopening.reopen_details(self.workdir, details)


def last_request(workdir: str | Path | None, given: dict[str, Any]) -> CrawlRequest | ImportRequest:
    """What the workdir was last asked for. A later task finishes that, and fetches no more."""
    place = Workdir(workdir or DEFAULT_WORKDIR)
    manifest = place.manifest()
    if manifest.source.is_edge_list:
        return ImportRequest(place, manifest.source, given)
    last = manifest.runs[-1]
    retries = last.retry_unreachable and not last.finished
    return CrawlRequest(place, None, given, FetchOptions(last.sample, last.partial, retries))


def _check_together(chosen: Settings, previous: object) -> None:
    if chosen.crawl.max_age and not previous:
        log.warning("crawl.max_age does nothing without --previous.")
    if chosen.crawl.include_urls and not discovery.is_on(chosen.crawl):
        log.warning("crawl.include_urls does nothing while crawl.depth is 0.")
    discovery.check_patterns(chosen.crawl)
    scoring.check(chosen.focus)
    if chosen.crawl.proxy and chosen.crawl.connect_to:
        raise RecrawlError("crawl.proxy and crawl.connect_to exclude each other. Set one to none.")
    exclusions.read(chosen.crawl.exclude)


def _receipts(workdir: Workdir) -> list[Receipt]:
    """All but the plan's, which writes its files anew each time."""
    receipts = [list_stage.receipt(workdir), build.receipt(workdir), workdir.views_receipt()]
    receipts += [previous_crawl.receipt(workdir)] if workdir.manifest().previous else []
    return receipts + ([training.receipt(workdir)] if workdir.settings().focus.on_topic else [])


def _damaged_outputs(workdir: Workdir) -> list[Path]:
    return [path for receipt in _receipts(workdir) for path in receipt.damaged()]


def _discard_damage(workdir: Workdir) -> None:
    for path in _damaged_outputs(workdir):
        if path != workdir.database_file:  # A user's own DuckDB may well have written to it.
            log.warning("%s is damaged, and is built again.", path)
        path.unlink()
    reopening.set_aside(workdir)
