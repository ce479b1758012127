"""Parses XML from the web with expat, within limits that keep its time and memory in proportion.

Left alone, expat keeps every open tag and every distinct name, scans an unfinished tag anew for
each piece of input, and expands the entities that a document defines.
"""

import re
from typing import Protocol
from xml.parsers import expat

import webencodings

MAX_DEPTH = 100
MAX_NAMES = 1000
MAX_TAG_BYTES = 2**20

_PIECE = 65_536
_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,80}encoding\s*=\s*["']([\w.:-]{1,40})""")
# People forget to escape "&". While expat reads, this character stands in for such a one.
_STAND_IN = "\x7f"
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#[0-9]{1,8}|#x[0-9a-fA-F]{1,8});)")
_UNFINISHED_REFERENCE = re.compile(r"&[#\w]{0,10}\Z")


class OverLimit(ValueError):
    """The message completes "It has ..."."""


class Malformed(ValueError):
    def __init__(self, message: str, place: int) -> None:
        super().__init__(message)
        self.place = place
        """Where the parser had got to in the text that it was last fed."""


class Handler(Protocol):
    def start(self, name: str, attributes: dict[str, str]) -> None: ...

    def end(self, name: str) -> None: ...

    def text(self, text: str) -> None: ...


def decode(body: bytes) -> str:
    """Decodes the body as its byte order mark says, or else as its XML declaration does."""
    label = declared[1].decode() if (declared := _ENCODING.match(body)) else ""
    text: str = webencodings.decode(body, webencodings.lookup(label) or "utf-8")[0]
    return text


def restored(text: str) -> str:
    """Text or an attribute's value from the parser, with its bare ampersands back in place."""
    return text.replace(_STAND_IN, "&")


class Parser:
    """Names keep their prefixes, since many documents use one that they have not declared."""

    def __init__(self, handler: Handler) -> None:
        self.bare_ampersands = 0
        """The texts outside CDATA sections that had any."""
        self._handler = handler
        self._depth = self._fed = self._piece_at = 0
        self._rest = ""
        self._is_in_cdata = False
        self._expat = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._toggle_cdata
        parser.StartDoctypeDeclHandler = self._refuse_definitions

    @property
    def line(self) -> int:
        return self._expat.CurrentLineNumber

    def feed(self, text: str, first: int = 0) -> None:
        for start in range(first, len(text), _PIECE):
            piece = self._rest + text[start : start + _PIECE]
            self._piece_at = start - len(self._rest)
            unfinished = _UNFINISHED_REFERENCE.search(piece, max(len(piece) - 11, 0))
            self._rest = unfinished[0] if unfinished else ""
            self._parse(piece.removesuffix(self._rest), is_last=False)

    def close(self) -> None:
        self._parse(self._rest, is_last=True)

    def _parse(self, piece: str, is_last: bool) -> None:
        piece = _BARE_AMPERSAND.sub(_STAND_IN, piece)
        before, self._fed = self._fed, self._fed + len(encoded := piece.encode())
        try:
            self._expat.Parse(piece, is_last)
        except expat.ExpatError as error:
            passed = encoded[: max(self._expat.ErrorByteIndex - before, 0)].decode(errors="ignore")
            raise Malformed(str(error), self._piece_at + len(passed)) from None
        self._piece_at += len(piece)
        if self._fed - self._expat.CurrentByteIndex > MAX_TAG_BYTES and not is_last:
            raise OverLimit(f"a tag or comment of more than {MAX_TAG_BYTES:,} bytes")
        if len(self._expat.intern or ()) > MAX_NAMES:
            raise OverLimit(f"more than {MAX_NAMES:,} different names of tags and attributes")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise OverLimit(f"tags that are nested more than {MAX_DEPTH} deep")
        self._handler.start(name, attributes)

    def _end(self, name: str) -> None:
        self._depth -= 1
        self._handler.end(name)

    def _text(self, text: str) -> None:
        self.bare_ampersands += _STAND_IN in text and not self._is_in_cdata
        self._handler.text(text)

    def _toggle_cdata(self) -> None:
        self._is_in_cdata = not self._is_in_cdata

    def _refuse_definitions(self, *declaration: object) -> None:
        if declaration[-1]:
            raise OverLimit("a DOCTYPE with definitions of its own")
