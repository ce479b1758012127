"""The network of sites: which pages make a site, and how many links lead from one to another."""

from recrawl.storage import Connection, scripts


def define_prefixes(db: Connection) -> None:
    """Makes the macros of prefixes.sql, for the table `prefixes`."""
    scripts.run(db, __name__, "prefixes", "prefixes_given")
