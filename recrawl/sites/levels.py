"""The network of sites, hosts or domains, for all that show or measure it."""

from recrawl.storage import Connection, Run, own_columns, scripts
from recrawl.storage.database import has_rows, identifier

LEVELS = ("host", "domain", "site")


def define(db: Connection, run: Run, level: str) -> None:
    """Makes `level_nodes`, `level_links`, and `level_units`, which has each unit's node.

    All nodes of an imported graph stay, though its file may say that they have no pages.
    """
    cited_by = run.settings.sites.cited_by if run.kind.has_pages else 0
    scripts.run(db, __package__, "levels", level=level, cited_by=cited_by)


def described(db: Connection) -> str:
    """A query for `id` and the user's columns of the level that is defined."""
    rows = """level_units JOIN (SELECT id AS unit, site FROM stored.units) USING (unit)
        LEFT JOIN (SELECT * EXCLUDE (id) FROM stored.sites) USING (site)"""
    return agreed("id", own_columns.names(db, "sites"), rows)


def agreed(key: str, names: list[str], rows: str) -> str:
    """A query with a row for each `key`, and the value of each column on which its `rows` agree."""
    forms = (
        f"if(min({name}) = max({name}) AND count({name}) = count(*), min({name}), NULL) AS {name}"
        for name in map(identifier, names)
    )
    return f"SELECT {', '.join([key, *forms])} FROM {rows} GROUP BY {key}"


def totals(db: Connection) -> tuple[int, int, int]:
    """The numbers of all sites, of those that are only cited, and of the pairs that links join."""
    [(sites, cited, pairs)] = db.execute(
        "SELECT count(*), count_if(pages = 0), (SELECT count(*) FROM stored.site_links) "
        "FROM stored.sites"
    ).fetchall()
    return sites, cited, pairs


def are_own(db: Connection) -> bool:
    """Whether any site is other than a domain."""
    return has_rows(
        db, "FROM stored.units WHERE site IS DISTINCT FROM domain OR prefix IS NOT NULL"
    )
