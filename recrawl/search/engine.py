"""Answers queries from a workdir's index."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from tantivy import Document, Occur, Query, Searcher, SnippetGenerator

from recrawl.errors import RecrawlError
from recrawl.search import catalog, fields, syntax
from recrawl.search.catalog import Catalog, Shown
from recrawl.search.fields import EXACT
from recrawl.search.shards import Hit, Shards
from recrawl.search.syntax import QueryError
from recrawl.search.thesaurus import Thesaurus
from recrawl.search.translation import translate
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

MAX_RESULTS = 10_000

_SNIPPET = 200
_SCANNED = 30_000  # Characters of a text in which the snippet is sought first.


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
        self._workdir, folders = workdir, self.catalog.folders(workdir)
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
        with self._explained():
            return Answer(total, [self._result(hit, sought) for hit in hits[offset:]], is_loose)

    def best_nodes(self, text: str, limit: int) -> list[int]:
        if limit > MAX_RESULTS:
            raise QueryError(f"A topic has at most {MAX_RESULTS:,} roots.")
        query = syntax.All([syntax.parse(text), syntax.Filter("type", "page")])
        return [
            int(node or 0)
            for _, shard, address in self._find(query, limit)[1]
            for node in self._shards.searchers[shard].fast_field_values("node", [address])
        ]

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
            _no_index(self._workdir, f"a damaged index ({error})")

    def _result(self, hit: Hit, sought: list[str]) -> Result:
        document = self._shards.searchers[hit.shard].doc(hit.address)
        shown = msgspec.json.decode(document["shown"][0], type=Shown)
        text, languages = fields.BETWEEN.join(document["text"]), self.catalog.languages
        language = next((name for name in languages if name == shown.language), languages[0])
        marker = self._markers[language].searchers[hit.shard]
        snippet, highlights = self._snippet(marker, text[:_SCANNED], language, sought)
        if not highlights and len(text) > _SCANNED:
            snippet, highlights = self._snippet(marker, text, language, sought)
        values = msgspec.structs.asdict(shown)
        return Result(**values, score=hit.score, snippet=snippet, highlights=highlights)

    def _snippet(
        self, marker: Searcher, text: str, language: str, sought: list[str]
    ) -> tuple[str, list[tuple[int, int]]]:
        words = {word for word in sought if not word.endswith("*")}
        if starts := tuple(fields.exact(word[:-1] for word in {*sought} - words)):
            pairs = zip(fields.words(text), fields.analyzer(EXACT).analyze(text), strict=False)
            words.update(word for word, term in pairs if term.startswith(starts))
        stems = {stem for word in words if (stem := fields.stem(word, language))}
        name, terms = (fields.stemmed("text"), stems) if stems else ("text", {*fields.exact(words)})
        schema = self._shards.schema
        query = Query.boolean_query(
            [(Occur.Should, Query.term_query(schema, name, term)) for term in terms]
        )
        generator = SnippetGenerator.create(marker, query, schema, name)
        generator.set_max_num_chars(_SNIPPET)
        found = generator.snippet_from_doc(Document(**{name: text}))
        if not (raw := found.fragment().encode()):
            return text[:_SNIPPET], []
        spans = [
            (len(raw[: s.start].decode()), len(raw[: s.end].decode())) for s in found.highlighted()
        ]
        return raw.decode(), spans


def _stored_thesaurus(run: Run) -> str | None:
    path = run.settings.search.thesaurus
    if path and not Path(path).exists():
        raise RecrawlError(
            f"search.thesaurus names {path}, which is gone. "
            "Give BuildIndex --search-thesaurus its new path, or none."
        )
    return path


def _no_index(workdir: Workdir, what: str = "no index of its network") -> Catalog:
    raise RecrawlError(
        f"{workdir.root} has {what}. Build it: "
        f"luigi --module pipeline BuildIndex --workdir {workdir.root}"
    )
