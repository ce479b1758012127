"""Checks that a new run fits what its workdir already holds.

Once its list has been read, a workdir keeps to that list, to its previous crawl and to its frozen
settings. Otherwise it would mix pages that were chosen or stored by different rules.
"""

import shlex
from pathlib import Path
from typing import Any

from recrawl import settings
from recrawl.checkpoints.manifest import Manifest
from recrawl.errors import RecrawlError
from recrawl.lists import stage as list_stage
from recrawl.runs import history
from recrawl.settings import DECLARED, ListSettings, Settings, shown
from recrawl.storage import Run, Workdir
from recrawl.storage.files import digest
from recrawl.terminal import counted


def require(last: Run, urls: Path | None, given: dict[str, Any], previous: Workdir | None) -> None:
    changes = history.changes(last.manifest, given)
    for key, (old, new) in changes.items():
        if DECLARED[key].frozen:
            raise RecrawlError(
                f"{last.workdir.root} was crawled with {key} = {shown(old)}, and it cannot "
                f"change to {shown(new)}, since it decides what is stored for a page. "
                f"Resume with {settings.flag(key)} {shown(old)}, or choose a new --workdir."
            )
    require_same_previous(last.workdir, last.manifest, previous)
    path = urls or Path(last.source.path)
    is_reread = any(DECLARED[key].reads_list for key in changes)
    if is_reread or (urls and not history.is_list(last.source, urls)):
        _require_same_urls(last, path, Settings.of(history.settings_for(last.manifest, given)).list)
        list_stage.READ_LIST.revoke(last)  # Its priorities and its unusable lines may differ.
    if path.exists() and (urls or is_reread):
        history.note_list(last.source, path)


def require_same_previous(workdir: Workdir, manifest: Manifest, previous: Workdir | None) -> None:
    if previous and str(previous.root) != manifest.previous:
        raise RecrawlError(
            f"{workdir.root} was begun with {manifest.previous or 'nothing'} as its "
            "previous crawl. Leave out --previous, or choose a new --workdir."
        )


def _require_same_urls(last: Run, path: Path, how: ListSettings) -> None:
    digest(path)  # It names what is wrong with a path.
    differences = [
        f"{verb} {counted(found.urls, 'URL')} (such as {found.example})"
        for verb, found in zip(("adds", "lacks"), list_stage.compare(last, path, how), strict=True)
        if found.urls
    ]
    if differences:
        raise RecrawlError(
            f"{last.workdir.root} belongs to another list, read from {last.source.path}. "
            f"As read now, {path} {' and '.join(differences)}. Choose a new --workdir for "
            "it, or leave out --urls and --list-* to go on with the workdir's list. To "
            "extend this crawl and not fetch its pages again, give the new workdir "
            f"--previous {shlex.quote(str(last.workdir.root))} and a crawl.max_age that "
            "covers it, such as --crawl-max-age 365d."
        )
