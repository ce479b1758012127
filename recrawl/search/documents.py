"""Turns a crawl's pages and media into tantivy's documents."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import starmap
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np
from numpy.typing import NDArray
from tantivy import Document

from recrawl.search import fields
from recrawl.search.catalog import Catalog, Shown
from recrawl.search.languages import Detector
from recrawl.storage import database, scripts
from recrawl.terminal import log
from recrawl.web.markup.content import EXTENSIONS
from recrawl.web.urls import path_of

_LINK_WEIGHT = 0.1
_PROGRESS = 100_000
_SOME_TEXTS = "SELECT '', text FROM texts LIMIT 200"


class _Row(NamedTuple):
    type: str
    url: str
    node: int | None
    pagerank: float
    copies: int
    duplicates: list[str]
    hosts: str
    title: str
    text: str
    anchor: str
    modified: int | None
    referrers: list[str]


class Documents:
    """Yields the documents of each shard, and counts them for the index's catalog."""

    def __init__(
        self, db: database.Connection, pageranks: NDArray[np.float64], languages: list[str]
    ) -> None:
        self._db, self._languages, self._detector = db, languages, Detector(languages)
        self._spoken = np.zeros(len(pageranks), "S3")
        self._pages, self._left_out, self._media = Counter[str](), Counter[str](), Counter[str]()
        self._copies = self._named_copies = 0
        database.define_view(db, "scores", {"id": np.arange(len(pageranks)), "pagerank": pageranks})
        hint = rf"(?i)\.({'|'.join(name for names in EXTENSIONS.values() for name in names)})\b"
        scripts.run(db, __package__, "documents", **EXTENSIONS, media_hint=hint)
        [(self.candidates, self._noindex, self._no_nodes)] = db.execute("FROM counts").fetchall()
        spoken = Counter(starmap(self._detector.language, db.execute(_SOME_TEXTS).fetchall()))
        self.usual_language = max(languages, key=spoken.__getitem__)
        """tantivy stems it in its own threads, which is quicker than being handed the stems."""

    def of_shard(self, shard: int, shards: int) -> Iterator[Document]:
        """Yield the documents of one shard: its pages, and then its media.

        They are dealt to shards by a hash, so that their mean length, which BM25 uses, is much the
        same in each.
        """
        dealt = f"WHERE shard(node, url, {shards}) = {shard}"
        scripts.run(self._db, __package__, "shard", shard=shard, shards=shards)
        yield from self._of_pages(map(_Row._make, database.fetched(self._db, batch=64)))
        media = database.fetched(self._db.execute(f"FROM media_documents {dealt}"))
        yield from map(self._of_media, map(_Row._make, media))

    def catalog(self, folder: str, shards: int) -> Catalog:
        """Describe the index, counting the documents that have been yielded so far."""
        return Catalog(
            folder=folder,
            shards=shards,
            languages=self._languages,
            pages=dict(self._pages.most_common()),
            left_out=dict(self._left_out.most_common()),
            media=dict(self._media.most_common()),
            copies=self._copies,
            named_copies=self._named_copies,
            noindex=self._noindex,
            no_nodes=self._no_nodes,
        )

    def _of_pages(self, rows: Iterator[_Row]) -> Iterator[Document]:
        for row in rows:
            self._spoken[row.node] = language = self._detector.language(row.title, row.text)
            if language not in self._languages:
                self._left_out[language] += row.copies
                continue
            self._pages[language] += 1
            self._copies += row.copies - 1
            self._named_copies += len(row.duplicates)
            yield _document(row, language, [language], self.usual_language, len(self._spoken))
            if self._pages.total() % _PROGRESS == 0:
                log.info("%s indexed", f"{self._pages.total():,}")

    def _of_media(self, row: _Row) -> Document:
        """Build the document of an audio or video file, in its best referring page's language."""
        self._media[row.type] += 1
        language = "" if row.node is None else self._spoken[row.node].decode()
        row = row._replace(title=_file_name(row.url))
        return _document(row, language, self._languages, self.usual_language, len(self._spoken))


def _file_name(url: str) -> str:
    return unquote(path_of(url).partition("?")[0].rstrip("/").rpartition("/")[2]) or url


def _document(row: _Row, language: str, stemmed_as: list[str], usual: str, nodes: int) -> Document:
    document = Document()
    for part in fields.PARTS:
        stems = fields.stemmed(part)
        text = fields.composed(getattr(row, part))
        is_joined = part == "anchor" or row.type != "page"
        # Joined texts become separate values, since no phrase matches across two values.
        for value in text.split(fields.BETWEEN) if is_joined else [text]:
            document.add_text(part, value)
            for name in stemmed_as:
                if name == usual:
                    document.add_text(stems, value)
                else:
                    document.add_pre_tokenized_text(
                        stems, fields.analyzer(name).pre_tokenize(value)
                    )
    urls = [row.url, *row.duplicates]
    keywords = {
        "url": [fields.composed(unquote(url.partition("//")[2])) for url in urls],
        "whole_title": [" ".join(fields.exact(fields.words(row.title)))],
        "site": {
            host.split(".", n)[-1] for host in row.hosts.split() for n in range(host.count(".") + 1)
        },
        "lang": [language],
        "stemmed_as": stemmed_as,
        "type": [row.type],
    }
    for name, values in keywords.items():
        for value in values:
            document.add_text(name, value)
    modified = None
    if row.modified is not None:
        document.add_integer("modified", row.modified)
        modified = f"{datetime.fromtimestamp(row.modified, UTC):%Y-%m-%dT%H:%M:%SZ}"
    document.add_integer("node", row.node or 0)
    # tantivy multiplies a score by log2(2 + weight), so this weight makes the factor
    # 1 + _LINK_WEIGHT * ln(1 + nodes * pagerank).
    document.add_float("weight", 2 ** (1 + _LINK_WEIGHT * math.log1p(nodes * row.pagerank)) - 2)
    shown = Shown(
        url=row.url,
        title=fields.composed(row.title),
        type=row.type,
        language=language or None,
        last_modified=modified,
        id=row.node if row.type == "page" else None,
        pagerank=row.pagerank,
        copies=row.copies,
        duplicates=row.duplicates,
        referrers=row.referrers,
    )
    document.add_bytes("shown", msgspec.json.encode(shown))
    return document
