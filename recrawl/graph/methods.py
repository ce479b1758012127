"""Says how a network was made, in a paragraph that a paper can use. It names no file or address."""

from collections.abc import Iterator
from typing import Any

from recrawl.changes import listed
from recrawl.graph import funnel
from recrawl.settings import DEFAULTS, CrawlSettings, Settings, shared
from recrawl.sites import levels
from recrawl.storage import Connection, Run
from recrawl.terminal import counted

_FALSE_PAGES = {
    "soft_404": "soft 404s",
    "parked": "parked domains",
    "placeholder": "placeholders",
    "login_wall": "sign-in walls",
    "consent_wall": "consent walls",
    "needs_script": "pages that are empty without scripts",
}
_SCOPES = ("host", "site", "domain", "any")


def paragraph(db: Connection, run: Run) -> str:
    counts = funnel.counts(db)
    nodes, edges = counts.get(("url", "node"), 0), counts.get(("link", "edge"), 0)
    sentences = [*_origin(db, run)]
    if run.source.method:  # A package has told the rest itself.
        return f"{run.source.method} {sentences[0]}"
    [(held,)] = db.execute("SELECT count_if(held_by ^@ 'max_') FROM stored.reached").fetchall()
    if left_out := (held or 0) + sum(counts.get(("url", it), 0) for it in ("budget", "host_cap")):
        sentences.append(f"The crawl's limits left out {counted(left_out, 'URL')}.")
    if fates := listed.shares(db, run):
        shares = _and([f"{it.entries:,} {it.fate}" for it in fates])
        total = sum(it.entries for it in fates)
        sentences.append(f"The list had {total:,} {'entries' if total > 1 else 'entry'}: {shares}.")
    size = f"{counted(nodes, 'node')} and {counted(edges, 'edge')}"
    if run.kind.has_pages:
        urls, links = (
            sum(n for key, n in counts.items() if key[0] == it) for it in ("url", "link")
        )
        sentences += _rules(run.settings)
        sentences.append(f"Thus {counted(urls, 'URL')} and {counted(links, 'link')} gave {size}.")
    else:
        sentences.append(f"It has {size}, once repeated edges are merged.")
    if run.manifest.partial and (sample := run.record.sample):
        sentences.append(f"Only a random sample of {counted(sample, 'listed URL')} was drawn.")
    if run.manifest.partial:
        pending = counted(run.manifest.pending, "URL")
        sentences.append(f"The network is partial, since {pending} had yet to be fetched.")
    return " ".join([*sentences, *_sites(db, run)])


def dates(db: Connection) -> tuple[str, str] | None:
    """The days of the first and the last answer."""
    [(first, last)] = db.execute(
        "SELECT min(fetched_at)::DATE::TEXT, max(fetched_at)::DATE::TEXT FROM pages"
    ).fetchall()
    return (first, last) if first else None


def settings(run: Run, *more: str) -> dict[str, Any]:
    """Those that have had a say, and those of the groups `more`, as others may see them."""
    given, groups = DEFAULTS | run.record.settings, (*run.kind.setting_groups, *more)
    return {key: shared(key, given[key]) for key in DEFAULTS if key.partition(".")[0] in groups}


def earlier_settings(run: Run) -> dict[str, list[Any]]:
    """The other values that the crawl's settings have had. What they had fetched has stayed."""
    found = {
        key: {shared(key, it.settings.get(key, DEFAULTS[key])) for it in run.manifest.runs} - {now}
        for key, now in settings(run).items()
        if key.startswith("crawl.")
    }
    return {key: sorted(values, key=str) for key, values in found.items() if values}


def _origin(db: Connection, run: Run) -> Iterator[str]:
    manifest = run.manifest
    tool = f"recrawl {run.record.versions['recrawl']}"
    if not run.kind.has_pages:
        what = "That network" if run.source.method else "The graph"
        day = (manifest.finished or run.record.started).date()
        yield f"{what} was imported with {tool} on {day}."
        return
    days = dates(db)
    when = (
        (f" on {days[0]}" if days[0] == days[1] else " from {} to {}".format(*days)) if days else ""
    )
    if manifest.archives:
        sources = [file.path for file in manifest.archives.files if file.is_index]
        if files := len(manifest.archives.files) - len(sources):
            sources.append(f"{counted(files, 'file')} of web archives")
        yield f"The pages were read with {tool} from {' and '.join(sources)}."
        bounds = (
            f" {it} {day}" for it in ("from", "until") if (day := run.settings[f"archive.{it}"])
        )
        yield f"Each URL counts with its {run.settings.archive.capture} capture{''.join(bounds)}."
        yield from [f"Those captures were made{when}."] * bool(when)
        return
    crawls = [Settings.of(record.settings).crawl for record in manifest.runs]
    delay = min(crawl.delay for crawl in crawls)
    pause = f", with at least {delay:g} s between two" if delay else ""
    yield f"The pages of a list of URLs were fetched{when} with {tool}."
    yield f"It obeyed robots.txt, and sent each host one request at a time{pause}."
    yield from _reach(crawls)
    if manifest.previous:
        yield "A page that was unchanged or unreachable kept its links from an earlier crawl."


def _reach(crawls: list[CrawlSettings]) -> Iterator[str]:
    """The pages of a wider run stay when a limit is narrowed, so each run counts."""
    if depths := {crawl.depth for crawl in crawls} - {0}:
        depth = "any depth" if "unlimited" in depths else f"a depth of {max(map(int, depths))}"
        scope = max((crawl.scope for crawl in crawls if crawl.depth), key=_SCOPES.index)
        within = f" within the list's {scope}s" * (scope != "any")
        yield f"It followed links to {depth}{within}."
    if any(crawl.sitemaps for crawl in crawls):
        yield "It also took the pages in the sites' sitemaps."
    caps = [{"in all": it.max_pages, "from each host": it.max_pages_per_host} for it in crawls]
    if limits := [f"{counted(most, 'URL')} {where}" for where, most in caps[-1].items() if most]:
        is_steady = caps.count(caps[-1]) == len(caps)
        yield f"{'It took at most' if is_steady else 'A later run was limited to'} {_and(limits)}."


def _rules(given: Settings) -> Iterator[str]:
    network = given.network
    if network.identity == "page":
        yield "A node is a page with all its URLs, which are its redirects, copies and spellings."
        if network.drop:
            kinds = _and([_FALSE_PAGES[kind] for kind in network.drop.split(",")])
            yield f"Rules that go by a page's words and structure removed {kinds}."
    else:
        redirects = " or a redirect" * (network.redirects == "keep")
        yield f"A node is a URL that answered with a page{redirects}."
    if network.nodes == "list":
        yield "Only the list's own pages are nodes."
    if network.include or network.exclude or given.crawl.include_urls or given.crawl.exclude_urls:
        yield "Patterns for the URLs, which the settings give, restricted the nodes."
    ends = "different nodes" if network.links == "all" else "nodes in different domains"
    yield f"An edge is a link between two {ends}, counted once. No JavaScript was run."
    if network.position == "content":
        yield "Only the links that a model placed in a page's main content were counted."


def _sites(db: Connection, run: Run) -> Iterator[str]:
    sites, cited, pairs = levels.totals(db)
    if pairs:
        kind = "site" if levels.are_own(db) else "registered domain"
        yield f"The links between {counted(sites, kind)} join {counted(pairs, 'ordered pair')}."
        if cited and (least := run.settings.sites.cited_by):
            yield f"A site with no fetched page was included if {least:,} or more sites link to it."


def _and(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
