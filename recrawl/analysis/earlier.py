"""The PageRank of the previous crawl's network. It is worked out anew, to have today's settings."""

import numpy as np
from scipy.sparse import csr_array

from recrawl.analysis.matrices import Integers
from recrawl.analysis.pagerank import of_matrix
from recrawl.storage import Connection, Run, database

_STABLE_IDS = "SELECT stored.stable_id(stable_id, url) FROM stored.{} WHERE id IS NOT NULL"


def define_ranks(db: Connection, run: Run, preferred: Integers | None) -> None:
    """Makes the view `earlier_ranks`, in which the mean rank is 1."""
    given = run.settings.analysis
    [ids] = _columns(db, _STABLE_IDS.format("previous_nodes"))
    if preferred is not None and len(ids):
        [now] = _columns(db, _STABLE_IDS.format("nodes"))
        preferred = np.flatnonzero(np.isin(ids, now[preferred]))
    jump_to = preferred if preferred is not None and len(preferred) else None
    ends = _columns(db, "SELECT source::INTEGER, target::INTEGER FROM stored.previous_edges")
    matrix = csr_array((np.ones(len(ends[0]), bool), ends), shape=(len(ids), len(ids)))
    del ends
    scores = of_matrix(matrix, given.damping, given.tolerance, given.dangling, jump_to).scores
    database.define_view(db, "earlier_ranks", {"stable_id": ids, "earlier": scores * len(ids)})


def _columns(db: Connection, sql: str) -> list[Integers]:
    return [*map(np.asarray, db.execute(sql).fetchnumpy().values())]
