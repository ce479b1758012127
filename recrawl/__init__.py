"""From a list of page URLs to the link network between them."""

from typing import TYPE_CHECKING, Any

from recrawl.errors import NetworkFileError, RecrawlError

if TYPE_CHECKING:
    from recrawl.graph.network import Network

__all__ = ["Network", "NetworkFileError", "RecrawlError"]


def __getattr__(name: str) -> Any:
    # On demand, as NumPy would triple the start-up time of processes that never need it.
    if name != "Network":
        raise AttributeError(f"module 'recrawl' has no attribute {name!r}")
    from recrawl.graph.network import Network

    return Network
