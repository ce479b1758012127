"""`/site?name=`: a site, domain, host or folder, with its pages, fates and neighbours."""

from typing import Any

import flask

from recrawl.explorer import offers
from recrawl.explorer.cache import Cache, Row
from recrawl.explorer.explorer import Explorer
from recrawl.explorer.paging import Paged, limit, paged
from recrawl.explorer.preparing import picked
from recrawl.graph import funnel
from recrawl.web.outcomes import Detail
from recrawl.web.urls import host_of, path_of, site_url

_MEANINGS = {detail.label: detail.meaning for detail in Detail} | {
    "pending": "not fetched yet",
    "respelled": "only to another spelling, such as https",
    "same_domain": "to another URL of its domain",
    "other_domain": "to another domain",
    "punctuation": "it answers without the punctuation at its end",
    "not_fetched": "where it leads has not been asked for",
}
_LEVELS = ["site", "domain", "host", "folder", "page"]
_SHOWN = 10


def show(explorer: Explorer) -> str:
    cache, given = explorer.cache(), flask.request.args
    if not (site := _named(cache, given.get("name", ""), given.get("level"))):
        flask.abort(404, f"The workdir has no site {given.get('name', '')[:200]!r}.")
    own = f"unit BETWEEN {site['first']} AND {site['last']}"
    if site["level"] == "site":  # Those of other sites may lie between its units.
        own += f" AND unit IN (SELECT unit FROM cache.units WHERE site = {site['first']})"
    run, values = explorer.run, cache.row("FROM cache.site_values WHERE site = ?", site["name"])
    fates = _fates(cache, own) if run.kind.has_pages else []
    return flask.render_template(
        "site.html",
        cache=cache,
        site=site,
        own_values={k: v for k, v in [*(values or {}).items()][4:] if v is not None},
        community=cache.community_of(site["leader"])
        or cache.row("FROM cache.communities WHERE site = ?", site["name"]),
        is_divided=cache.site_level in _LEVELS[_LEVELS.index(site["level"]) + 1 :]
        or cache.site_level == "site" != site["level"],
        is_behind=not run.record.finished,
        pages=_pages(cache, own, given.get("fate"), given.get("reason")),
        fates=fates,
        moves=_moves(cache, site, own) if any(row["fate"] == "moved" for row in fates) else [],
        broken=_broken(cache, own),
        neighbours=[_neighbours(cache, site, own, side) for side in ("in", "out")],
        offer=offers.analysis(run, cache.analysis) if cache.network else offers.network(run),
        **_relatives(cache, site),
    )


def plain_name(text: str) -> str:
    """A site's name as it is stored, from any way of writing it."""
    url = site_url(text.strip())
    if not isinstance(url, str) or "." not in text:
        return text
    return host_of(url).rstrip(".") + (path_of(url) if path_of(url) != "/" else "")


def _named(cache: Cache, text: str, level: str | None) -> Row | None:
    """Without a `level`, a name means the site before the domain, and that before the host."""
    names = [text, plain_name(text), plain_name(text).partition("/")[0]]
    rows = cache.rows(picked("sites", "key", cache.keys(names)))
    return min(
        (row for row in rows if row["name"] in names),
        key=lambda row: (
            row["level"] != level,
            names.index(row["name"]),
            _LEVELS.index(row["level"]),
        ),
        default=None,
    )


def _relatives(cache: Cache, site: Row) -> dict[str, Any]:
    """The sites that it is part of, and its parts on the next level. Those of a site are hosts."""
    level, first = site["level"], site["first"]
    below = "host" if level == "site" else _LEVELS[_LEVELS.index(level) + 1]
    above = _LEVELS[1 : _LEVELS.index(level)]
    around = "FROM cache.sites WHERE first <= ? AND last >= ? AND level IN ? ORDER BY level"
    firsts = (
        f"SELECT {'unit' if below == 'page' else below} FROM cache.units WHERE {level} = {first}"
    )
    inside = f"FROM cache.sites WHERE first IN ({firsts}) AND level = '{below}'"
    return {
        "wholes": cache.rows(around, first, site["last"], above) if above else [],
        "parts": paged(
            "parts",
            cache.count(inside),
            lambda at: cache.rows(f"{inside} ORDER BY score DESC, name {limit(at)}"),
            _SHOWN,
        ),
    }


def _pages(cache: Cache, own: str, fate: str | None, reason: str | None) -> Paged:
    """Its nodes, or all its URLs that have one fate."""
    if fate:
        sql = f"{own} AND fate = ? AND reason = coalesce(?, reason)"
        return paged("pages", *cache.matching(sql, fate, reason))
    return paged("pages", *cache.matching(f"{own} AND id IS NOT NULL" if cache.network else own))


def _fates(cache: Cache, own: str) -> list[Row]:
    rows = cache.rows(
        f"""
        SELECT fate, reason, count(*) AS urls, count(id) AS nodes
        FROM cache.urls WHERE {own} AND fate IS NOT NULL GROUP BY ALL ORDER BY urls DESC, 1, 2
        """
    )
    for row in rows:
        row["meaning"] = _MEANINGS.get(row["reason"]) or funnel.in_words("url", row["reason"])
    return rows


def _moves(cache: Cache, site: Row, own: str) -> list[Row]:
    """The other sites of its level to which most of its moved URLs lead."""
    level = site["level"]
    sql = f"""
        SELECT units.{level} AS first, count(*) AS moved
        FROM cache.urls
        JOIN (SELECT moved_to AS key FROM cache.urls WHERE {own} AND moved_to NOT NULL) USING (key)
        JOIN cache.units USING (unit)
        WHERE units.{level} <> {site["first"]} GROUP BY ALL ORDER BY moved DESC, first LIMIT 3
    """
    return _with_sites(cache, cache.rows(sql), level)


def _with_sites(cache: Cache, rows: list[Row], level: str) -> list[Row]:
    wanted = picked("sites", "first", (row["first"] for row in rows))
    sites = {site["first"]: site for site in cache.rows(f"{wanted} AND level = ?", level)}
    return [row | sites[row["first"]] for row in rows if row["first"] in sites]


def _broken(cache: Cache, own: str) -> Paged:
    """The dead URLs that its pages link to, the most linked first."""
    links = f"FROM cache.broken_links WHERE {own} AND is_dead"
    targets = f"SELECT target, count(*) AS links {links} GROUP BY target"

    def fetch(at: slice) -> list[Row]:
        rows = cache.rows(f"{targets} ORDER BY links DESC, target {limit(at)}")
        wanted = picked("broken_ends", "target", (row["target"] for row in rows))
        ends = {end["target"]: end for end in cache.rows(wanted)}
        return [row | ends[row["target"]] for row in rows]

    return paged("broken", cache.count(targets), fetch, _SHOWN)


def _neighbours(cache: Cache, site: Row, own: str, side: str) -> Paged:
    """The sites of the same level that link to it, or that it links to."""
    level = site["level"]
    others = f"""
        SELECT units.{level} AS first, sum(weight) AS weight
        FROM (FROM cache.links_{"to" if side == "in" else "from"} WHERE {own})
        JOIN cache.units ON units.unit = other
        WHERE units.{level} <> {site["first"]}
            AND units.{level} IN (SELECT first FROM cache.sites WHERE level = '{level}')
        GROUP BY ALL
    """

    def fetch(at: slice) -> list[Row]:
        rows = cache.rows(f"{others} ORDER BY weight DESC, first {limit(at)}")
        return _with_sites(cache, rows, level)

    return paged(side, cache.count(others), fetch, _SHOWN)
