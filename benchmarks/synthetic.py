"""Writes what a crawl of a generated web would have stored. synthetic.sql describes that web."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec

from recrawl.schemas.tables import TABLES, columns
from recrawl.storage import database, scripts
from recrawl.storage.tables import write_sealed
from recrawl.storage.workdir import Workdir

# What one of two lanes seals at a time, if 20 million pages take a month. Dense pages fill a
# journal sooner.
_DENSE_PER_PART = {"pages": 3000}
_PAGES_PER_PART = {"pages": 12_000, "robots": 60_000}
_MACROS = {"pages": "page_rows", "robots": "robots_rows"}


class Truth(msgspec.Struct):
    pages: int
    nodes: int
    edges: int


def generate(folder: Path, pages: int, *variants: str, view: str = "truth") -> Truth:
    """urls.txt, and the sealed parts in `fetched`. What an earlier call made there is kept.

    Each variant is a further script, which replaces some of the macros. `view` counts the network.
    """
    record = folder / "truth.json"
    if record.exists():
        return msgspec.json.decode(record.read_bytes(), type=Truth)
    folder.mkdir(parents=True, exist_ok=True)
    with database.connect(folder, 2**31) as db:
        _define(db, pages, variants)
        database.write_lines(db, f"FROM listed_urls(0, {pages})", folder / "urls.txt")
        truth = Truth(pages, *db.table(view).fetchall()[0])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(partial(_write_parts, folder, pages, variants), range(2)))
    record.write_bytes(msgspec.json.encode(truth))
    return truth


def _write_parts(folder: Path, pages: int, variants: Sequence[str], lane: int) -> None:
    fetched = Workdir(folder / "fetched")
    with database.connect(folder, 2**31, threads="1") as db:
        _define(db, pages, variants)
        sizes = _PAGES_PER_PART | (_DENSE_PER_PART if "dense" in variants else {})
        for table, size in sizes.items():
            (fetched.tables / table).mkdir(parents=True, exist_ok=True)
            for first in range(lane * size, pages, 2 * size):
                rows = f"FROM {_MACROS[table]}({first}, {min(first + size, pages)})"
                _seal(db, table, rows, fetched.part(table, f"00000-{first:010}"), folder)


def answer_checks(workdir: Workdir) -> int:
    """Stores a true 404 for each check that is due, and returns their number."""
    rows = f"""
        SELECT
            *, false AS on_list, 'gone' AS outcome, 'not_found' AS detail, 404 AS status,
            1 AS attempts, epoch(now()) AS fetched_at, 0 AS distinct_links, [] AS links
        FROM (SELECT * EXCLUDE (links) FROM {database.literal(*workdir.parts("due_checks"))})
    """
    with database.connect(workdir.root, 2**31) as db:
        _seal(db, "pages", rows, workdir.part("pages", f"00001-{0:010}"), workdir.root.parent)
        return db.sql(rows).shape[0]


def _seal(db: database.Connection, table: str, rows: str, part: Path, scratch: Path) -> None:
    nulls = ", ".join(f'NULL AS "{name}"' for name in columns(TABLES[table]))
    write_sealed(db, table, f"{rows} UNION ALL BY NAME (SELECT {nulls} LIMIT 0)", part, scratch)


def _define(db: database.Connection, pages: int, variants: Sequence[str]) -> None:
    for script in ("synthetic", *variants):
        scripts.run(db, __package__, script, pages=pages, words=_words())


def _words() -> list[str]:
    rng = random.Random(0)
    syllables = [a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "er", "an")]
    return ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(4096)]
