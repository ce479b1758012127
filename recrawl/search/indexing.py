"""Builds the index aside, and publishes it."""

import logging
import math
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from tantivy import Document, Index

from checkpoints.publish import publish_json, sync
from checkpoints.receipts import Receipt
from recrawl.analysis import stage as analysis
from recrawl.search import catalog, fields
from recrawl.search.catalog import Catalog
from recrawl.search.documents import Documents
from recrawl.storage import database
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

_WRITER_MEMORY = 256 * 10**6
_PAGES_PER_SHARD = 250_000
_MAX_SHARDS = 8  # Each takes a pass over the texts.


def receipt(workdir: Workdir) -> Receipt:
    inputs = {
        "version": catalog.VERSION,
        "languages": workdir.settings().search.languages,
        "pagerank": analysis.measure_receipt(workdir, "pagerank").inputs,
    }
    known = Catalog.of(workdir)
    files = sorted((workdir.index / known.folder).glob("*/[!.]*")) if known else []
    inputs["files"] = len(files)
    return workdir.derived_receipt("index", inputs, catalog.file(workdir), *files)


def build(workdir: Workdir) -> None:
    """The caller has the workdir alone."""
    settings = workdir.settings()
    scores = analysis.columns(workdir, "pagerank")["pagerank"]
    memory = _sql_memory(settings.database.memory_limit, len(scores))
    with workdir.scratch("index") as scratch, database.connect(scratch, memory) as db:
        database.use_views(db, workdir)
        log.info("Gathering anchor texts and media")
        documents = Documents(db, scores, settings.search.languages.split(","))
        shards = min(math.ceil(documents.candidates / _PAGES_PER_SHARD), _MAX_SHARDS) or 1
        folder = scratch / uuid.uuid4().hex[:12]
        for shard in range(shards):
            log.info("Indexing shard %d of %d", shard + 1, shards)
            _write(folder / str(shard), documents.of_shard(shard, shards))
        _publish(workdir, folder, documents.catalog(folder.name, shards))


def _sql_memory(limit: int, nodes: int) -> int:
    """A tenth for each million nodes, which by default leaves tantivy room within 2 GB."""
    share = min(max(nodes / 10**7, 0.1), 1)
    return max(int(limit * share), 256 * 10**6)


def _write(folder: Path, documents: Iterator[Document]) -> None:
    folder.mkdir(parents=True)
    index = fields.register(Index(fields.schema(), str(folder)))
    writer = index.writer(_WRITER_MEMORY, num_threads=2)
    for document in documents:
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def _publish(workdir: Workdir, folder: Path, made: Catalog) -> None:
    workdir.index.mkdir(exist_ok=True)
    sync(folder)
    folder.rename(workdir.index / folder.name)
    sync(workdir.index)
    receipt(workdir).revoke()
    publish_json(catalog.file(workdir), made)
    for old in workdir.index.glob("*/"):
        if old.name != made.folder:
            shutil.rmtree(old, ignore_errors=True)
    receipt(workdir).issue()
