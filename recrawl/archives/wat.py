"""Reads the entries of a WAT file, each of which describes a record of another archive in JSON.

An entry has the record's headers and its page's links, but no body. From those it is turned back
into a record whose page has nothing else, so that the usual code finds the links.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import webencodings
from msgspec.structs import replace

from recrawl.archives.records import Record
from recrawl.schemas.tables import Page

SIZE = "wat-entity-length"
"""The header that holds the length of the body that the entry leaves out."""

# As in the page, frames count only if no content comes before them, and then nothing else does.
_LINKS = {
    "A@/href": "<a href={} rel={}>x</a>",
    "AREA@/href": "<area href={} rel={}>",
    "FRAME@/src": "<frameset><frame src={} rel={}>",
    "IFRAME@/src": "<iframe src={} rel={}></iframe>",
}
_ARC_NAMES = {"Target-URI": "warc-target-uri", "Date": "warc-date", "IP-Address": "warc-ip-address"}
_ENVELOPE = re.compile(rb'"Envelope"')
_OF_THE_BODY = ("content-encoding", "content-length", "transfer-encoding")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
# Common Crawl has decoded character references since August 2019, and other writers may have. Of
# their texts, we decode only the references that end in a semicolon, which spares `&reg_id=5`.
_DECODED_FILES = ("CC-MAIN-201908", "CC-MAIN-3")
_ANY_AMPERSAND, _BARE_AMPERSAND = re.compile("&"), re.compile(r"&(?!#?[0-9A-Za-z]+;)")


def is_entry(record: Record) -> bool:
    return (
        record.headers.get("warc-type") == "metadata"
        and record.headers.get("content-type", "").startswith("application/json")
        and _ENVELOPE.search(record.block) is not None
    )


def described(entry: Record) -> Record | None:
    try:
        whole = json.loads(str(entry.block, errors="replace"), strict=False)
        envelope, file = whole["Envelope"], whole.get("Container", {}).get("Filename", "")
        payload = envelope.get("Payload-Metadata", {})
        headers, block = _headers(envelope), b""
        if request := payload.get("HTTP-Request-Metadata"):
            fields = (f"\n{name}: {value}" for name, value in _pairs(request.get("Headers", {})))
            block = _encoded(f"{request['Request-Message']['Method']} {''.join(fields)}")
        elif response := payload.get("HTTP-Response-Metadata"):
            is_decoded = _DECODED_FILES[0] <= file < _DECODED_FILES[1]
            block = _head(response) + _outline(response, is_decoded)
            if headers.get("warc-type") == "response" and "Entity-Digest" in response:
                headers.setdefault("warc-payload-digest", _line(response["Entity-Digest"]))
            headers[SIZE] = str(response.get("Entity-Length", ""))
        elif headers.get("warc-type") in ("response", "resource"):
            headers["warc-type"] = "metadata"  # It says nothing of an answer.
        return replace(entry, headers=headers, block=memoryview(block))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def without_body(page: Page) -> None:
    """Takes from the row what it has learnt from the outline, as if that had been the page."""
    page.fingerprint = page.size = page.spaces = page.word_sum = page.content_links = None
    page.text_sketch = None
    page.excerpt = page.content = None
    page.sketch = []


def _headers(envelope: dict[str, Any]) -> dict[str, str]:
    if arc := envelope.get("ARC-Header-Metadata"):
        named = {_ARC_NAMES[name]: value for name, value in _pairs(arc) if name in _ARC_NAMES}
        return named | {"warc-type": "response"}
    return {name.lower(): value for name, value in _pairs(envelope["WARC-Header-Metadata"])}


def _pairs(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A repeated header has a list of values."""
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            yield name, _line(value)


def _line(value: object) -> str:
    return " ".join(_encoded(str(value)).decode().splitlines())


def _head(response: dict[str, Any]) -> bytes:
    lines = [f"HTTP/1.1 {int(response['Response-Message']['Status'])}"]
    for name, value in _pairs(response.get("Headers", {})):
        if name.lower() not in _OF_THE_BODY and name.isprintable():
            lines.append(f"{name}: {value}")
    return _encoded("\r\n".join([*lines, "", ""]))


def _outline(response: dict[str, Any], is_decoded: bool) -> bytes:
    if (html := response.get("HTML-Metadata")) is None:
        return b""
    head, ampersand = html.get("Head", {}), _ANY_AMPERSAND if is_decoded else _BARE_AMPERSAND

    def escaped(text: str) -> str:
        text = ampersand.sub("&amp;", text) if "&" in text else text
        return text.replace('"', "&quot;").replace("<", "&lt;")

    def filled(tag: str, fields: dict[str, str], *names: str) -> str:
        return tag.format(*[f'"{escaped(fields.get(name) or "")}"' for name in names])

    tags = [f"<title>{escaped(head['Title'])}</title>"] if "Title" in head else []
    if head.get("Base") is not None:
        tags.append(filled("<base href={}>", head, "Base"))
    for meta in head.get("Metas", ()):
        tag = "<meta name={} http-equiv={} content={}>"
        tags.append(filled(tag, meta, "name", "http-equiv", "content"))
    for link in head.get("Link", ()):
        if link.get("url") is not None:
            tags.append(filled("<link href={} rel={}>", link, "url", "rel"))
    for link in html.get("Links", ()):
        if link.get("path") in _LINKS and link.get("url") is not None:
            tags.append(filled(_LINKS[link["path"]], link, "url", "rel"))
    if charset := _legacy_charset(response, head):  # The queries of its links are in that one.
        return f"<html><meta charset={charset}>{''.join(tags)}".encode("ascii", "xmlcharrefreplace")
    return codecs.BOM_UTF8 + _encoded(f"<html>{''.join(tags)}")


def _legacy_charset(response: dict[str, Any], head: dict[str, Any]) -> str | None:
    """The charset that the page declares, unless that is one of Unicode."""
    fields = [*response.get("Headers", {}).items()]
    for meta in head.get("Metas", ()):
        fields.append((meta.get("http-equiv") or "", meta.get("content")))
        fields.append(("content-type", f"charset={meta.get('charset', '')}"))
    types = ",".join(str(value) for name, value in fields if name.lower() == "content-type")
    for encoding in filter(None, map(webencodings.lookup, _CHARSET.findall(types))):
        return None if encoding.name.startswith(("utf", "replacement")) else str(encoding.name)
    return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can spell half of a surrogate pair.
