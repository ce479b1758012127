"""Chooses where the priorities come from that put important pages first."""

from recrawl.storage import Run
from recrawl.terminal import log

SOURCES = ("list", "pagerank")
"""Each is a part of the table `priorities`, which exists only if it has rows."""


def source(run: Run) -> str | None:
    wanted = run.settings.crawl.priority
    known = (name for name in SOURCES if run.workdir.part("priorities", name).exists())
    return next((name for name in known if wanted in (name, "auto")), None)


def warn_if_missing(run: Run) -> None:
    wanted = run.settings.crawl.priority
    if wanted in SOURCES and not source(run):
        needs = (
            "a column in the list" if wanted == "list" else "--previous, in a workdir's first run"
        )
        log.warning("There are no priorities. crawl.priority = %s needs %s.", wanted, needs)
