"""An index from URLs to the rows of the stored tables, so that finding one reads no whole table.

It is only a cache. A table's index is a few *segments*, each of which covers some of its parts.
Parts that no segment covers are read whole.
"""

from recrawl.storage.lookup.index import Index, hashes
from recrawl.storage.lookup.segments import KEYS
from recrawl.storage.lookup.upkeep import discard_damaged, update

__all__ = ["KEYS", "Index", "discard_damaged", "hashes", "update"]
