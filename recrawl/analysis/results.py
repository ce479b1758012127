"""Writes the tables and draws the map from the arrays that the measures have made."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from recrawl.analysis import BOWTIE_PARTS
from recrawl.analysis.map import drawing, layout
from recrawl.analysis.matrices import Matrix
from recrawl.schemas.tables import ANALYSIS_TABLES
from recrawl.storage import Work, database, scripts

Arrays = dict[str, np.ndarray]

_MEMBERS = ("group_members", "fans", "centres")


def write_tables(work: Work, found: Arrays, sites: dict[str, Any]) -> None:
    """`found` has the arrays of all measures, and `sites` is that key of the totals."""
    links, community = _site_links(found), found["community"]
    found["community"] = np.append(community, 0)[found["site"]]
    given = {name: dict(zip(("number", "id"), found.pop(name), strict=True)) for name in _MEMBERS}
    given["measured"] = found | {"id": np.arange(len(found["pagerank"]))}
    given["sites"] = _sites(found, links, community, work.run.settings.analysis.seed)
    for name, arrays in given.items():
        database.define_view(work.db, name, arrays)
    scripts.run(work.db, __package__, "tables", parts=BOWTIE_PARTS, **sites)
    for table in ANALYSIS_TABLES:
        work.write(table, f"FROM new_{table}")


def _site_links(arrays: Arrays) -> Matrix:
    """Takes the matrix out of the arrays of the measure `communities`."""
    edges, targets, ends = (arrays.pop(name) for name in ("edges", "targets", "ends"))
    return csr_array((edges, targets, ends), shape=(len(ends) - 1,) * 2)


def _sites(of_nodes: Arrays, links: Matrix, community: np.ndarray, seed: int) -> Arrays:
    sites, first_nodes, pages = np.unique(of_nodes["site"], return_index=True, return_counts=True)
    pagerank = np.bincount(of_nodes["site"] + 1, of_nodes["pagerank"])[1:].astype(float)
    known = {"id": sites, "first_node": first_nodes, "pages": pages}
    return (
        {name: values[sites >= 0] for name, values in known.items()}
        | {"community": community, "pagerank": pagerank}
        | layout.layout_of(links, community, pagerank, seed)._asdict()
    )


def leading_communities(db: database.Connection) -> list[dict[str, Any]]:
    """Call after `write_tables`, on the same connection."""
    sql = "FROM community_totals WHERE sites > 1 ORDER BY pagerank DESC, number LIMIT ?"
    return database.records(db.execute(sql, [len(layout.PALETTE)]))


def drawn_map(
    db: database.Connection, arrays: Arrays, totals: dict[str, Any]
) -> tuple[str, str | None]:
    """Returns the SVG and its caption. There is no map without sites."""
    if not totals["sites"]["count"]:
        return "", None
    return drawing.draw(db, _site_links(arrays), totals)
