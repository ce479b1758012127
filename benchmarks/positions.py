"""How well recrawl and trafilatura find the links in the main content, and what that costs them."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable

import trafilatura

from benchmarks.labelled_links import LabelledPage, chosen_pages
from recrawl.web.domains import domain_of
from recrawl.web.markup import html
from recrawl.web.urls import canonical, host_of


def by_recrawl(body: bytes) -> set[str]:
    return html.read(body, "utf-8").in_content or set()


def by_trafilatura(body: bytes) -> set[str]:
    found = trafilatura.bare_extraction(body, include_links=True, include_comments=False)
    return {link.get("target", "") for link in found.body.iter("ref")} if found else set()


def _leaves_site(page: LabelledPage, href: str) -> bool:
    ends = canonical(page.url), canonical(href, page.url)
    return len({domain_of(host_of(url)) for url in ends if isinstance(url, str)}) == 2


def score(find: Callable[[bytes], set[str]], pages: list[LabelledPage]) -> None:
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    started = time.process_time()
    results = [find(page.body) for page in pages]
    milliseconds = (time.process_time() - started) / len(pages) * 1e3
    for page, found in zip(pages, results, strict=True):
        hrefs = {href.strip() for href in found}
        for href, label in page.labels.items():
            for group in ("all", page.kind, *["between sites"] * _leaves_site(page, href)):
                counts[group][label, href in hrefs] += 1
    print(f"  {find.__name__}: {milliseconds:.2f} ms a page")
    for group, count in sorted(counts.items()):
        hits, false, missed = count[True, True], count[False, True], count[True, False]
        print(
            f"    {group:14} F1 {2 * hits / max(2 * hits + false + missed, 1):.3f}, precision "
            f"{hits / max(hits + false, 1):.2f}, recall {hits / max(hits + missed, 1):.2f} "
            f"of {hits + missed:,}"
        )


def main() -> None:
    pages = chosen_pages(__doc__)
    print(f"{len(pages):,} pages")
    for find in (by_recrawl, by_trafilatura):
        score(find, pages)


if __name__ == "__main__":
    main()
