"""Seconds to import one graph from each format, beside DuckDB's own reading of the same file."""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks.measure import job_folder, luigi, measure, rows
from recrawl.storage import database, scripts
from recrawl.terminal import amount_of_bytes

# Most edges stay near their source, as on the web.
_GRAPH = """
    CREATE MACRO site(id) AS
        'www.site' || id || ['.com', '.org', '.de', '.net', '.co.uk'][id % 5 + 1];
    CREATE MACRO url(id) AS 'https://' || site(id // 100) || '/articles/page-' || id || '.html';
    CREATE VIEW edges AS
    SELECT
        range // 10 AS source,
        (if(range % 5 = 0, hash(range) >> 9, source + hash(range) % 50) % {nodes})::BIGINT AS target
    FROM range(10 * {nodes});
"""
_TEXT = "FORMAT csv, DELIMITER '\t', HEADER false"
_FILES = {
    "ids.txt.gz": ("FROM edges", _TEXT),
    "ids.parquet": ("FROM edges", "FORMAT parquet"),
    "hosts.csv.gz": ("SELECT site(source) AS source, site(target) AS target FROM edges", "HEADER"),
    "urls.tsv.gz": ("SELECT url(source), url(target) FROM edges", _TEXT),
    "vertices.txt.gz": ("SELECT range, web.reversed(site(range)) FROM range({nodes})", _TEXT),
}
_IMPORTS = {
    "ids.txt.gz": (),
    "ids.parquet": (),
    "hosts.csv.gz": (),
    "urls.tsv.gz": (),
    "urls.rcg": (),
    "commoncrawl.txt.gz": ("--nodes", "vertices.txt.gz"),
}
_PEER = "import duckdb, sys; duckdb.sql(f\"CREATE TABLE e AS FROM '{sys.argv[1]}'\")"


def write_files(folder: Path, nodes: int) -> None:
    with database.connect(folder, 2**30) as db:
        scripts.run(db, "recrawl.schemas", "urls")
        db.execute(_GRAPH.format(nodes=nodes))
        for name, (query, options) in _FILES.items():
            query = query.format(nodes=nodes)
            db.execute(f"COPY ({query}) TO {database.literal(folder / name)} ({options})")
    shutil.copyfile(folder / "ids.txt.gz", folder / "commoncrawl.txt.gz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000, help="each has ten edges")
    parser.add_argument("--memory-limit", default="4GB")
    options = parser.parse_args()
    limit = ("--database-memory-limit", options.memory_limit)
    print(f"{'':20} {'edges':>11} {'import s':>9} {'memory':>9} {'DuckDB reads it in':>19}")
    with job_folder() as folder:
        write_files(folder, options.nodes)
        for name, flags in _IMPORTS.items():
            shutil.rmtree(folder / "run", ignore_errors=True)
            usage = measure(luigi("ImportNetwork", "--edges", name, *flags, *limit), folder)
            shutil.copyfile(folder / "run/network.rcg", folder / "urls.rcg")
            [(edges,)] = rows(folder, "SELECT count(*) FROM edges")
            link = name.replace(".txt", ".tsv")  # DuckDB goes by the name.
            if link != name:
                (folder / link).symlink_to(name)
            peer = "" if name.endswith(".rcg") else _peer(folder, link)
            memory = amount_of_bytes(usage.largest_process)
            print(f"{name:20} {edges:11,} {usage.seconds:9.1f} {memory:>9} {peer:>19}", flush=True)


def _peer(folder: Path, name: str) -> str:
    return f"{measure([sys.executable, '-c', _PEER, name], folder).seconds:.1f}"


if __name__ == "__main__":
    main()
