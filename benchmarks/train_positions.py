"""Trains the model of recrawl/web/native/positions.c, on three quarters of the labelled domains.

The model that ships was trained on the development split of WCXB, by Murrough Foley (CC BY 4.0).
"""

import argparse
import itertools
import random
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from benchmarks.labelled_links import LabelledPage, labelled_pages
from recrawl.web import native
from recrawl.web.robots import AGENT

SIZES, UNITS, NETWORKS = 32, 32, 4
"""The model's hidden layer is that of several networks side by side."""
_THRESHOLD = 0.47
_USUAL_LINKS = 15
_PLAIN_PAGES = 400
_PARAGRAPH = re.compile(rb"(?s)<p\b[^>]*>(?:(?!</?p\b).){150,}?</p>")


class Example(NamedTuple):
    features: bytes
    link: int
    """One number for all references of a page that have the same href."""
    label: bool
    weight: float


def unnamed(body: bytes) -> bytes:
    """The page as it would be with classes in another language, and before HTML5."""
    body = re.sub(rb"\s(?:class|id|role)=", b" x=", body)
    return re.sub(rb"<(/?)(?:nav|aside|footer|header|main|article|section)\b", rb"<\1div", body)


def shortened(body: bytes) -> bytes:
    """The page with only its first paragraphs, since news is shorter than the labelled articles."""
    numbers, kept = itertools.count(), random.Random(len(body)).randint(2, 10)
    return _PARAGRAPH.sub(lambda found: found[0] * (next(numbers) < kept), body)


def plain_page(rng: random.Random) -> LabelledPage:
    """A small page as people write by hand, of which the labelled ones have few."""
    labels: dict[str, bool] = {}

    def words(most: int) -> str:
        return " word" * rng.randint(1, most)

    def links(form: str, most: int, label: bool, start: str = "/") -> str:
        count = rng.randint(1, most)
        hrefs = [f"{start}{len(labels) + n}{'x' * rng.randint(0, 50)}" for n in range(count)]
        labels.update(dict.fromkeys(hrefs, label))
        return "".join(form.format(f'<a href="{href}">{words(5)}</a>') for href in hrefs)

    def part(name: str, inner: str) -> str:
        return f"<{name}>{inner}</{name}>" if is_html5 else f'<div class="{name}">{inner}</div>'

    def maybe(text: str) -> str:
        return text * rng.randint(0, 1)

    def post() -> str:
        text = "<h{0}>{1}</h{0}>".format(rng.randint(1, 2), words(6))
        for _ in range(rng.randint(1, 3)):
            sentence = f"{words(40)} {{}}{maybe(words(20))}"
            tag, form = rng.choice([(line, sentence)] * 2 + [(line, "{} "), ("ul", "<li>{}</li>")])
            text += f"<{line}>{words(80)}</{line}>" * rng.randint(0, 2)
            text += f"<{tag}>{links(form, 5, True)}</{tag}>"
        return text

    is_html5, line = rng.random() < 0.6, rng.choice(["p", "p", "span"])
    has_two = rng.choice([False, False, True])
    story = part("article", post()) + part("article", post()) if has_two else post()
    story += maybe(f"<p>{links('{} ', 3, False, rng.choice(['/share?u=', '/intent/?u=']))}</p>")
    story = rng.choice([part("article", story), part("main", story), f"<div>{story}</div>", story])
    menu = links(rng.choice(["{} ", "{}<br>"]), 5, False)
    body = rng.choice(["", part("header", menu), f"<div>{menu}</div>", f"{menu}<hr>"]) + story
    body += maybe(f"<div class=comments><p>{words(80)} {links('{} ', 2, False)}</p></div>")
    body += maybe(part("aside", f"<ul>{links('<li>{}', 30, False)}</ul>"))
    return LabelledPage("plain", "", body.encode(), labels)


def variants(page: LabelledPage) -> Iterator[tuple[bytes, float]]:
    yield page.body, 1 if page.kind in ("article", "documentation", "service") else 0.7
    if page.kind == "article":
        short = shortened(page.body)
        yield from ((unnamed(page.body), 0.3), (short, 0.5), (unnamed(short), 0.3))


def examples(pages: list[LabelledPage]) -> Iterator[Example]:
    assert native.compiled
    numbers = itertools.count()
    for page in pages:
        # A few long lists would otherwise outweigh all articles.
        share = min(1, (_USUAL_LINKS / max(sum(page.labels.values()), 1)) ** 0.5)
        for body, weight in variants(page):
            links = dict(zip(page.labels, numbers, strict=False))
            (references, _, _, described), *_ = native.compiled.scan(body, AGENT, False, b"")
            for place, features in described:
                if (href := (references[place] or "").strip()) in links:
                    yield Example(features, links[href], page.labels[href], share * weight)


def trained(found: list[Example]) -> np.ndarray:
    rows = [example.features for example in found]
    links, labels, weights = (np.array([example[n] for example in found]) for n in (1, 2, 3))
    raw = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    sizes, flags = np.hsplit(raw, [4 * SIZES])
    values = np.hstack([sizes.copy().view("f"), np.unpackbits(flags, axis=1, bitorder="little")])
    mean, spread = values.mean(axis=0), np.maximum(values.std(axis=0), 0.2)
    values = (values - mean) / spread

    # A label is for an href. If the page has that in several places, only the likeliest are meant.
    chances = LogisticRegression(max_iter=60).fit(values, labels).predict_proba(values)[:, 1]
    np.maximum.at(best := np.zeros(links.max() + 1), links, chances)
    kept = ~labels | (chances >= best[links] / 2)

    networks = [
        MLPClassifier(
            (UNITS // NETWORKS,),
            alpha=1,
            batch_size=512,
            learning_rate_init=0.002,
            max_iter=20,
            random_state=seed,
        ).fit(values[kept], labels[kept], sample_weight=weights.astype("f")[kept])
        for seed in range(NETWORKS)
    ]
    first = np.hstack([network.coefs_[0] for network in networks]) / spread[:, None]
    biases = np.hstack([network.intercepts_[0] for network in networks]) - mean @ first
    first[SIZES + 32] += biases  # That flag is always set.
    second = np.hstack([network.coefs_[1][:, 0] for network in networks]) / NETWORKS
    bias = np.mean([network.intercepts_[1] for network in networks])
    return np.hstack([first.ravel(), second, bias - np.log(_THRESHOLD / (1 - _THRESHOLD))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see labelled_links.py")
    pages = [page for page in labelled_pages(parser.parse_args().folder) if not page.is_set_aside()]
    pages += [plain_page(random.Random(seed)) for seed in range(_PLAIN_PAGES)]
    warnings.simplefilter("ignore")  # It stops early on purpose.
    found = list(examples(pages))
    trained(found).astype("<f4").tofile(str(native.MODEL_FILE))
    print(f"Wrote {native.MODEL_FILE}, from {len(found):,} links on {len(pages):,} pages")


if __name__ == "__main__":
    main()
