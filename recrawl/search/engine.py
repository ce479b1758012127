"""Answers queries from a workdir's index."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from tantivy import Document, FieldType, Query

from recrawl.errors import QueryError, RecrawlError
from recrawl.search import catalog, fields, syntax
from recrawl.search.catalog import Catalog, Shown
from recrawl.search.shards import Hit, Shards
from recrawl.search.snippets import Snippets
from recrawl.search.thesaurus import Thesaurus
from recrawl.search.translation import translate
from recrawl.storage import Run, Workdir

MAX_RESULTS = 10_000

_SIMILAR_URLS = 100


class Result(Shown, kw_only=True):
    score: float
    snippet: str
    highlights: list[tuple[int, int]]
    """The start and end of each match in the snippet, in characters."""

    def pieces(self) -> list[tuple[str, bool]]:
        """The snippet, cut into what matches and what does not."""
        cuts = [0, *(cut for span in self.highlights for cut in span), len(self.snippet)]
        return [(self.snippet[cuts[n] : cuts[n + 1]], n % 2 == 1) for n in range(len(cuts) - 1)]


class Answer(NamedTuple):
    total: int
    results: list[Result]
    is_loose: bool = False
    """Whether no page has all the words, so that these have only some."""


class Engine:
    def __init__(self, workdir: Workdir, thesaurus: str | Path | None = None) -> None:
        run = Run.load(workdir)
        catalog.require_text(run)
        self.catalog = Catalog.of(workdir) or _no_index(workdir)
        self.workdir, folders = workdir, self.catalog.folders(workdir)
        with self._explained():
            self._shards = Shards(folders)
            self._markers = {name: Shards(folders, name) for name in self.catalog.languages}
        thesaurus = thesaurus or _stored_thesaurus(run)
        self._thesaurus = Thesaurus(Path(thesaurus)) if thesaurus else None

    def search(self, text: str, limit: int = 10, offset: int = 0) -> Answer:
        """Ranks the matches by BM25, weighted by PageRank."""
        if limit < 1 or offset < 0 or limit + offset > MAX_RESULTS:
            raise QueryError(f"Results are numbered from 1 to {MAX_RESULTS:,}.")
        query = syntax.parse(text)
        total, hits, sought = self._find(query, offset + limit)
        is_loose = False
        if not total and isinstance(query, syntax.All) and syntax.is_plain(text):
            total, hits, sought = self._find(self._loosened(query), offset + limit)
            is_loose = total > 0
        snippets = Snippets(query, sought, self._shards.schema)
        with self._explained():
            return Answer(total, [self._result(hit, snippets) for hit in hits[offset:]], is_loose)

    def best_nodes(self, text: str, limit: int) -> list[int]:
        if limit > MAX_RESULTS:
            raise QueryError(f"A topic has at most {MAX_RESULTS:,} roots.")
        query = syntax.All([syntax.parse(text), syntax.Filter("type", "page")])
        return [
            int(node or 0)
            for _, shard, address in self._find(query, limit)[1]
            for node in self._shards.searchers[shard].fast_field_values("node", [address])
        ]

    def matches_any(self, query: syntax.Query) -> bool:
        return self._find(query, 1)[0] > 0

    def has_node(self, node: int) -> bool:
        schema = self._shards.schema
        query = Query.range_query(schema, "node", FieldType.Integer, node, node)
        pages = query.and_must_match(Query.term_query(schema, "type", "page", "basic"))
        with self._explained():
            return self._shards.best([pages] * self.catalog.shards, 1)[0] > 0

    def standing_for(self, url: str) -> str | None:
        """Return the URL of the result that is this URL, or has it as a duplicate."""
        words = fields.words(unquote(url.partition("//")[2]))
        for _, shard, address in (
            self._find(syntax.Phrase(words, "url"), _SIMILAR_URLS)[1] if words else ()
        ):
            with self._explained():
                shown = _shown(self._shards.searchers[shard].doc(address))
            if url in (shown.url, *shown.duplicates):
                return shown.url
        return None

    def _loosened(self, query: syntax.All) -> syntax.Query:
        def is_telling(part: syntax.Query) -> bool:
            if not isinstance(part, syntax.Word):
                return True
            return all(fields.stem(part.word, name) for name in self.catalog.languages)

        return syntax.Either([*filter(is_telling, query.parts)])

    def _find(self, query: syntax.Query, limit: int) -> tuple[int, list[Hit], list[str]]:
        languages = self.catalog.languages
        with self._explained():
            queries, sought = translate(query, self._shards, languages, self._thesaurus)
            return *self._shards.best(queries, limit), sought

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Whatever goes wrong in tantivy is a ValueError."""
        try:
            yield
        except ValueError as error:
            if "max expansions" in str(error):
                raise QueryError(
                    "Too many words begin that way for a * in a phrase. Put more letters before it."
                ) from None
            _no_index(self.workdir, f"a damaged index ({error})")

    def _result(self, hit: Hit, snippets: Snippets) -> Result:
        document = self._shards.searchers[hit.shard].doc(hit.address)
        shown, languages = _shown(document), self.catalog.languages
        language = next((name for name in languages if name == shown.language), languages[0])
        marker = self._markers[language].searchers[hit.shard]
        snippet, highlights = snippets.of(fields.BETWEEN.join(document["text"]), language, marker)
        values = msgspec.structs.asdict(shown)
        return Result(**values, score=hit.score, snippet=snippet, highlights=highlights)


def _shown(document: Document) -> Shown:
    return msgspec.json.decode(document["shown"][0], type=Shown)


def _stored_thesaurus(run: Run) -> str | None:
    path = run.settings.search.thesaurus
    if path and not Path(path).exists():
        raise RecrawlError(
            f"search.thesaurus names {path}, which is gone. "
            "Give `recrawl index --search-thesaurus` its new path, or none."
        )
    return path


def _no_index(workdir: Workdir, what: str = "no index of its network") -> Catalog:
    raise RecrawlError(
        f"{workdir.root} has {what}. Build it: recrawl index --workdir {workdir.root}"
    )
