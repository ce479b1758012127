"""Web archives as the source of a network.

Nothing that a workdir has read binds it, since no page is fetched. So its list, its dates and its
settings may all change. A file that has been read goes on counting, even once it is deleted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import structs

from recrawl.archives import containers, files, holdings
from recrawl.archives.choosing import CHOOSE_CAPTURES
from recrawl.archives.remote import listing
from recrawl.archives.slices import Slice
from recrawl.checkpoints.manifest import ArchiveFile, Archives, Manifest, SourceRecord
from recrawl.errors import RecrawlError
from recrawl.lists.stage import READ_LIST
from recrawl.runs import extraction, history
from recrawl.runs.compatibility import require_same_previous
from recrawl.runs.history import FetchOptions
from recrawl.runs.previous import READ_PREVIOUS, lender
from recrawl.runs.request import AFTER_PAGES, Request, Source
from recrawl.settings import DECLARED, DEFAULTS, Settings, redoing
from recrawl.sites.reading import READ_SITES
from recrawl.storage import Run, Workdir
from recrawl.storage.files import digest
from recrawl.storage.sources import ARCHIVES
from recrawl.terminal import log

_OF_FETCHING = ("crawl.", "focus.")
_OF_REQUESTS = """
    accept_failures allow_private ca_file connect_timeout connect_to contact delay ip_delay
    insecure_tls max_retry_after outage_patience proxy retries retry_delay stall_time timeout
"""
_ALSO_FOR_ARCHIVES = {*redoing("reading"), *redoing("captures")}
_ALSO_FOR_ARCHIVES |= {f"crawl.{name}" for name in _OF_REQUESTS.split()}
# A user would expect these to have a say, unlike a delay or a timeout.
_MISLEADING = ("depth", "max_pages", "max_pages_per_host", "exclude", "exclude_urls", "warc")


def holds_archives(workdir: Workdir) -> bool:
    return (run := Run.load_if_any(workdir)) is not None and run.kind is ARCHIVES


@dataclass(frozen=True)
class ArchiveSource(Source):
    kind, advice = ARCHIVES, "Read archives into a new --workdir."
    stages = (READ_SITES, READ_PREVIOUS, READ_LIST, CHOOSE_CAPTURES, *AFTER_PAGES)

    pattern: str | None = None
    """None stands for the files that the workdir knows, without a look for new ones."""
    urls: Path | None = None
    drops_list: bool = False
    """Whether the workdir's list is given up. If not, it stays when `urls` is None."""
    _finds: list[files.Found] = field(default_factory=list, compare=False)
    """The pattern is looked at only once."""

    def taken(self, given: dict[str, Any]) -> dict[str, Any]:
        keys = (
            key for key in given if key in _ALSO_FOR_ARCHIVES or not key.startswith(_OF_FETCHING)
        )
        return {key: given[key] for key in keys}

    def check(self, request: Request, known: Manifest | None, chosen: Settings) -> None:
        first, last = chosen.archive.from_, chosen.archive.until
        if chosen.archive.period[0] >= chosen.archive.period[1]:
            raise RecrawlError(f"archive.from is {first}, which is after archive.until, {last}.")
        has_list = self.urls or (known and known.source.path and not self.drops_list)
        sites, found = Slice.named(chosen.archive.sites), self._found(request, known)
        for file in self._files(request, known):
            if file.is_index and not (has_list or sites):
                raise RecrawlError(
                    f"Say what to take from {file.path}, by --urls or --archive-sites."
                )
        if has_list and sites:
            log.info(
                "Listed URLs outside archive.sites, %s, count as not archived.",
                chosen.archive.sites,
            )
        if found.remote and not chosen.crawl.contact:
            log.warning(
                "The archive cannot reach you. Set --crawl-contact to a URL or a mail address."
            )
        for path in found.archives[:1]:
            if not files.is_usual_name(path.name):
                containers.refuse_unless_archive(path)
        if self.urls:
            digest(self.urls)
        if known and any(record.finished for record in known.runs):
            require_same_previous(request.workdir, known, request.previous)
        keys = [*(f"crawl.{name}" for name in _MISLEADING), "focus.on_topic", "focus.scorer"]
        if idle := [key for key in keys if request.named.get(key, DEFAULTS[key]) != DEFAULTS[key]]:
            log.warning(
                "Reading archives asks no site, so it ignores %s. --urls, archive.sites and "
                "network.exclude choose among the pages.",
                ", ".join(idle),
            )

    def differences(self, request: Request, manifest: Manifest) -> Iterator[str]:
        source = manifest.source
        if not history.is_list(source, self.urls) if self.urls else self.drops_list and source.path:
            yield f"the list {source.path}" if source.path else "no list"
        if not manifest.archives or self._files(request, manifest) != manifest.archives.files:
            yield "other archives"

    def is_due(self, request: Request, manifest: Manifest) -> bool:
        return history.adds_entries(request.workdir, self.urls)

    def admit(self, request: Request, last: Run | None) -> Manifest:
        """A list that is new, or is to be read in another way, takes the place of the old one."""
        source = SourceRecord(ARCHIVES.name, "", [])
        manifest = last.manifest if last else Manifest.new(source)
        if self.drops_list and manifest.source.path:
            log.info(
                "The list %s counts no more, as --urls does not name it.", manifest.source.path
            )
        else:
            source = manifest.source
        changed = history.changes(manifest, request.given)
        is_reread = source.path and any(DECLARED[key].reads_list for key in changed)
        if path := self.urls or (Path(source.path) if is_reread else None):
            if is_reread or digest(path) not in source.sha256:
                source.fingerprint = None
            history.note_list(source, path)
        stored = manifest.archives or Archives("")
        named = self._files(request, manifest)
        archives = Archives(self.pattern or stored.pattern, named, stored.outcomes)
        return structs.replace(manifest, source=source, archives=archives)

    def prepare(self, request: Request, run: Run, last: Run | None, edited: list[str]) -> None:
        if edited:
            log.info("The extractor has been edited")
        if last and "crawl.extractor" in run.record.files:  # All readings will be by this code.
            extraction.forget_code(last.manifest, "crawl.extractor")
        holdings.settle(run, last, self._found(request, run.manifest), bool(edited), lender(run))
        if not run.source.path:
            READ_LIST.revoke(run)

    def _found(self, request: Request, known: Manifest | None) -> files.Found:
        if not self._finds:
            stored = known.archives if known else None
            self._finds.append(listing.find(self.pattern, request.settings(known), stored))
        return self._finds[0]

    def _files(self, request: Request, known: Manifest | None) -> list[ArchiveFile]:
        found, stored = self._found(request, known), known and known.archives
        if not found.paths and not (stored and self.pattern in (None, stored.pattern)):
            raise RecrawlError(
                f"--archives names no file: {self.pattern} does not exist, or is a folder without "
                "WARC, ARC, WACZ or WAT files."
            )
        return files.merged(stored.files if stored else [], found)


def request(
    workdir: Workdir,
    archives: str | Path | None,
    urls: str | Path | None,
    given: dict[str, Any],
    options: FetchOptions,
    previous: str | Path | None = None,
) -> Request:
    if options._replace(retry_unreachable=False) != FetchOptions():
        raise RecrawlError(
            "Reading archives asks no site, so it takes no --sample, --partial or --refetch. To "
            "fetch the pages as they are today, give this workdir as --previous to a new one."
        )
    stored = (known := workdir.manifest_if_any()) and known.archives
    pattern = files.absolute(str(archives)) if archives else stored.pattern if stored else None
    path = Path(urls).expanduser().absolute() if urls else None
    source = ArchiveSource(pattern, path, drops_list=bool(archives and not urls))
    return Request(workdir, source, given, options, Workdir(previous) if previous else None)
