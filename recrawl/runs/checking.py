"""Checks of settings that their syntax cannot make. They come before a run is recorded."""

from typing import Any

from recrawl.errors import RecrawlError
from recrawl.extras import user_function
from recrawl.identity import signs
from recrawl.runs import user_code
from recrawl.settings import Settings
from recrawl.storage import database

_PATTERNS = ("crawl.include_urls", "crawl.exclude_urls", "network.include", "network.exclude")


def patterns(chosen: Settings) -> None:
    for key in _PATTERNS:
        if (pattern := chosen[key]) and (error := database.regex_error(pattern)):
            raise RecrawlError(f"{key} is {pattern!r}, and no regular expression: {error}.")
    signs.patterns(chosen.network.signs)


def functions(given: dict[str, Any]) -> None:
    for key in user_code.KEYS:
        if path := given.get(key):
            user_function(key, path)
