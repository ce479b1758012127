"""What the indexes of Common Crawl and of a CDX server have in common."""

from collections.abc import Iterator
from typing import Any, Protocol

from msgspec import Struct

from recrawl.settings import CrawlSettings
from recrawl.web.urls import canonical

SITE = "*"
"""A *query* is a canonical URL. After this sign it is a prefix, as in archive.sites."""


class Entry(Struct, frozen=True, gc=False):
    """A capture as an index knows it."""

    url: str
    timestamp: str
    spelling: str = ""
    """As a replay wants it. Without one, and without a file, there is nothing to ask for."""
    status: str = ""
    mime: str = ""
    file: str = ""
    """It is empty if the capture must be replayed."""
    offset: int = 0
    length: int = 0

    @classmethod
    def of(cls, fields: dict[str, Any], file: str = "") -> "Entry":
        """One that can be of no use has no `url`."""

        def text(*names: str) -> str:
            return next((str(fields[it]) for it in names if fields.get(it, "-") != "-"), "")

        url = canonical(spelling := text("url", "original"))
        return cls(
            url if isinstance(url, str) and text("method") in ("", "GET") else "",
            text("timestamp")[:14],
            "" if file else spelling,
            text("status", "statuscode"),
            text("mime", "mimetype"),
            file,
            int(text("offset") or 0) if file else 0,
            int(text("length") or 0),
        )


class Index(Protocol):
    def ask(self, query: str, cursor: str) -> Iterator[tuple[list[Entry], str]]:
        """Pages of entries that may match. Each has the cursor for the rest, or "" at the end."""

    def fetch(self, entries: list[Entry]) -> Iterator[tuple[str, bytes]]:
        """For each entry, where its record is from, and that record."""


def gap_for(name: str, settings: CrawlSettings, *, is_query: bool = False) -> float:
    """The least seconds between requests. The Wayback Machine allows only 30 queries a minute."""
    if not name.startswith("cdx:"):
        return settings.ip_delay
    return max(settings.ip_delay, settings.delay * (2.5 if is_query else 1))
