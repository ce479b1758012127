"""The part of the web that archive.sites names. Its prefixes match as those of sites.file do."""

import re
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from recrawl.errors import RecrawlError
from recrawl.sites.reading import prefix_column, prefix_of
from recrawl.storage.files import lines
from recrawl.web.urls import host_of, path_of

_FORMS = "An ending is written as .lu, and a table needs a column named prefix, url or domain."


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
        try:
            cells = _cells(Path(setting)) if setting.startswith("/") else [(1, setting)]
            entries = ((n, it) for n, cell in cells for it in re.findall(r'[^\s,;|"]+', cell))
            if not (prefixes := [prefix_of(entry, line) for line, entry in entries]):
                raise RecrawlError("it names no site.")
        except RecrawlError as error:
            raise RecrawlError(f"archive.sites, {setting[:200]}: {error} {_FORMS}") from None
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


def _cells(path: Path) -> list[tuple[int, str]]:
    with TemporaryDirectory() as scratch:
        column = prefix_column(path, Path(scratch))
    return column or [(n, it.partition("#")[0]) for n, it in enumerate(lines(path, "utf-8"), 1)]
