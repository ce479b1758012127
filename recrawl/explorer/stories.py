"""Tells what `recrawl why` tells, in a fraction of its time."""

import threading

from recrawl.explorer.preparing import State, picked
from recrawl.inspection import why_rows
from recrawl.inspection.why import Story, is_small
from recrawl.storage import Run, database, views

_TARGET_FACTS = """
    CREATE TEMP VIEW target_facts AS
    SELECT
        url, coalesce(leads_to, id) AS node, if(id IS NULL, leads_to_domain, domain) AS node_domain,
        coalesce(is_folded, false) AS is_folded, dropped_as, fate AS target_fate, outcome,
        detail, is_listed
    FROM targets
    LEFT JOIN ({}) USING (url)
"""


class Stories:
    """A URL's own rows are read from the tables, and only those of its links from the cache."""

    def __init__(self, db: database.Connection, run: Run) -> None:
        self._db, self._lock = db, threading.Lock()
        self._rows: why_rows.Gatherer | None = None
        self._state: State | None = None
        self._is_small = True
        self._follow(run)

    def _follow(self, run: Run) -> None:
        with self._lock:
            if (state := State.of(run)) == self._state:
                return
            self._is_small = is_small(run.workdir)
            if self._rows:
                self._rows.renew(run)
            elif not self._is_small:
                self._rows = why_rows.Gatherer(self._db, run)
            self._state = state

    def of(self, run: Run, url: str) -> list[tuple[str, str]]:
        self._follow(run)
        if self._is_small or not self._rows:
            with views.session(run) as db:
                return [*Story(why_rows.whole(db, run), run, url).rows()]
        with self._lock, self._rows.around(url, self._describe_targets) as source:
            return [*Story(source, run, url).rows()]

    def _describe_targets(self) -> None:
        keys = self._db.execute("SELECT web.hash(url) FROM targets").fetchall()
        self._db.execute(_TARGET_FACTS.format(picked("urls", "key", (key for (key,) in keys))))
