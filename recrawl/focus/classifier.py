"""Logistic regression on the TF-IDF of a page's words.

The model is stored as plain numbers, so that it outlives the library that trained it.
"""

import math
import re
from collections import Counter
from pathlib import Path

import msgspec

from recrawl.checkpoints.versions import read_json
from recrawl.focus import PageText

VERSION = 1
_WORD = re.compile(r"[^\W\d_]{2,40}")


def words(page: PageText) -> list[str]:
    return _WORD.findall(f"{page.title} {page.text}".lower())


class Classifier(msgspec.Struct, kw_only=True):
    version: int = VERSION
    bias: float
    terms: dict[str, tuple[float, float]]
    """By word, its inverse document frequency and its weight."""

    @classmethod
    def load(cls, path: Path) -> "Classifier":
        return read_json(path, cls, VERSION)

    def score(self, page: PageText) -> float:
        total = squares = 0.0
        for word, count in Counter(words(page)).items():
            if term := self.terms.get(word):
                value = (1 + math.log(count)) * term[0]
                total += value * term[1]
                squares += value * value
        return (1 + math.tanh((self.bias + total / math.sqrt(squares or 1)) / 2)) / 2
