"""The part of a page that a scorer sees."""

from typing import NamedTuple


class PageText(NamedTuple):
    """What a scorer is given. It returns a number from 0 to 1, and 0.5 or more means on topic."""

    url: str
    title: str
    text: str
