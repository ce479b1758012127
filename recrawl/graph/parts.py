"""Makes the nodes, the edges and the blocks of network.rcg in parts, each a function of its own.

1. `number_nodes` numbers the nodes, and decides into how many parts the rest is divided.
2. `join_links` turns the links of one slice of the stored pages into edges.
3. `encode_edges` gathers the edges of one range of IDs from all slices, and compresses them.

The blocks of the file are independent, so its bytes are the same however the work was divided.
"""

from pathlib import Path

import msgspec

from recrawl.checkpoints.publish import publish_json
from recrawl.graph import store
from recrawl.graph.file.writer import NODES_PER_BLOCK, write_section
from recrawl.storage import Connection, Run, database, scripts, slices, tables
from recrawl.terminal import log

LINKS_PER_PART = 12_000_000
_LINKS_PER_NAME = 4  # Each part reads all names, which must not cost more than its links do.
_DRAFT = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, DICTIONARY_SIZE_LIMIT 0"


class Division(msgspec.Struct):
    nodes: int
    slices: int
    ranges: int

    def ids(self, number: int) -> range:
        blocks = -(-self.nodes // NODES_PER_BLOCK)
        first, end = (blocks * n // self.ranges * NODES_PER_BLOCK for n in (number, number + 1))
        return range(first, min(end, self.nodes))


class Files:
    """Where the parts' results lie."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.division = folder / "numbered.division"
        self.nodes = folder / "numbered.nodes.parquet"
        self.names = folder / "numbered.names.parquet"
        self.url_funnel = folder / "numbered.funnel.parquet"

    def link_funnel(self, number: int) -> Path:
        return self.folder / f"slice-{number}.funnel.parquet"

    def slice_edges(self, number: int) -> Path:
        return self.folder / f"slice-{number}.edges.parquet"

    def range_edges(self, number: int) -> Path:
        return self.folder / f"range-{number}.edges.parquet"

    def section(self, number: int) -> Path:
        return self.folder / f"range-{number}.blocks.rcg"

    def read_division(self) -> Division:
        return msgspec.json.decode(self.division.read_bytes(), type=Division)


def number_nodes(db: Connection, run: Run, made: Files) -> None:
    log.info("Numbering the nodes")
    settings = run.settings.for_stage("graph")
    scripts.run(db, __package__, f"by_{settings['identity']}", "merging", "nodes", **settings)
    tables.write_rows(db, "nodes", "FROM numbered", made.nodes)
    db.execute(f"CREATE TEMP VIEW new_nodes AS FROM {database.input_table(made.nodes)}")
    scripts.run(db, __package__, "names")
    db.execute(f"COPY new_names TO {database.literal(made.names)} ({_DRAFT})")
    tables.write_rows(db, "funnel", "FROM url_funnel", made.url_funnel)
    [(nodes, names, links)] = db.execute("FROM sizes").fetchall()
    db.execute("DROP TABLE own_names; DROP TABLE folded_names; DROP TABLE folds")
    parts = min(max(links // max(LINKS_PER_PART, _LINKS_PER_NAME * names), 1), slices.MOST)
    blocks = max(-(-nodes // NODES_PER_BLOCK), 1)
    division = Division(nodes, min(parts, slices.most(run.workdir)), min(parts, blocks))
    publish_json(made.division, division)


def join_links(db: Connection, run: Run, given: Files, made: Files, number: int) -> None:
    count = given.read_division().slices
    log.info("Turning links into edges%s", slices.place(number, count))
    slices.define(db, run, number, count)
    db.execute(f"CREATE OR REPLACE TEMP VIEW names AS FROM {database.input_table(given.names)}")
    scripts.run(db, __package__, "edges")
    _write_edges(db, "FROM distinct_edges", made.slice_edges(number))
    tables.write_rows(db, "funnel", "FROM link_funnel", made.link_funnel(number))
    db.execute("DROP TABLE pairs; DROP TABLE shared_edges")


def encode_edges(db: Connection, run: Run, given: Files, made: Files, number: int) -> None:
    division = given.read_division()
    log.info("Writing %s%s", run.workdir.network_file.name, slices.place(number, division.ranges))
    ids, path = division.ids(number), made.range_edges(number)
    joined = database.input_table(*map(given.slice_edges, range(division.slices)))
    query = f"FROM {joined} WHERE source >= {ids.start} AND source < {ids.stop} ORDER BY ALL"
    _write_edges(db, query, path)
    edges, urls = store.edge_batches(db, path), store.urls(db, given.nodes, ids)
    write_section(made.section(number), ids, division.nodes, edges, urls, database.threads(db))


def _write_edges(db: Connection, query: str, path: Path) -> None:
    db.execute(f"COPY ({query}) TO {database.literal(path)} ({_DRAFT}, PARQUET_VERSION v2)")
