"""What the default settings make of real captures of false pages, with one URL for each domain."""

import argparse
import csv
from collections import Counter
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin

from benchmarks.measure import job_folder
from tests.driving import Job
from tests.identity.sites import Sites
from tests.simulated.server import Reply, Web, redirect

_LIVING = ("healthy", "shell")
_DEEP = "/news/2015/annual-report"
_VERDICTS = """
    SELECT url, CASE
        WHEN dropped THEN kind
        WHEN outcome NOT IN ('ok', 'redirect') THEN detail
        WHEN aliases.url IS NOT NULL THEN 'alias'
        ELSE coalesce(kind, 'node')
    END
    FROM pages LEFT JOIN suspects USING (url) LEFT JOIN aliases USING (url)
    WHERE on_list
"""
_KEPT = ("node", "needs_script", "alias")


def site(row: dict[str, str], folder: Path, is_everywhere: bool) -> tuple[str, dict[str, Reply]]:
    """The URL to list and the site's replies. With `is_everywhere`, every path gives the page."""
    kind = {"Content-Type": "text/html; charset=utf-8"}
    page = Reply((folder / row["file"]).read_bytes(), int(row["status"]), kind)
    url, others = row["url"], urljoin(row["url"], "/") + "*"
    if row["landing"]:
        away = redirect(landing := urljoin(url, row["landing"]), 302)
        return url, {url: away, landing: page} | ({others: away} if is_everywhere else {})
    if row["serve"] == "template" or (row["kind"] == "shell" and is_everywhere):
        url = urljoin(url, _DEEP)
    return url, {url: page} | ({others: page} if is_everywhere or row["serve"] == "any" else {})


def judge(rows: list[dict[str, str]], folder: Path, is_everywhere: bool) -> list[str]:
    sites = [site(row, folder, is_everywhere) for row in rows]
    with closing(Web()) as web, job_folder() as place:
        web.pages = Sites({url: reply for _, pages in sites for url, reply in pages.items()})
        job = Job(place, web).write_list(url for url, _ in sites)
        job.is_usual = True
        job.luigi(retries=0, accept_failures=True).check_returncode()
        verdicts = dict(job.sql(_VERDICTS))
    return [verdicts[url] for url, _ in sites]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder",
        type=Path,
        help="has the captures, and an index.tsv of file, kind, url, status, serve and landing",
    )
    parser.add_argument("--misses", action="store_true", help="name each capture that is misjudged")
    options = parser.parse_args()
    with (options.folder / "index.tsv").open() as index:
        rows = [*csv.DictReader(index, delimiter="\t")]
    for is_everywhere in (False, True):
        print("Every path gives the page:" if is_everywhere else "As each site serves it:")
        judged = [*zip(rows, judge(rows, options.folder, is_everywhere), strict=True)]
        for kind in sorted({row["kind"] for row in rows}):
            found = Counter(verdict for row, verdict in judged if row["kind"] == kind)
            no_node = sum(count for verdict, count in found.items() if verdict not in _KEPT)
            print(f"  {kind:13} {no_node:3} of {found.total():3} are no nodes  {dict(found)}")
        for row, verdict in judged if options.misses else ():
            if (verdict in _KEPT) != (row["kind"] in _LIVING):
                print(f"  {row['file']}: {verdict}")


if __name__ == "__main__":
    main()
