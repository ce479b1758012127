"""The index's fields, and how text becomes their terms.

Each of a page's `PARTS` is indexed twice. The field with the part's own name has every word,
without accents, and serves phrases and prefixes. The field NAME_stems has the words stemmed, and no
stop words.

All languages share those fields. In a field of its own a language's pages would seem long, since
BM25 takes the mean length over all pages, and so they would rank low.
"""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from tantivy import (
    Filter,
    Index,
    Schema,
    SchemaBuilder,
    TextAnalyzer,
    TextAnalyzerBuilder,
    Tokenizer,
)

PARTS = ("title", "text", "anchor")
BETWEEN = " | "
"""The separator of texts that only share a field, such as those of two anchors."""
EXACT = "exact"
"""Is given instead of a language, for the analyzer that neither stems nor drops stop words."""

_STEMS = "stems"
_AS_WRITTEN = "as written"
_WITHOUT_ACCENTS = (EXACT, "de", "en")  # The other languages' stemmers need the accents.
_MAX_WORD = 80
_SPELT_OUT = dict.fromkeys("\xad\u2060\ufeff", "") | {
    ligature: unicodedata.normalize("NFKC", ligature)
    for ligature in map(chr, range(0xFB00, 0xFB07))
}
_STEMMERS = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
}


def schema() -> Schema:
    builder = SchemaBuilder()
    for part in (*PARTS, "url"):
        builder.add_text_field(part, stored=part == "text", tokenizer_name=EXACT)
    for part in PARTS:
        builder.add_text_field(stemmed(part), tokenizer_name=_STEMS)
    for keyword in ("whole_title", "site", "lang", "stemmed_as", "type"):
        builder.add_text_field(keyword, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("modified", indexed=True, fast=True)
    builder.add_integer_field("node", fast=True)
    builder.add_float_field("weight", fast=True)
    builder.add_bytes_field("shown", stored=True)
    return builder.build()


def register(index: Index, language: str = EXACT) -> Index:
    """Give an index its analyzers. tantivy stores only their names, so each opening needs this.

    The `language` is for snippets, and for the texts that come to a writer without their stems.
    """
    index.register_tokenizer(EXACT, analyzer(EXACT))
    index.register_tokenizer(_STEMS, analyzer(language))
    return index


def stemmed(part: str) -> str:
    return f"{part}_{_STEMS}"


@cache
def analyzer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    builder = builder.filter(Filter.remove_long(_MAX_WORD)).filter(Filter.lowercase())
    if name := _STEMMERS.get(language):
        with suppress(ValueError):  # Not every language with a stemmer has stop words.
            builder = builder.filter(Filter.stopword(name))
    if language in _WITHOUT_ACCENTS:
        builder = builder.filter(Filter.ascii_fold())
    return (builder.filter(Filter.stemmer(name)) if name else builder).build()


def composed(text: str) -> str:
    """Normalise text to NFC, drop its invisible joiners and spell out its ligatures.

    Otherwise a soft hyphen, or an umlaut written as two characters, would end the word. NFKC would
    go too far, as it makes a trademark sign part of the word before it.
    """
    if text.isascii():
        return text
    for character, letters in _SPELT_OUT.items():
        text = text.replace(character, letters)
    return unicodedata.normalize("NFC", text)


def words(text: str) -> list[str]:
    return analyzer(_AS_WRITTEN).analyze(composed(text))


def exact(words: Iterable[str]) -> list[str]:
    """Return the terms that these words have in the fields that are not stemmed."""
    return [stem(word, EXACT) or word for word in words]


def stem(word: str, language: str) -> str | None:
    """Return a word's stem, or None if it is a stop word."""
    return next(iter(analyzer(language).analyze(word)), None)
