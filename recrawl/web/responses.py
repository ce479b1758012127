"""An HTTP response as a value, and what its status and headers mean."""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import lru_cache

import ada_url
from msgspec import Struct

from recrawl.web import challenges, compression
from recrawl.web.links import escape_bytes
from recrawl.web.markup.content import is_plain_or_xml
from recrawl.web.outcomes import Detail
from recrawl.web.urls import canonical, origin_of, path_of

BUSY = (429, 502, 503, 504, 508)
"""The statuses of a server that has too much to do. They say nothing about the page."""
_REDIRECTS = frozenset([301, 302, 303, 307, 308])
_LONGEST_WAIT = 1e9
_HTML_TYPES = frozenset(["text/html", "application/xhtml+xml"])
# The next two are from the MIME Sniffing Standard, sections 7 and 7.1.
_UNKNOWN_TYPES = frozenset([None, "unknown/unknown", "application/unknown"])
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|(?:!doctype html|html|head|script|iframe|h1|div|font|table|a"
    rb"|style|title|b|body|br|p)[\s>])",
    re.IGNORECASE,
)
_MEDIA_TYPE = re.compile(r"(?:^|,) ?([\w.+-]{1,127}/[\w.+-]{1,127})", re.ASCII)
_COMPRESSION = re.compile(r"zip|deflate|br|zstd|compress", re.IGNORECASE)
_BLOCK = re.compile(  # The servers of the 1990s may name no version.
    r"\s*+(?i:HTTP)(?:/\S*+|(?= ))(?:[^\n]*?[ \t]([0-9]{3}))?.*+\n((?>(?:(?!\r?\n).++\n)*))\r?\n"
)
_FOLD = re.compile(r"\r?\n[ \t]+")
# The values of these headers are joined if they are repeated. Of any other, the last one counts.
_JOINED_BY = {"content-encoding": ",", "content-type": ",", "link": ",", "x-robots-tag": "\n"}
_QUOTED = r'"(?>(?:[^"\\]++|\\.)*)"?'
_LINK = re.compile(rf'<([^<>]*+)>((?>(?:{_QUOTED}|[^<"]++)*))')
_PARAMETER = re.compile(rf";\s*+([\w*-]++)\s*+=\s*+({_QUOTED}|[^;,]*+)")
_FILE_TAG = re.compile(r'(?:W/)?"([0-9a-f]+)-([0-9a-f]+)(?:-gzip)?"')
_TAG_OF_ENCODING = re.compile(r'-(?:gzip|br|deflate|zstd)"$')
_MAX_AGE = re.compile(r'max-age\s*=\s*"?0*[1-9]', re.IGNORECASE)
_CHARSET = re.compile(r""";\s*charset=["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)


class Response(Struct):
    status: int | None = None
    headers: dict[str, str] = {}
    """The names are in lower case. Each character of a value is one byte, as in Latin-1."""
    body: bytes = b""
    error: Detail | None = None
    """Why the transfer ended early, or never began."""
    size: int = 0
    """The bytes of the body as it was sent, before any decompression."""
    seconds: float = 0.0
    address: str | None = None
    cookies: list[str] = []
    """The cookies in the jar after this response, if the request had a jar."""
    head: str = ""
    """The status line and the headers, as they came."""
    media_type: str | None = None
    charset: str | None = None
    """This and `media_type` come from Content-Type, and are stored because they are read often."""
    record: tuple[str, int, int] | None = None
    """The WARC file, offset and length at which it is archived."""
    has_connected: bool = True
    certificates: tuple[bytes, ...] = ()
    """Those that the server showed, in PEM, if they led to no trusted authority."""

    def __post_init__(self) -> None:
        if "content-type" in self.headers:
            self.media_type, self.charset = _content_type(self.headers["content-type"])

    def read_head(self, head: bytes | bytearray) -> int:
        """Take the status and headers from the first complete block with a status of 200 or more.

        Interim (1xx) responses may come before that block, and trailers after it. Returns where it
        ends, or 0 if there is none.
        """
        text, position = head.decode("latin-1"), 0
        while block := _BLOCK.match(text, position):
            position = block.end()
            if (status := int(block[1] or 0)) >= 200:
                self.status, self.headers, self.head = status, _fields(block[2]), block[0]
                self.__post_init__()
                return position
        return 0

    @property
    def succeeded(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def is_redirect(self) -> bool:
        return self.status in _REDIRECTS

    @property
    def is_challenge(self) -> bool:
        """Whether a bot filter has answered. A success shows that in its body only once parsed."""
        if challenges.is_in_headers(self.headers):
            return True
        return not self.succeeded and challenges.is_in_body(self.body, is_error=True)

    @property
    def has_hsts(self) -> bool:
        """Whether the host wants https alone, for any time at all (RFC 6797, 6.1)."""
        value = self.headers.get("strict-transport-security")
        return value is not None and _MAX_AGE.search(value) is not None

    @property
    def length(self) -> int | None:
        value = self.headers.get("content-length", "")
        return int(value) if value.isdecimal() and len(value) <= 18 else None

    @property
    def may_be_html(self) -> bool:
        """Whether the headers leave it possible that the body is HTML."""
        return self.media_type in _HTML_TYPES or self.media_type in _UNKNOWN_TYPES

    @property
    def is_html(self) -> bool:
        if self.media_type in _UNKNOWN_TYPES:
            return _HTML_START.match(self.body) is not None
        return self.media_type in _HTML_TYPES

    @property
    def is_static_file(self) -> bool:
        """Whether the ETag is one that nginx or Apache makes of a file's size and date."""
        tag = _FILE_TAG.fullmatch(self.headers.get("etag", ""))
        return tag is not None and f"{len(self.body):x}" in tag.groups()

    @property
    def is_still_encoded(self) -> bool:
        """Whether a body that was fetched without decoding is compressed, as its header claims."""
        label = self.headers.get("content-encoding", "")
        return bool(_COMPRESSION.search(label)) and compression.is_binary(self.body)

    def header_as_url_text(self, name: str) -> str:
        value = self.headers.get(name, "")
        return value if value.isascii() else escape_bytes(value.encode("latin-1"))

    def location(self, url: str) -> str | None:
        """Return where a redirect from `url` leads, if that is an http or https URL."""
        text = self.header_as_url_text("location")
        return _web_url(text, url) if text else None

    def own_spelling(self, url: str) -> str | None:
        """If it redirects `url` to itself, return that URL with the server's own escapes."""
        if self.location(url) != url:
            return None
        spelt = ada_url.join_url(url, self.header_as_url_text("location")).partition("#")[0]
        return origin_of(url) + path_of(spelt)

    def canonical_link(self, url: str) -> str | None:
        """Return the URL that a Link header names as canonical (RFC 6596 and 8288)."""
        for target, rest in _LINK.findall(self.header_as_url_text("link")):
            # The first of a repeated parameter counts, and an anchor may name another page.
            given = {key.lower(): text.strip('"') for key, text in _PARAMETER.findall(rest)[::-1]}
            is_about_page = _web_url(given.get("anchor", ""), url) == url
            if is_about_page and "canonical" in given.get("rel", "").lower().split():
                return _web_url(target, url)
        return None

    def retry_after(self, now: float) -> float:
        """Return the seconds for which the server asks us to wait (RFC 9110, 10.2.3).

        A date is measured from the server's own, so that neither clock need be right.
        """
        value = self.headers.get("retry-after")
        if not value or not (self.status in (429, 503) or self.is_redirect):
            return 0.0
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
            return min(float(value), _LONGEST_WAIT)
        until, date = _timestamp(value), _timestamp(self.headers.get("date", ""))
        return min(max(0.0, until - (date or now)), _LONGEST_WAIT) if until else 0.0


def if_none_match(etag: str) -> str:
    """Apache adds the encoding to an ETag, but compares what it is sent with the tag without it."""
    plain = _TAG_OF_ENCODING.sub('"', etag)
    return etag if plain == etag else f"{etag}, {plain}"


def _timestamp(text: str) -> float | None:
    try:
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _web_url(reference: str, base: str) -> str | None:
    target = canonical(reference, base)
    return target if isinstance(target, str) else None


def _fields(lines: str) -> dict[str, str]:
    if "\n " in lines or "\n\t" in lines:
        lines = _FOLD.sub(" ", lines)
    fields: dict[str, str] = {}
    for line in lines.split("\n")[:-1]:
        name, _, value = line.partition(":")
        name, value = name.strip().lower(), value.strip(" \t\r")
        if name in fields and name in _JOINED_BY:
            value = fields[name] + _JOINED_BY[name] + value
        fields[name] = value
    return fields


@lru_cache(maxsize=64)
def _content_type(value: str) -> tuple[str | None, str | None]:
    """Return the media type and the charset of a Content-Type header.

    Of several types, the last valid one counts (Fetch Standard, "extract a MIME type").
    """
    types, charset = _MEDIA_TYPE.findall(value), _CHARSET.search(value)
    return types[-1].lower() if types else None, charset[1] if charset else None


def judge_page(url: str, response: Response) -> Detail:
    status = response.status
    if status is None:
        return response.error or Detail.BAD_RESPONSE
    if response.is_challenge:
        return Detail.BOT_CHALLENGE
    if response.succeeded:
        return _judge_body(response)
    if response.is_redirect:
        return Detail.HTTP_REDIRECT if response.location(url) else Detail.BAD_REDIRECT
    if status in (404, 410):
        return Detail.NOT_FOUND
    if status == 429:
        return Detail.RATE_LIMITED
    if status == 408 or 500 <= status < 600:
        return Detail.SERVER_ERROR
    return Detail.HTTP_ERROR


def _judge_body(response: Response) -> Detail:
    error = response.error
    if error and error.temporary and is_plain_or_xml(response.media_type):
        return Detail.TRUNCATED
    if not response.may_be_html or (response.body and not response.is_html):
        return Detail.NOT_HTML
    if error is None:
        return Detail.HTML if response.is_html else Detail.NOT_HTML
    if error is Detail.SIZE_LIMIT or (error is Detail.BAD_ENCODING and not response.body):
        return error
    return Detail.TRUNCATED


def judge_robots(response: Response) -> Detail | None:
    """Return why a response gives no verdict on robots.txt, if it gives none (RFC 9309, 2.3.1)."""
    status = response.status
    if status is None:
        return response.error or Detail.BAD_RESPONSE
    # A 403 for robots.txt allows everything, and the pages themselves may have no challenge.
    if response.is_challenge and status != 403:
        return Detail.BOT_CHALLENGE
    if status in (408, 429) or status >= 500:
        return Detail.ROBOTS_UNREACHABLE
    if response.succeeded and response.error not in (None, Detail.SIZE_LIMIT):
        return Detail.ROBOTS_UNREACHABLE
    return None
