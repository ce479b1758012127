"""Divides the stored pages, so that a query reads only a share of their links."""

from collections.abc import Iterable, Sequence

from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.steps import Step
from recrawl.storage.workdir import Workdir

LARGE = 32 * 2**20
"""With fewer bytes of pages a pass over the links takes seconds, and is not worth several tasks."""
MOST = 64


class Part(Step):
    """A part of a stage that works in slices. It reads what that stage does, and stores hashes."""

    whole: Step

    def reading(self, run: Run) -> Sequence[str]:
        return (*self.whole.reading(run), *self.reads)

    def setting_names(self) -> Iterable[str]:
        return self.whole.setting_names()

    def inputs(self, run: Run) -> object:
        return database.HASH_VERSION


def stored_bytes(workdir: Workdir) -> int:
    """What a pass over all links has to read, at most."""
    return sum(part.stat().st_size for part in workdir.parts("pages") + workdir.parts("previous"))


def most(workdir: Workdir) -> int:
    """Beyond this many slices, some would be empty, or Luigi would have too many tasks."""
    return MOST if workdir.parts("previous") else min(max(len(workdir.parts("pages")), 1), MOST)


def place(number: int, count: int) -> str:
    """For a message on one of several parts."""
    return f", part {number + 1} of {count}" if count > 1 else ""


def further_tables(run: Run) -> tuple[str, ...]:
    """What a slice reads besides the pages."""
    return ("template_links",) * (run.settings.network.position == "content")


def define(db: Connection, run: Run, number: int, count: int) -> None:
    """Makes the view `slice`, with the pages in slice `number` of `count` and their counted links.

    Across all slices, each row of `stored.settled` occurs once. In a refresh there are also the
    previous crawl's other pages, since only `stored.latest` can tell those from the reused ones.
    """
    wanted = "url, host, links, distinct_links, content_links, redirect_url"
    own = tables.select_from(db, "pages", run.workdir.parts("pages")[number::count])
    query = f"""
        SELECT {wanted}, false AS is_previous
        FROM ({own}) ANTI JOIN stored.reopened USING (url, fetched_at)
        WHERE reused IS NULL AND stored.is_page(check_kind, outcome, reused)
    """
    for part in run.workdir.parts("previous"):  # It is one large file, and so is cut by its rows.
        table = tables.select_from(db, "previous", [part], is_numbered=True)
        [(rows,)] = db.execute(f"SELECT count(*) FROM {database.input_table(part)}").fetchall()
        first, end = (rows * n // count for n in (number, number + 1))
        query += f"""
            UNION ALL
            SELECT {wanted}, true FROM ({table}) WHERE row_number >= {first} AND row_number < {end}
        """
    counted = f"SELECT *, distinct_links AS counted, true AS has_positions FROM ({query})"
    if run.settings.network.position == "content":  # A redirect has no position, and stays.
        cited = "stored.in_content(url, content_links, templates)"
        counted = f"""
            SELECT *, len(links) AS counted, content_links IS NOT NULL AS has_positions FROM (
                SELECT * REPLACE (list_distinct(list_append({cited}, redirect_url)) AS links)
                FROM ({query}) LEFT JOIN stored.templates USING (host)
            )
        """
    db.execute(f"CREATE OR REPLACE TEMP VIEW slice AS {counted}")
