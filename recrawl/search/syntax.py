"""Parses the query language into a tree, by recursive descent over this grammar:

    query = all {OR all}
    all   = one {[AND] one}
    one   = (NOT | -) one | "(" query ")" | term | WORD NEAR[/N] WORD {NEAR[/N] WORD}
    term  = [FIELD:] (WORD | WORD* | "PHRASE" [~N]) | FILTER:VALUE

`_either`, `_all`, `_one` and `_term` each read one rule. Their argument `after` names what came
before, for error messages. NEAR has no node of its own: it becomes two phrases with a gap, one for
each order of its words.
"""

import difflib
import re
from collections import deque
from datetime import date
from typing import NamedTuple
from urllib.parse import unquote

from recrawl.errors import QueryError
from recrawl.search.fields import composed, words
from recrawl.web.urls import host_of, site_url

MAX_LENGTH = 500
NEAR = 10

_MAX_NESTING = 20
_MAX_GAP = 100
_TEXT_FIELDS = ("title", "text", "anchor", "url")
_FILTERS = ("site", "lang", "type", "after", "before")
_TYPES = ("page", "audio", "video")
_TOKEN = re.compile(
    r"""(?P<sign>[()]|-(?=[\w"(]))
    |(?:(?P<field>[A-Za-z]+):(?![:/]))?
     (?:"(?P<phrase>[^"]*)(?P<closed>"?)(?P<gap>~[^\s()]*)?|(?P<word>[^\s()"]+))""",
    re.VERBOSE,
)
_QUOTES = str.maketrans("“”„«»", '"""""')


class Word(NamedTuple):
    word: str
    field: str | None = None


class Prefix(NamedTuple):
    """A word or phrase that ends in `*`."""

    words: list[str]
    """The last of these is only the beginning of a word."""
    field: str | None = None


class Phrase(NamedTuple):
    words: list[str]
    field: str | None = None
    gap: int = 0


class Title(NamedTuple):
    """A page's whole title, as in `title:"The Moon"`."""

    words: list[str]


class Filter(NamedTuple):
    name: str
    value: str


class Not(NamedTuple):
    part: "Query"


class All(NamedTuple):
    parts: list["Query"]


class Either(NamedTuple):
    parts: list["Query"]


Query = Word | Prefix | Phrase | Title | Filter | Not | All | Either


def parse(text: str) -> Query:
    if len(text) > MAX_LENGTH:
        raise QueryError(f"A query has at most {MAX_LENGTH} characters.")
    text = composed(text.encode(errors="replace").decode()).translate(_QUOTES)
    # Stray punctuation is no word, and is passed over as it is in the pages.
    tokens = deque(t for t in _TOKEN.finditer(text) if not t["word"] or words(t[0]) or "*" in t[0])
    if not tokens:
        raise QueryError("The query has no words.")
    query = _either(tokens, 0, "The query")
    if tokens:
        raise QueryError("A ) closes nothing. Remove it, or add its (.")
    return query


def is_plain(text: str) -> bool:
    """Whether a query has only words, without operators, fields, quotes or prefixes."""
    return not re.search(r'\b(AND|OR|NOT|NEAR)\b|[():*"]|(^|\s)-', text.translate(_QUOTES))


Tokens = deque[re.Match[str]]


def _either(tokens: Tokens, nesting: int, after: str) -> Query:
    parts = [_all(tokens, nesting, after)]
    while _take(tokens, "OR"):
        parts.append(_all(tokens, nesting, "OR"))
    return Either(parts) if len(parts) > 1 else parts[0]


def _all(tokens: Tokens, nesting: int, after: str) -> Query:
    parts = [_one(tokens, nesting, after)]
    while tokens and tokens[0][0] not in ("OR", ")"):
        _take(tokens, "AND")
        parts.append(_one(tokens, nesting, "AND"))
    return All(parts) if len(parts) > 1 else parts[0]


def _one(tokens: Tokens, nesting: int, after: str) -> Query:
    if nesting > _MAX_NESTING:
        raise QueryError(f"The query is nested more than {_MAX_NESTING} deep.")
    if _take(tokens, "NOT|-"):
        return Not(_one(tokens, nesting + 1, "NOT"))
    if _take(tokens, r"\("):
        query = _either(tokens, nesting + 1, "A (")
        if not _take(tokens, r"\)"):
            raise QueryError("A ( is never closed. Add its ).")
        return query
    chain, pairs = [_term(tokens, after)], []
    while near := _take(tokens, "NEAR(/.*)?"):
        chain.append(_term(tokens, "NEAR"))
        first, second = chain[-2:]
        if not (isinstance(first, Word) and isinstance(second, Word)):
            raise QueryError("NEAR joins two single words, as in: moon NEAR crater.")
        gap, both = _gap(near[4:]) if near != "NEAR" else NEAR, [first.word, second.word]
        field = first.field or second.field
        pairs.append(Either([Phrase(order, field, gap) for order in (both, both[::-1])]))
    return All([*pairs]) if pairs else chain[0]


def _term(tokens: Tokens, after: str) -> Query:
    if not tokens or re.fullmatch(r"[()]|-|AND|OR|NOT|NEAR(/.*)?", tokens[0][0]):
        place = f"before {tokens[0][0]}" if tokens else "after it"
        raise QueryError(f"{after} needs a word or a phrase {place}.")
    token = tokens.popleft()
    field, word = (token["field"] or "").lower() or None, token["word"]
    if token["phrase"] is not None and not token["closed"]:
        raise QueryError(f'The quote at {token[0][:40]} is never closed. Add a ".')
    if field in _FILTERS:
        return _filter(field, word or token["phrase"])
    if field and field not in _TEXT_FIELDS:
        if meant := difflib.get_close_matches(field, _TEXT_FIELDS + _FILTERS, cutoff=0.6):
            raise QueryError(
                f"There is no {field}: in a query. Did you mean {meant[0]}:? "
                "Put it in quotes to search for it."
            )
        field, word = None, word and token[0]
    if word and word[:-1].lower() in _TEXT_FIELDS + _FILTERS and word.endswith(":"):
        raise QueryError(
            f"{word} needs a word or a phrase right after its colon: title:sun OR title:moon."
        )
    text = word or token["phrase"]
    if url := re.fullmatch("(?i)https?://(.+)", text):  # The index has URLs without their scheme.
        return Phrase(words(unquote(url[1])) or words(text), field)
    found = words(text)
    if "*" in text:
        if "*" in text[:-1] or len("".join(found[-1:])) < 2:
            raise QueryError(f"In {text[:40]}, a * must come last, after two letters or more.")
        return Prefix(found, field)
    if not found:
        raise QueryError(f"{token[0][:40]} has no words.")
    if word and "~" in word:
        raise QueryError('A ~ follows a phrase, as in "moon crater"~5.')
    if word and len(found) == 1:
        return Word(found[0], field)
    if field == "title" and not (word or token["gap"]):
        return Title(found)
    return Phrase(found, field, _gap(token["gap"]) if token["gap"] else 0)


def _gap(text: str) -> int:
    if not (text[1:].isdecimal() and int(text[1:]) <= _MAX_GAP):
        raise QueryError(f"{text[0]} needs the most words between, from 0 to {_MAX_GAP}.")
    return int(text[1:])


def _filter(name: str, value: str) -> Filter:
    value = value.lower()
    if name == "site":
        url = site_url(value)
        if not isinstance(url, str) or url.split("/", 3)[3]:
            raise QueryError(
                f"site: takes a host or a domain, not {value[:60]}. For a path add url:."
            )
        return Filter(name, host_of(url))
    if name == "type" and value not in _TYPES:
        raise QueryError(f"type: takes {', '.join(_TYPES)}, not {value[:40]}.")
    if name == "lang" and not re.fullmatch("[a-z]{2,3}", value):
        raise QueryError(f"lang: takes one code such as de or en, not {value[:40]}.")
    if name in ("after", "before"):
        try:
            return Filter(name, date.fromisoformat(value).isoformat())
        except ValueError:
            raise QueryError(f"{name}: takes a date such as 2026-01-31.") from None
    return Filter(name, value)


def _take(tokens: Tokens, pattern: str) -> str | None:
    return tokens.popleft()[0] if tokens and re.fullmatch(pattern, tokens[0][0]) else None
