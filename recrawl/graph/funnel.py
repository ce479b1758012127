"""The funnel from list to network, and the changes since a previous crawl, in words."""

from itertools import groupby
from typing import NamedTuple

from recrawl.storage.database import Connection

_UNITS = {
    "line": "lines in the list",
    "url": "URLs, listed or led to",
    "link": "links found",
}
_IMPORTED_UNITS = {"line": "lines in the edge list", "url": "IDs", "link": "edges given"}
_REASONS = {
    ("line", "old_link"): "old links (c:)",
    ("line", "kept"): "distinct URLs",
    ("url", "gone"): "gone: 404, 410 or no such host",
    ("url", "blocked"): "blocked: robots.txt, a private address or a bot challenge",
    ("url", "failed"): "failed for good",
    ("url", "unreachable"): "unreachable after every attempt",
    ("url", "excluded"): "excluded by crawl.exclude or crawl.exclude_urls",
    ("url", "budget"): "beyond crawl.max_pages",
    ("url", "host_cap"): "beyond crawl.max_pages_per_host",
    ("url", "pending"): "pending",
    ("url", "off_list"): "not on the list",
    ("url", "merged"): "redirects merged into their pages",
    ("url", "chain_without_page"): "redirects that end in no page",
    ("url", "chain_ends_off_list"): "redirects that end off the list",
    ("url", "node"): "nodes",
    ("link", "repeat"): "repeated",
    ("link", "source_not_a_node"): "from a URL that is no node",
    ("link", "external"): "external: the target is no node",
    ("link", "self_link"): "from a page to itself",
    ("link", "same_site"): "within one domain",
    ("link", "edge"): "edges",
}
_ANY_UNIT = {
    "invalid_url": "not a valid URL",
    "not_http": "not http or https",
    "not_unicode": "not UTF-8",
    "over_limit": "past a size limit",
}
_SINGULAR = {"nodes": "node", "edges": "edge", "distinct URLs": "distinct URL"}
_KEPT = ("kept", "node", "edge")


class Share(NamedTuple):
    words: str
    things: int
    is_kept: bool


class Step(NamedTuple):
    title: str
    total: int
    shares: list[Share]


def counts(db: Connection) -> dict[tuple[str, str], int]:
    """By unit and reason, over all stages."""
    found: dict[tuple[str, str], int] = {}
    for unit, reason, count in db.execute("SELECT unit, reason, count FROM funnel").fetchall():
        found[unit, reason] = found.get((unit, reason), 0) + count
    return found


def steps(funnel: dict[tuple[str, str], int], is_imported: bool) -> list[Step]:
    titles = _IMPORTED_UNITS if is_imported else _UNITS
    words = _REASONS | ({("line", "kept"): "lines with an edge"} if is_imported else {})
    found = []
    for unit, group in groupby(funnel.items(), key=lambda item: item[0][0]):
        shares = []
        for (_, reason), count in group:
            text = words.get((unit, reason)) or _ANY_UNIT.get(reason, reason.replace("_", " "))
            text = _SINGULAR.get(text, text) if count == 1 else text
            shares.append(Share(text, count, reason in _KEPT))
        found.append(Step(titles[unit], sum(share.things for share in shares), shares))
    return found


class Changes(NamedTuple):
    units: dict[str, dict[str, int]]
    stale: int


def changes(db: Connection) -> Changes:
    def tally(table: str, *kinds: str) -> dict[str, int]:
        rows = db.execute(f"SELECT change, count(*) FROM stored.{table} GROUP BY change").fetchall()
        return dict.fromkeys(kinds, 0) | dict(rows)

    [(stale,)] = db.execute("SELECT count(*) FROM stored.latest WHERE reused = 'stale'").fetchall()
    pages = tally("page_changes", "added", "removed", "changed", "unchanged")
    return Changes({"pages": pages, "edges": tally("edge_changes", "added", "removed")}, stale)
