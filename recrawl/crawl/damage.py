"""Sets aside sealed files that have changed. Their URLs are then simply pending again."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checkpoints.checksums import is_intact
from recrawl.crawl import reopening
from recrawl.workdir import Workdir

log = logging.getLogger(__name__)

_SEALED_TABLES = ("pages", "robots", "setbacks", "reopened", "sitemaps")


def damaged_parts(workdir: Workdir) -> list[Path]:
    parts = [part for table in _SEALED_TABLES for part in workdir.parts(table)]
    with ThreadPoolExecutor(4) as pool:
        return [part for part, ok in zip(parts, pool.map(is_intact, parts), strict=True) if not ok]


def set_aside(workdir: Workdir) -> bool:
    """Whether there was any. The caller has the workdir alone."""
    damaged = damaged_parts(workdir)
    for part in damaged:
        log.warning("%s is damaged. It is set aside, and what it held is fetched again.", part)
        part.rename(part.with_suffix(".damaged"))
    if any(part.parent.name == "reopened" for part in damaged):
        reopening.void_superseded(workdir)
    return bool(damaged)
