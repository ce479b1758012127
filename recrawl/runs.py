"""What a user asks for, held against what the workdir already is."""

import logging
import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from checkpoints.manifest import Manifest, Run, Source
from recrawl import sample, settings, terminal, views
from recrawl.crawl import listfile, plan, reopening, sealing, urllist
from recrawl.crawl.fetcher import curl_version
from recrawl.errors import RecrawlError
from recrawl.graph import build
from recrawl.settings import DECLARED, DEFAULTS, Kind, shown
from recrawl.web.domains import suffix_list_version
from recrawl.workdir import DEFAULT_WORKDIR, Workdir

log = logging.getLogger(__name__)

SAMPLE_WORKDIR = "sample-work"
_LIBRARIES = ("recrawl", "ada-url", "duckdb", "luigi", "tldextract", "turbohtml", "zstandard")


@dataclass(frozen=True)
class Order:
    workdir: Workdir
    urls: Path | None
    """None for the list that the workdir has."""
    given: dict[str, Any]
    """Only the settings that were named. The others keep the workdir's values."""

    @classmethod
    def of(
        cls, workdir: str | Path | None, urls: str | Path | None, given: dict[str, Any]
    ) -> "Order":
        place = Workdir(workdir or DEFAULT_WORKDIR)
        if urls:
            return cls(place, Path(urls).expanduser().absolute(), given)
        if place.manifest_file.exists():
            return cls(place, None, given)
        if workdir:
            raise RecrawlError(f"{place.root} has no list yet. Name one with --urls FILE.")
        return cls(Workdir(SAMPLE_WORKDIR), sample.LIST, sample.SETTINGS | given)

    def is_fulfilled(self) -> bool:
        """Whether a run would change nothing."""
        workdir = self.workdir
        if not workdir.manifest_file.exists():
            return False
        manifest = workdir.manifest()
        stages = (urllist.receipt, plan.receipt, build.receipt, views.receipt)
        return (
            manifest.runs[-1].finished is not None
            and not self._changes(manifest)
            and (self.urls is None or listfile.digest(self.urls) in manifest.source.sha256)
            and all(receipt(workdir).holds() for receipt in stages)
        )

    def begin(self, run_id: str, workers: int) -> None:
        """Record the run in the manifest, unless it is there. A refusal changes nothing."""
        workdir = self.workdir
        if not workdir.manifest_file.exists():
            self._create_workdir()
        elif any(run.id == run_id for run in workdir.manifest().runs):
            return
        terminal.show_messages(workdir.log_file)
        with workdir.lock():
            manifest = self._accepted_manifest()
            previous = manifest.runs[-1].settings if manifest.runs else {}
            values = DEFAULTS | previous | self.given
            self._announce(manifest, values, workers)
            if manifest.runs:
                sealing.recover(workdir)
                reopening.reopen(workdir, reopening.lifted_refusals(self._changes(manifest)))
            started, versions = datetime.now(UTC), _versions()
            manifest.runs.append(
                Run(id=run_id, started=started, workers=workers, settings=values, versions=versions)
            )
            manifest.save(workdir.manifest_file)
            views.refresh(workdir)

    def finish(self) -> None:
        with self.workdir.lock():
            manifest = self.workdir.manifest()
            manifest.runs[-1].finished = datetime.now(UTC)
            manifest.save(self.workdir.manifest_file)

    def _create_workdir(self) -> None:
        workdir = self.workdir
        assert self.urls is not None
        listfile.digest(self.urls)  # A mistyped list should leave no directory behind.
        ours = (workdir.checkpoints, workdir.tables, workdir.network_file, workdir.database_file)
        if taken := next((path for path in ours if path.exists()), None):
            raise RecrawlError(
                f"{workdir.root} holds {taken.name} but no manifest.json, so it is not a workdir "
                "that can be resumed. Choose another --workdir."
            )
        if file := next(filter(Path.is_file, [workdir.root, *workdir.root.parents]), None):
            raise RecrawlError(f"--workdir must be a directory, but {file} is a file.")
        workdir.root.mkdir(parents=True, exist_ok=True)

    def _accepted_manifest(self) -> Manifest:
        known = self.workdir.manifest() if self.workdir.manifest_file.exists() else None
        if known and known.source.fingerprint:
            self._refuse_frozen_changes(known)
            self._refuse_other_list(known.source)
            return known
        # No list has been read whole, so nothing binds the workdir yet.
        path = self.urls or Path(self.workdir.manifest().source.path)
        source = Source(str(path), [listfile.digest(path)], sample=path == sample.LIST)
        manifest = known or Manifest.new(source)
        manifest.source = source
        return manifest

    def _refuse_frozen_changes(self, manifest: Manifest) -> None:
        for key, (old, new) in self._changes(manifest).items():
            if DECLARED[key].kind is Kind.FROZEN:
                raise RecrawlError(
                    f"{self.workdir.root} was crawled with {key} = {shown(old)}, and it cannot "
                    f"change to {shown(new)}, since it decides what is stored for a page. "
                    f"Resume with {settings.flag(key)} {shown(old)}, or choose a new --workdir."
                )

    def _refuse_other_list(self, source: Source) -> None:
        if self.urls is None:
            return
        if (digest := listfile.digest(self.urls)) not in source.sha256:
            added, lacking = urllist.compare(self.workdir, self.urls)
            differences = [
                f"{verb} {terminal.counted(difference.urls, 'URL')} (such as {difference.example})"
                for verb, difference in (("adds", added), ("lacks", lacking))
                if difference.urls
            ]
            if differences:
                raise RecrawlError(
                    f"{self.workdir.root} belongs to another list, read from {source.path}. "
                    f"{self.urls} {' and '.join(differences)}. Choose a new --workdir for it, "
                    "or leave out --urls to go on with the workdir's list."
                )
            source.sha256.append(digest)
        source.path = str(self.urls)

    def _changes(self, manifest: Manifest) -> dict[str, tuple[Any, Any]]:
        old = DEFAULTS | manifest.runs[-1].settings
        return {key: (old[key], new) for key, new in self.given.items() if new != old[key]}

    def _announce(self, manifest: Manifest, values: dict[str, Any], workers: int) -> None:
        if manifest.source.sample:
            log.info(
                "No list was given, so this crawls the bundled sample web, served on loopback. "
                "For your own pages, add --urls FILE."
            )
        elif not values["crawl.contact"] and not (manifest.runs and self._is_crawled()):
            log.warning(
                "Site owners cannot reach you. Set --crawl-contact to a URL or a mail address."
            )
        if manifest.runs:
            log.info("Resuming %s", self.workdir.root)
            for key, (old, new) in self._changes(manifest).items():
                log.info("%s changes from %s to %s", key, shown(old), shown(new))
            if manifest.runs[-1].workers != workers and not self._is_crawled():
                log.info("--workers changes from %d to %d", manifest.runs[-1].workers, workers)
        if (lanes := values["crawl.lanes"] or 1) > workers:
            log.warning(
                "%d lanes take turns on %s. Raise --workers.",
                lanes,
                terminal.counted(workers, "worker"),
            )

    def _is_crawled(self) -> bool:
        return plan.receipt(self.workdir).holds()


def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {
        "python": platform.python_version(),
        "curl": curl_version(),
        "public_suffix_list": suffix_list_version(),
    }
