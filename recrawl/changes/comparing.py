"""Compares a new network with the previous crawl's, page by page, for the step that makes it."""

from pathlib import Path

from recrawl.changes.counts import DRIFT
from recrawl.identity import signs
from recrawl.storage import Work, database, scripts
from recrawl.terminal import log

READS = ("fates", "aliases", "link_aliases")
"""What it needs beyond the two crawls' pages, nodes and edges."""
WRITES = ("page_changes", "edge_changes", "absent_nodes")


def compare(work: Work, nodes: Path) -> None:
    """It also drafts the nodes anew, with their stable IDs."""
    log.info("Comparing it with the previous crawl")
    run, db = work.run, work.db
    scripts.run(db, signs.__package__, "spellings", **signs.patterns(None))
    scripts.make(
        db,
        __package__,
        *(f"new_{table}" for table in WRITES),
        "stable_ids",
        identity=run.settings.network.identity,
        has_no_list=not run.source.path,
        similar=DRIFT["edited"],
        unlike=DRIFT["mostly new"],
    )
    for table in WRITES:
        work.write(table, f"FROM new_{table}")
    rows = f"{database.input_table(nodes)} AS node JOIN stable_ids AS given USING (id) ORDER BY id"
    work.write("nodes", f"SELECT node.* REPLACE (given.stable_id AS stable_id) FROM {rows}")
