"""Puts what page identity has found into words, for the summary and the report."""

from collections import Counter
from collections.abc import Iterator

from recrawl.storage import Connection, Run
from recrawl.terminal import counted

MANY = 0.03
"""The share of moved and false URLs from which a network of URLs points to `page`."""

KINDS = {
    "soft_404": "soft 404",
    "parked": "parked",
    "placeholder": "placeholder",
    "login_wall": "behind a sign-in",
    "consent_wall": "behind a consent form",
}


def tallies(db: Connection) -> Counter[str]:
    return Counter(dict(db.execute("SELECT name, count FROM stored.tallies").fetchall()))


def remarks(run: Run, counts: Counter[str], nodes: int) -> Iterator[str]:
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
        yield f"The limits on time and pages left out checks: {run.manifest.unmade_checks}.{more}"
    if run.settings.network.identity == "page":
        yield from _lacks(run, counts)
    elif counts["no_pages"] > MANY * nodes:
        yield (
            "These nodes are URLs, not pages, and many are redirects or false pages. "
            "--network-identity page folds or drops those, and fetches no page again."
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
