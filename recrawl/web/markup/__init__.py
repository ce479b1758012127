"""Reads HTML and XML, and sums up a page's text."""
