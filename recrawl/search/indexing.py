"""The stages of BuildIndex. The index is built aside, and replaces the old one when it is whole."""

import math
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from tantivy import Document, Index

from recrawl.analysis import stage as analysis
from recrawl.checkpoints.publish import publish_json
from recrawl.errors import raise_if_no_room
from recrawl.search import catalog, fields
from recrawl.search.catalog import Catalog
from recrawl.search.documents import Documents
from recrawl.storage import SETTLED, Run, Step, Work
from recrawl.storage.workdir import INDEX_FOLDER
from recrawl.terminal import log

_WRITER_MEMORY = 256 * 10**6
_PAGES_PER_SHARD = 250_000
_MAX_SHARDS = 8  # Each takes a pass over the texts.


class WriteIndex(Step):
    name, folder = "index", analysis.Measure.folder
    reads = (
        *("network.rcg", "nodes", *SETTLED, "skipped", "aliases", "link_aliases", "suspects"),
        f"{folder}/pagerank.npz",
    )
    writes = ("index/index.json", f"index/{INDEX_FOLDER}/*/*", f"index/{INDEX_FOLDER}/*/.managed*")

    def setting_names(self) -> Iterable[str]:
        return (self.name, "pagerank")

    def inputs(self, run: Run) -> object:
        return {"version": catalog.VERSION}

    def make(self, work: Work) -> None:
        workdir, settings = work.run.workdir, work.run.settings
        scores = analysis.columns(workdir, "pagerank")["pagerank"]
        work.memory_limit = _sql_memory(work.memory_limit, len(scores))
        log.info("Gathering anchor texts and media")
        documents = Documents(work.db, scores, settings.search.languages.split(","))
        shards = min(math.ceil(documents.candidates / _PAGES_PER_SHARD), _MAX_SHARDS) or 1
        folder = work.draft(workdir.index / uuid.uuid4().hex[:12])
        for shard in range(shards):
            log.info("Indexing shard %d of %d", shard + 1, shards)
            _write(folder / str(shard), documents.of_shard(shard, shards), documents.usual_language)
        publish_json(work.draft(catalog.file(workdir)), documents.catalog(folder.name, shards))

    def tidy(self, run: Run) -> None:
        current = Catalog.of(run.workdir)
        for folder in run.workdir.index_folders():
            if current and folder.name != current.folder:
                shutil.rmtree(folder, ignore_errors=True)


WRITE_INDEX = WriteIndex()
STAGES = (analysis.Measure("pagerank"), WRITE_INDEX)


def _sql_memory(limit: int, nodes: int) -> int:
    """A tenth of the limit for each million nodes, which by default leaves tantivy room in 2 GB."""
    share = min(max(nodes / 10**7, 0.1), 1)
    return max(int(limit * share), 256 * 10**6)


def _write(folder: Path, documents: Iterator[Document], language: str) -> None:
    folder.mkdir(parents=True)
    try:
        index = fields.register(Index(fields.schema(), str(folder)), language)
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
