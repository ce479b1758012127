"""Which pages are the important ones."""

from recrawl.workdir import Workdir

SOURCES = ("list", "pagerank")
"""Each is a part of the table `priorities`, which exists only if it has rows."""


def source(workdir: Workdir) -> str | None:
    wanted = workdir.settings().crawl.priority
    known = (name for name in SOURCES if workdir.part("priorities", name).exists())
    return next((name for name in known if wanted in (name, "auto")), None)
