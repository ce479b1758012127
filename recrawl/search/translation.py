"""Translates a parsed query into tantivy's queries, one for each shard.

A word is sought in each part of a page, and its BM25 scores there are added up by `WEIGHTS`. Single
words match by their stems, while phrases and prefixes match as they are written.

A shard's BM25 knows only how rare a term is in that shard. So a term's score is multiplied by its
rarity in the whole index over its rarity in the shard, which makes the shards' scores comparable.

The query is translated for each indexed language. If they agree on its stems and stop words, one
translation serves all pages. Otherwise each is confined to the pages of its own language.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from tantivy import FieldType, Occur, Query, Schema

from recrawl.search import fields, syntax
from recrawl.search.shards import Shards
from recrawl.search.syntax import All, Either, Filter, Not, Phrase, Prefix, Title, Word
from recrawl.search.thesaurus import Thesaurus
from recrawl.search.vocabulary import Vocabulary

WEIGHTS = {"title": 3.0, "anchor": 1.5, "url": 1.0, "text": 1.0}
_LEAST = 0.01  # A filter's score, so that PageRank has something to multiply if no word scores.
_SYNONYM = 0.5
_WHOLE_TITLE = 3.0
_WITHOUT_STOP_WORDS = 0.25
# Of the words that begin with a prefix, at most this many of the commonest get a BM25 score. The
# others still match, with a constant score.
_ENDINGS = 30


def translate(
    query: syntax.Query, shards: Shards, languages: list[str], thesaurus: Thesaurus | None
) -> tuple[list[Query], list[str]]:
    """Return a query for each shard, and the words to highlight, in which a prefix ends in *."""
    translation = partial(_Translation, shards.schema, Vocabulary(shards.searchers), thesaurus)
    trials = [translation(0, name) for name in languages]
    for trial in trials:
        trial.whole(query)
    agree = all((t.stems, t.sought) == (trials[0].stems, trials[0].sought) for t in trials)

    def for_shard(shard: int) -> Query:
        each = [translation(shard, name) for name in languages]
        if agree:
            return each[0].whole(query)
        return Query.disjunction_max_query([t.confined(t.whole(query), languages) for t in each])

    sought = [*dict.fromkeys(word for trial in trials for word in trial.sought)]
    return [*map(for_shard, range(len(shards.searchers)))], sought


@dataclass
class _Translation:
    """The translation of one query for one shard and one language."""

    schema: Schema
    vocabulary: Vocabulary
    thesaurus: Thesaurus | None
    shard: int
    language: str
    sought: list[str] = field(default_factory=list)
    """The words to highlight: those of the query that are not negated, and their synonyms."""
    stems: list[str | None] = field(default_factory=list)
    """Each stem that was looked up. Translations that agree in these and `sought` are equal."""

    def whole(self, query: syntax.Query) -> Query:
        clauses = [(Occur.Must, self._of(query, True))]
        # A page whose title is the query, or holds it, is most likely the one that is meant.
        if title := _as_phrase(query):
            clauses.append((Occur.Should, Query.boost_query(self._title(title), _WHOLE_TITLE)))
            if len(title) > 1:
                clauses.append((Occur.Should, self._exact("title", title)))
        return Query.boolean_query(clauses)

    def confined(self, query: Query, languages: list[str]) -> Query:
        """Restrict a query to this language's pages.

        If those are the majority, it is quicker to exclude the others.
        """
        own = self._keyword("stemmed_as", self.language)
        if not self._is_common("stemmed_as", self.language):
            return query.and_must_match(Query.const_score_query(own, 0))
        others = [name for name in languages if name != self.language]
        rest = Query.term_set_query(self.schema, "stemmed_as", others).and_must_not_match(own)
        return query.and_must_not_match(rest)

    def _stem(self, word: str) -> str | None:
        self.stems.append(stem := fields.stem(word, self.language))
        return stem

    def _of(self, query: syntax.Query, is_wanted: bool) -> Query:
        """Translate a node of the tree. `is_wanted` is false within a NOT."""
        if is_wanted and isinstance(query, Word | Phrase | Title | Prefix):
            words = [query.word] if isinstance(query, Word) else query.words
            self.sought += [*words[:-1], words[-1] + "*" * isinstance(query, Prefix)]
        match query:
            case Word(word, None) if is_wanted and self.thesaurus:
                return self._widened(word, self.thesaurus)
            case Word(word, part):
                return self._word(word, part)
            case Title(words):
                return self._title(words)
            case Phrase(words, part, gap):
                return _in_any(self._phrases(words, part, gap))
            case Prefix(words, part):
                return _in_any(self._prefixes(fields.exact(words), part))
            case Filter(name, value):
                return Query.const_score_query(self._filter(name, value), _LEAST)
            case Either(parts):
                return Query.boolean_query([(Occur.Should, self._of(p, is_wanted)) for p in parts])
            case All(parts):
                return self._all(parts, is_wanted)
        return self._all([query], is_wanted)

    def _all(self, parts: list[syntax.Query], is_wanted: bool) -> Query:
        """Require all the parts. Stop words are optional, unless there are no other words."""
        required = [part for part in parts if not isinstance(part, Not)]
        telling = [part for part in required if not self._is_stop_word(part)]
        if all(isinstance(part, Filter) for part in telling):
            telling = required
        clauses = [(Occur.Must, self._of(part, is_wanted)) for part in telling]
        clauses = clauses or [(Occur.Must, Query.const_score_query(Query.all_query(), _LEAST))]
        clauses += [(Occur.MustNot, self._of(p.part, False)) for p in parts if isinstance(p, Not)]
        query = Query.boolean_query(clauses)
        passed = fields.exact(p.word for p in required if isinstance(p, Word) and p not in telling)
        if rare := [w for w in passed if not self._is_common("text", w)]:
            return self._preferring(query, rare)
        return query

    def _is_common(self, name: str, term: str) -> bool:
        """Whether most pages have a term. Such a term tells little, and is slow to score."""
        return self.vocabulary.is_most(self.vocabulary.having(name, term))

    def _is_stop_word(self, query: syntax.Query) -> bool:
        return isinstance(query, Word) and not (query.field or self._stem(query.word))

    def _preferring(self, query: Query, stop_words: list[str]) -> Query:
        """Rank pages with the stop words higher, since those may be meant after all.

        For example, "hat" is a German stop word, but matters in "red hat".
        """
        present = (
            self._exact("text", [word]).or_should_match(self._exact("title", [word]))
            for word in stop_words
        )
        return Query.disjunction_max_query(
            [query.and_must_match(*present), Query.boost_query(query, _WITHOUT_STOP_WORDS)]
        )

    def _word(self, word: str, only: str | None) -> Query:
        stem = self._stem(word)
        return _in_any(
            (part, self._sequence(fields.stemmed(part), [stem]))
            if stem and part != "url"
            else (part, self._exact(part, [word]))
            for part in _parts(only)
        )

    def _widened(self, word: str, thesaurus: Thesaurus) -> Query:
        """Match a word or any of its synonyms, which score less."""
        others = []
        for words in thesaurus.synonyms(word, self.language):
            self.sought += words
            one = self._word(words[0], None) if len(words) == 1 else None
            others.append(
                Query.boost_query(one or _in_any(self._phrases(words, None, 0)), _SYNONYM)
            )
        return Query.disjunction_max_query([self._word(word, None), *others])

    def _phrases(self, words: list[str], only: str | None, gap: int) -> Iterator[tuple[str, Query]]:
        """Yield a query for each part of a page.

        A phrase must match as it is written, but words with a gap between them may be inflected.
        """
        stems = [stem for word in words if gap and (stem := self._stem(word))]
        for part in _parts(only):
            if part != "url" and len(stems) == len(words):
                yield part, self._sequence(fields.stemmed(part), stems, gap)
            else:
                yield part, self._exact(part, words, gap)

    def _title(self, words: list[str]) -> Query:
        title = " ".join(fields.exact(words))
        return self._corrected(self._keyword("whole_title", title), "whole_title", [title])

    def _prefixes(self, words: list[str], only: str | None) -> Iterator[tuple[str, Query]]:
        endings = partial(self.vocabulary.commonest, beginning=words[-1], limit=_ENDINGS)
        if len(words) > 1:
            for part in _parts(only):
                if found := endings(part):
                    yield part, self._cut_phrase(part, words, found[0][0])
            return
        main = endings(only or "text")
        is_common = len(main) == _ENDINGS and self.vocabulary.is_most(sum(n for _, n in main))
        for part in _parts(only):
            scored = [] if is_common else [self._sequence(part, [w]) for w, _ in endings(part)]
            if is_common or len(scored) == _ENDINGS:
                # A regular expression would take a millisecond to compile.
                every = Query.fuzzy_term_query(self.schema, part, words[0], 0, prefix=True)
                scored.append(Query.const_score_query(every, 1))
            yield part, Query.disjunction_max_query(scored)

    def _cut_phrase(self, part: str, words: list[str], commonest_ending: str) -> Query:
        """Match a phrase whose last word is a prefix.

        tantivy's phrase_prefix_query would try only 50 endings, and lose the other matches.
        """
        patterns = [*map(re.escape, words[:-1]), re.escape(words[-1]) + ".*"]
        query = Query.regex_phrase_query(self.schema, part, [*patterns])
        return self._corrected(query, part, patterns, [*words[:-1], commonest_ending])

    def _filter(self, name: str, value: str) -> Query:
        if name not in ("after", "before"):
            return self._keyword(name, value)
        midnight = int(datetime.fromisoformat(f"{value}T00:00Z").timestamp())
        least, most = (midnight, None) if name == "after" else (None, midnight - 1)
        return Query.range_query(self.schema, "modified", FieldType.Integer, least, most)

    def _exact(self, part: str, words: list[str], gap: int = 0) -> Query:
        return self._sequence(part, fields.exact(words), gap)

    def _sequence(self, name: str, terms: list[str], gap: int = 0) -> Query:
        if len(terms) == 1:
            query = Query.term_query(self.schema, name, terms[0], index_option="freq")
        else:
            query = Query.phrase_query(self.schema, name, [*terms], gap)
        return self._corrected(query, name, terms)

    def _corrected(
        self, query: Query, name: str, terms: list[str], as_rare_as: list[str] | None = None
    ) -> Query:
        """Rescale a score from the terms' rarity in this shard to that in the whole index.

        For patterns, which are no terms, `as_rare_as` gives the terms whose rarity to take.
        """
        rarity = partial(self.vocabulary.rarity, name)
        return Query.boost_query(query, rarity(as_rare_as or terms) / rarity(terms, self.shard))

    def _keyword(self, name: str, value: str) -> Query:
        return Query.term_query(self.schema, name, value, index_option="basic")


def _parts(only: str | None) -> Iterable[str]:
    return [only] if only else WEIGHTS


def _in_any(queries: Iterable[tuple[str, Query]]) -> Query:
    boosted = (Query.boost_query(query, WEIGHTS[part]) for part, query in queries)
    return Query.boolean_query([(Occur.Should, query) for query in boosted])


def _as_phrase(query: syntax.Query) -> list[str]:
    """Return the words of a query that has only words and phrases, or else an empty list.

    Filters and negated parts are passed over.
    """
    found = []
    for part in query.parts if isinstance(query, All) else [query]:
        if isinstance(part, Word):
            found.append(part.word)
        elif isinstance(part, Phrase):
            found += part.words
        elif not isinstance(part, Filter | Not):
            return []
    return found
