"""This stands apart, since it is also needed where the extra `search` is not installed."""

from recrawl.errors import RecrawlError


class QueryError(RecrawlError):
    pass
