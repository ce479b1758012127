"""Looks up synonyms in a file of OpenThesaurus's text format.

Each line is a set of synonyms, separated by semicolons. Remarks in parentheses are ignored.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.search import fields
from recrawl.storage.files import lines

MAX_SYNONYMS = 50

_REMARK = re.compile(r"\((?:[^()]|\([^()]*\))*\)")


class Thesaurus:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise RecrawlError(f"The thesaurus {path} does not exist.")
        # Stemming all terms would take seconds. So they are filed by their first two letters, and a
        # look-up stems only those that begin like its word.
        self._by_start: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for number, line in enumerate(lines(path, "utf-8"), start=1):
            if ";" in line and not line.lstrip().startswith("#"):
                if "\ufffd" in line:
                    raise RecrawlError(f"Line {number} of {path} is not UTF-8. Save it as that.")
                terms = [term.strip(' "\t') for term in _REMARK.sub("", line).split(";")]
                for term in terms:
                    self._by_start[_start(term)].append((term, terms))
        if not self._by_start:
            raise RecrawlError(f"{path} has no line of synonyms such as: Auto;Wagen;Pkw (ugs.)")

    def synonyms(self, word: str, language: str) -> list[list[str]]:
        """Return a word's synonyms, each as a list of words. A stop word has none."""
        if not (stem := fields.stem(word, language)):
            return []
        found = dict.fromkeys(self._beside(_start(word), stem, language))
        return [[*words] for words in found if words and words != (word,)][:MAX_SYNONYMS]

    def _beside(self, start: str, stem: str, language: str) -> Iterator[tuple[str, ...]]:
        """Yield the terms of every line that has a single word with this stem."""
        for term, terms in self._by_start.get(start, ()):
            words = fields.words(term)
            if len(words) == 1 and fields.stem(words[0], language) == stem:
                yield from (tuple(fields.words(other)) for other in terms)


def _start(term: str) -> str:
    """Return a term's first two letters, without accents, since a stem may lose those."""
    start = term[:6].casefold()
    if not start.isascii():
        start = "".join(filter(str.isalpha, unicodedata.normalize("NFD", start)))
    return start[:2]
