"""From a list of page URLs to the link network between them."""

from typing import TYPE_CHECKING

from recrawl.errors import NetworkFileError, RecrawlError, TryAgain
from recrawl.extras import on_demand

if TYPE_CHECKING:
    from recrawl.api import build, sql
    from recrawl.graph.network import Network
    from recrawl.web.markup.html_page import HtmlPage

__all__ = ["HtmlPage", "Network", "NetworkFileError", "RecrawlError", "TryAgain", "build", "sql"]

# NumPy would triple the start-up time of the processes that never need it.
__getattr__ = on_demand(
    __name__,
    HtmlPage="recrawl.web.markup.html_page",
    Network="recrawl.graph.network",
    build="recrawl.api",
    sql="recrawl.api",
)
