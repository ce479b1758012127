"""Scores pages by how well they fit a topic."""

from typing import NamedTuple


class PageText(NamedTuple):
    """What a scorer is given. It returns a number from 0 to 1, and 0.5 or more means on topic."""

    url: str
    title: str
    text: str
