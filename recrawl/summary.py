"""The closing summary: the funnel from list to network, and where the files are."""

import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from recrawl import query
from recrawl.projection import projection
from recrawl.terminal import counted, printable
from recrawl.workdir import Workdir

MANY_REDIRECTS = 0.2

_UNITS = {
    "line": "lines in the list",
    "url": "URLs, with the targets of redirects",
    "link": "links found",
}
_REASONS = {
    ("line", "old_link"): "old links (c:)",
    ("line", "kept"): "distinct URLs",
    ("url", "gone"): "gone: 404, 410 or no such host",
    ("url", "blocked"): "blocked: robots.txt, a private address or a bot challenge",
    ("url", "failed"): "failed for good",
    ("url", "unreachable"): "unreachable after every attempt",
    ("url", "excluded"): "excluded by crawl.exclude",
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


def summary(workdir: Workdir) -> str:
    with query.session(workdir) as db:
        rows = db.execute("SELECT unit, reason, count FROM funnel").fetchall()
        [(redirects,)] = db.execute(
            "SELECT count(*) FROM pages WHERE outcome = 'redirect' AND (on_list OR ?)",
            [workdir.settings().network.nodes != "list"],
        ).fetchall()
    funnel: dict[tuple[str, str], int] = {}
    for unit, reason, count in rows:
        funnel[unit, reason] = funnel.get((unit, reason), 0) + count
    nodes, edges = funnel.get(("url", "node"), 0), funnel.get(("link", "edge"), 0)

    lines = ["", *_funnel_lines(funnel)]
    lines += [
        f"Network  {_path(workdir.network_file)}  ({counted(nodes, 'node')}, "
        f"{counted(edges, 'edge')}, {counted(workdir.network_file.stat().st_size, 'byte')})",
        f"Views    {_path(workdir.database_file)}",
        f"Log      {_path(workdir.log_file)}",
        f"Query    recrawl sql --workdir {shlex.quote(_path(workdir.root))} "
        '"SELECT outcome, detail, count(*) FROM pages GROUP BY ALL"',
    ]
    manifest, settings = workdir.manifest(), workdir.settings().network
    if manifest.runs[-1].sample:
        lines += ["", projection(workdir)]
    if funnel.get(("url", "unreachable")):
        lines += ["", "To ask for the unreachable URLs again, add --retry-unreachable."]
    if manifest.partial:
        lines += [
            "",
            f"The network is partial, with {counted(manifest.pending, 'URL')} pending. "
            "A run without --sample or --partial goes on.",
        ]
    elif not nodes:
        lines += ["", "The network is empty. The query above shows what became of each URL."]
    elif settings.redirects == "keep" and redirects >= MANY_REDIRECTS * nodes:
        flags = "--network-redirects merge"
        flags += " --network-nodes reached" if settings.nodes == "list" else ""
        lines += [
            "",
            f"{redirects / nodes:.0%} of the nodes are mere redirects. To fold each into the page "
            f"where it ends, run again with {flags}. That fetches nothing.",
        ]
    return "\n".join(lines)


def _funnel_lines(funnel: dict[tuple[str, str], int]) -> Iterator[str]:
    width = len(f"{sum(funnel.values()):,}") + 2
    for unit, group in groupby(funnel.items(), key=lambda item: item[0][0]):
        counts = {reason: count for (_, reason), count in group}
        yield f"  {sum(counts.values()):>{width},}  {_UNITS[unit]}"
        for reason, count in counts.items():
            words = _REASONS.get((unit, reason)) or _ANY_UNIT.get(reason, reason.replace("_", " "))
            words = _SINGULAR.get(words, words) if count == 1 else words
            yield f"{'=' if reason in _KEPT else '-'} {count:>{width},}  {words}"
        yield ""


def _path(path: Path) -> str:
    here = Path.cwd().resolve()
    return printable(str(path.relative_to(here) if path.is_relative_to(here) else path))
