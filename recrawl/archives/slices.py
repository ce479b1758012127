"""The part of the web that archive.sites names. Its prefixes match as those of sites.file do."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.lists.entries import is_host_name
from recrawl.storage.files import lines
from recrawl.web.urls import host_of, path_of, site_url

_HEADING = re.compile(r"\s*(prefix|url|domain|host|website|tld)", re.IGNORECASE)


class Slice:
    def __init__(self, prefixes: Iterable[str]) -> None:
        """Each is a canonical URL."""
        self.prefixes = sorted(set(prefixes))
        self._folders: dict[str, set[str]] = {}
        for host, folder in map(_key, self.prefixes):
            self._folders.setdefault(host, set()).add(folder)

    @classmethod
    def named(cls, setting: str | None) -> "Slice | None":
        if not setting:
            return None
        cells = _cells(Path(setting)) if setting.startswith("/") else setting.split(",")
        if not (prefixes := [_prefix(entry) for cell in cells for entry in cell.split()]):
            raise RecrawlError(f"archive.sites is {setting}, which names no site.")
        return cls(prefixes)

    def has(self, url: str) -> bool:
        host, segments = _key(url)
        if segments.startswith(tuple(self._folders.get(host, ()))):
            return True
        above = (host[dot.end() :] for dot in re.finditer(r"\.", host))
        return any("/" in self._folders.get(name, ()) for name in above)


def _key(url: str) -> tuple[str, str]:
    """The two parts of `key_of_prefix` in sites/prefixes.sql. A test holds them alike."""
    path = re.sub("[?&]", "/", path_of(url).lower().replace("%40", "@"))
    return host_of(url).rstrip(".").removeprefix("www."), path.rstrip("/") + "/"


def _prefix(entry: str) -> str:
    url = site_url(re.sub(r"(?<=/)(\*|index\.\w+)$", "", entry))
    if not (isinstance(url, str) and is_host_name(host_of(url)) and "." in entry):
        raise RecrawlError(
            f"archive.sites has {entry[:80]!r}, which is no domain, prefix or ending such as .lu."
        )
    return url


def _cells(path: Path) -> Iterator[str]:
    """Under a header, only one column counts."""
    texts = [text for line in lines(path, "utf-8") if (text := line.partition("#")[0].strip())]
    first = "".join(texts[:1])
    rows = [*csv.reader(texts, delimiter=max(",;\t", key=first.count))]
    if "." in first or not rows:
        return (cell for row in rows for cell in row)
    column = next((n for n, name in enumerate(rows[0]) if _HEADING.match(name)), 0)
    return (cell for row in rows[1:] for cell in row[column : column + 1])
