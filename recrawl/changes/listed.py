"""The stage that gives users their own rows back, and the counts of their fates."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from recrawl import identity
from recrawl.storage import SETTLED, Connection, Run, Step, Work, scripts

FATES = ("alive", "moved", "dead", "unknown", "rejected")
_ROWS = """
    SELECT
        own.line,
        own.entry,
        own.url,
        if(own.url IS NULL, 'rejected', coalesce(found.fate, 'unknown')) AS fate,
        coalesce(own.reason, if(found.fate IS NULL, 'not_fetched', found.reason)) AS reason,
        found.final_url,
        found.final_status,
        found.node,
        found.similarity,
        own.* EXCLUDE (line, entry, url, reason)
    FROM all_entries AS own POSITIONAL JOIN results AS found
"""


class TraceList(Step):
    name, logic = "listed", 2
    reads = (
        *("entries", "urls", "rejected", "fates", "aliases", "link_aliases", "nodes"),
        *(*SETTLED, "skipped", "page_changes"),
    )
    writes = ("listed",)

    def make(self, work: Work) -> None:
        identity.define_folds(work.db, work.run)
        scripts.make(work.db, __package__, "all_entries", "results")
        work.write("listed", _ROWS)


TRACE_LIST = TraceList()


class Share(NamedTuple):
    fate: str
    entries: int
    reasons: dict[str, int]


def shares(db: Connection, run: Run) -> list[Share]:
    """The list's entries by their fates. Archives may have no list."""
    if not run.source.path:
        return []
    sql = "SELECT fate, reason, count(*) AS n FROM stored.listed GROUP BY ALL ORDER BY 1, n DESC, 2"
    found = []
    for fate, group in groupby(db.execute(sql).fetchall(), itemgetter(0)):
        counts = {reason: count for _, reason, count in group}
        found.append(Share(fate, sum(counts.values()), {k: n for k, n in counts.items() if k}))
    return sorted(found, key=lambda share: FATES.index(share.fate))
