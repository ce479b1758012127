"""Tells a page's language."""

from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from recrawl.errors import RecrawlError

_SAMPLE = 600
_SURE = 0.8
_NO_LANGUAGE = "zxx"


@cache
def _model() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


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
        ranked = self._model.rank(f"{title[:100]} {text[middle : middle + _SAMPLE]}")
        best, chance = ranked[0]
        # The middle may have been a table, so read more before the page is left out.
        if best not in self._indexed and len(text) > 2 * _SAMPLE:
            ranked = self._model.rank(text[: 10 * _SAMPLE])
            best, chance = ranked[0]
        if chance >= _SURE and best != _NO_LANGUAGE:
            return str(best)
        return next(str(language) for language, _ in ranked if language in self._indexed)
