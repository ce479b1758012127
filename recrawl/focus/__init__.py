"""Scores pages by how well they fit a topic."""

from recrawl.focus.page_text import PageText

__all__ = ["PageText"]
