"""Draws the map as SVG, with its own legend and caption, so that it can stand in a paper."""

import os
import textwrap
from typing import Any

import jinja2
import numpy as np

from recrawl.analysis.map import labels, layout
from recrawl.analysis.matrices import Matrix
from recrawl.storage import database
from recrawl.terminal import counted
from recrawl.web.display import label, readable

_LEGEND_COLUMNS = 3
_LEGEND_WIDTH = 24  # A name's width, in font sizes.
_CAPTION_COLUMNS = 160
_LEAST_FONT_SIZES = {"wide": 0, "middle": 21, "narrow": 36}
"""A narrower screen shows fewer and larger labels."""


def draw(
    db: database.Connection, links: Matrix, totals: dict[str, Any], is_partial: bool
) -> tuple[str, str]:
    """Return the SVG, and its caption. The table `communities` must have rows."""
    sql = "FROM stored.communities WHERE is_on_map ORDER BY round(pagerank, 14) DESC, id"
    sites = database.records(db.execute(sql))
    shared = _shared_start([site["site"] for site in sites])
    for site in sites:
        site["label"] = labels.short_name(site["site"], shared)
    by_id = {site["id"]: site for site in sites}
    pairs, linked_pairs = layout.strongest_links(links, np.array(sorted(by_id)))
    caption = _caption(sites, totals, len(pairs), linked_pairs, shared)
    caption = "The network is partial, as its crawl is unfinished. " * is_partial + caption
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"colour": "#{:06x}".format, "xml": _for_xml, "readable": readable}
    svg = environment.get_template("map.svg").render(
        size=layout.SIZE.astype(int).tolist(),
        level=totals["sites"]["level"],
        sites=sites,
        lines=[(by_id[one], by_id[other]) for one, other in pairs],
        layers={name: [*labels.labels(sites, size)] for name, size in _LEAST_FONT_SIZES.items()},
        legend=_legend(totals, shared),
        columns=_LEGEND_COLUMNS,
        caption=textwrap.wrap(caption, _CAPTION_COLUMNS),
    )
    return svg, caption


def _shared_start(names: list[str]) -> str:
    """The folder in which all the sites lie, if there is one. Labels leave it out."""
    start = os.path.commonprefix(names)  # noqa: RUF071  These are no paths of files.
    return start[: start.rfind("/") + 1] if len(names) > 1 else ""


def _legend(totals: dict[str, Any], shared: str) -> list[tuple[str, str]]:
    if totals["colour"] == "community":
        return [(it["colour"], _legend_text(it, shared)) for it in totals["leading_communities"]]
    return [(it["colour"], label(it["value"], 40)) for it in totals["groups"] if it["value"]]


def _legend_text(community: dict[str, Any], shared: str) -> str:
    """Names as many of the community's leading sites as fit."""
    names = [labels.short_name(site, shared) for site in community["leaders"]]
    while len(names) > 1 and labels.width(", ".join(names)) > _LEGEND_WIDTH:
        names.pop()
    return f"{community['number']}: {', '.join(names)}"


def _caption(
    sites: list[dict[str, Any]],
    totals: dict[str, Any],
    lines: int,
    linked_pairs: int,
    shared: str,
) -> str:
    level, count = totals["sites"]["level"], totals["sites"]["count"]
    where = f" in {labels.short_name(shared)}" if shared.strip("htps:/") else ""
    share = sum(site["pagerank"] for site in sites)
    if count > len(sites):
        shown = (
            f"The {counted(len(sites), level)}{where} with the most PageRank, {share:.1%} of it. "
            f"The other {counted(count - len(sites), level)} and their links are left out."
        )
    else:
        shown = f"All {count:,} {level}s{where}." if count > 1 else f"The one {level}."
    if hostless := totals["sites"]["nodes_without"]:
        shown += f" Left out for want of a host: {counted(hostless, 'node')}."
    if not all(site["pages"] for site in sites):
        shown += f" A hollow {level} has no page in the network."
    colour = totals["colour"]
    grey = "is in none" if colour == "community" else "has none"
    return (
        f"{shown} Area shows PageRank, and colour the {colour}. A grey {level} {grey}. "
        f"Lines join each {level} to its three closest neighbours, which makes "
        f"{lines:,} of {counted(linked_pairs, 'linked pair')}. "
        "Labels stand where there is room."
    )


def _for_xml(text: str) -> str:
    return "".join(c if c >= " " and c not in "\ufffe\uffff" else "\ufffd" for c in text)
