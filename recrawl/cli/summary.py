"""The closing summaries: what a task has found, and where its files are."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from recrawl.changes import counts as changes
from recrawl.changes import listed
from recrawl.cli import archives
from recrawl.cli.projection import projection
from recrawl.graph import funnel
from recrawl.identity import findings
from recrawl.inspection import outdated
from recrawl.runs import extraction
from recrawl.search.catalog import Catalog
from recrawl.sites import levels
from recrawl.storage import Connection, Run, Workdir, views
from recrawl.terminal import amount_of_bytes, counted, labelled, printable


def summary(run: Run) -> str:
    workdir, manifest = run.workdir, run.manifest
    with views.session(run) as db:
        counts = funnel.counts(db)
        growth = [*_changes(db)] if manifest.previous else []
        growth += _sitemaps(db) if run.settings.crawl.sitemaps else []
        growth += _left_out(db) if workdir.parts("reach") else []
        tallies = findings.tallies(db)
        fates, folds = listed.shares(db, run), [*_folds(db)]
        sites = levels.totals(db)
        remarks = [*archives.remarks(db, counts)] if manifest.archives else []
    nodes, edges = counts.get(("url", "node"), 0), counts.get(("link", "edge"), 0)
    by_fate = "SELECT fate, reason, count(*) FROM listed GROUP BY ALL"
    example = by_fate if run.kind.has_pages else "FROM edges LIMIT 10"
    lines = [
        "",
        *funnel.lines(funnel.steps(counts, run.kind)),
        *_fate_lines(fates),
        *([*folds, ""] if folds else []),
        *growth,
        f"Network  {_path(workdir.network_file)}  ({counted(nodes, 'node')}, "
        f"{counted(edges, 'edge')}, {counted(workdir.network_file.stat().st_size, 'byte')})",
        *_site_lines(*sites),
        f"Views    {_path(workdir.database_file)}",
        *([f"Archive  {_path(workdir.warcs)}"] if workdir.warcs.exists() else []),
        f"Log      {_path(workdir.log_file)}",
        f"Query    {_sql_command(workdir, example)}",
    ]
    remarks += _remarks(run, counts, tallies) if run.kind.has_pages else ()
    for remark in remarks:
        lines += ["", remark]
    return "\n".join(lines)


def _site_lines(sites: int, unfetched: int, pairs: int) -> Iterator[str]:
    if sites:
        only_cited = f", {unfetched:,} of them only cited" if unfetched else ""
        yield f"Sites    {sites:,}{only_cited}, with {counted(pairs, 'row')} in the view site_links"


def _folds(db: Connection) -> Iterator[str]:
    for label, things, query in (
        ("Folded", "URL", "SELECT evidence FROM aliases"),
        ("Matched", "link target", "SELECT evidence FROM link_aliases"),
        ("Dropped", "URL", "SELECT kind FROM suspects WHERE dropped"),
    ):
        sql = f"SELECT *, count(*) AS urls FROM ({query}) GROUP BY ALL ORDER BY urls DESC, 1"
        if rows := db.execute(sql).fetchall():
            shares = ", ".join(f"{urls:,} {findings.KINDS.get(why, why)}" for why, urls in rows)
            yield f"{label:<9}{counted(sum(urls for _, urls in rows), things)}: {shares}"


def _changes(db: Connection) -> Iterator[str]:
    found = changes.of(db)
    yield "Since the previous crawl"
    for unit, counts in found.units.items():
        yield f"  {unit}: {_shares(counts)}"
    if found.moved:
        yield f"  moved: {counted(found.moved, 'page')}, each compared at its new URL"
    if found.drift:
        yield f"  texts: {_shares(found.drift)}"
    if found.stale:
        yield (
            f"  stale: {counted(found.stale, 'page')} that could not be reached, with the old "
            "links. --retry-unreachable asks again."
        )
    yield ""


def _sitemaps(db: Connection) -> list[str]:
    rows = db.execute(
        "SELECT outcome, count(*), sum(len(pages)), count_if(flaws > 0 OR refusal IS NOT NULL) "
        "FROM stored.latest_sitemaps GROUP BY ALL ORDER BY ALL"
    ).fetchall()
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count, *_ in rows) or "none"
    urls, damaged = (sum(row[place] for row in rows) for place in (2, 3))
    advice = f" {damaged:,} damaged, as the view `sitemaps` shows." if damaged else ""
    advice += " --retry-unreachable asks again." if "unreachable" in outcomes else ""
    return [f"Sitemaps: {outcomes}; with {counted(urls, 'URL')}.{advice}", ""]


def _left_out(db: Connection) -> list[str]:
    left_out = db.execute(
        "SELECT held_by, count(*), min(url) FROM stored.reached WHERE held_by IS NOT NULL "
        "GROUP BY ALL ORDER BY ALL"
    ).fetchall()
    why = {"identity": "as copies, or on parked hosts"}
    lines = [
        f"  {counted(n, 'URL')} {why.get(key, f'by crawl.{key}')}, such as {url[:120]}"
        for key, n, url in left_out
    ]
    return ["Discovery left out", *lines, ""] if left_out else []


def _remarks(run: Run, counts: dict[tuple[str, str], int], tallies: Counter[str]) -> Iterator[str]:
    manifest = run.manifest
    nodes = counts.get(("url", "node"), 0)
    if manifest.runs[-1].sample:
        yield projection(run)
    if run.source.path and not run.workdir.parts("entries"):
        yield (
            "The list is no longer as it was read, so the view `listed` lacks its lines, its "
            "repeats and its other columns. Name the original with --urls to add them."
        )
    if run.settings.crawl.extractor:
        yield _extraction(run)
    if counts.get(("url", "unreachable")) and not manifest.archives:
        yield "To ask for the unreachable URLs again, add --retry-unreachable."
    if manifest.partial:
        yield (
            f"The network is partial, with {counted(manifest.pending, 'URL')} pending. "
            "A run without --sample or --partial goes on."
        )
    elif not nodes and counts.get(("record", "kept"), not manifest.archives):
        is_filtered = ("url", "filtered") in counts
        advice = "The query above shows what became of each URL."
        yield f"The network is empty. {'The patterns left no node.' if is_filtered else advice}"
    if links := counts.get(("link", "no_position")):
        yield (
            f"network.position = content has left out {counted(links, 'link')} whose position is "
            "unknown, as it is in WAT files, in pages that an earlier release stored, and without "
            "recrawl's compiled part. A refresh with --previous fetches such pages whole."
        )
    if nodes:
        yield from findings.remarks(run, tallies, nodes)


def _extraction(run: Run) -> str:
    found = extraction.tally(run)
    worked = f"The extractor has read {counted(found.successes, 'page')} into pages.extra"
    if not found.failures:
        return f"{worked}."
    example = printable(f"{found.url[:120]} ({found.error[:120]})")
    return f"{worked}, and failed on {found.failures:,}, such as {example}. See pages.extra_error."


def _fate_lines(fates: list[listed.Share]) -> Iterator[str]:
    if total := sum(share.entries for share in fates):
        yield f"What became of the list's {total:,} {'entry' if total == 1 else 'entries'}"
        for fate, entries, reasons in fates:
            why = f": {_shares(reasons)}" if reasons else ""
            yield f"  {entries:>{len(f'{total:,}')},}  {fate}{why}"
        yield ""


def _shares(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def analysis_summary(run: Run, totals: dict[str, Any]) -> str:
    nodes, mean = totals["nodes"], totals["mean_distance"]
    shares = (f"{part} {size / max(nodes, 1):.1%}" for part, size in totals["bowtie"].items())
    distance = "no page leads to another" if mean is None else f"{mean:.2f} on average"
    if interval := totals["mean_distance_interval"]:
        distance += " (95% interval: {:.2f} to {:.2f})".format(*interval)
    size = f"{counted(nodes, 'node')}, {counted(totals['edges'], 'edge')}"
    best = "SELECT id, url, pagerank FROM ranks ORDER BY pagerank DESC LIMIT 10"
    rows = [
        ("Network", size + (", partial" if run.manifest.partial else "")),
        ("Bow-tie", ", ".join(shares)),
        ("Distance", distance),
        *([("Sites", _communities(totals))] if nodes else []),
        ("Report", _path(run.workdir.report_file)),
        *([("Map", _path(run.workdir.map_file))] if totals["map"] else []),
        ("Totals", _path(run.workdir.analysis_file)),
        ("Query", _sql_command(run.workdir, best)),
        ("Browse", f"recrawl serve --workdir {shlex.quote(_path(run.workdir.root))}"),
    ]
    if changed := outdated.index(run):
        rows.append(("Index", f"from before {changed[0]} was changed. Run `recrawl index` again."))
    return f"\n{labelled(rows)}"


def _communities(totals: dict[str, Any]) -> str:
    if not totals["sites"]["count"]:
        reason = "" if totals["sites"]["level"] == "none" else ", as no node has a host"
        return f"none{reason}. The setting analysis.sites decides that."
    sites, count = (
        counted(totals["sites"]["count"], totals["sites"]["level"]),
        totals["communities"],
    )
    if not count:
        return f"{sites}, without communities"
    found = f"{count:,} {'community' if count == 1 else 'communities'}"
    alone = f", and {totals['lone_sites']:,} alone" if totals["lone_sites"] else ""
    return f"{sites}: {found} with a modularity of {totals['modularity']:.2f}{alone}"


def index_summary(workdir: Workdir) -> str:
    made = Catalog.of(workdir)
    assert made

    rows = [("Pages", _shares(made.pages) or "none"), ("Media", _shares(made.media) or "none")]
    rows += [
        ("Left out", f"{made.noindex:,} with noindex, and {counted(made.copies, 'duplicate')}")
    ]
    if made.no_nodes:
        rows += [("", f"{made.no_nodes:,} that the network's settings drop")]
    if made.left_out:
        wider = ",".join([*made.languages, commonest := next(iter(made.left_out))])
        rows += [("", f"{_shares(made.left_out)}. --search-languages {wider} adds {commonest}.")]
    rows += [("Search", f"recrawl search --workdir {shlex.quote(_path(workdir.root))} QUERY")]
    return f"\n{labelled(rows)}"


def files_summary(files: Iterable[Path]) -> str:
    return "\n".join(f"{_path(file)}  ({amount_of_bytes(file.stat().st_size)})" for file in files)


def _sql_command(workdir: Workdir, sql: str) -> str:
    return f'recrawl sql --workdir {shlex.quote(_path(workdir.root))} "{sql}"'


def _path(path: Path) -> str:
    here = Path.cwd().resolve()
    return printable(str(path.relative_to(here) if path.is_relative_to(here) else path))
