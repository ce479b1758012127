"""Extracts what search and scoring need of a page: its text, its anchor texts and its media."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import turbohtml
import webencodings

from recrawl.schemas.tables import Content, Media
from recrawl.web.links import Resolve
from recrawl.web.markup import xml
from recrawl.web.urls import path_of

MAX_TEXT = 1_000_000
MAX_ANCHOR = 300
MAX_MEDIA = 200

EXTENSIONS = {
    "audio": (
        "aac",
        "aif",
        "aiff",
        "flac",
        "m4a",
        "mid",
        "mp3",
        "oga",
        "ogg",
        "opus",
        "wav",
        "wma",
    ),
    "video": ("3gp", "avi", "flv", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "ogv", "webm", "wmv"),
}
_XML = re.compile(r"(application|text)/([\w.-]+\+)?xml")
_LAYOUT = turbohtml.PlainText(layout="strict", images=True, bullet="")
_UNSEEN = "iframe, noembed, noframes, svg, audio, video, select"


def is_plain_or_xml(media_type: str | None) -> bool:
    return media_type == "text/plain" or bool(_XML.fullmatch(media_type or ""))


def of_html(tree: turbohtml.Document, resolve: Resolve, links: list[str]) -> Content:
    """Extract a page's content, with an anchor text for each of `links`.

    This changes `tree`: it removes players, frames and other elements whose text is not seen.
    """
    media = {found.url: found for found in islice(_media(tree, resolve), MAX_MEDIA)}
    anchors = _anchors(tree, resolve)
    text = visible_text(tree.remove(_UNSEEN))
    return Content(
        text, [" | ".join(anchors.get(link, ()))[:MAX_ANCHOR] for link in links], [*media.values()]
    )


def visible_text(node: turbohtml.Document | turbohtml.Element) -> str:
    return _tidy(node.to_text(_LAYOUT), MAX_TEXT)


def of_plain_text(body: bytes, charset: str | None) -> Content:
    text, _ = webencodings.decode(body, webencodings.lookup(charset or "") or "utf-8")
    return Content(_tidy(text, MAX_TEXT))


def of_xml(body: bytes) -> Content:
    """Extract the text of an XML document, up to the point where it is broken or past a limit."""
    texts = _XmlTexts()
    with suppress(xml.Malformed, xml.OverLimit):
        parser = xml.Parser(texts)
        parser.feed(xml.decode(body))
        parser.close()
    return Content(_tidy(xml.restored("".join(texts)), MAX_TEXT))


class _XmlTexts(list[str]):
    def start(self, *_: object) -> None:
        self.append(" ")

    end = start
    text = list.append


def _anchors(tree: turbohtml.Document, resolve: Resolve) -> dict[str, list[str]]:
    """Map each link's target to the distinct texts of the anchors that lead to it."""
    texts: dict[str, list[str]] = {}
    room = MAX_TEXT
    for element in tree.iter_elements(("a", "area")):
        href = element.attr("href")
        if href is None or not isinstance(target := resolve(href), str):
            continue
        text = _tidy(element.to_text(_LAYOUT) or element.attr("alt") or "", MAX_ANCHOR)
        known = texts.setdefault(target, [])
        if text and text not in known and sum(map(len, known)) < MAX_ANCHOR:
            known.append(text)
            if (room := room - len(text)) < 0:
                break
    return texts


def _media(tree: turbohtml.Document, resolve: Resolve) -> Iterator[Media]:
    for element in tree.iter_elements(("audio", "video", "source", "embed", "object")):
        source = element.attr("data" if element.tag == "object" else "src")
        if not (source and isinstance(url := resolve(source), str)):
            continue
        player = element.closest("audio, video")
        if kind := player.tag if player else _kind(url, element.attr("type") or ""):
            labelled = player or element
            label = labelled.attr("title") or labelled.attr("aria-label") or ""
            yield Media(url, kind, _tidy(label, MAX_ANCHOR))


def _kind(url: str, media_type: str) -> str | None:
    extension = path_of(url).partition("?")[0].rpartition(".")[2].lower()
    kinds = (k for k, known in EXTENSIONS.items() if media_type.startswith(k) or extension in known)
    return next(kinds, None)


def _tidy(text: str, limit: int) -> str:
    return " ".join(text[: 4 * limit].split())[:limit]
