"""Grows the crawl beyond its list, in steps.

The table `reach` has every URL that links have led to, and which of them are chosen. A step begins
only when all that is chosen is settled, so its choice cannot depend on the order of fetching. It
follows the links of the pages that it has not read yet, and chooses among the URLs that wait.

The table is a function of the settings and the pages. Under other settings it is worked out anew.
"""

import hashlib
import logging
from pathlib import Path
from typing import Any

import msgspec

from checkpoints.checksums import is_intact
from recrawl.crawl.planning import priorities
from recrawl.crawl.state import exclusions, sealing
from recrawl.errors import RecrawlError
from recrawl.settings.crawl import CrawlSettings
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.storage.workdir import Workdir
from recrawl.terminal import counted
from recrawl.web.domains import domain_of

log = logging.getLogger(__name__)

_UNLIMITED = 2**30
_SETTINGS = (
    "scope",
    "max_pages",
    "max_pages_per_host",
    "include_urls",
    "exclude_urls",
    "sitemaps",
    "max_sitemaps",
    "max_repeats",
    "max_series",
    "max_calendar_pages",
)


def is_on(settings: CrawlSettings) -> bool:
    return settings.depth != 0 or settings.sitemaps


def rules(workdir: Workdir) -> dict[str, Any]:
    """All that decides which URLs are chosen. The scripts have each as a variable."""
    settings = workdir.settings()
    crawl = settings.crawl
    return {name: getattr(crawl, name) for name in _SETTINGS} | {
        "depth": _UNLIMITED if crawl.depth == "unlimited" else crawl.depth,
        "excluded": exclusions.read(crawl.exclude),
        "priorities": priorities.source(workdir),
        "is_focused": settings.focus.is_on,
    }


def key(workdir: Workdir) -> str:
    return hashlib.sha256(msgspec.json.encode(rules(workdir))).hexdigest()[:16]


def check_patterns(settings: CrawlSettings) -> None:
    for name in ("include_urls", "exclude_urls"):
        if (pattern := getattr(settings, name)) and (error := database.regex_error(pattern)):
            raise RecrawlError(f"crawl.{name} is {pattern!r}, and no regular expression: {error}.")


def tidy(workdir: Workdir) -> None:
    """Keeps the latest step that was taken under today's rules."""
    parts, start = workdir.parts("reach"), key(workdir)
    valid = [part for part in parts if part.name.startswith(start) and is_intact(part)]
    for part in set(parts) - set(valid[-1:]):
        part.unlink()


def prepare(db: Connection, workdir: Workdir) -> None:
    """Runs after pending.sql, and adds the sitemaps to what is unsettled."""
    database.define_function(db, "domain_of", domain_of)
    database.run_script(db, __package__, "scope.sql", **rules(workdir))
    database.run_script(db, __package__, "sitemaps.sql")


def advance(db: Connection, workdir: Workdir, scratch: Path) -> bool:
    """Whether more URLs were chosen. Nothing may be unsettled. Runs after `prepare`."""
    database.run_script(db, __package__, "resume.sql")
    while True:
        database.run_script(db, __package__, "follow.sql")
        if not db.execute("FROM unread LIMIT 1").fetchall():
            break
    database.run_script(db, __package__, "choose.sql")
    steps = [int(part.name.split(".")[0].rpartition("-")[2]) for part in workdir.parts("reach")]
    name = f"{key(workdir)}-{max(steps, default=0) + 1:06}"
    sealing.write_sealed(db, workdir, "reach", name, "FROM next_reach", scratch)
    tidy(workdir)
    [(urls, least, most)] = db.execute(
        "SELECT count(*), min(depth), max(depth) FROM chosen"
    ).fetchall()
    if urls:
        depths = least if least == most else f"{least} to {most}"
        log.info("Discovered %s at depth %s", counted(urls, "URL"), depths)
    return bool(urls)
