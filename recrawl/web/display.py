"""Makes text from the web fit to be shown among other text. It still has to be escaped."""

import re
import unicodedata
from collections.abc import Callable
from urllib.parse import unquote

import ada_url

_MAX_MARKS = 4  # On one letter. Tibetan and Burmese need that many.
_JOINERS = "\u200c\u200d"  # Persian words and emoji are spelt with these.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # Unicode counts these as letters or symbols.
_NON_ASCII_ESCAPES = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
_PUNYCODE = re.compile(r"(?<![\w-])xn--[a-z0-9-]+")
_AUTHORITY = re.compile(r"((?:[a-z]+://)?[^/]*)(.*)", re.DOTALL)


def tamed(text: str) -> str:
    """Drops what would reach into the text around it: controls of direction, and piles of marks."""
    if text.isascii() and text.isprintable():
        return text
    kept, marks = [], 0
    for character in text:
        category = unicodedata.category(character)
        if character.isspace() or character in _BLANKS:
            character = " "
        elif category in ("Cc", "Cf", "Cs") and character not in _JOINERS:
            continue
        marks = marks + 1 if category[0] == "M" or character in _JOINERS else 0
        if marks <= _MAX_MARKS:
            kept.append(character)
    return "".join(kept)


def label(text: str | None, length: int = 140) -> str:
    """A title or name as one short line. It is empty if nothing of it would be seen."""
    line = " ".join(tamed(text or "").split())
    if not any(map(_is_visible, line)):
        return ""
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def readable(url: str) -> str:
    """A URL or a host with its letters spelt out, as a browser's address bar has them.

    The escapes of ASCII stay, and those of anything that cannot be seen, so it is the same URL.
    """
    match = _AUTHORITY.match(url)
    assert match
    host = _PUNYCODE.sub(lambda found: _if_plain(ada_url.idna_to_unicode, found[0]), match[1])
    return host + _NON_ASCII_ESCAPES.sub(lambda found: _if_plain(_decoded, found[0]), match[2])


def _decoded(escapes: str) -> str:
    return unquote(escapes, errors="surrogateescape")


def _if_plain(decode: Callable[[str], str], code: str) -> str:
    text = decode(code)
    is_plain = text == tamed(text) and " " not in text and any(map(_is_visible, text))
    return text if is_plain else code


def _is_visible(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNPS"
