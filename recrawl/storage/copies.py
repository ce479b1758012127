"""Tells copies of one crawl, which add up in one folder, from two crawls, which must not.

Each crawl leaves an empty file, its mark, with a name of its own. A copy that is laid over the
workdir replaces the manifest, but not that file.
"""

import hashlib
from pathlib import Path

from recrawl.checkpoints.manifest import Manifest
from recrawl.errors import RecrawlError
from recrawl.storage.workdir import Workdir


def mark(workdir: Workdir, manifest: Manifest) -> None:
    _mark_of(workdir, manifest).touch()


def refuse_other_marks(workdir: Workdir, manifest: Manifest) -> None:
    marks = set(workdir.checkpoints.glob("mark-" + "[0-9a-f]" * 16))
    if others := marks - {_mark_of(workdir, manifest)}:
        raise mixed(workdir, f"checkpoints/{min(others).name} is not from that of manifest.json")


def mixed(workdir: Workdir, evidence: str) -> RecrawlError:
    return RecrawlError(
        f"{workdir.root} holds the files of two different crawls, as when one workdir is copied "
        f"over another: {evidence}. Their pages would mix, so copy each from its original into "
        "an empty folder, and go on there."
    )


def _mark_of(workdir: Workdir, manifest: Manifest) -> Path:
    name = hashlib.sha256(manifest.runs[0].id.encode()).hexdigest()[:16]
    return workdir.checkpoints / f"mark-{name}"
