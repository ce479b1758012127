"""Writes the tables and draws the map from the arrays that the measures have made."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from recrawl.analysis import BOWTIE_PARTS
from recrawl.analysis.map import drawing, layout
from recrawl.analysis.matrices import Matrix
from recrawl.errors import RecrawlError
from recrawl.schemas.tables import ANALYSIS_TABLES
from recrawl.sites import levels
from recrawl.storage import Work, database, own_columns, scripts
from recrawl.terminal import log

Arrays = dict[str, np.ndarray]

_MEMBERS = ("group_members", "fans", "centres")


def write_tables(work: Work, found: Arrays, sites: dict[str, Any]) -> dict[str, Any]:
    """`found` has the arrays of all measures, and `sites` is that key of the totals.

    Returns further totals. If the sites are stored ones, their level must be defined.
    """
    db, links, community = work.db, _site_links(found), found["community"]
    found["community"] = np.append(community, 0)[found["site"]]
    given = {name: dict(zip(("number", "id"), found.pop(name), strict=True)) for name in _MEMBERS}
    given["measured"] = found | {"id": np.arange(len(found["pagerank"]))}
    given["divided"] = {"id": np.arange(len(community)), "community": community}
    pairs = links.tocoo()
    given["linked"] = {"source": pairs.row, "target": pairs.col, "weight": pairs.data}
    for name, arrays in given.items():
        database.define_view(db, name, arrays)
    colour = _define_values(work, sites["level"])
    scripts.run(db, __package__, "groups", **sites)
    pagerank, groups = db.execute("FROM to_lay_out").fetchnumpy().values()
    seed = work.run.settings.analysis.seed
    places = layout.layout_of(links, community, np.asarray(pagerank), np.asarray(groups), seed)
    database.define_view(db, "places", places._asdict() | {"id": np.arange(len(community))})
    scripts.run(db, __package__, "tables", parts=BOWTIE_PARTS, most=len(layout.PALETTE))
    for table in ANALYSIS_TABLES:
        work.write(table, f"FROM new_{table}")
    views = ("leading_communities", "groups", "matrix")
    return {"colour": colour} | {it: database.records(db.execute(f"FROM {it}")) for it in views}


def _define_values(work: Work, level: str) -> str:
    """Makes the view `site_values`, with each site's value for the colour. Returns what that is."""
    db, colour = work.db, work.run.settings.analysis.colour
    names = own_columns.names(db, "sites") if level in levels.LEVELS else []
    column = {name.lower(): name for name in names}.get(own_columns.free_name(colour).lower())
    if colour != "community" and not column:
        problem = f"analysis.colour is {colour!r}, but these sites have no such column."
        if all(
            it.settings.get("analysis.colour") != colour for it in work.run.manifest.runs[-2:-1]
        ):
            raise RecrawlError(
                f"{problem} Give --analysis-colour one of: {', '.join(['community', *names])}."
            )
        log.warning("%s The colours are those of the communities.", problem)
        colour = "community"
    value = "NULL" if colour == "community" else database.identifier(column or "")
    rows = "divided" if colour == "community" else f"({levels.described(db)})"
    db.execute(f"CREATE TEMP VIEW site_values AS SELECT id, {value}::TEXT AS value FROM {rows}")
    database.set_variables(db, by_community=colour == "community")
    return colour


def _site_links(arrays: Arrays) -> Matrix:
    """Takes the matrix out of the arrays of the measure `communities`."""
    edges, targets, ends = (arrays.pop(name) for name in ("edges", "targets", "ends"))
    return csr_array((edges, targets, ends), shape=(len(ends) - 1,) * 2)


def drawn_map(
    db: database.Connection, arrays: Arrays, totals: dict[str, Any], is_partial: bool
) -> tuple[str, str | None]:
    """Returns the SVG and its caption. There is no map without sites."""
    if not totals["sites"]["count"]:
        return "", None
    return drawing.draw(db, _site_links(arrays), totals, is_partial)
