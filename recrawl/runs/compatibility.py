"""Checks that a new run fits what its workdir already holds.

Once its list has been read, a workdir keeps to that list, to its previous crawl and to its frozen
settings. Otherwise it would mix pages that were chosen or stored by different rules.
"""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recrawl import settings
from recrawl.checkpoints.manifest import Manifest, Source
from recrawl.errors import RecrawlError
from recrawl.lists import stage as list_stage
from recrawl.runs import history
from recrawl.sample import server as sample
from recrawl.settings import DECLARED, Settings, shown
from recrawl.storage.files import digest, stamp
from recrawl.storage.run import Run
from recrawl.storage.sources import URL_LIST
from recrawl.storage.workdir import Workdir
from recrawl.terminal import counted


@dataclass(frozen=True)
class Compatibility:
    workdir: Workdir
    urls: Path | None
    given: dict[str, Any]
    previous: Workdir | None

    def accepted_manifest(self, known: Manifest | None) -> Manifest:
        """The manifest to go on with, given the stored one. A conflict is an error."""
        if known and known.source.fingerprint:
            self._refuse_frozen_changes(known)
            refuse_other_previous(self.workdir, known, self.previous)
            self._refuse_other_list(known)
            return known
        # No list has been read whole, so nothing binds the workdir yet.
        path = self.urls or (known and Path(known.source.path))
        assert path
        source = Source(URL_LIST.name, str(path), [digest(path)], is_sample_web=path == sample.LIST)
        source.stamps = [stamp(path)]
        manifest = known or Manifest.new(source)
        manifest.source = source
        return manifest

    def _refuse_frozen_changes(self, manifest: Manifest) -> None:
        for key, (old, new) in history.changes(manifest, self.given).items():
            if DECLARED[key].frozen:
                raise RecrawlError(
                    f"{self.workdir.root} was crawled with {key} = {shown(old)}, and it cannot "
                    f"change to {shown(new)}, since it decides what is stored for a page. "
                    f"Resume with {settings.flag(key)} {shown(old)}, or choose a new --workdir."
                )

    def _refuse_other_list(self, manifest: Manifest) -> None:
        source = manifest.source
        path = self.urls or Path(source.path)
        if any(DECLARED[key].reads_list for key in history.changes(manifest, self.given)):
            source.sha256 = []
        elif self.urls is None:
            return
        if digest(path) not in source.sha256:
            how = Settings.of(history.settings_for(manifest, self.given)).list
            added, lacking = list_stage.compare(Run.of(self.workdir, manifest), path, how)
            differences = [
                f"{verb} {counted(difference.urls, 'URL')} (such as {difference.example})"
                for verb, difference in (("adds", added), ("lacks", lacking))
                if difference.urls
            ]
            if differences:
                raise RecrawlError(
                    f"{self.workdir.root} belongs to another list, read from {source.path}. "
                    f"As read now, {path} {' and '.join(differences)}. Choose a new --workdir for "
                    "it, or leave out --urls and --list-* to go on with the workdir's list. To "
                    "extend this crawl and not fetch its pages again, give the new workdir "
                    f"--previous {shlex.quote(str(self.workdir.root))} and a crawl.max_age that "
                    "covers it, such as --crawl-max-age 365d."
                )
            has_priorities = self.workdir.part("priorities", "list").exists()
            source.sha256 = [*([] if has_priorities else source.sha256), digest(path)]
        source.path, source.stamps = str(path), [stamp(path)]


def refuse_other_previous(workdir: Workdir, manifest: Manifest, previous: Workdir | None) -> None:
    if previous and str(previous.root) != manifest.previous:
        raise RecrawlError(
            f"{workdir.root} was begun with {manifest.previous or 'nothing'} as its "
            "previous crawl. Leave out --previous, or choose a new --workdir."
        )
