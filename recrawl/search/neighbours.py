"""Finds pages by their links: the hubs and authorities of a topic."""

from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from recrawl.analysis.hits import base_set, hits_of
from recrawl.analysis.matrices import Integers, Matrix, among
from recrawl.settings.analysis import AnalysisSettings
from recrawl.storage import Connection, database


class Ranked(Struct):
    url: str
    title: str
    score: float
    role: str
    id: int


class Topic(NamedTuple):
    size: int
    """The number of roots and neighbours."""
    ranked: list[Ranked]
    """The best authorities, and then the best hubs, without those that say noindex."""


def topic(db: Connection, roots: list[int], settings: AnalysisSettings, places: slice) -> Topic:
    """Run HITS on the roots and their neighbours, and take `places` of each of its rankings."""
    if not roots:
        return Topic(0, [])
    [(size,)] = db.execute("SELECT count(*) FROM nodes").fetchall()
    core = np.unique(np.array(roots, np.int64))
    nodes = base_set(_matrix(db, core, "OR", size), core, settings.root_in_links, settings.seed)
    found = hits_of(among(_matrix(db, nodes, "AND", size), nodes), settings.tolerance)
    hidden = "SELECT id FROM nodes SEMI JOIN (FROM stored.settled WHERE noindex) USING (url)"
    is_shown = ~np.isin(nodes, db.execute(hidden).fetchnumpy()["id"])
    roles = {"authority": found.authorities * is_shown, "hub": found.hubs * is_shown}
    best = [
        (role, int(nodes[place]), float(scores[place]))
        for role, scores in roles.items()
        for place in np.argsort(-scores, stable=True)[places]
        if scores[place] > settings.tolerance
    ]
    known = _described(db, [node for _, node, _ in best])
    ranked = [Ranked(*known[node], score, role, node) for role, node, score in best]
    return Topic(len(nodes), ranked)


def _matrix(db: Connection, nodes: Integers, joint: Literal["AND", "OR"], size: int) -> Matrix:
    """Load the edges that have both ends (AND) or either end (OR) among the nodes.

    Loading the whole network would take too long for a query.
    """
    database.define_view(db, "chosen", {"id": nodes})
    edges = db.execute(
        f"FROM edges WHERE source IN (FROM chosen) {joint} target IN (FROM chosen)"
    ).fetchnumpy()
    ends = edges["source"], edges["target"]
    return csr_array((np.ones(len(ends[0]), bool), ends), shape=(size, size))


def _described(db: Connection, nodes: list[int]) -> dict[int, tuple[str, str]]:
    """Map each of the nodes to its URL and title."""
    rows = db.execute(
        """
        WITH wanted AS MATERIALIZED (FROM nodes WHERE id IN (SELECT unnest(?::BIGINT[])))
        SELECT id, url, coalesce(title, '')
        FROM wanted
        LEFT JOIN (SELECT url, title FROM stored.settled SEMI JOIN wanted USING (url)) USING (url)
        """,
        [nodes],
    )
    return {node: (url, title) for node, url, title in rows.fetchall()}
