"""Turns the lists of signs.toml, and of a user's file like it, into patterns for the SQL."""

import re
import tomllib
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.storage import database, files

BUNDLED = Path(__file__).with_name("signs.toml")


def patterns(further: str | None) -> dict[str, str]:
    """For each list, a regular expression that matches any of its entries."""
    lists = _read(BUNDLED)
    for name, entries in _read(Path(further)).items() if further else ():
        if name not in lists:
            raise RecrawlError(f"{further} has {name!r}, but may have only {', '.join(lists)}.")
        lists[name] += entries
    found = {name: f"(?i:{'|'.join(map(_pattern, entries))})" for name, entries in lists.items()}
    for name, pattern in found.items() if further else ():
        if error := database.regex_error(pattern):
            raise RecrawlError(f"The list {name} in {further} cannot be used: {error[:80]}.")
    return found


def _read(path: Path) -> dict[str, list[str]]:
    if not path.is_file():
        raise RecrawlError(f"{path} does not exist. Restore it, or pass --network-signs none.")
    try:
        lists = tomllib.loads("\n".join(files.lines(path, "utf-8")))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise RecrawlError(f"{path} is not TOML: {error}.") from None
    for name, entries in lists.items():
        if not (isinstance(entries, list) and all(map(_is_entry, entries))):
            raise RecrawlError(f'{name} in {path} must be a list of words, such as ["one", "two"].')
    return lists


def _is_entry(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and any(map(str.isalnum, value))


def _pattern(entry: str) -> str:
    pattern = "[ _-]?".join(map(re.escape, entry.split()))
    return pattern.replace(r"\*", r"\w*").replace("'", "['\u2019]")
