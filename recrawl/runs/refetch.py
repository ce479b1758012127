"""--refetch, which makes the rows of the view `pages` that meet a SQL condition pending again."""

from recrawl.crawl.planning import reopening
from recrawl.crawl.planning.discovery import reach
from recrawl.errors import RecrawlError
from recrawl.storage import Connection, Run, database, views
from recrawl.terminal import counted, log


def check(run: Run, condition: str) -> None:
    """Tries the condition on every row, since some errors show only on some."""
    with views.session(run) as db:
        _select(db, condition)


def reopen(run: Run, condition: str) -> None:
    if condition in run.manifest.unfinished_refetches():
        log.info("Going on with the URLs that this --refetch has already made pending")
        return
    void(run, condition)


def void(run: Run, condition: str) -> None:
    with views.session(run) as db:
        _select(db, condition)
        reach.forget(run)
        reopening.void_met(db, run)
        [(met, led_to)] = db.execute(
            "SELECT count_if(is_met), count_if(NOT is_met AND check_kind IS NULL) FROM refetched"
        ).fetchall()
    if not met:
        log.warning("No fetched page meets the condition of --refetch.")
        return
    targets = f", and for {led_to:,} that they redirect to if they still do" if led_to else ""
    log.info("Asking again for %s%s", counted(met, "URL"), targets)


def _select(db: Connection, condition: str) -> None:
    """Makes the table `met`, of the URLs that meet the condition."""
    try:
        test = database.expression(condition)
        pages = db.table("pages")
        if (kinds := list(map(str, pages.select(test).types))) != ["BOOLEAN"]:
            raise ValueError(f"it gives {', '.join(kinds)}, and not true or false")
        db.execute(f"CREATE TEMP TABLE met AS {pages.filter(test).select('url').sql_query()}")
    except (database.SqlError, ValueError, TypeError) as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())
        raise RecrawlError(
            f"--refetch is {condition!r}, but must be a SQL condition on the view pages, "
            f'such as "status = 403": {cause}'
        ) from None
