"""Which pages are the important ones."""

import logging

from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

SOURCES = ("list", "pagerank")
"""Each is a part of the table `priorities`, which exists only if it has rows."""


def source(workdir: Workdir) -> str | None:
    wanted = workdir.settings().crawl.priority
    known = (name for name in SOURCES if workdir.part("priorities", name).exists())
    return next((name for name in known if wanted in (name, "auto")), None)


def warn_if_missing(workdir: Workdir) -> None:
    wanted = workdir.settings().crawl.priority
    if wanted in SOURCES and not source(workdir):
        needs = (
            "a column in the list" if wanted == "list" else "--previous, in a workdir's first run"
        )
        log.warning("There are no priorities. crawl.priority = %s needs %s.", wanted, needs)
