"""Works out each imported node's canonical URL, host and domain from its name.

DuckDB does so for the names that need no URL parser and no look-up in the Public Suffix List.
"""

import re
from collections.abc import Callable
from pathlib import Path

from recrawl.exchange.reading.cells import canonical_url_pattern
from recrawl.storage import database
from recrawl.storage.database import Connection
from recrawl.web import domains
from recrawl.web.urls import canonical

_BREAK = re.compile(r"[\0\t\r\n]")  # Only another writer's network file can have one in a name.


def prepare(db: Connection) -> None:
    database.run_script(db, "recrawl.schemas", "urls.sql")
    database.run_script(
        db,
        __package__,
        "naming.sql",
        canonical_url=canonical_url_pattern(),
        host_pattern=domains.host_pattern(),
        ends_of_rules=sorted(domains.ends_of_rules()),
    )


def describe(db: Connection, names: str, scratch: Path) -> None:
    """Makes the table `named` from a query for each node's `id` and `name`."""
    distinct = f"SELECT DISTINCT id, name FROM ({names})"
    db.execute(
        f"CREATE TEMP TABLE names AS SELECT *, is_canonical(name) AS is_plain FROM ({distinct})"
    )
    others = "SELECT DISTINCT name FROM names WHERE NOT is_plain AND name ILIKE 'http%:%'"
    _look_up(db, "urls", others, _canonical_or_nothing, scratch)
    db.execute("CREATE TEMP TABLE hosted AS FROM with_hosts('names', 'urls'); DROP TABLE names")
    others = "SELECT DISTINCT host FROM hosted WHERE host IS NOT NULL AND needs_look_up(host)"
    _look_up(db, "domains", others, domains.domain_of, scratch)
    db.execute(
        "CREATE TEMP TABLE named AS FROM with_domains('hosted', 'domains'); DROP TABLE hosted"
    )


def _canonical_or_nothing(name: str) -> str:
    return url if isinstance(url := canonical(name), str) else ""


def _look_up(
    db: Connection, table: str, query: str, function: Callable[[str], str], scratch: Path
) -> None:
    texts = (text for (text,) in database.fetched(db.execute(query)) if not _BREAK.search(text))
    pairs = ((text, function(text)) for text in texts)
    rows = database.stream_in(scratch / f"{table}.zst", ("given", "result"), pairs)
    db.execute(f"CREATE TEMP TABLE {table} AS FROM {rows}")
