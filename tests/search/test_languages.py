import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from recrawl.search import languages

TEXTS = [
    "",
    "7",
    "The council has put out the street lights, and the lights are not missed.",
    "Der Rat hat die Straßenlaternen gelöscht. " * 20,
    "Савет је угасио улична светла.",  # noqa: RUF001
    "議会は街灯を消した。",
]


def test_the_compiled_scores_are_the_librarys():
    theirs = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    for text in TEXTS:
        expected = pytest.approx(dict(theirs.rank(text)), abs=1e-4)
        assert dict(languages._model().rank(text)) == expected
