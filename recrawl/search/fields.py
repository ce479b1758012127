"""The index's fields, and how text becomes their terms.

A part of a page is indexed twice: word for word under its own name, for phrases and truncation,
and stemmed and without stop words under NAME_LANGUAGE.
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
EXACT = "exact"
"""In the place of a language."""

_MAX_WORD = 80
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


def schema(languages: Iterable[str]) -> Schema:
    builder = SchemaBuilder()
    for part in (*PARTS, "url"):
        builder.add_text_field(part, stored=part == "text", tokenizer_name=EXACT)
    for language in languages:
        for part in PARTS:
            builder.add_text_field(field(part, language), tokenizer_name=language)
    for keyword in ("whole_title", "site", "lang", "stemmed_as", "type"):
        builder.add_text_field(keyword, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("modified", indexed=True, fast=True)
    builder.add_integer_field("node", fast=True)
    builder.add_float_field("weight", fast=True)
    builder.add_bytes_field("shown", stored=True)
    return builder.build()


def register(index: Index, languages: Iterable[str]) -> Index:
    """tantivy stores only the analyzers' names, so this follows each opening."""
    for name in (EXACT, *languages):
        index.register_tokenizer(name, analyzer(name))
    return index


def field(part: str, language: str) -> str:
    return part if language == EXACT else f"{part}_{language}"


@cache
def analyzer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    builder = builder.filter(Filter.remove_long(_MAX_WORD)).filter(Filter.lowercase())
    if name := _STEMMERS.get(language):
        with suppress(ValueError):  # Not every language with a stemmer has stop words.
            builder = builder.filter(Filter.stopword(name))
        builder = builder.filter(Filter.stemmer(name))
    return builder.build()


def composed(text: str) -> str:
    """An umlaut may be written as two characters, and the second would end the word."""
    return unicodedata.normalize("NFC", text)


def words(text: str) -> list[str]:
    return analyzer(EXACT).analyze(composed(text))


def stem(word: str, language: str) -> str | None:
    """None for a stop word."""
    return next(iter(analyzer(language).analyze(word)), None)
