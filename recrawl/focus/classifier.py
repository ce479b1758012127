"""Logistic regression on the TF-IDF of a page's words.

The model is stored as plain numbers, so that it outlives the library that trained it.
"""

import math
import re
from collections import Counter
from pathlib import Path

import msgspec

from recrawl.focus import PageText

_WORD = re.compile(r"[^\W\d_]{2,40}")


def words(page: PageText) -> list[str]:
    return _WORD.findall(f"{page.title} {page.text}".lower())


class Classifier(msgspec.Struct, kw_only=True):
    version: int = 1
    bias: float
    terms: dict[str, tuple[float, float]]
    """By word, its inverse document frequency and its weight."""

    @classmethod
    def load(cls, path: Path) -> "Classifier":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def score(self, page: PageText) -> float:
        total = squares = 0.0
        for word, count in Counter(words(page)).items():
            if term := self.terms.get(word):
                value = (1 + math.log(count)) * term[0]
                total += value * term[1]
                squares += value * value
        return (1 + math.tanh((self.bias + total / math.sqrt(squares or 1)) / 2)) / 2
