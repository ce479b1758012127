"""Reads an HTML page's title, links, robot directives and timed refresh as a browser would.

There are two ways to the same result. `read_tree` has the parser build the page's tree. `scan`
takes the links straight from the bytes, by native/scan.c, and has only an outline parsed.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import turbohtml
import webencodings
from msgspec import Struct
from turbohtml.detect import detect

from recrawl.schemas.tables import LINK_MARKS
from recrawl.web import directives, native
from recrawl.web.markup import main_text
from recrawl.web.robots import AGENT
from recrawl.web.urls import Unusable, canonical

MAX_TITLE = 1000
_NOT_ASCII = ("UTF-16", "UTF-32", "ISO-2022", "replacement")  # Their "<" byte may be no "<".
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LINK_ATTRIBUTE = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_TAGS = (*_LINK_ATTRIBUTE, "title", "base", "meta", "link", "input")
# All that follows one of these tags is text, up to its end tag.
_RAW_TEXT = ("iframe", "style", "textarea", "xmp", "noembed", "noframes")
_NOSCRIPT_TAG = re.compile(r"<(/?)noscript[\t\n\f />]", re.ASCII | re.IGNORECASE)
_SELF_CLOSED = re.compile(
    f"<(script|title|{'|'.join(_RAW_TEXT)})".encode()
    + rb"""(?>(?:\s++[^\s<>=/]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')){0,999})\s*+/>"""
)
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
    title: str | None = None
    base: str | None = None
    encoding: str | None = None
    timed_refresh: TimedRefresh | None = None
    references: list[str] = []
    """The `href` or `src` of each link, in the order of the source."""
    marks: list[str] = []
    """For each of those, the letter of `LINK_MARKS` for its kind, in upper case for nofollow."""
    in_content: set[str] | None = None
    """Those references that stand in the main content. Only the scan can tell."""
    main_text: str | None = None
    """It too needs the scan."""
    directives: set[str] = set()
    canonical: str | None = None
    """The reference of the first <link rel=canonical>."""
    password_fields: int = 0
    tree: turbohtml.Document | None = None
    """The whole page's tree, if reading it took one."""


def parse(
    body: bytes, charset: str | None, *, scripting: bool = False, positions: bool = False
) -> turbohtml.Document:
    """Build the tree. An element that a <noscript> leaves open ends with it, as visitors see it."""
    build = partial(
        turbohtml.parse,
        encoding=_label(charset),
        detect_encoding=True,
        positions=positions,
        scripting=scripting,
    )
    tree = build(body)
    if scripting or not (tags := sorted(set(_open_past_noscript(tree)))):
        return tree
    end_tags = "".join(f"</{tag}>" for tag in tags).encode()
    return build(re.sub(rb"(?i)(?=</noscript)", end_tags, body))


def _open_past_noscript(tree: turbohtml.Document) -> Iterator[str]:
    for element in tree.iter_elements(_RAW_TEXT):
        first = _NOSCRIPT_TAG.search(element.text)
        if first and first[1] and element.namespace is turbohtml.Namespace.HTML:
            yield element.tag


def as_html(body: bytes, content_type: str | None) -> bytes:
    """In XHTML, <script/> is a whole element. In HTML it would swallow the rest of the page."""
    is_xhtml = (content_type or "").lower().startswith("application/xhtml+xml")
    return _SELF_CLOSED.sub(rb"\g<0></\1>", body) if is_xhtml else body


def read(
    body: bytes,
    charset: str | None,
    agent: str = AGENT,
    before_tree: Callable[[], None] = lambda: None,
) -> Document:
    """`before_tree` is called if the page needs its tree, and may raise to prevent that."""

    def read_with(scripting: bool) -> Document:
        scanned, is_exact = scan(body, charset, agent, scripting)
        if scanned and is_exact:
            return scanned
        before_tree()
        document = read_tree(body, charset, agent, scripting)
        if native.compiled and document.tree and not scanned:
            # It can read the page once that is in UTF-8.
            scanned, _ = scan(document.tree.html.encode(), "utf-8", agent, scripting)
        if scanned:
            document.in_content, document.main_text = scanned.in_content, scanned.main_text
        return document

    document = read_with(scripting=False)
    if document.timed_refresh:
        # A timed refresh inside <noscript> does not count, and only reading with scripting on hides
        # all that <noscript> holds. The first reading has it off, to find the links in there.
        document.timed_refresh = read_with(scripting=True).timed_refresh
    return document


def read_tree(body: bytes, charset: str | None, agent: str, scripting: bool) -> Document:
    tree = parse(body, charset, scripting=scripting, positions=True)
    document = _read_elements(tree, agent)
    document.tree = tree
    return document


def scan(
    body: bytes, charset: str | None, agent: str, scripting: bool
) -> tuple[Document | None, bool]:
    """Does what `read_tree` does, many times as fast, and says whether the result is exact."""
    if not native.compiled:
        return None, False
    found = native.compiled.scan(body, agent, scripting, native.model)
    (references, marks, pieces, in_content), story, is_exact = found
    if not (outline := _parse_outline(b"".join(pieces), body, charset)):
        return None, False
    document = _read_elements(outline, agent)
    if document.references:
        gaps = [place for place, text in enumerate(references) if text is None]
        pairs = zip(gaps, document.references, document.marks, strict=is_exact)
        for place, text, mark in pairs:
            references[place], marks[place] = text, mark
    document.references, document.marks = references, marks
    document.in_content = {references[place] for place in in_content} - {None}
    document.main_text = main_text.decoded(story, document.encoding)
    return document, is_exact


def _parse_outline(outline: bytes, body: bytes, charset: str | None) -> turbohtml.Document | None:
    """Parse it in the encoding of the whole body, unless the scan has misread that one."""
    tree = parse(outline, charset, positions=True)
    if str(tree.encoding).startswith(_NOT_ASCII):
        return None
    if _label(charset) and not body.startswith(_BYTE_ORDER_MARKS):
        return tree
    sniffed = detect(body)
    encoding = (sniffed.encoding or "").removesuffix("-SIG")
    if encoding.startswith(_NOT_ASCII):
        return None
    is_declared = tree.encoding_confidence == "certain" and not sniffed.bom
    return tree if is_declared else parse(outline, encoding, positions=True)


def _read_elements(tree: turbohtml.Document, agent: str) -> Document:
    document = Document(encoding=tree.encoding)
    # The parser copies an unclosed <a> into every later paragraph. The copies have its position.
    links: dict[Any, turbohtml.Element] = {}
    for element in tree.iter_elements(_TAGS):
        tag = element.tag
        if tag in _LINK_ATTRIBUTE:
            links.setdefault(element.position, element)
        elif tag == "link":
            if document.canonical is None and _has_rel(element, "canonical") and _is_live(element):
                document.canonical = element.attr("href")
        elif tag == "input":
            document.password_fields += (element.attr("type") or "").lower() == "password"
        elif tag == "meta":
            document.timed_refresh = document.timed_refresh or _timed_refresh(element)
            if (element.attr("name") or "").lower() in ("robots", agent.lower()):
                document.directives |= directives.of_meta(element.attr("content") or "")
        elif tag == "base":
            if document.base is None and _is_live(element):
                document.base = element.attr("href")
        elif document.title is None and _is_live(element):
            document.title = " ".join(element.text.split())[:MAX_TITLE]
    for _, element in sorted(links.items()):
        if (text := element.attr(_LINK_ATTRIBUTE[element.tag])) is not None:
            mark = LINK_MARKS[element.tag]
            document.references.append(text)
            document.marks.append(mark.upper() if _has_rel(element, "nofollow") else mark)
    return document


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


def _timed_refresh(meta: turbohtml.Element) -> TimedRefresh | None:
    if (meta.attr("http-equiv") or "").lower() == "refresh" and _is_live(meta):
        return parse_timed_refresh(meta.attr("content") or "")
    return None


@lru_cache(maxsize=64)
def _label(charset: str | None) -> str | None:
    return charset if charset and webencodings.lookup(charset) else None


def _has_rel(element: turbohtml.Element, word: str) -> bool:
    return word in (element.attr("rel") or "").lower().split()


def _is_live(element: turbohtml.Element) -> bool:
    """Whether a browser acts on the element: it is not part of SVG, MathML or a <template>."""
    return element.namespace is turbohtml.Namespace.HTML and not element.closest("template")
