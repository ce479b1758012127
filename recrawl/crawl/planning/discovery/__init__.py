"""Grows the crawl beyond its list, by following links and reading sitemaps."""
