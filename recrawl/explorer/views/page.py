"""`/page?url=`: one URL's ranks, links, aliases and story. It need not be a node."""

import re
import shlex
from functools import partial
from typing import Any

import flask
import numpy as np
from flask.typing import ResponseReturnValue

from recrawl.explorer import offers
from recrawl.explorer.cache import Cache, Row
from recrawl.explorer.explorer import Explorer
from recrawl.explorer.paging import Paged, limit, paged
from recrawl.explorer.preparing import picked
from recrawl.explorer.wording import page_address
from recrawl.lists.entries import trimmed, url_of
from recrawl.storage import Run


def by_id(explorer: Explorer, node: int) -> ResponseReturnValue:
    cache = explorer.cache()
    if node >= len(cache.scores):
        flask.abort(404, f"The network has no node {node}.")
    [row] = cache.rows(picked("urls", "id", [node]))
    own = page_address(row)
    return _show(explorer, cache, row) if own == f"/page/{node}" else flask.redirect(own)


def by_url(explorer: Explorer) -> ResponseReturnValue:
    cache, text = explorer.cache(), flask.request.args.get("url", "")
    names, url = spellings(text, cache.run)
    if rows := cache.urls(names):
        return _show(explorer, cache, rows[0])
    if rows := nameless(cache, text):
        return flask.redirect(page_address(rows[0]))
    if not (url and cache.run.kind.has_pages):
        flask.abort(404, f"The workdir has no page {text[:200]!r}.")
    return _show(explorer, cache, {"url": url, "id": None, "unit": None}), 404


def nameless(cache: Cache, text: str) -> list[Row]:
    """The node that has this ID and no name. The analysis calls it by that number."""
    ids = [int(text)] if re.fullmatch("[0-9]{1,10}", text) else []
    return [row for row in cache.nodes(ids) if not row["url"]]


def spellings(text: str, run: Run) -> tuple[list[str], str | None]:
    """The names that a page may have been meant by, and the canonical URL if the text is one."""
    url = url_of(trimmed(text), run.settings.list.scheme)
    return ([text, str(url)], str(url)) if isinstance(url, str) else ([text], None)


def _show(explorer: Explorer, cache: Cache, page: Row) -> str:
    run, url, node = explorer.run, page["url"], page["id"]
    story = cache.stories and explorer.threads.submit(cache.stories.of, run, url)
    values: dict[str, Any] = {"sites": _sites(cache, page["unit"])}
    if node is not None:
        values |= _of_node(cache, node)
    elif page.get("leads_to") is not None:
        [values["stands_for"]] = cache.nodes([page["leads_to"]])
    if page.get("outcome"):
        values["referrers"] = _referrers(cache, page["key"])
    return flask.render_template(
        "page.html",
        cache=cache,
        page=page,
        story=story and story.result(),
        why=url and shlex.join(["recrawl", "why", url, "--workdir", str(run.workdir.root)]),
        offer=offers.analysis(run, cache.analysis) if cache.network else offers.network(run),
        **values,
    )


def _of_node(cache: Cache, node: int) -> dict[str, Any]:
    assert cache.network
    sides = {
        "in": cache.numbers("SELECT source FROM cache.in_links WHERE target = ?", node),
        "out": np.array(cache.network.successors(node), np.int64),
    }
    aliases = f"SELECT url FROM cache.urls WHERE leads_to = {node}"
    return {
        "place": np.count_nonzero(cache.scores > cache.scores[node]) + 1,
        "ranks": cache.row("FROM cache.ranks WHERE id = ?", node),
        "community": cache.community_of(node),
        "links": [paged(side, len(ids), partial(cache.best, ids)) for side, ids in sides.items()],
        "aliases": paged(
            "aliases",
            cache.count(aliases),
            lambda at: cache.rows(f"{aliases} ORDER BY strlen(url), url {limit(at)}"),
        ),
    }


def _sites(cache: Cache, unit: int | None) -> list[Row]:
    sql = """
        SELECT level, name FROM cache.sites WHERE $1 BETWEEN first AND last
            AND (level <> 'site' OR first = (SELECT site FROM cache.units WHERE unit = $1))
        ORDER BY level = 'site', level DESC
    """
    rows = {row["name"]: row for row in cache.rows(sql, unit)}
    return sorted(rows.values(), key=lambda row: (row["level"] != "site", len(row["name"])))


def _referrers(cache: Cache, key: int) -> Paged:
    """The pages that link to a URL that ends in an error, whether or not it is dead."""
    sources = f"SELECT source FROM cache.broken_links WHERE target = {key}"

    def fetch(at: slice) -> list[Row]:
        keys = cache.numbers(f"{sources} ORDER BY unit, source {limit(at)}").tolist()
        return cache.rows(f"{picked('urls', 'key', keys)} ORDER BY url")

    is_broken = cache.count(f"FROM cache.broken_ends WHERE target = {key}")
    return paged("from", is_broken and cache.count(sources), fetch)
