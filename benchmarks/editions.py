"""Two versions of a real manual, archived under http and under https with www., are compared.

The truth is by the names of their files, and by the links that selectolax finds in those.
"""

import argparse
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

import recrawl
from benchmarks.drift import TOLERANCE, jaccard
from benchmarks.exactness import expected_edges
from benchmarks.measure import html_paths, job_folder
from tests.archives.writing import answer

_ORIGINS = ("http://manual.example", "https://www.manual.example")


def path_of(url: str) -> str:
    return unquote(url.split(".example", 1)[1])


def text_of(file: Path, selector: str) -> str:
    return " ".join(
        it.text(separator=" ") for it in LexborHTMLParser(file.read_text()).css(selector)
    )


def archive(site: Path, origin: str, year: int, file: Path) -> set[tuple[str, str]]:
    """Returns the true edges, by their paths."""
    files = {origin + path: site / path[1:] for path in html_paths(site)}
    with file.open("wb") as warc:
        warc.writelines(answer(url, body=it.read_bytes(), year=year) for url, it in files.items())
    return {(path_of(source), path_of(target)) for source, target in expected_edges(files)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs=2, type=Path, help="folders of UTF-8 HTML files")
    parser.add_argument("--text", required=True, help="a CSS selector for a page's main text")
    options = parser.parse_args()
    old, new = options.versions
    with job_folder() as folder:
        (warcs := folder / "warcs").mkdir()
        then = archive(old, _ORIGINS[0], 2016, warcs / "2016.warc")
        now = archive(new, _ORIGINS[1], 2019, warcs / "2019.warc")
        first, second = folder / "2016", folder / "2019"
        recrawl.build(workdir=first, archives=warcs, settings={"archive.until": "2016"})
        settings = {"archive.from": "2019"}
        recrawl.build(workdir=second, archives=warcs, previous=first, settings=settings)
        pages = recrawl.sql("FROM page_changes", second).fetchall()
        edges = recrawl.sql("FROM edge_changes", second).fetchall()

    pairs = {
        path_of(before): (path_of(url), similarity)
        for url, change, before, similarity in pages
        if change in ("changed", "unchanged")
    }
    common = {*html_paths(old)} & {*html_paths(new)}
    matched = sum(pairs.get(path, [None])[0] == path for path in common)
    print(f"{matched:,} of the {len(common):,} files in both versions are matched")
    print(dict(Counter(change for _, change, *_ in pages)))
    errors = [
        abs(
            (pairs[path][1] or 0)
            - jaccard(*(text_of(it / path[1:], options.text) for it in (old, new)))
        )
        for path in common & pairs.keys()
    ]
    near = sum(it <= TOLERANCE for it in errors) / len(errors)
    print(f"{near:.1%} have a similarity within {TOLERANCE}")
    renamed = {before: it for before, it in pairs.items() if before != it[0]}
    for before, (after, similarity) in renamed.items():
        print(f"Taken for renamed, with a similarity of {similarity}: {before} to {after}")

    def today(edge: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(renamed[path][0] if path in renamed else path for path in edge)

    true = {(*edge, "added") for edge in now - {*map(today, then)}}
    true |= {(*edge, "removed") for edge in then if today(edge) not in now}
    found = {(path_of(source), path_of(target), change) for source, target, change in edges}
    print(f"{len(then):,} and {len(now):,} edges, with {len(true):,} true changes")
    print(f"{len(true - found)} changes are missing, and {len(found - true)} are extra")
    if matched < len(common) or found != true:
        raise SystemExit(f"They differ: {sorted(found ^ true)[:5]}")


if __name__ == "__main__":
    main()
