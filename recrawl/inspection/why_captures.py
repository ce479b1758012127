"""The part of `recrawl why` that tells of web archives."""

from collections.abc import Iterator

from recrawl.storage import Connection, database

_SHOWN = 8
_FATES = {
    "kept": "it counts",
    "check": "a check of the crawl that made the archive",
    "other_capture": "another one is preferred",
    "out_of_dates": "outside archive.from and archive.until",
    "not_get": "an answer to a POST or the like",
    "no_original": "its original is missing",
    "no_page": "no page, and no page links to it",
    "not_listed": "neither listed nor led to",
}


def captures(db: Connection, url: str) -> Iterator[str]:
    """The one that counts is among those shown."""
    sql = f"""
        SELECT *, count(*) OVER () AS total FROM captures WHERE url = ?
        ORDER BY fate <> 'kept', fetched_at DESC LIMIT {_SHOWN}
    """
    rows = database.records(db.execute(sql, [url]))
    for row in sorted(rows, key=lambda row: row["fetched_at"]):
        what = f"{row['status'] or 'no status'}{', a revisit' if row['revisit'] else ''}"
        offset = "" if row["warc_offset"] is None else f" at {row['warc_offset']}"
        yield (
            f"{row['fetched_at']:%Y-%m-%d %H:%M:%S} UTC  {what}, in {row['warc_file']}{offset}: "
            f"{_FATES[row['fate']]}"
        )
    if rows and rows[0]["total"] > len(rows):
        yield "and more, which the view `captures` lists"
