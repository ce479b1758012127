"""Searches the shards of an index in parallel, since tantivy gives a query only one core.

Each shard is a whole tantivy index with a share of the documents. The best hits of all are merged
by score. That is sound only because each shard gets a query of its own, which translation.py has
corrected for how rare the terms are in the whole index.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tantivy import DocAddress, Index, Query

from recrawl.search import fields


class Hit(NamedTuple):
    score: float
    shard: int
    address: DocAddress


class Shards:
    def __init__(self, folders: Iterable[Path], language: str = fields.EXACT) -> None:
        indexes = [fields.register(Index.open(str(folder)), language) for folder in folders]
        self.schema = indexes[0].schema
        self.searchers = [index.searcher() for index in indexes]

    def best(self, queries: list[Query], limit: int) -> tuple[int, list[Hit]]:
        """Run `queries[i]` on shard i, and return the number of all matches and the best hits."""

        def search(shard: int) -> tuple[int, list[Hit]]:
            found = self.searchers[shard].search(queries[shard], limit, weight_by_field="weight")
            hits = [Hit(score, shard, address) for score, address in found.hits]
            return found.count, hits  # type: ignore[attr-defined]

        with ThreadPoolExecutor() as threads:
            found = [*threads.map(search, range(len(queries)))]
        hits = sorted((hit for _, hits in found for hit in hits), key=lambda hit: -hit.score)
        return sum(count for count, _ in found), hits[:limit]
