"""Searches the shards of an index in parallel, since tantivy gives a query only one core.

Each shard is a whole tantivy index with a share of the documents. The best hits of all are merged
by score. That is sound only because each shard gets a query of its own, which translation.py has
corrected for how rare the terms are in the whole index.
"""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tantivy import DocAddress, Index, Query

from recrawl.search import fields


class Hit(NamedTuple):
    score: float
    shard: int
    address: DocAddress


class Shards:
    def __init__(self, folders: Iterable[Path], language: str = fields.EXACT) -> None:
        with ExitStack() as stack:
            paths = [stack.enter_context(_writable(folder)) for folder in folders]
            indexes = [fields.register(Index.open(str(path)), language) for path in paths]
            for index in indexes:
                index.config_reader("manual")  # An index never changes.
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


@contextmanager
def _writable(folder: Path) -> Iterator[Path]:
    """tantivy writes a lock file even to read, so a read-only index is opened through links."""
    files = list(folder.glob("*"))
    if all(os.access(path, os.W_OK) for path in (folder, *files)) or not files:
        yield folder
        return
    # A thread of tantivy's may write that file again while the folder is being removed.
    with TemporaryDirectory(prefix="recrawl-index-", ignore_cleanup_errors=True) as name:
        for file in files:
            if file.suffix != ".lock":
                Path(name, file.name).symlink_to(file)
        yield Path(name)
