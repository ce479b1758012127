"""Chooses the column of a table that holds the URLs, by its cells and by its name."""

from collections.abc import Callable, Sequence

from recrawl.errors import RecrawlError
from recrawl.lists.entries import is_doi, is_url, trimmed

SAMPLE = 1000
"""How many of a list's first lines or rows decide its layout and its column."""
MAX_COLUMNS = 1000
"""How many of its first columns are searched for URLs."""
_MAX_COMPARED = 30

# Usual names for the URL column. A name in the first group beats one in the second, and either
# beats a column of URLs with any other name.
_USUAL_NAMES = (
    {"url", "urls", "address", "uri", "loc", "page", "top pages", "page url", "adresse"},
    {"link", "domain", "host", "hostname", "origin", "site", "website"},
)
_REMEDY = "Pick one with --list-column NAME or NUMBER."


def url_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the columns in which at least half of the filled cells are URLs."""
    width = min(max(map(len, rows), default=0), MAX_COLUMNS)
    return [column for column in range(width) if _mostly(is_url, rows, column)]


def _mostly(test: Callable[[str], bool], rows: Sequence[Sequence[str]], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column].strip()]
    return bool(cells) and 2 * sum(map(test, cells)) >= len(cells)


def is_usual_name(name: str) -> bool:
    return any(_plain(name) in names for names in _USUAL_NAMES)


def find(names: Sequence[str], width: int, wanted: str) -> int | None:
    """Return the index of the column that `wanted` gives by name or by number from 1, if any."""
    plain = [_plain(name) for name in names]
    if _plain(wanted) in plain:
        return plain.index(_plain(wanted))
    return int(wanted) - 1 if wanted.isdecimal() and 1 <= int(wanted) <= width else None


def choose(names: Sequence[str], rows: Sequence[Sequence[str]], wanted: str | None) -> int:
    """Return the index of the URL column, or raise if none or several could be meant.

    `names` is empty if the table has no header. `wanted` is the user's --list-column.
    """
    plain = [_plain(name) for name in names]
    width = max([len(names), *map(len, rows)])
    if wanted is not None:
        if (place := find(names, width, wanted)) is not None:
            return place
        raise RecrawlError(f"it has no column {wanted!r}, only {listed(range(width), names)}.")
    found = url_columns(rows)[:_MAX_COMPARED]
    filled = [n for n in found if not any(_is_site_of(n, other, rows) for other in found)]
    # A table of citations often has a DOI beside each URL.
    filled = [n for n in filled if not _mostly(is_doi, rows, n)] or filled
    groups = [[n for n, name in enumerate(plain) if name in usual] for usual in _USUAL_NAMES]
    for candidates in (*([n for n in group if n in filled] for group in groups), filled, *groups):
        # Equal columns, such as a URL and a link to it, leave nothing to choose.
        if any(row[n : n + 1] != row[candidates[0] :][:1] for n in candidates[1:] for row in rows):
            raise RecrawlError(f"its URLs could be in {listed(candidates, names)}. {_REMEDY}")
        if candidates:
            return candidates[0]
    raise RecrawlError(f"no URLs are in {listed(range(width), names)}. {_REMEDY}")


def _is_site_of(column: int, other: int, rows: Sequence[Sequence[str]]) -> bool:
    """Whether `column` mostly just repeats the host or domain of the URLs in `other`."""
    pairs = [
        (trimmed(row[column]).lower().rstrip("/"), trimmed(row[other]).lower())
        for row in rows
        if len(row) > max(column, other)
    ]
    repeats = sum(
        site != url and "/".join(url.split("/")[: 3 if "//" in url else 1]).endswith(site)
        for site, url in pairs
        if site
    )
    return column != other and 2 * repeats > len(pairs)


def others(names: Sequence[str], width: int, column: int) -> dict[int, str]:
    """The names of the columns beside `column`, by their places. A name may be empty."""
    places = range(min(width, MAX_COLUMNS))
    return {n: trimmed(names[n]) if n < len(names) else "" for n in places if n != column}


def label(column: int, names: Sequence[str]) -> str:
    has_name = column < len(names) and trimmed(names[column])
    return f"column {trimmed(names[column])[:40]!r}" if has_name else f"column {column + 1}"


def listed(columns: Sequence[int], names: Sequence[str], between: str = " or ") -> str:
    return between.join(label(column, names) for column in columns[:12])


def _plain(name: str) -> str:
    return " ".join(trimmed(name).lstrip("#").lower().replace("_", " ").split())
