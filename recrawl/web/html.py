"""Reads an HTML page's title, links, robot directives and timed refresh as a browser would."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import turbohtml
import webencodings
from msgspec import Struct

from recrawl.web import directives
from recrawl.web.robots import AGENT
from recrawl.web.urls import Unusable, canonical
from schemas.tables import LINK_MARKS

MAX_TITLE = 1000
_MAX_COPIED_TEXT = 2**24  # The parser copies an unclosed <a> into every later paragraph.
_LINK_ATTRIBUTE = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_TAGS = (*_LINK_ATTRIBUTE, "title", "base", "meta", "link", "input")
_TIMED_REFRESH = re.compile(
    r"\s*+(?=[\d.])(?P<delay>\d*+)[\d.]*+"
    r"(?:(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(?P<target>.*))?",
    re.ASCII | re.IGNORECASE | re.DOTALL,
)


class TimedRefresh(NamedTuple):
    """A page's request to load `target` after `delay` seconds, by <meta> or by a header."""

    delay: float
    target: str
    """The reference as it was written. It is empty if the page only reloads itself."""


class Document(Struct):
    title: str | None
    base: str | None
    encoding: str | None
    timed_refresh: TimedRefresh | None
    references: dict[tuple[str, str], int]
    """How often each link occurs, by the text of its `href` or `src` and by its mark.

    A mark is the letter of `LINK_MARKS` for the link's kind, in upper case for nofollow.
    """
    directives: set[str]
    canonical: str | None
    """The reference of the first <link rel=canonical>."""
    password_fields: int
    tree: turbohtml.Document


def parse(body: bytes, charset: str | None, *, scripting: bool = False) -> turbohtml.Document:
    label = charset if charset and webencodings.lookup(charset) else None
    return turbohtml.parse(
        body, encoding=label, detect_encoding=True, positions=False, scripting=scripting
    )


def read(body: bytes, charset: str | None, agent: str = AGENT) -> Document:
    tree = parse(body, charset)
    references: dict[tuple[str, str], int] = {}
    title, base, has_timed_refresh = None, None, False
    wishes: set[str] = set()
    meta_names = ("robots", agent.lower())
    canonical_link, password_fields = None, 0
    room = len(body) + _MAX_COPIED_TEXT
    for element in tree.iter_elements(_TAGS):
        tag = element.tag
        if tag in _LINK_ATTRIBUTE:
            if (text := element.attr(_LINK_ATTRIBUTE[tag])) is not None:
                mark = LINK_MARKS[tag]
                if rel := element.attr("rel"):
                    room -= len(rel)
                    mark = mark.upper() if "nofollow" in rel.lower().split() else mark
                if (room := room - len(text)) < 0:
                    raise ValueError("The page's links are far longer than the page")
                reference = text, mark
                references[reference] = references.get(reference, 0) + 1
        elif tag == "link":
            rel = (element.attr("rel") or "").lower()
            if canonical_link is None and "canonical" in rel.split() and _is_live(element):
                canonical_link = element.attr("href")
        elif tag == "input":
            password_fields += (element.attr("type") or "").lower() == "password"
        elif tag == "meta":
            has_timed_refresh = has_timed_refresh or _is_timed_refresh(element)
            if (element.attr("name") or "").lower() in meta_names:
                wishes |= directives.of_meta(element.attr("content") or "")
        elif tag == "base":
            if base is None and _is_live(element):
                base = element.attr("href")
        elif title is None and _is_live(element):
            title = " ".join(element.text.split())[:MAX_TITLE]

    timed_refresh = None
    if has_timed_refresh:
        # A timed refresh inside <noscript> does not count, and only parsing with scripting on hides
        # all that <noscript> holds. The first parse has it off, to find the links in there.
        scripted = parse(body, charset, scripting=True)
        timed_refresh = next(_timed_refreshes(scripted), None)
    return Document(
        title,
        base,
        tree.encoding,
        timed_refresh,
        references,
        wishes,
        canonical_link,
        password_fields,
        tree,
    )


def parse_timed_refresh(value: str) -> TimedRefresh | None:
    """Parse a header or a tag's value by the HTML Standard's "shared declarative refresh steps"."""
    if not (match := _TIMED_REFRESH.fullmatch(value)):
        return None
    target = match["target"] or ""
    if target[:1] in ("'", '"'):
        target = target[1:].partition(target[0])[0]
    if canonical(target, "http://base.example/") is Unusable.INVALID:
        return None
    return TimedRefresh(float(match["delay"].lstrip("0")[:15] or 0), target)


def _timed_refreshes(tree: turbohtml.Document) -> Iterator[TimedRefresh]:
    for element in tree.iter_elements("meta"):
        if not (_is_timed_refresh(element) and _is_live(element)):
            continue
        if timed_refresh := parse_timed_refresh(element.attr("content") or ""):
            yield timed_refresh


def _is_timed_refresh(element: turbohtml.Element) -> bool:
    return (element.attr("http-equiv") or "").lower() == "refresh"


def _is_live(element: turbohtml.Element) -> bool:
    """Whether a browser acts on the element: it is not part of SVG, MathML or a <template>."""
    return element.namespace is turbohtml.Namespace.HTML and not element.closest("template")
