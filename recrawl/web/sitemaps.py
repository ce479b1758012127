"""Reads sitemaps by the protocol of sitemaps.org. They are XML or text, and may be gzipped."""

import re
import zlib
from contextlib import suppress
from xml.parsers import expat

from recrawl.web.links import LinkSet
from recrawl.web.urls import MAX_LENGTH, canonical

MAX_BYTES = 50 * 2**20
_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap"}


class Reader:
    """Collects in `found` each entry's <loc>, but not those of images or videos.

    The caller feeds the XML to `parser`, all at once or in pieces.
    """

    def __init__(self) -> None:
        self.root: str | None = None
        self.found: list[tuple[int, str, str]] = []
        """For each entry, the line number and the text of its <loc>, and its <priority>."""
        self._open: list[str] = []
        self._space = self._text = self._priority = ""
        self._places: list[tuple[int, str]] = []
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._add_text

    def _start(self, name: str, _attributes: object) -> None:
        if self.root is None:
            self.root = name.rpartition(" ")[2]
            self._space = name.removesuffix(self.root)
        self._open.append(name.removeprefix(self._space))
        self._text = ""

    def _add_text(self, text: str) -> None:
        self._text = (self._text + text)[: 8 * MAX_LENGTH]

    def _end(self, _name: str) -> None:
        is_in_entry = self._open[1:2] == [_ENTRIES.get(self._open[0])]
        match self._open[2:4] if is_in_entry else None:
            case ["loc"]:
                self._places.append((self.parser.CurrentLineNumber, self._text))
            case ["priority"]:
                self._priority = self._text
            case []:
                self.found += [(*place, self._priority) for place in self._places]
                self._places, self._priority = [], ""
        self._open.pop()


def read(url: str, body: bytes) -> tuple[list[str], list[str]]:
    """Return the pages and the further sitemaps that a sitemap names, up to any damage in it."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES)
        except zlib.error:
            return [], []
    reader = Reader()
    with suppress(expat.ExpatError, LookupError, ValueError):  # The last two are for encodings.
        reader.parser.Parse(body.lstrip(), True)
    texts = [text for _, text, _ in reader.found]
    if reader.root is None:
        texts = re.findall(
            r"^[ \t]*(https?:\S+)[ \t\r]*$", body.decode("utf-8-sig", "replace"), re.M
        )
    links = LinkSet()
    links.add({(text.strip(), "a"): 1 for text in texts}, lambda text: canonical(text, url))
    return ([], [*links.marks]) if reader.root == "sitemapindex" else ([*links.marks], [])
