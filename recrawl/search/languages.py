"""Tells a page's language."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from recrawl.analysis.matrices import Integers, kernel
from recrawl.errors import RecrawlError

_SAMPLE = 600
_SURE = 0.8
_NO_LANGUAGE = "zxx"


Scores = NDArray[np.float32]


class _Identifier(LanguageIdentifier):  # type: ignore[misc]
    """It has the library's model and results, whose own loop in Python is far slower."""

    @cached_property
    def _arrays(self) -> tuple[Integers, Integers, Integers, Scores]:
        features, weights = np.array(self.tk_output, np.int32), self.nb_ptc.astype(np.float32)
        return np.asarray(self.tk_nextmove), np.asarray(self.tk_row), features, weights

    def _raw_score(self, text: bytes) -> Scores:
        scores = _scores(np.frombuffer(text, np.uint8), *self._arrays)
        return scores + self.nb_pc if scores.any() else scores


@kernel
def _scores(
    text: Integers, moves: Integers, rows: Integers, features: Integers, weights: Scores
) -> Scores:
    """An automaton finds the text's features. One that occurs n times adds ln(1 + n) weights."""
    found, state = np.empty(len(text), np.int32), 0
    for place in range(len(text)):
        state = moves[(np.int64(rows[state]) << 8) + text[place]]
        found[place] = features[state]
    found.sort()
    scores, first = np.zeros(weights.shape[1], np.float32), 0
    for end in range(1, len(found) + 1):
        if end == len(found) or found[end] != found[first]:
            if found[first] >= 0:
                row, count = weights[found[first]], np.float32(np.log1p(end - first))
                for language in range(len(scores)):
                    scores[language] += count * row[language]
            first = end
    return scores


@cache
def _model() -> LanguageIdentifier:
    return _Identifier.from_model_file(MODEL_FILE, norm_probs=True)


class Detector:
    def __init__(self, indexed: Sequence[str]) -> None:
        self._model = _model()
        self._indexed = indexed
        if unknown := set(indexed) - set(self._model.labels):
            raise RecrawlError(
                f"search.languages has {min(unknown)}, but only these can be told apart: "
                f"{', '.join(sorted(self._model.labels))}. Give --search-languages again."
            )

    def language(self, title: str, text: str) -> str:
        """Return a page's language code.

        In doubt it is the likeliest indexed language, so that a short page or a listing is kept.
        """
        middle = max(len(text) - _SAMPLE, 0) // 2  # A page's start and end are often menus.
        sample = f"{title[:100]} {text[middle : middle + _SAMPLE]}"
        best, chance = self._model.classify(sample)
        # The middle may have been a table, so read more before the page is left out.
        if best not in self._indexed and len(text) > 2 * _SAMPLE:
            best, chance = self._model.classify(sample := text[: 10 * _SAMPLE])
        if best in self._indexed or (chance >= _SURE and best != _NO_LANGUAGE):
            return str(best)
        return next(str(name) for name, _ in self._model.rank(sample) if name in self._indexed)
