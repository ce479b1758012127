"""From a list of page URLs to the link network between them."""

from recrawl.errors import NetworkFileError, RecrawlError
from recrawl.graph.network import Network

__all__ = ["Network", "NetworkFileError", "RecrawlError"]
