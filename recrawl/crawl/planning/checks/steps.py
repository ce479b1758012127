"""Chooses the checks, in steps.

A step begins only when nothing is pending, so its choice cannot depend on the order of fetching.
It stores that choice as the table `due_checks`, which pending.sql adds to the pending URLs. Their
answers may call for a further step: a check may redirect, and a page that it finds is checked too.
"""

import hashlib
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from recrawl.checkpoints.checksums import is_intact
from recrawl.crawl.planning.discovery import rules
from recrawl.crawl.state import exclusions
from recrawl.storage import Connection, Run, Work, database, scripts, tables
from recrawl.terminal import counted, duration, log
from recrawl.web.robots import AGENT

TABLES = ("due_checks", "short_links")
SHARE, LEAST_SECONDS = 0.1, 60.0
"""By default the checks may add this share to the crawl's time, or else so many seconds."""
RETRY_DELAY = 5.0
"""The most seconds before the first retry in a round of checks, which should soon be over."""
_REQUESTS_PER_SECOND = 100  # What any machine and any server is taken to manage.
_BUNDLED_SHORTENERS = Path(__file__).with_name("shorteners.txt")
_KINDS = {
    "made_up": "made-up URL",
    "https_twin": "https twin",
    "script_target": "script target",
    "unpunctuated": "unpunctuated URL",
    "short_link": "short link",
}


def shortener_pattern(path: str | None) -> str:
    """Matches the links to the bundled shorteners and to those of the user's file."""
    domains = exclusions.read(str(_BUNDLED_SHORTENERS)) + exclusions.read(path, "crawl.shorteners")
    return rf"^https?://([^/]+\.)?({'|'.join(map(re.escape, domains))})\.?(:\d+)?/[^?]"


def key(run: Run) -> str:
    """A hash of all that decides which checks are made."""
    settings = run.settings.crawl
    lifted = ["all"] if settings.checks == "on" else []
    basis = rules.key(run), shortener_pattern(settings.shorteners), settings.max_redirects, *lifted
    return hashlib.sha256(repr(basis).encode()).hexdigest()[:16]


def tidy(run: Run) -> None:
    """Deletes what the last step has stored, if that is damaged or from other settings."""
    for part in chain.from_iterable(map(run.workdir.parts, TABLES)):
        if not (run.settings.makes_checks and part.name.startswith(key(run)) and is_intact(part)):
            part.unlink()


def advance(work: Work, *, is_last: bool) -> bool:
    """Takes a step, and returns whether it chose any check. It runs after pending.sql.

    Until `is_last`, discovery may add pages, and so links to shorteners.
    """
    db, run = work.db, work.run
    if not run.settings.makes_checks or run.record.partial:
        run.manifest.unmade_checks = ""
        return False
    settings = run.settings.crawl
    number = int(hashlib.sha256(str(settings.seed).encode()).hexdigest()[:12], 16)
    scripts.run(
        db,
        __package__,
        "wanted",
        made_up_path=f"/{AGENT}-check-{number}",
        shorteners=shortener_pattern(settings.shorteners),
        has_budget=settings.checks == "auto",
        share=SHARE,
        least_allowance=LEAST_SECONDS,
        least_seconds=1 / _REQUESTS_PER_SECOND,
        delay=settings.delay,
        ip_delay=settings.ip_delay,
        is_direct=settings.is_direct,
        longest_delay=settings.max_crawl_delay,
    )
    for wanted in _sources(work, is_last):
        db.execute(f"CREATE OR REPLACE TEMP TABLE wanted_checks AS {wanted}")
        scripts.run(db, __package__, "choose", "budget")
        if database.has_rows(db, "FROM chosen_checks"):
            _replace(work, "due_checks", key(run), "FROM chosen_checks")
            return True
    left_out = "SELECT check_kind, count(*) FROM allowed_checks GROUP BY ALL"
    if is_last:
        run.manifest.unmade_checks = _in_words(dict(db.execute(left_out).fetchall()))
    return False


def _sources(work: Work, is_last: bool) -> Iterator[str]:
    """Redirects are followed first, as that needs no pass over the links."""
    yield "FROM onward_checks"
    views = ["finding_checks", "made_up_urls"]
    if is_last:
        _count_short_links(work)
        views.append("short_links")
    yield " UNION ALL ".join(f"FROM {view}" for view in views)


def _count_short_links(work: Work) -> None:
    """It reads all links, unless the same pages have been counted. Their times tell them apart."""
    times = "SELECT sum(web.rough_hash(fetched_at)) FROM stored.settled WHERE outcome = 'ok'"
    [(pages,)] = work.db.execute(times).fetchall()
    name = f"{key(work.run)}-{pages or 0:x}"
    if not any(it.name.startswith(f"{name}.") for it in work.run.workdir.parts("short_links")):
        _replace(work, "short_links", name, "FROM counted_short_links")
        work.renew("short_links")


def _replace(work: Work, table: str, name: str, query: str) -> None:
    for part in work.run.workdir.parts(table):
        part.unlink()
    tables.write_sealed(work.db, table, query, work.run.workdir.part(table, name), work.scratch)


def _in_words(counts: dict[str, int]) -> str:
    return ", ".join(counted(counts[kind], name) for kind, name in _KINDS.items() if kind in counts)


def announce(db: Connection, run: Run) -> bool:
    """Says how many checks a round has and how long they take, or returns False if it has none."""
    kinds = "SELECT check_kind, count(*) FROM pending WHERE check_kind IS NOT NULL GROUP BY ALL"
    if not (run.settings.makes_checks and (counts := dict(db.execute(kinds).fetchall()))):
        return False
    settings = run.settings.crawl
    connections = settings.connections * (settings.lanes or run.record.workers)
    [(host, polite, answer)] = db.execute(
        "SELECT host, seconds, (SELECT avg(seconds) FROM stored.pages) FROM largest LIMIT 1"
    ).fetchall()
    # Most checks are alone on their host, and so bring a request for robots.txt with them.
    seconds = max(polite, 2 * sum(counts.values()) * (answer or 0) / connections)
    log.info(
        "Checks to make: %s. That takes %s%s, without any retries.",
        _in_words(counts),
        f"about {duration(seconds)}" if seconds >= 1 else "under a second",
        f", for those of {host}" if seconds == polite > 60 else "",
    )
    return True
