"""Chooses the checks, in steps.

A step begins only when nothing is pending, so its choice cannot depend on the order of fetching.
It stores that choice as the table `due_checks`, which pending.sql adds to the pending URLs. Their
answers may call for a further step: a check may redirect, and a page that it finds is checked too.
"""

import hashlib
import re
from pathlib import Path

from recrawl.checkpoints.checksums import is_intact
from recrawl.crawl.planning.discovery import rules
from recrawl.crawl.state import exclusions
from recrawl.storage import Connection, Run, Work, database, scripts, tables
from recrawl.terminal import counted, duration, log
from recrawl.web.robots import AGENT

_BUNDLED_SHORTENERS = Path(__file__).with_name("shorteners.txt")
_KINDS = {
    "made_up": "made-up URL",
    "https_twin": "https twin",
    "script_target": "script target",
    "short_link": "short link",
}


def shortener_pattern(path: str | None) -> str:
    """Matches the links to the bundled shorteners and to those of the user's file."""
    domains = exclusions.read(str(_BUNDLED_SHORTENERS)) + exclusions.read(path, "crawl.shorteners")
    return rf"^https?://([^/]+\.)?({'|'.join(map(re.escape, domains))})\.?(:\d+)?/[^?]"


def key(run: Run) -> str:
    """A hash of all that decides which checks are made."""
    settings = run.settings.crawl
    basis = rules.key(run), shortener_pattern(settings.shorteners), settings.max_redirects
    return hashlib.sha256(repr(basis).encode()).hexdigest()[:16]


def tidy(run: Run) -> None:
    """Deletes the last step's choice if it is damaged, or was made under other settings."""
    for part in run.workdir.parts("due_checks"):
        if not (run.settings.makes_checks and part.name.startswith(key(run)) and is_intact(part)):
            part.unlink()


def advance(work: Work, *, is_last: bool) -> bool:
    """Takes a step, and returns whether it chose any check. It runs after pending.sql.

    Until `is_last`, discovery may add pages, and only the checks that lead to pages are made.
    """
    db, run, scratch = work.db, work.run, work.scratch
    if not run.settings.makes_checks or run.record.partial:
        return False
    settings = run.settings.crawl
    number = int(hashlib.sha256(str(settings.seed).encode()).hexdigest()[:12], 16)
    scripts.run(
        db,
        __package__,
        "wanted",
        made_up_path=f"/{AGENT}-check-{number}",
        shorteners=shortener_pattern(settings.shorteners),
    )
    # Redirects are followed first, as that needs no pass over the links.
    sources = ["FROM onward_checks", "FROM finding_checks"]
    sources[1] += " UNION ALL FROM made_up_urls UNION ALL FROM short_links" if is_last else ""
    for wanted in sources:
        db.execute(f"CREATE OR REPLACE TEMP TABLE wanted_checks AS {wanted}")
        scripts.run(db, __package__, "choose")
        if database.has_rows(db, "FROM chosen_checks"):
            for part in run.workdir.parts("due_checks"):
                part.unlink()
            query = "FROM chosen_checks"
            tables.write_sealed(
                db, "due_checks", query, run.workdir.part("due_checks", key(run)), scratch
            )
            return True
    [(left_out,)] = db.execute("SELECT count(*) FROM allowed_checks").fetchall()
    if left_out and is_last:
        log.info(
            "crawl.max_pages or crawl.max_pages_per_host leaves out %s", counted(left_out, "check")
        )
    return False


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
        ", ".join(counted(counts[kind], name) for kind, name in _KINDS.items() if kind in counts),
        f"about {duration(seconds)}" if seconds >= 1 else "under a second",
        f", for those of {host}" if seconds == polite > 60 else "",
    )
    return True
