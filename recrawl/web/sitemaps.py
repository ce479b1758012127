"""Reads sitemaps by the protocol of sitemaps.org: XML, an RSS or Atom feed, or text."""

import logging
import re
from itertools import islice
from typing import NamedTuple

from recrawl.schemas.tables import Sitemap
from recrawl.web.compression import GZIP_MAGIC, gunzip
from recrawl.web.links import MAX_LINKS, LinkSet
from recrawl.web.markup import xml
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import MAX_LENGTH, canonical

log = logging.getLogger(__name__)

MAX_BYTES = 50 * 2**20
MAX_TAGS = 1_500_000  # The protocol's 50,000 entries may each have translations and images.
MAX_BREAKS = 100


class _Form(NamedTuple):
    parents: tuple[str, ...]
    """The tags between the root and an entry."""
    entry: str
    loc: str
    """The entry's child that has the URL."""


_FORMS = {
    "urlset": _Form((), "url", "loc"),
    "sitemapindex": _Form((), "sitemap", "loc"),
    "rss": _Form(("channel",), "item", "link"),
    "rdf": _Form((), "item", "link"),
    "feed": _Form((), "entry", "link"),
}
_ROOT = re.compile(rf"<(?:\w{{1,40}}:)?(?:{'|'.join(_FORMS)})[\s>]", re.IGNORECASE)
_PROLOG = re.compile(
    r"(?:<\?xml [^>]*+>)?(?>(?:\s|<\?(?!xml )[^>]*+>|<!--.*?-->|<!DOCTYPE.*)*)", re.DOTALL
)
_MAX_PROLOG = 16_384
_NO_SITEMAP = "markup that is neither a sitemap nor a feed"
_LINE = re.compile(r"\S[^\r\n]*+")
_URL = re.compile(r"https?:\S++", re.IGNORECASE)


class Reader:
    """Collects in `found` the URL of each entry, but not those of images or videos.

    The caller feeds the XML to `parser`, all at once or in pieces.
    """

    def __init__(self, max_tags: float = float("inf")) -> None:
        self.root: str | None = None
        self.form: _Form | None = None
        self.found: list[tuple[int, str, str]] = []
        """For each entry, the line number and the text of its URL, and its <priority>."""
        self._tags_left = max_tags
        self._prefix = self._root_name = ""
        self._begin()

    def _begin(self) -> None:
        self.parser = xml.Parser(self)
        self._open: list[str] = []
        self._text = self._priority = ""
        self._place: tuple[int, str] | None = None

    def resume(self, text: str, start: int) -> int | None:
        """After a break, returns where the next entry begins, and gets a parser ready for it."""
        if not self.form:
            return None
        tag = re.compile(rf"<{re.escape(self._prefix)}{self.form.entry}[\s>]", re.IGNORECASE)
        if not (entry := tag.search(text, start)):
            return None
        if self._place:
            self.found.append((*self._place, self._priority))
        self._begin()
        self.parser.feed("".join(f"<{name}>" for name in (self._root_name, *self.form.parents)))
        return entry.start()

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self.root is None:
            self._root_name, self.root = name, name.rpartition(":")[2].lower()
            self._prefix = name[: -len(self.root)] if self.root != "rdf" else ""
            self.form = _FORMS.get(self.root)
        self._tags_left -= 1
        if self._tags_left < 0:
            raise xml.OverLimit(f"more than {MAX_TAGS:,} tags")
        self._open.append(name.removeprefix(self._prefix).lower())
        is_link = attributes and attributes.get("rel", "alternate") == "alternate"
        self._text = attributes.get("href", "") if is_link else ""

    def text(self, text: str) -> None:
        self._text = (self._text + text)[: 8 * MAX_LENGTH]

    def end(self, _name: str) -> None:
        name, form = self._open.pop(), self.form
        if not form:
            return
        if name == form.entry and len(self._open) == len(form.parents) + 1:
            if self._place:
                self.found.append((*self._place, self._priority))
            self._place, self._priority = None, ""
        elif name == "loc" and len(self._open) == 1:  # It lacks the entry around it.
            self.found.append((self.parser.line, xml.restored(self._text), ""))
        elif self._open[-1:] == [form.entry] and len(self._open) == len(form.parents) + 2:
            if name == "priority":
                self._priority = self._text
            elif name == form.loc and (self._text or self.root != "feed"):
                if self._place and self.root != "feed":
                    self.found.append((*self._place, ""))
                self._place = self.parser.line, xml.restored(self._text)


class Contents(NamedTuple):
    pages: list[str]
    sitemaps: list[str]
    flaws: int = 0
    """The entries that had to be mended or left out, and the places where the file is broken."""
    refusal: str | None = None
    """Why it was not read to its end. This completes "It has ..."."""


def read(url: str, body: bytes, is_cut: bool = False) -> Contents:
    """Return all usable entries of the sitemap at `url`."""
    body, is_whole = gunzip(body, MAX_BYTES) if body.startswith(GZIP_MAGIC) else (body, True)
    text = xml.decode(body).lstrip()
    reader, refusal, flaws = Reader(MAX_TAGS), None, int(not is_whole)
    if (root := _ROOT.search(text, 0, _MAX_PROLOG)) and not _PROLOG.fullmatch(
        text, 0, root.start()
    ):
        text, flaws = text[root.start() :], flaws + 1  # PHP may print a warning first.
    if text.startswith("<"):
        try:
            flaws += _read_past_breaks(reader, text)
        except xml.OverLimit as error:
            refusal = str(error)
        if not reader.form:
            refusal = refusal or _NO_SITEMAP
        locs = [loc.strip() for _, loc, _ in reader.found]
    else:
        is_cut = is_cut or not is_whole  # The last line may then be half a URL.
        end = max(map(text.rfind, "\r\n")) + 1 if is_cut else len(text)
        lines = [line[0].rstrip() for line in islice(_LINE.finditer(text, 0, end), MAX_LINKS + 1)]
        locs = list(filter(_URL.fullmatch, lines))
        flaws += len(lines) - len(locs)
        refusal = "more lines than a page may have links" if len(lines) > MAX_LINKS else None
    usable = dict.fromkeys(loc for loc in locs[:MAX_LINKS] if loc and "\ufffd" not in loc)
    links = LinkSet()
    links.add((canonical(loc, url) for loc in usable), ["a"] * len(usable))
    flaws += len(set(locs[:MAX_LINKS])) - len(usable) + links.invalid + links.non_http
    if len(locs) > MAX_LINKS or links.excess:
        refusal = refusal or "more or longer URLs than a page may link to"
    urls = [*links.marks]
    return Contents(*(([], urls) if reader.root == "sitemapindex" else (urls, [])), flaws, refusal)


def _read_past_breaks(reader: Reader, text: str) -> int:
    """Where the XML is broken, go on at the next entry. Returns the number of flaws."""
    flaws, start = 0, 0
    for _ in range(MAX_BREAKS + 1):
        parser = reader.parser
        try:
            parser.feed(text, start)
            parser.close()
        except xml.Malformed as error:
            flaws += parser.bare_ampersands + 1
            if (entry := reader.resume(text, max(error.place, start + 1))) is None:
                return flaws
            start = entry
        else:
            return flaws + parser.bare_ampersands
    raise xml.OverLimit(f"more than {MAX_BREAKS} places that are not well-formed")


def judge(url: str, response: Response) -> Detail:
    """Unlike a page, a sitemap is read whatever its type, so a cut always matters."""
    detail = judge_page(url, response)
    if detail.outcome != "ok" or not response.error:
        return detail
    return Detail.TRUNCATED if response.error.temporary else response.error


def row(url: str, detail: Detail, response: Response, now: float) -> Sitemap:
    if detail is Detail.HTTP_REDIRECT and (target := response.location(url)):
        return Sitemap(url, detail.outcome, detail.label, now, [], [target])
    is_cut = response.error is not None
    found = read(url, response.body, is_cut) if detail.outcome == "ok" else Contents([], [])
    if found.refusal == _NO_SITEMAP and detail is Detail.HTML:
        found, detail = Contents([], []), Detail.NOT_FOUND  # Many sites answer any path so.
    elif found.refusal:
        log.warning("The sitemap %s is not read to its end: it has %s.", url, found.refusal)
        detail = Detail.PARSER_FAILURE
    flaws = found.flaws or int(is_cut and detail.outcome == "ok")
    return Sitemap(url, detail.outcome, detail.label, now, *found[:2], flaws, found.refusal)
