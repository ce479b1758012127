"""Builds the index aside, and publishes it."""

import logging
import math
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np
from tantivy import Document, Index

from checkpoints.publish import publish_json, sync
from checkpoints.receipts import Receipt
from recrawl import database
from recrawl.analysis import stage as analysis
from recrawl.search import catalog, fields
from recrawl.search.catalog import Catalog, Shown
from recrawl.search.languages import Detector
from recrawl.web.content import EXTENSIONS
from recrawl.web.urls import path_of
from recrawl.workdir import Workdir

log = logging.getLogger(__name__)

_WRITER_MEMORY = 256 * 10**6
_LINK_WEIGHT = 0.1
_PROGRESS = 100_000


class _Row(NamedTuple):
    type: str
    url: str
    node: int | None
    pagerank: float
    copies: int
    hosts: str
    title: str
    text: str
    anchor: str
    modified: int | None
    referrers: list[str]


def receipt(workdir: Workdir) -> Receipt:
    inputs = {
        "version": catalog.VERSION,
        "languages": workdir.settings().search.languages,
        "pagerank": analysis.measure_receipt(workdir, "pagerank").inputs,
    }
    known = Catalog.of(workdir)
    files = sorted((workdir.index / known.folder).glob("[!.]*")) if known else []
    inputs["files"] = len(files)
    return workdir.derived_receipt("index", inputs, catalog.file(workdir), *files)


def build(workdir: Workdir) -> None:
    """The caller has the workdir alone."""
    settings = workdir.settings()
    languages = settings.search.languages.split(",")
    detector = Detector(languages)
    scores = analysis.columns(workdir, "pagerank")["pagerank"]
    memory = _sql_memory(settings.database.memory_limit, len(scores))
    with workdir.scratch("index") as scratch, database.connect(scratch, memory) as db:
        database.use_views(db, workdir)
        log.info("Gathering anchor texts and media")
        database.define_view(db, "scores", {"id": np.arange(len(scores)), "pagerank": scores})
        hint = rf"(?i)\.({'|'.join(name for names in EXTENSIONS.values() for name in names)})\b"
        database.run_script(db, __package__, "documents.sql", **EXTENSIONS, media_hint=hint)
        [(noindex, no_nodes)] = db.execute("FROM left_out").fetchall()
        (folder := scratch / uuid.uuid4().hex[:12]).mkdir()
        made = Catalog(
            folder=folder.name,
            languages=languages,
            pages={},
            left_out={},
            media={},
            copies=0,
            noindex=noindex,
            no_nodes=no_nodes,
        )
        log.info("Indexing")
        _write(folder, _documents(_rows(db), detector, made, len(scores)))
        _publish(workdir, folder, made)


def _sql_memory(limit: int, nodes: int) -> int:
    """A tenth for each million nodes, which by default leaves tantivy room within 2 GB."""
    share = min(max(nodes / 10**7, 0.1), 1)
    return max(int(limit * share), 256 * 10**6)


def _rows(db: database.Connection) -> Iterator[_Row]:
    """The pages, and then the media."""
    # DuckDB cannot tell that the texts are the larger side of their join.
    db.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
    yield from map(_Row._make, database.fetched(db.execute("FROM page_documents"), batch=64))
    db.execute("RESET disabled_optimizers")
    yield from map(_Row._make, database.fetched(db.execute("FROM media_documents")))


def _documents(
    rows: Iterator[_Row], detector: Detector, made: Catalog, nodes: int
) -> Iterator[Document]:
    """Counts them in the catalog."""
    pages, left_out, media = Counter[str](), Counter[str](), Counter[str]()
    spoken = np.zeros(nodes, "S3")
    for number, row in enumerate(rows, start=1):
        if row.type != "page":  # It has the language of the best page that refers to it.
            media[row.type] += 1
            language = "" if row.node is None else spoken[row.node].decode()
            yield _document(
                row._replace(title=_file_name(row.url)), language, made.languages, nodes
            )
            continue
        spoken[row.node] = language = detector.language(row.title, row.text)
        if language in made.languages:
            pages[language] += 1
            made.copies += row.copies - 1
            yield _document(row, language, [language], nodes)
        else:
            left_out[language] += row.copies
        if number % _PROGRESS == 0:
            log.info("%s indexed", f"{number:,}")
    made.pages, made.left_out, made.media = (
        dict(n.most_common()) for n in (pages, left_out, media)
    )


def _file_name(url: str) -> str:
    return unquote(path_of(url).partition("?")[0].rstrip("/").rpartition("/")[2]) or url


def _document(row: _Row, language: str, stemmed_as: list[str], nodes: int) -> Document:
    document = Document()
    for part in fields.PARTS:
        text = fields.composed(getattr(row, part))
        is_joined = part == "anchor" or row.type != "page"
        # No phrase runs from one value of a field into the next.
        for value in text.split(fields.BETWEEN) if is_joined else [text]:
            document.add_text(part, value)
            for analyzer in map(fields.analyzer, stemmed_as):
                document.add_pre_tokenized_text(fields.stemmed(part), analyzer.pre_tokenize(value))
    keywords = {
        "url": [fields.composed(unquote(row.url.partition("//")[2]))],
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
    # tantivy multiplies a score by log2(2 + weight).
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
        referrers=row.referrers,
    )
    document.add_bytes("shown", msgspec.json.encode(shown))
    return document


def _write(folder: Path, documents: Iterator[Document]) -> None:
    index = fields.register(Index(fields.schema(), str(folder)))
    writer = index.writer(_WRITER_MEMORY, num_threads=2)
    for document in documents:
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def _publish(workdir: Workdir, folder: Path, made: Catalog) -> None:
    workdir.index.mkdir(exist_ok=True)
    folder.rename(workdir.index / folder.name)
    sync(workdir.index)
    receipt(workdir).revoke()
    publish_json(catalog.file(workdir), made)
    for old in workdir.index.glob("*/"):
        if old.name != made.folder:
            shutil.rmtree(old, ignore_errors=True)
    receipt(workdir).issue()
