"""Finds which URLs are one page, and which are false pages. docs/pages.md has the rules."""
