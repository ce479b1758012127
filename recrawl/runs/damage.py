"""Looks for damage to a workdir before a run, and clears the way for making it good.

Nothing is mended here. A file that cannot be trusted is removed, and the stage that made it then
finds work to do.
"""

import logging
from collections.abc import Iterable

from recrawl.crawl.planning import archive, reopening
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage

log = logging.getLogger(__name__)


def is_sound(run: Run, stages: Iterable[Stage]) -> bool:
    """This reads every stored table."""
    return not (
        any(stage.damaged(run) for stage in stages)
        or reopening.damaged_parts(run.workdir)
        or archive.cut_files(run)
    )


def discard(run: Run, stages: Iterable[Stage]) -> None:
    for stage in stages:
        for path in stage.missing(run):
            log.warning("%s is missing, and is built again.", path)
        for path in stage.damaged(run):
            log.warning("%s is damaged, and is built again.", path)
            path.unlink()
    reopening.set_aside(run)
