"""The stages of BuildIndex. The index is built aside, and replaces the old one when it is whole."""

import logging
import math
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from tantivy import Document, Index

from recrawl.analysis import stage as analysis
from recrawl.checkpoints.publish import publish_json, sync
from recrawl.errors import raise_if_no_room
from recrawl.search import catalog, fields
from recrawl.search.catalog import Catalog
from recrawl.search.documents import Documents
from recrawl.storage import database, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage

log = logging.getLogger(__name__)

_WRITER_MEMORY = 256 * 10**6
_PAGES_PER_SHARD = 250_000
_MAX_SHARDS = 8  # Each takes a pass over the texts.


def _build(run: Run) -> None:
    settings = run.settings
    scores = analysis.columns(run.workdir, "pagerank")["pagerank"]
    memory = _sql_memory(settings.database.memory_limit, len(scores))
    with run.workdir.scratch("index") as scratch, database.connect(scratch, memory) as db:
        views.use(db, run)
        log.info("Gathering anchor texts and media")
        documents = Documents(db, scores, settings.search.languages.split(","))
        shards = min(math.ceil(documents.candidates / _PAGES_PER_SHARD), _MAX_SHARDS) or 1
        folder = scratch / uuid.uuid4().hex[:12]
        for shard in range(shards):
            log.info("Indexing shard %d of %d", shard + 1, shards)
            _write(folder / str(shard), documents.of_shard(shard, shards))
        _publish(run, folder, documents.catalog(folder.name, shards))


def _files(run: Run, pattern: str = "[!.]*") -> list[Path]:
    known = Catalog.of(run.workdir)
    return sorted((run.workdir.index / known.folder).glob(f"*/{pattern}")) if known else []


WRITE_INDEX = Stage(
    name="index",
    task="WriteIndex",
    logic=1,
    make=_build,
    # The outputs are found by listing a folder, so only their number can show that one is missing.
    inputs=lambda run: {"version": catalog.VERSION, "files": len(_files(run))},
    outputs=lambda run: [catalog.file(run.workdir), *_files(run)],
    optional_outputs=lambda run: _files(run, ".managed.json"),  # Older receipts lack it.
    reads=[analysis.measuring("pagerank")],
    is_derived=True,
)
STAGES = (*WRITE_INDEX.reads, WRITE_INDEX)


def _sql_memory(limit: int, nodes: int) -> int:
    """A tenth of the limit for each million nodes, which by default leaves tantivy room in 2 GB."""
    share = min(max(nodes / 10**7, 0.1), 1)
    return max(int(limit * share), 256 * 10**6)


def _write(folder: Path, documents: Iterator[Document]) -> None:
    folder.mkdir(parents=True)
    try:
        index = fields.register(Index(fields.schema(), str(folder)))
        writer = index.writer(_WRITER_MEMORY, num_threads=2)
        for document in documents:
            try:
                writer.add_document(document)
            except ValueError:  # It says only that a thread has died. Waiting for that says why.
                writer.wait_merging_threads()
                raise
        writer.commit()
        writer.wait_merging_threads()
    except ValueError as error:
        raise_if_no_room(str(error), folder)
        raise


def _publish(run: Run, folder: Path, made: Catalog) -> None:
    run.workdir.index.mkdir(exist_ok=True)
    sync(folder)
    folder.rename(run.workdir.index / folder.name)
    sync(run.workdir.index)
    WRITE_INDEX.receipt(run).revoke()
    publish_json(catalog.file(run.workdir), made)
    for old in run.workdir.index_folders():
        if old.name != made.folder:
            shutil.rmtree(old, ignore_errors=True)
    WRITE_INDEX.receipt(run).issue()
