"""Looks for damage to a workdir before a run, and clears the way for making it good.

Nothing is mended here. A file that cannot be trusted is removed, and the stage that made it then
finds work to do.
"""

from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path

from recrawl.crawl.planning import archive, reopening
from recrawl.storage import Run, Step, copies, user_files, views
from recrawl.terminal import log


def is_sound(run: Run, stages: Iterable[Step]) -> bool:
    """This reads every stored table."""
    return not (
        any(stage.damaged(run) for stage in stages)
        or reopening.damaged_parts(run.workdir)
        or archive.cut_files(run)
    )


def discard(run: Run, stages: Iterable[Step]) -> None:
    for stage in stages:
        for path in filterfalse(Path.exists, stage.checksums(run)):
            log.warning("%s is missing, and is built again.", path)
        for path in stage.damaged(run):
            log.warning("%s is damaged, and is built again.", path)
            if path == run.workdir.network_file and path.stat().st_size:
                user_files.keep([path], f"{path.name} may be a file of yours")
            path.unlink(missing_ok=True)
    reopening.set_aside(run)


def refuse_foreign_pages(run: Run) -> None:
    """Finds a crawl that has left no mark, as those of the first two releases have not."""
    if not run.workdir.parts("urls"):
        return
    with views.session(run) as db:
        stray = db.execute(
            "SELECT url FROM stored.pages "
            "WHERE on_list AND web.hash(url) NOT IN (SELECT web.hash(url) FROM stored.urls) LIMIT 1"
        ).fetchall()
    if stray:
        raise copies.mixed(run.workdir, f"{stray[0][0]} was fetched for another list")
