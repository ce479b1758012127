"""Finds which URLs are one page, and which are false pages. See docs/design/identity.md."""

from recrawl.storage import Connection, Run, scripts


def define_folds(db: Connection, run: Run) -> None:
    network = run.settings.network
    scripts.run(db, __package__, "folds", identity=network.identity, redirects=network.redirects)
