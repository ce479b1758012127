"""Puts what page identity has found into words, for the summary and the report."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from recrawl.storage import Connection, Run
from recrawl.terminal import counted

MANY = 0.03
"""The share of the nodes or edges from which a run says what `page` would change."""

_FALSE_KINDS = {
    "soft_404": "soft 404",
    "parked": "parked",
    "placeholder": "placeholder",
    "login_wall": "behind a sign-in",
    "consent_wall": "behind a consent form",
}


class Fate(NamedTuple):
    words: str
    urls: int
    detail: str


def tallies(db: Connection) -> Counter[str]:
    return Counter(dict(db.execute("SELECT name, count FROM stored.tallies").fetchall()))


def fates(run: Run, counts: Counter[str]) -> list[Fate]:
    """What became of the listed URLs. Each has one fate."""
    if not run.source.path:  # Archives need no list.
        return []
    respelled = counts["respelled"]
    unasked = "not archived" if run.manifest.archives else "blocked or not fetched"
    unknown = {"failed": "refused or faulty", "unreachable": "unreachable", "unknown": unasked}

    def summed(words: str, kinds: dict[str, str]) -> Fate:
        shares = (f"{counts[kind]:,} {name}" for kind, name in kinds.items() if counts[kind])
        return Fate(words, sum(counts[kind] for kind in kinds), ", ".join(shares))

    found = [
        Fate("still there", counts["still_there"], ""),
        Fate(
            "moved",
            counts["moved"] + respelled,
            f"{respelled:,} only to another spelling, such as https" if respelled else "",
        ),
        Fate("dead", counts["dead"], "404, 410 or no such host"),
        summed("seemingly dead", _FALSE_KINDS),
        summed("unknown", unknown),
    ]
    return [fate for fate in found if fate.urls]


def folds(db: Connection) -> Iterator[tuple[str, str]]:
    """What has been folded and dropped, each as a label and a line."""
    for label, things, query in (
        ("Folded", "URL", "SELECT evidence FROM aliases"),
        ("Matched", "link target", "SELECT evidence FROM link_aliases"),
        ("Dropped", "URL", "SELECT kind FROM suspects WHERE dropped"),
    ):
        sql = f"SELECT *, count(*) AS urls FROM ({query}) GROUP BY ALL ORDER BY urls DESC, 1"
        if rows := db.execute(sql).fetchall():
            shares = ", ".join(f"{urls:,} {_FALSE_KINDS.get(why, why)}" for why, urls in rows)
            yield label, f"{counted(sum(urls for _, urls in rows), things)}: {shares}"


def remarks(run: Run, counts: Counter[str], nodes: int, edges: int) -> Iterator[str]:
    if shells := counts["shells"]:
        yield (
            f"{counted(shells, 'page')} would need scripts to show any text or links. "
            "The view `suspects` lists them."
        )
    if run.manifest.archives and (pages := counts["unsketched_pages"]):
        yield (
            f"WAT files have given {counted(pages, 'page')}, with titles and links but no bodies. "
            "So these have no text, fingerprint or extracted fields, and among them copies and "
            "false pages are hardly found."
        )
    if run.manifest.unmade_checks:
        more = " --crawl-checks on lifts the limit on time." * (run.settings.crawl.checks == "auto")
        yield f"The limits have left out some checks: {run.manifest.unmade_checks}.{more}"
    if run.settings.network.identity == "page":
        yield from _lacks(run, counts)
    elif counts["changing_nodes"] > MANY * nodes or counts["changing_links"] > MANY * edges:
        yield (
            "These nodes are URLs, not pages. --network-identity page would fold or drop about "
            f"{counted(counts['changing_nodes'], 'node')}, and affect about "
            f"{counted(_rounded(counts['changing_links']), 'link')}. It fetches no page again."
        )


def _lacks(run: Run, counts: Counter[str]) -> Iterator[str]:
    hosts = counts["unchecked_hosts"]
    if run.manifest.archives:
        if hosts:
            yield (
                f"The archives do not show how {counted(hosts, 'host')} would answer a made-up "
                "URL, so some false pages may remain there."
            )
        return
    if hosts and not run.settings.makes_checks:
        yield (
            f"crawl.checks is off, and no made-up URL was answered on {counted(hosts, 'host')}. "
            "So false pages may remain, and pages behind https twins, scripts and short links may "
            "be missing."
        )
    elif hosts:
        yield (
            f"On {counted(hosts, 'host')} no made-up URL was answered, so some false pages may "
            "remain there. The view `checks` has each check that was made."
        )
    if pages := counts["unsketched_pages"]:
        yield (
            f"An earlier release stored {counted(pages, 'page')} without canonical links or "
            "sketches, so only exact copies of those are folded, and fewer false ones are found. "
            "A refresh with this identity fetches them whole."
        )


def _rounded(number: int) -> int:
    """Rounds to two significant digits, since the number comes from a sample."""
    return round(number, min(2 - len(str(number)), 0))
