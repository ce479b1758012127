"""Resolves the references on a page to canonical URLs, and collects its distinct links.

The result is what the WHATWG URL parser gives against the page's base, but the parser is slow, so
there are two shortcuts. A *plain* reference is one that the parser would leave unchanged, and is
simply appended to a prefix of the base. `_PLAIN` has a group for each kind:

    1  https://a.example/x   needs no prefix
    2  /x                    follows the base's origin
    3  x                     follows the base's directory
    4  empty, or only #x     is the base itself

native/urls.c does the same for a few more kinds, where it has been compiled.

Any other reference is parsed against only as much of the base as can affect it, so that the pages
of a site share the cached results.
"""

import codecs
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

import ada_url
import webencodings
from msgspec import Struct

from recrawl.web import native
from recrawl.web.urls import (
    MAX_LENGTH,
    PLAIN_ORIGIN,
    PLAIN_REST,
    PLAIN_SEGMENT,
    Unusable,
    origin_of,
    parsed,
)

MAX_LINKS = 100_000
# The most characters in all of a page's distinct targets. A long base is repeated in each.
MAX_LINK_TEXT = 8 * 2**20
_MAX_CACHED_LENGTH = 512
_QUERY_IS_UTF8 = frozenset([None, "UTF-8", "UTF-16LE", "UTF-16BE", "replacement"])

_PLAIN = re.compile(
    rf"(?:({PLAIN_ORIGIN}(?=/){PLAIN_REST})|((?=/(?!/)){PLAIN_REST})"
    rf"|((?=\w){PLAIN_SEGMENT}{PLAIN_REST})|())(?:#|\Z)",
    re.ASCII,
)

_is_surely_not_http = re.compile(r"(?:javascript|mailto|tel):[^/\0- ]").match

Resolve = Callable[[str], str | Unusable]

_cached = lru_cache(maxsize=1 << 16)(parsed)


class LinkResolver:
    """Resolves the references of the page at `url`, given its <base> and its encoding.

    `on_effort` is called before each reference that is not plain. It may raise to break off a slow
    page.
    """

    def __init__(
        self,
        url: str,
        base: str | None = None,
        encoding: str | None = None,
        on_effort: Callable[[], None] = lambda: None,
    ) -> None:
        self._codec = None if encoding in _QUERY_IS_UTF8 else webencodings.lookup(encoding)
        self._on_effort = on_effort
        self._base = self._root = self._directory = url
        if base is not None:
            self._base = self._root = self._directory = self._resolve_base(base)
        # What comes before a plain reference, by the group of the pattern that it matches.
        self._prefixes: tuple[str, ...] = ()
        if self._base.startswith(("https://", "http://")):
            origin = origin_of(self._base)
            self._root = origin + "/"
            self._directory = self._base.partition("?")[0].rpartition("/")[0] + "/"
            if base is None or parsed(self._base, url) == self._base:
                self._prefixes = "", "", origin, self._directory, self._base

    @property
    def resolve(self) -> Resolve:
        if not (self._prefixes and native.compiled):
            return self._resolve
        scheme = self._base.partition("//")[0]
        return partial(native.compiled.resolve, scheme, *self._prefixes[2:], self._parse)

    def _resolve(self, text: str) -> str | Unusable:
        is_short = len(text) <= MAX_LENGTH  # The pattern needs memory for each slash.
        if self._prefixes and is_short and (plain := _PLAIN.match(text)) and plain.lastindex:
            url = self._prefixes[plain.lastindex] + plain[plain.lastindex]
            return url if len(url) <= MAX_LENGTH else Unusable.TOO_LONG
        return self._parse(text)

    def _parse(self, text: str) -> str | Unusable:
        if _is_surely_not_http(text):
            return Unusable.NOT_HTTP
        self._on_effort()
        # The "#" stays, or spaces before it would be trimmed.
        if (fragment := text.find("#")) >= 0:
            text = text[: fragment + 1]
        if self._codec and not text.isascii():
            text = self._encode_query(text)
        # Use no more of the base than matters, so that the pages of a site share the cache.
        if text.startswith(("https://", "http://")):
            base = "about:blank"
        elif text.startswith("/"):
            base = self._root
        elif ":" not in text and (text[:1].isalnum() or text.startswith(".")):
            base = self._directory
        else:
            base = self._base
        if len(base) > MAX_LENGTH:
            return Unusable.TOO_LONG
        if len(text) + len(base) > _MAX_CACHED_LENGTH:
            return parsed(text, base)
        return _cached(text, base)

    def _resolve_base(self, href: str) -> str:
        try:
            base = ada_url.join_url(self._base, self._encode_query(href))
        except ValueError:
            return self._base
        return self._base if base.startswith(("data:", "javascript:")) else base.partition("#")[0]

    def _encode_query(self, text: str) -> str:
        """Percent-encode the query in the page's encoding. A path is always in UTF-8."""
        if not self._codec:
            return text
        path, mark, query = text.partition("?")
        raw = self._codec.codec_info.encode(query, "recrawl-url-query")[0]
        return path + mark + escape_bytes(raw)


def escape_bytes(raw: bytes) -> str:
    """Percent-encode the bytes beyond ASCII, so that the URL parser keeps their values."""
    return "".join(chr(byte) if byte < 128 else f"%{byte:02X}" for byte in raw)


def _escape_unencodable(error: UnicodeError) -> tuple[str, int]:
    """Write a character that the encoding lacks as an escaped `&#NNN;`, by the URL Standard."""
    assert isinstance(error, UnicodeEncodeError)
    characters = error.object[error.start : error.end]
    return "".join(f"%26%23{ord(character)}%3B" for character in characters), error.end


codecs.register_error("recrawl-url-query", _escape_unencodable)


class LinkSet(Struct):
    """A page's distinct links. Every reference that adds no link is counted, by its reason.

    A link has the kind of its first reference, and is nofollow only if all its references are.
    """

    marks: dict[str, str] = {}
    """For each target, the letter of `LINK_MARKS` for its kind, in upper case for nofollow."""
    repeated: int = 0
    invalid: int = 0
    non_http: int = 0
    excess: int = 0
    _text: int = 0

    def add(self, targets: Iterable[str | Unusable], marks: list[str]) -> None:
        add_links = native.compiled.add_links if native.compiled else _add_links
        room, repeated, excess, unusable = add_links(
            self.marks, targets, marks, MAX_LINKS, MAX_LINK_TEXT - self._text
        )
        self._text = MAX_LINK_TEXT - room
        self.repeated += repeated
        self.invalid += unusable.count(Unusable.INVALID)
        self.non_http += unusable.count(Unusable.NOT_HTTP)
        self.excess += unusable.count(Unusable.TOO_LONG) + excess


def _add_links(
    kept: dict[str, str],
    targets: Iterable[str | Unusable],
    marks: list[str],
    max_links: int,
    room: int,
) -> tuple[int, int, int, list[Unusable]]:
    repeated, excess, unusable = 0, 0, []
    for target, mark in zip(targets, marks, strict=True):
        if not isinstance(target, str):
            unusable.append(target)
        elif target in kept:
            repeated += 1
            if mark.islower():
                kept[target] = kept[target].lower()
        elif len(kept) == max_links or len(target) > room:
            excess += 1
        else:
            kept[target] = mark
            room -= len(target)
    return room, repeated, excess, unusable
