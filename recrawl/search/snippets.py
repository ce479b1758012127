"""Cuts from a page's text the passage that shows best why the page was found."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tantivy import Document, Occur, Query, Schema, Searcher, SnippetGenerator

from recrawl.search import fields, syntax
from recrawl.search.fields import EXACT
from recrawl.search.syntax import All, Either, Phrase, Prefix

_LENGTH = 200
_SCANNED = 30_000  # Characters of a text in which the snippet is sought first.

Span = tuple[int, int]


class Snippet(NamedTuple):
    text: str
    highlights: list[Span]


class Snippets:
    """Makes those of one query's results. `sought` has the words to highlight."""

    def __init__(self, query: syntax.Query, sought: list[str], schema: Schema) -> None:
        self._phrases, self._sought, self._schema = [*_phrases(query)], sought, schema

    def of(self, text: str, language: str, marker: Searcher) -> Snippet:
        """`marker` is the page's shard, with the analyzer of its language."""
        parts = [text[:_SCANNED], text] if len(text) > _SCANNED else [text]
        # tantivy rates a passage by its words alone, wherever in it they stand.
        for part in parts if self._phrases else ():
            if spans := self._first_phrase(part, language):
                return self._around(spans, text, language, marker)
        for part in parts:
            if (found := self._by_words(part, language, marker)).highlights:
                break
        return found

    def _first_phrase(self, text: str, language: str) -> list[Span]:
        """Return where the words of the first phrase are that the text has."""
        for phrase in self._phrases:
            gap = phrase.gap if isinstance(phrase, Phrase) else 0
            stems = [stem for word in phrase.words if gap and (stem := fields.stem(word, language))]
            is_stemmed = len(stems) == len(phrase.words)
            terms = stems if is_stemmed else fields.exact(phrase.words)
            tokens = fields.analyzer(language if is_stemmed else EXACT).pre_tokenize(text).tokens
            wanted, beginning = set(terms), terms[-1] if isinstance(phrase, Prefix) else " "
            places, spans = defaultdict(list), {}
            for token in tokens:
                if (word := token.text) in wanted or word.startswith(beginning):
                    spans[token.position] = token.char_offset_from, token.char_offset_to
                    for number, term in enumerate(terms):
                        if word == term or (
                            number == len(terms) - 1 and word.startswith(beginning)
                        ):
                            places[number].append(token.position)
            if found := _closest([places[number] for number in range(len(terms))], gap):
                return sorted(spans[position] for position in found)
        return []

    def _around(self, spans: list[Span], text: str, language: str, marker: Searcher) -> Snippet:
        first, last = spans[0][0], spans[-1][1]
        margin = max(_LENGTH - (last - first), 0) // 2
        start = 0 if first <= margin else text.find(" ", first - margin, first) + 1 or first
        end = max(start + _LENGTH, last)
        if end < len(text):
            end = max(text.rfind(" ", last, end + 1), last)
        passage = text[start:end]
        others = self._by_words(passage, language, marker, 4 * len(passage) + 1)
        offset = passage.find(others.text)
        marked = {(a - start, b - start) for a, b in spans}
        marked.update((a + offset, b + offset) for a, b in others.highlights)
        return Snippet(passage, sorted(marked))

    def _by_words(
        self, text: str, language: str, marker: Searcher, length: int = _LENGTH
    ) -> Snippet:
        words = {word for word in self._sought if not word.endswith("*")}
        if starts := tuple(fields.exact(word[:-1] for word in {*self._sought} - words)):
            pairs = zip(fields.words(text), fields.analyzer(EXACT).analyze(text), strict=False)
            words.update(word for word, term in pairs if term.startswith(starts))
        stems = {stem for word in words if (stem := fields.stem(word, language))}
        name, terms = (fields.stemmed("text"), stems) if stems else ("text", {*fields.exact(words)})
        query = Query.boolean_query(
            [(Occur.Should, Query.term_query(self._schema, name, term)) for term in terms]
        )
        generator = SnippetGenerator.create(marker, query, self._schema, name)
        generator.set_max_num_chars(length)
        found = generator.snippet_from_doc(Document(**{name: text}))
        if not (raw := found.fragment().encode()):
            return Snippet(text[:_LENGTH], [])
        spans = [
            (len(raw[: s.start].decode()), len(raw[: s.end].decode())) for s in found.highlighted()
        ]
        return Snippet(raw.decode(), spans)


def _phrases(query: syntax.Query) -> Iterator[Phrase | Prefix]:
    """Yield the phrases that are not negated, and that may match in a page's text."""
    if isinstance(query, All | Either):
        for part in query.parts:
            yield from _phrases(part)
    elif isinstance(query, Phrase | Prefix) and query.words[1:] and query.field in (None, "text"):
        yield query


def _closest(places: list[list[int]], gap: int) -> list[int]:
    """Return the position of each word where they are least out of place, and by `gap` at most."""
    best: list[int] = []
    for first in places[0] if all(places) else ():
        found, cost = [first], 0
        for positions in places[1:]:
            due = found[-1] + 1
            at = bisect_left(positions, due)
            near = [p for p in positions[max(at - 2, 0) : at + 1] if p not in found]
            found.append(min(near, key=lambda p: abs(p - due), default=due + gap + 1))
            cost += abs(found[-1] - due)
        if cost <= gap:
            best, gap = found, cost - 1
        if gap < 0:
            break
    return best
