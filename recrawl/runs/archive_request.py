"""What BuildNetwork --archives asks for: the network of the pages in web archives.

Nothing that a workdir has read binds it, since no page is fetched. So its list, its dates and its
settings may all change. A file that has been read goes on counting, even once it is deleted.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from recrawl.archives import containers, files, holdings
from recrawl.archives.choosing import CHOOSE_CAPTURES
from recrawl.checkpoints.manifest import ArchiveFile, Archives, Manifest, Source
from recrawl.errors import RecrawlError
from recrawl.graph.build import BUILD_GRAPH
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.lists import stage as list_stage
from recrawl.lists.stage import READ_LIST
from recrawl.runs import checking, damage, extraction, history, joining
from recrawl.runs import previous as previous_crawl
from recrawl.runs.compatibility import refuse_other_previous
from recrawl.runs.history import FetchOptions, Worker
from recrawl.runs.request import Claim
from recrawl.settings import DECLARED, DEFAULTS, Settings, redoing, syntax
from recrawl.storage import views
from recrawl.storage.files import digest, stamp
from recrawl.storage.run import Run
from recrawl.storage.sources import ARCHIVES
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

STAGES = (previous_crawl.READ_PREVIOUS, READ_LIST, CHOOSE_CAPTURES, IDENTIFY_PAGES, BUILD_GRAPH)
_OF_FETCHING = ("crawl.", "focus.")
_ALSO_FOR_ARCHIVES = {*redoing("reading"), *redoing("captures"), "crawl.stall_time"}
# A user would expect these to have a say, unlike a delay or a timeout.
_MISLEADING = ("depth", "max_pages", "max_pages_per_host", "exclude", "exclude_urls", "warc")


def holds_archives(workdir: Workdir) -> bool:
    return (run := Run.load_if_any(workdir)) is not None and run.kind is ARCHIVES


@dataclass(frozen=True)
class ArchiveRequest:
    stages: ClassVar[tuple[Stage, ...]] = STAGES

    workdir: Workdir
    pattern: str | None
    """None stands for the files that the workdir knows, without a look for new ones."""
    urls: Path | None
    given: dict[str, Any]
    """The settings that were named, of which those for fetching are passed over."""
    previous: Workdir | None = None
    drops_list: bool = False
    """Otherwise no `urls` stands for the workdir's list, if it has one."""

    @classmethod
    def of(
        cls,
        workdir: Workdir,
        archives: str | Path | None,
        urls: str | Path | None,
        given: dict[str, Any],
        options: FetchOptions,
        previous: str | Path | None = None,
    ) -> "ArchiveRequest":
        if options != FetchOptions():
            raise RecrawlError(
                "Reading archives fetches nothing, so it takes no --sample, --partial, "
                "--retry-unreachable or --refetch. To fetch the pages as they are today, give "
                "this workdir as --previous to a new one."
            )
        known = Run.load_if_any(workdir)
        if known and known.kind is not ARCHIVES and known.source.fingerprint:
            raise RecrawlError(
                f"{workdir.root} holds {known.kind.contents}. Read archives into a new --workdir."
            )
        stored = known.manifest.archives if known else None
        pattern = files.absolute(str(archives)) if archives else stored.pattern if stored else None
        path = Path(urls).expanduser().absolute() if urls else None
        old = Workdir(previous) if previous else None
        return cls(workdir, pattern, path, given, old, drops_list=bool(archives and not urls))

    @classmethod
    def repeating(cls, run: Run, given: dict[str, Any]) -> "ArchiveRequest":
        return cls(run.workdir, None, None, history.for_later_task(given))

    def is_fulfilled(self, run_id: str) -> bool:
        if not self.is_current():
            return False
        run = Run.load(self.workdir)
        return run.record.finished is not None and damage.is_sound(run, _stages(run))

    def is_current(self, name: str = "") -> bool:
        run = Run.load_if_any(self.workdir)
        return (
            run is not None
            and any(record.finished for record in run.manifest.runs)
            and not any(self._differences(run.manifest))
            and (self.previous is None or str(self.previous.root) == run.manifest.previous)
            and all(stage.is_done(run) for stage in _stages(run))
        )

    def carry_out(self, worker: Worker, claim: Claim) -> Iterator[Stage]:
        self._check(self.workdir.manifest_if_any())
        if not self.workdir.manifest_file.exists():
            self.workdir.create()
        begun = joining.begin(self.workdir, worker, claim, self._record, self._differences)
        for stage in _stages(begun):
            yield stage
            if stage is CHOOSE_CAPTURES:
                extraction.require_success(Run.load(self.workdir))
        joining.finish(self.workdir)

    @cached_property
    def _found(self) -> files.Found:
        return files.find(self.pattern) if self.pattern else files.Found([], [])

    @property
    def _settings(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in self.given.items()
            if key in _ALSO_FOR_ARCHIVES or not key.startswith(_OF_FETCHING)
        }

    def _files(self, stored: Archives | None) -> list[ArchiveFile]:
        if not self._found.archives and not (stored and self.pattern in (None, stored.pattern)):
            raise RecrawlError(
                f"--archives names no file: {self.pattern} does not exist, or is a folder without "
                "WARC, ARC, WACZ or WAT files."
            )
        return files.merged(stored.files if stored else [], self._found.archives)

    def _differences(self, manifest: Manifest) -> Iterator[str]:
        yield from joining.differences(manifest, self._settings, self.urls)
        if not manifest.archives or self._files(manifest.archives) != manifest.archives.files:
            yield "other archives"
        if self.drops_list and manifest.source.path:
            yield f"the list {manifest.source.path}"
        if self._is_edited(manifest):
            yield "other code for crawl.extractor"

    def _is_edited(self, manifest: Manifest) -> bool:
        """Another name for the extractor is a change of the setting, and no edit."""
        is_renamed = "crawl.extractor" in history.changes(manifest, self._settings)
        return not is_renamed and bool(
            history.edited_code(manifest, self._settings, is_repetition=self.pattern is None)
        )

    def _check(self, known: Manifest | None) -> None:
        """A refusal leaves no directory behind."""
        chosen = Settings.of(history.settings_for(known, self._settings))
        first, last = chosen.archive.from_, chosen.archive.until
        if first and last and syntax.period(first)[0] >= syntax.period(last)[1]:
            raise RecrawlError(f"archive.from is {first}, which is after archive.until, {last}.")
        checking.patterns(chosen)
        checking.functions(self._settings)
        self._files(known.archives if known else None)
        for path in self._found.archives[:1]:
            if not files.is_usual_name(path.name):
                containers.refuse_unless_archive(path)
        if self.urls:
            digest(self.urls)
        if self.previous and str(self.previous.root) != (known and known.previous):
            previous_crawl.checked(self.previous, self.workdir)
            if known and any(record.finished for record in known.runs):
                refuse_other_previous(self.workdir, known, self.previous)
        keys = [*(f"crawl.{name}" for name in _MISLEADING), "focus.on_topic", "focus.scorer"]
        if idle := [key for key in keys if self.given.get(key, DEFAULTS[key]) != DEFAULTS[key]]:
            log.warning(
                "Reading archives fetches nothing, so it ignores %s. --urls, network.include and "
                "network.exclude choose among the pages.",
                ", ".join(idle),
            )

    def _record(self, worker: Worker) -> Run:
        workdir = self.workdir
        with workdir.lock():
            last = Run.load(workdir) if holds_archives(workdir) else None
            manifest = workdir.manifest() if last else Manifest.new(Source(ARCHIVES.name, "", []))
            if last:
                joining.clear_up(last, _stages(last))
                log.info("Resuming %s", workdir.root)
                history.announce_changes(manifest, self._settings)
            self._note_list(manifest)
            if self.previous:
                manifest.previous = str(self.previous.root)
            stored = manifest.archives
            pattern = self.pattern or (stored.pattern if stored else "")
            manifest.archives = Archives(
                pattern, self._files(stored), stored.outcomes if stored else {}
            )
            record = history.new_run(worker, history.settings_for(manifest, self._settings))
            if is_edited := bool(last and self._is_edited(manifest)):
                log.info("The extractor has been edited")
            elif last and self.pattern is None:
                record.files |= last.record.files
            if "crawl.extractor" in record.files:  # All readings will be by this code.
                extraction.forget_code(manifest, "crawl.extractor")
            manifest.runs.append(record)
            run = Run.of(workdir, manifest)
            holdings.settle(run, last, self._found, is_edited)
            run.save_manifest()
            if not run.source.path:
                list_stage.discard(run)
            views.update(run)
        return run

    def _note_list(self, manifest: Manifest) -> None:
        """A list that is new, or is to be read in another way, takes the place of the old one."""
        if self.drops_list and manifest.source.path:
            log.info(
                "The list %s counts no more, as --urls does not name it.", manifest.source.path
            )
            manifest.source = Source(ARCHIVES.name, "", [])
        source, changed = manifest.source, history.changes(manifest, self._settings)
        is_reread = source.path and any(DECLARED[key].reads_list for key in changed)
        if not (path := self.urls or (Path(source.path) if is_reread else None)):
            return
        if is_reread or digest(path) not in source.sha256:
            source.sha256, source.fingerprint = [digest(path)], None
        source.path, source.stamps = str(path), [stamp(path)]


def _stages(run: Run) -> list[Stage]:
    return [stage for stage in STAGES if stage.applies(run)]
