"""How near `similarity` comes to the exact Jaccard measure, on real pages that are altered.

A page's reference text is that of its paragraphs which trafilatura takes for the main text. All
else is its template. The exact measure is over the reference texts' runs of four words.
"""

import copy
import random
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import duckdb
import lxml.html
import numpy as np
import trafilatura

from benchmarks.labelled_links import LabelledPage, chosen_pages
from recrawl.storage import scripts
from recrawl.web.markup import html, main_text

TOLERANCE = 0.15
_BLOCKS = ("p", "div", "li", "td", "th", "dd", "dt", "pre", "blockquote", "h1", "h2", "h3", "h4")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\w+")
_SLOT = "@story@"
_COVERED = 0.8


class Story(NamedTuple):
    kind: str
    body: bytes
    template: str
    paragraphs: list[str]
    """The HTML of each."""

    def around(self, paragraphs: list[str]) -> bytes:
        return self.template.replace(_SLOT, "\n".join(paragraphs)).encode()


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@lru_cache(maxsize=2)
def extracted(body: bytes) -> str:
    return trafilatura.extract(body, include_comments=False) or ""


def story_of(page: LabelledPage) -> Story | None:
    """None if the main text is not in paragraphs that could be taken out."""
    reference = "".join(_words(extracted(page.body)))
    tree = lxml.html.document_fromstring(page.body, lxml.html.HTMLParser(encoding="utf-8"))
    found = {}
    for block in tree.iter(_BLOCKS):
        text = "".join(_words(block.text_content()))
        is_leaf = next(block.iterdescendants(_BLOCKS), None) is None
        if is_leaf and len(text) >= (20 if block.tag in ("div", "li") else 8) and text in reference:
            found[block] = text
    if not found or sum(map(len, {*found.values()})) < _COVERED * len(reference):
        return None
    paragraphs = []
    for block in map(copy.deepcopy, found):
        block.tag, block.tail = "p" if block.tag in ("td", "th") else block.tag, None
        paragraphs.append(lxml.html.tostring(block, encoding="unicode"))
    middle = [*found][len(found) // 2]
    middle.tail = _SLOT + (middle.tail or "")
    for block in found:
        block.drop_tree()
    return Story(page.kind, page.body, lxml.html.tostring(tree, encoding="unicode"), paragraphs)


def jaccard(*texts: str) -> float:
    one, other = ({tuple(it[n : n + 4]) for n in range(len(it))} for it in map(_words, texts))
    return len(one & other) / max(len(one | other), 1)


def exact(*texts: list[str]) -> float:
    return jaccard(
        *(" ".join(lxml.html.fromstring(it).text_content() for it in text) for text in texts)
    )


def alterations(a: Story, b: Story, rng: random.Random) -> Iterator[tuple[str, bytes, list[str]]]:
    """What `a` may become, each with its reference text."""
    share, new = rng.uniform(0.1, 0.9), iter(b.paragraphs)
    edited = [next(new, old) if rng.random() < share else old for old in a.paragraphs]
    yield "template swapped", b.around(a.paragraphs), a.paragraphs
    yield "text edited", a.around(edited), edited
    yield "replaced", rng.choice([a.around(b.paragraphs), b.body]), b.paragraphs


def measure(stories: list[Story]) -> None:
    scripts.run(db := duckdb.connect(), "recrawl.changes", "similarity")
    rng, errors = random.Random(0), defaultdict(list)
    for a in stories:
        b = rng.choice([it for it in stories if it.kind == a.kind and it is not a] or [a])
        for name, body, paragraphs in alterations(a, b, rng):
            sketches = [main_text.sketch(html.read(it, "utf-8").main_text) for it in (a.body, body)]
            [(found,)] = db.execute("SELECT similarity(?, ?)", sketches).fetchall()
            truth, peer = (
                exact(a.paragraphs, paragraphs),
                jaccard(extracted(a.body), extracted(body)),
            )
            error = 1 if found is None else abs(found - truth), abs(peer - truth)
            for group in ("all", name, f"type {a.kind}"):
                errors[group].append(error)
    for group, found in sorted(errors.items()):
        ours, peers = (np.array(found) <= TOLERANCE).mean(axis=0)
        print(f"  {group:20} {ours:6.1%} of {len(found):5,}; by trafilatura's texts {peers:6.1%}")


def main() -> None:
    pages = chosen_pages(__doc__)
    stories = [*filter(None, map(story_of, pages))]
    print(f"{len(stories):,} of {len(pages):,} pages have their main text in paragraphs")
    print(f"Within {TOLERANCE}:")
    measure(stories)
    texts = [html.read(page.body, "utf-8").main_text for page in pages]
    started = time.process_time()
    for text in texts * 20:
        main_text.sketch(text)
    print(f"{(time.process_time() - started) / len(texts) / 20 * 1e6:.1f} µs to sketch a text")


if __name__ == "__main__":
    main()
