"""Projects the outcomes, traffic, disk space and duration of a full crawl from its --sample."""

import math
from collections.abc import Iterator

from recrawl.crawl.planning.checks import steps as checks
from recrawl.crawl.policy import shortcuts
from recrawl.runs.previous import COPIED_TABLES
from recrawl.storage import Run, Workdir, scripts, views
from recrawl.storage.workdir import EMPTY_PART
from recrawl.terminal import amount_of_bytes, counted, duration, labelled, under
from recrawl.web.outcomes import OUTCOMES

_Z = 1.96
_BYTES_PER_EDGE = 4  # In the table, the network file and the sites together.
_INDEX_BYTES_PER_URL = 40
# The nodes, the fates and the network file each hold the URLs again, and `listed` the entries.
_COPIES = {"urls": 4, "entries": 2} | dict.fromkeys(COPIED_TABLES, 1)
# The temporary files at their largest, as benchmarks.full_size and dense_graph have measured them.
_SPILL_PER_LISTED_BYTE, _SPILL_PER_ROW, _SPILL_PER_EDGE = 4.5, 140, 8


def projection(run: Run) -> str:
    settings = run.settings.crawl
    lanes = settings.lanes or run.record.workers
    with views.session(run) as db:
        scripts.run(
            db,
            __package__,
            "projection",
            delay=settings.delay,
            longest_delay=settings.max_crawl_delay,
            ip_delay=settings.ip_delay if settings.is_direct else 0.0,
            shorteners=checks.shortener_pattern(settings.shorteners),
            takes_shortcuts=run.settings.takes_shortcuts,
            telling=[detail.label for detail in shortcuts.TELLING],
            enough=shortcuts.ENOUGH,
            share_requested=1 / shortcuts.SAMPLE,
            connections=lanes * settings.connections,
        )
        outcomes = dict(db.execute("FROM sample_outcomes").fetchall())
        if not outcomes:
            return "No URL of the list may be fetched, so there is nothing to project."
        [(urls, requests, traffic, archived, rows, links)] = db.execute("FROM totals").fetchall()
        [(seconds, cause)] = db.execute("FROM bounds ORDER BY seconds DESC LIMIT 1").fetchall()
        [(wanted,)] = db.execute("FROM wanted_checks").fetchall()
        [(stored_rows,)] = db.execute("SELECT count(*) FROM stored.pages").fetchall()
        [(listed_bytes,)] = db.execute("SELECT sum(strlen(url)) FROM urls").fetchall()

    copies = _COPIES | {"pages": rows / stored_rows}
    disk = sum(count * _table_bytes(run.workdir, table) for table, count in copies.items())
    disk += archived + links * _BYTES_PER_EDGE + rows * _INDEX_BYTES_PER_URL
    spill = max(
        listed_bytes * _SPILL_PER_LISTED_BYTE, rows * _SPILL_PER_ROW + links * _SPILL_PER_EDGE
    )
    speed = f", or {8 * traffic / seconds / 1e6:,.1f} Mbit/s" if seconds else ""
    table = [
        *under("Outcomes", _shares(outcomes, urls)),
        ("Requests", f"{requests:,.0f}, with robots.txt, retries and redirects"),
        *([("Checks", _checks(run, wanted, seconds))] if run.settings.makes_checks else []),
        ("Traffic", f"{amount_of_bytes(traffic)} of bodies{speed}"),
        ("Disk", amount_of_bytes(disk)),
        ("Spill", f"{amount_of_bytes(spill)} more for a while, in temporary files"),
        ("Duration", f"{duration(seconds)}, set by {cause}, if the cores and the line keep up"),
    ]
    title = f"Projected from {counted(sum(outcomes.values()), 'URL')} to all {urls:,}:"
    return f"{title}\n{labelled(table)}"


def _checks(run: Run, wanted: float, seconds: float) -> str:
    if run.settings.crawl.checks == "on":
        return f"up to {wanted:,.0f} more requests, with no limit on their time"
    allowance = duration(max(seconds * checks.SHARE, checks.LEAST_SECONDS))
    return f"up to {wanted:,.0f} more requests, or as many as fit into a further {allowance}"


def _shares(outcomes: dict[str, int], urls: int) -> Iterator[str]:
    size = sum(outcomes.values())
    for name in filter(outcomes.get, OUTCOMES):
        share = outcomes[name] / size
        # Agresti and Coull's 95% interval, narrowed by the part of the list that is known.
        centre = (outcomes[name] + _Z**2 / 2) / (size + _Z**2)
        margin = _Z * math.sqrt(centre * (1 - centre) / (size + _Z**2) * (1 - size / urls))
        yield f"{share * urls:,.0f} {name} ({share:.1%} ± {margin:.1%})"


def _table_bytes(workdir: Workdir, table: str) -> int:
    """A table's size without each file's overhead, which would dominate a small sample."""
    fixed = workdir.part(table, EMPTY_PART).stat().st_size
    return sum(max(part.stat().st_size - 3 * fixed, 0) for part in workdir.parts(table))
