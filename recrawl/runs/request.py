"""What a user asks for: a network in some workdir, from a list, from archives or from edges.

Starting and resuming are the same thing. The request is checked against the workdir and recorded
in the manifest as a new run. The stages then follow, and each is skipped if its receipt holds.
"""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import structs

from recrawl import terminal
from recrawl.checkpoints.locks import is_locked
from recrawl.checkpoints.manifest import Manifest, RunRecord
from recrawl.crawl.state import heartbeats
from recrawl.errors import RecrawlError
from recrawl.identity import signs
from recrawl.runs import damage, extraction, history, user_code
from recrawl.runs import previous as previous_crawl
from recrawl.runs.announcing import announce
from recrawl.runs.history import FetchOptions, Worker
from recrawl.settings import Settings, shown
from recrawl.storage import Run, Step, Workdir, database
from recrawl.storage.sources import SourceKind
from recrawl.terminal import log

_AFTER_PAGES = (
    "recrawl.identity.stage:IDENTIFY_PAGES",
    "recrawl.sites.templates:FIND_TEMPLATES",
    "recrawl.graph.build:BUILD_GRAPH",
    "recrawl.sites.stage:BUILD_SITES",
    "recrawl.changes.listed:TRACE_LIST",
)
AFTER_PAGES: tuple[Step, ...] = tuple(map(pkgutil.resolve_name, _AFTER_PAGES))
"""The stages that follow once a source has filled the table of pages, in their order."""

Claim = Callable[[Path, bool], None]
"""Locks a file, as shared or not, for as long as the worker lives."""


class Source:
    """What is particular to one way of coming by a network. Without arguments it is as stored."""

    kind: SourceKind
    stages: Sequence[Step]
    advice: str
    """What to do if the workdir belongs to another kind."""

    def taken(self, given: dict[str, Any]) -> dict[str, Any]:
        """Those of the named settings that it has a use for."""
        return given

    def check(self, request: "Request", known: Manifest | None, chosen: Settings) -> None:
        """Raises if the request is wrong. Nothing has been written yet, not even the folder."""

    def differences(self, request: "Request", manifest: Manifest) -> Iterator[str]:
        """What the manifest has that is not what was asked for."""
        raise NotImplementedError

    def is_due(self, request: "Request", manifest: Manifest) -> bool:
        """Whether there is work that neither the differences nor the stages' receipts show."""
        return False

    def admit(self, request: "Request", last: Run | None) -> Manifest:
        """The manifest to which the new run is added. The caller holds the workdir's lock."""
        raise NotImplementedError

    def prepare(self, request: "Request", run: Run, last: Run | None, edited: list[str]) -> None:
        """Is called before the new run is saved. `edited` has the settings with new code."""


@dataclass(frozen=True)
class Request:
    workdir: Workdir
    source: Source
    named: dict[str, Any]
    """The settings that the user gave. The others keep the workdir's values."""
    options: FetchOptions = FetchOptions()  # noqa: RUF009  It is a tuple.
    previous: Workdir | None = None
    is_repetition: bool = False
    """It only finishes what the last run was asked for, so an edited file reopens nothing."""

    @property
    def given(self) -> dict[str, Any]:
        return self.source.taken(self.named)

    def settings(self, known: Manifest | None) -> Settings:
        return Settings.of(history.settings_for(known, self.given))

    def last(self) -> Run | None:
        """The run to go on from."""
        run = Run.load_if_any(self.workdir)
        if run and run.kind is not self.source.kind and run.is_bound:
            raise RecrawlError(
                f"{self.workdir.root} holds {run.kind.contents}. {self.source.advice}"
            )
        return run if run and run.kind is self.source.kind else None

    def is_fulfilled(self) -> bool:
        """Whether a new run would change nothing. This reads every table."""
        run = self.last()
        return (
            run is not None
            and run.record.finished is not None
            and not (self.options.retry_unreachable or self.options.refetch is not None)
            and self.is_current()
            and damage.is_sound(run, self._stages(run))
        )

    def is_current(self, name: str = "") -> bool:
        """Whether the workdir has what was asked for, as far as its receipts tell.

        A request to fetch again is met once any run has done so, or one with that `name`.
        """
        # The last run may be another task's, which only records a setting of its own.
        if not ((run := self.last()) and any(record.finished for record in run.manifest.runs)):
            return False
        sample, partial, *again = self.options
        has_fetched_again = not any(again) or any(
            options_of(record) == self.options and (not name or history.is_named(record, name))
            for record in run.manifest.runs
        )
        return (
            has_fetched_again
            and (sample, partial) == (run.record.sample, run.record.partial)
            and not any(self._differences(run.manifest))
            and not self.source.is_due(self, run.manifest)
            and all(stage.is_done(run) for stage in self._stages(run))
        )

    def carry_out(self, worker: Worker, claim: Claim) -> Iterator[Step]:
        """Records the run, and yields each stage for the caller to complete before it goes on."""
        workdir, known = self.workdir, last.manifest if (last := self.last()) else None
        chosen = self.settings(known)
        self.source.check(self, known, chosen)
        _check_patterns(chosen)
        user_code.require(self.given)
        if self.previous:
            previous_crawl.check(self.previous, workdir, known)
        if not workdir.manifest_file.exists():
            workdir.create()
        run = self._begin(
            worker._replace(shares=worker.shares and self.source.kind.has_pages), claim
        )
        for stage in self._stages(run):
            extraction.before(stage, run)
            yield stage
        with workdir.lock():
            if not (run := Run.load(workdir)).record.finished:
                run.record.finished = datetime.now(UTC)
                run.save_manifest()

    def edited_code(self, manifest: Manifest) -> list[str]:
        """Another name for a function is a change of the setting, and no edit."""
        if self.options.partial or not (manifest.source.fingerprint or manifest.archives):
            return []
        edited = history.edited_code(manifest, self.given, self.is_repetition)
        return [key for key in edited if key not in history.changes(manifest, self.given)]

    def _stages(self, run: Run) -> list[Step]:
        return [stage for stage in self.source.stages if stage.applies(run)]

    def _differences(self, manifest: Manifest) -> Iterator[str]:
        for key, (old, new) in history.changes(manifest, self.given).items():
            yield f"{key} = {shown(old)}, not {shown(new)}"
        yield from self.source.differences(self, manifest)
        yield from (f"other code for {key}" for key in self.edited_code(manifest))
        if self.previous and previous_crawl.differs(self.previous, manifest):
            yield "another previous crawl"

    def _begin(self, worker: Worker, claim: Claim) -> Run:
        """Records a run, or joins the one that other workers have under way."""
        workdir = self.workdir
        with workdir.lock(".starting"):
            run = Run.load_if_any(workdir) if worker.shares else None
            joined = run if run and run.record.shared and is_locked(workdir.run_lock) else None
            found = [*self._differences(joined.manifest)] if joined else []
            if joined and self.options != options_of(joined.record):
                found.append("another --sample, --partial, --retry-unreachable or --refetch")
            if found:
                raise RecrawlError(
                    f"The run in {workdir.root} has {'; '.join(found)}. Give every machine the "
                    "same command, or stop all workers to change it."
                )
            claim(workdir.run_lock, worker.shares)
            if not joined:
                workdir.run_id_file.write_text(worker.id, "utf-8")
            terminal.show_messages(workdir.log_file)
            if joined:
                log.info("Joining the run in %s", workdir.root)
            run = joined or self._record(worker)
            if worker.shares:
                heartbeats.Heartbeat(workdir, worker.id).create(worker.processes)
        return run

    def _record(self, worker: Worker) -> Run:
        with self.workdir.lock():
            run = self._admitted(worker)
            run.save_manifest()
        previous_crawl.warn_of_differences(run)
        return run

    def _admitted(self, worker: Worker) -> Run:
        if last := self.last():
            self.workdir.clear_scratch()
            heartbeats.clear(self.workdir)
            damage.discard(last, self._stages(last))
        edited = self.edited_code(last.manifest) if last else []
        manifest = self.source.admit(self, last)
        announce(self.workdir, manifest, self.given, self.options, worker)
        values = history.settings_for(manifest, self.given)
        names_identity = self.given.keys() & {"network.identity", "network.redirects"}
        if self.previous and not (last or names_identity):
            values["network.identity"] = Run.load(self.previous).settings.network.identity
        record = history.new_run(worker, values, **self.options._asdict())
        if last and self.is_repetition and not edited:
            record.files |= last.record.files
        run = Run.of(self.workdir, structs.replace(manifest, runs=[*manifest.runs, record]))
        if self.previous:
            previous_crawl.adopt(self.previous, run)
        self.source.prepare(self, run, last, edited)
        if last and last.source.fingerprint == run.source.fingerprint:
            record.is_idle = all(stage.holds(run) for stage in self._stages(run))
        return run


def _check_patterns(chosen: Settings) -> None:
    for key in ("crawl.include_urls", "crawl.exclude_urls", "network.include", "network.exclude"):
        if (pattern := chosen[key]) and (error := database.regex_error(pattern)):
            raise RecrawlError(f"{key} is {pattern!r}, and no regular expression: {error}.")
    signs.patterns(chosen.network.signs)


def options_of(record: RunRecord) -> FetchOptions:
    return FetchOptions(record.sample, record.partial, record.retry_unreachable, record.refetch)
