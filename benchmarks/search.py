"""Search: SQL commands by name in the PostgreSQL manual, or a generated million pages."""

import argparse
import random
import re
import shutil
import sqlite3
import statistics
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import nginx
from benchmarks.full_size import seconds
from benchmarks.measure import (
    BIN,
    build_network,
    disk_used,
    html_paths,
    job_folder,
    luigi,
    measure,
    rows,
    write_list,
)
from recrawl.schemas.tables import Page, columns
from recrawl.search.engine import Engine
from recrawl.storage import database, scripts
from recrawl.storage.tables import write_sealed
from recrawl.storage.workdir import Workdir

_HOST = "http://manual.example"
_PAGES_PER_PART = 10_000
_WORDS_PER_PASSAGE, _PASSAGES_PER_PAGE = 40, 8
_QUERIES = {
    "a word": "{0}",
    "two words": "{0} {1}",
    "three words": "{0} {1} {2}",
    "a phrase": '"{0} {1}"',
    "NEAR": "{0} NEAR {2}",
    "truncation": "{0:.4}*",
    "shortest *": "{0:.2}*",
    "stop words": "the {0} of a {1}",
    "OR and NOT": "({0} OR {1}) NOT {2}",
    "site:": "{0} site:h7.example",
    "* in a phrase": '"{0} {1:.4}*"',
}


def commands(folder: Path, site: Path) -> None:
    """Beside SQLite's FTS5, with the same weight for titles."""
    workdir = Workdir(folder / "run")
    listing = (site / "sql-commands.html").read_text()
    wanted = re.findall(r'refentrytitle"><a href="(.*?)">(.*?)</a>', listing)
    engine, peer = Engine(workdir), sqlite3.connect(":memory:")
    peer.execute("CREATE VIRTUAL TABLE pages USING fts5(url, title, text, tokenize = porter)")
    texts = rows(folder, "SELECT url, title, text FROM texts JOIN pages USING (url)")
    peer.executemany("INSERT INTO pages VALUES (?, ?, ?)", texts)
    best = "SELECT url FROM pages(?) ORDER BY bm25(pages, 1, 3, 1) LIMIT 3"
    places: Counter[str] = Counter()
    for path, name in wanted:
        ours = [result.url for result in engine.search(name, 3).results]
        theirs = [url for (url,) in peer.execute(best, [name.lower()])]
        for tool, urls in (("recrawl", ours), ("FTS5", theirs)):
            places[f"{tool}, first"] += urls[:1] == [f"{_HOST}/{path}"]
            places[f"{tool}, in the first three"] += f"{_HOST}/{path}" in urls
    print(f"Indexed: {engine.catalog.pages}. Left out: {engine.catalog.left_out}")
    for label, count in places.items():
        print(f"{label}: {count} of {len(wanted)} ({count / len(wanted):.1%})")


def generate(folder: Path, pages: int, passages: list[str]) -> None:
    """A crawl whose pages are random passages of the manual, each with rare words of its own."""
    write_list(folder, (f"http://h{n % 1000}.example/{n}" for n in range(pages)))
    measure(build_network("--crawl-store-text", "true", "--partial"), folder)
    workdir = Workdir(folder / "run")
    with database.connect(folder, 2**31) as db:
        database.define_view(db, "given", {"text": np.array(passages, object)})
        scripts.run(db, __package__, "search", pages=pages, passages=_PASSAGES_PER_PAGE)
        nulls = ", ".join(f'NULL AS "{name}"' for name in columns(Page))
        for first in range(0, pages, _PAGES_PER_PART):
            made = f"FROM page_rows({first}, {min(first + _PAGES_PER_PART, pages)})"
            query = f"{made} UNION ALL BY NAME (SELECT {nulls} LIMIT 0)"
            write_sealed(db, "pages", query, workdir.part("pages", f"00000-{first:010}"), folder)
    measure(build_network("--partial"), folder)


def passages_of(folder: Path) -> Iterator[str]:
    for (text,) in rows(folder, "SELECT text FROM texts ORDER BY url"):
        words = text.split()
        for first in range(0, len(words) - _WORDS_PER_PASSAGE, _WORDS_PER_PASSAGE):
            yield " ".join(words[first : first + _WORDS_PER_PASSAGE])


def at_scale(folder: Path, passages: list[str]) -> None:
    """The queries' words are drawn from the text, so common words are asked for often."""
    usage = measure(luigi("BuildIndex"), folder, memory_cap=8 * 10**9, limit=5400)
    workdir = Workdir(folder / "run")
    engine, rng, every = Engine(workdir), random.Random(0), []
    print(
        f"{engine.catalog.pages} in {usage.seconds:.0f} s and {usage.peak_bytes / 1e9:.2f} GB; "
        f"the index has {disk_used(workdir.index) / 1e9:.1f} GB. "
        f"Left out: {engine.catalog.left_out}"
    )
    triples = re.findall(r"\b([a-z]{4,}) ([a-z]{4,}) ([a-z]{4,})\b", " ".join(passages))
    for name, pattern in _QUERIES.items():
        texts = [pattern.format(*triple) for triple in rng.sample(triples, 100)]
        every += (times := seconds(partial(engine.search, text) for text in texts))
        _show(name, times)
    _show("all", every)

    command = [BIN / "recrawl", "search", "--workdir", "run"]
    for name, flags in (("the command", []), ("with --hits", ["--hits"])):
        asked = (triple[0] for triple in rng.sample(triples, 20))
        _show(name, [measure([*command, *flags, word], folder).seconds for word in asked])


def _show(name: str, times: list[float]) -> None:
    median, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{name:13} median {1e3 * median:5.1f} ms, 95th percentile {1e3 * high:5.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="the manual's folder of HTML")
    parser.add_argument("--pages", type=int, default=0, help="to generate from its text")
    parser.add_argument("--folder", type=Path, help="keeps the generated crawl for the next time")
    options = parser.parse_args()
    with job_folder() as folder:
        write_list(folder, (_HOST + path for path in html_paths(options.site)))
        with nginx.serving(folder, f'root "{options.site.resolve()}";') as port:
            flags = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", 0]
            measure(build_network(*flags, "--crawl-store-text", "true"), folder)
        measure(luigi("BuildIndex"), folder)
        commands(folder, options.site)
        if options.pages:
            passages, large = (
                list(passages_of(folder)),
                (options.folder or folder) / str(options.pages),
            )
            if not large.exists():
                large.mkdir(parents=True)
                generate(large, options.pages, passages)
            shutil.rmtree(Workdir(large / "run").derived, ignore_errors=True)
            at_scale(large, passages)


if __name__ == "__main__":
    main()
