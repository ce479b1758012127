"""The rules of the web as functions of values: URLs, links, robots.txt and responses."""
