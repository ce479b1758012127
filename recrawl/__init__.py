"""From a list of page URLs to the link network between them."""

from typing import TYPE_CHECKING

from recrawl.errors import NetworkFileError, RecrawlError
from recrawl.extras import on_demand

if TYPE_CHECKING:
    from recrawl.graph.network import Network

__all__ = ["Network", "NetworkFileError", "RecrawlError"]

# NumPy would triple the start-up time of the processes that never need it.
__getattr__ = on_demand(__name__, Network="recrawl.graph.network")
