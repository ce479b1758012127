"""The sites of a workdir as the measures take them: from the stored network of sites, if that has
their level, and from the edges between pages if they are folders or pages."""

import numpy as np
from scipy.sparse import csr_array

from recrawl.analysis import sites
from recrawl.analysis.matrices import Integers, Matrix
from recrawl.analysis.pagerank import of_matrix
from recrawl.graph.network import Network
from recrawl.sites import levels
from recrawl.storage import Connection, Work, database


def chosen(work: Work, network: Network) -> tuple[sites.Sites, Matrix]:
    db, settings = work.db, work.run.settings
    if (level := settings.analysis.sites) == "auto" and levels.are_own(db):
        level = "site"
    elif level == "auto" and database.has_rows(db, "FROM stored.sites WHERE pages = 0"):
        level = "domain"
    elif level not in levels.LEVELS:
        found = sites.sites_of(network, level)
        if (level := found.level) not in levels.LEVELS:
            return found, sites.links_between(network, found)
    levels.define(db, work.run, level)
    return sites.Sites(level, [], _site_of_each_node(db)), _links(db)


def rank(work: Work, last: str, preferred: Integers | None) -> None:
    """Writes the PageRank at every level, since an export may ask for any. `last` stays defined."""
    db, given = work.db, work.run.settings.analysis
    db.execute("CREATE TEMP TABLE new_site_ranks AS FROM stored.site_ranks LIMIT 0")
    for level in sorted(levels.LEVELS, key=last.__eq__):
        levels.define(db, work.run, level)
        jump_to = None if preferred is None else _sites_of(db, preferred)
        scores = of_matrix(
            _links(db), given.damping, given.tolerance, given.dangling, jump_to
        ).scores
        database.define_view(db, "scores", {"id": np.arange(len(scores)), "score": scores})
        sql = "SELECT ?, name, score FROM level_nodes JOIN scores USING (id) ORDER BY id"
        db.execute(f"INSERT INTO new_site_ranks {sql}", [level])


def _links(db: Connection) -> Matrix:
    """This and the two below are for the level that is defined."""
    [(size,)] = db.execute("SELECT count(*) FROM level_nodes").fetchall()
    sql = "SELECT links, source::INTEGER, target::INTEGER FROM level_links"
    links, *ends = db.execute(sql).fetchnumpy().values()
    return csr_array((links, ends), shape=(size, size))


def _site_of_each_node(db: Connection) -> Integers:
    sql = """
        SELECT coalesce(level_units.id, -1)::INTEGER
        FROM nodes LEFT JOIN stored.node_units USING (id) LEFT JOIN level_units USING (unit)
        ORDER BY nodes.id
    """
    [of_node] = db.execute(sql).fetchnumpy().values()
    return np.asarray(of_node)


def _sites_of(db: Connection, nodes: Integers) -> Integers | None:
    found = np.setdiff1d(_site_of_each_node(db)[nodes], [-1])
    return found if len(found) else None
