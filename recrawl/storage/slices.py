"""Divides the stored pages, so that a query reads only a share of their links."""

from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.workdir import Workdir


def stored_bytes(workdir: Workdir) -> int:
    """What a pass over all links has to read, at most."""
    return sum(part.stat().st_size for part in workdir.parts("pages") + workdir.parts("previous"))


def most(workdir: Workdir) -> float:
    """Beyond this many slices, some would be empty."""
    return float("inf") if workdir.parts("previous") else max(len(workdir.parts("pages")), 1)


def define(db: Connection, workdir: Workdir, number: int, count: int) -> None:
    """Makes the view `slice`, with the pages that are in slice `number` of `count`.

    Across all slices, each row of `stored.settled` occurs once. In a refresh there are also the
    previous crawl's other pages, since only `stored.latest` can tell those from the reused ones.
    """
    own = tables.select_from(db, "pages", workdir.parts("pages")[number::count])
    query = f"""
        SELECT url, outcome, links, distinct_links, false AS is_previous
        FROM ({own}) ANTI JOIN stored.reopened USING (url, fetched_at)
        WHERE reused IS NULL AND stored.is_page(check_kind, outcome, reused)
    """
    for part in workdir.parts("previous"):  # It is one large file, and so is cut by its rows.
        table = database.input_table(part, options="file_row_number = true")
        [(rows,)] = db.execute(f"SELECT count(*) FROM {table}").fetchall()
        first, end = (rows * n // count for n in (number, number + 1))
        query += f"""
            UNION ALL
            SELECT url, outcome, links, distinct_links, true FROM {table}
            WHERE file_row_number >= {first} AND file_row_number < {end}
        """
    db.execute(f"CREATE OR REPLACE TEMP VIEW slice AS {query}")
