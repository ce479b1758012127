"""How common terms are in all the shards together."""

import math
from collections import Counter
from functools import cache, partial

from tantivy import Searcher


class Vocabulary:
    """Caches term counts for one query, whose translations all ask for the same ones."""

    def __init__(self, shards: list[Searcher]) -> None:
        self._sizes = [shard.num_docs for shard in shards]
        self._counts = cache(lambda name, term: [shard.doc_freq(name, term) for shard in shards])
        self.commonest = cache(partial(_commonest, shards))

    def having(self, name: str, term: str) -> int:
        """Count the documents that have the term in the field `name`."""
        return sum(self._counts(name, term))

    def is_most(self, documents: int) -> bool:
        return 2 * documents > sum(self._sizes)

    def rarity(self, name: str, terms: list[str], shard: int | None = None) -> float:
        """Sum the terms' inverse document frequencies as tantivy does, in one shard or in all."""
        among = slice(None) if shard is None else slice(shard, shard + 1)
        documents = sum(self._sizes[among])
        counts = (sum(self._counts(name, term)[among]) for term in terms)
        return sum(math.log1p((documents - n + 0.5) / (n + 0.5)) for n in counts)


def _commonest(
    shards: list[Searcher], name: str, beginning: str, limit: int
) -> list[tuple[str, int]]:
    """Return the commonest terms with that beginning, each with its number of documents.

    If fewer than `limit` are returned, no other term has that beginning.
    """
    counts = Counter[str]()
    for shard in shards:
        counts.update(dict(shard.terms_with_prefix(name, beginning, limit=limit)))
    return sorted(counts.items(), key=lambda found: (-found[1], found[0]))[:limit]
