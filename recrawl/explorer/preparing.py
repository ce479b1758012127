"""Prepares the cache: a DuckDB file with a workdir's rows in the orders that the views need.

The stored tables are in the order of the crawl, so one site's rows lie scattered over all of them.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recrawl.checkpoints.versions import read_json
from recrawl.identity import define_folds
from recrawl.schemas.tables import TABLES
from recrawl.sites import define_prefixes, levels
from recrawl.storage import Connection, Run, Workdir, database, scripts, views

_ANALYSIS_VERSION = 1
_LEAST_MEMORY = 500 * 10**6
_MEMORY_PER_URL = 200


class State(NamedTuple):
    """Each of the two changes whenever those files do."""

    network: str
    """The stamp of the network and its analysis. No view may show an earlier one."""
    crawl: str

    @classmethod
    def of(cls, run: Run) -> "State":
        workdir = run.workdir
        network = (
            workdir.network_file,
            workdir.analysis_file,
            _pageranks(workdir),
            workdir.sites_receipt,
        )
        folders = (workdir.tables / table for table in TABLES)
        crawl = _digest((_stamp(folders), bool(run.record.finished)))
        return cls(_stamp(network if has_network(run) else ()), crawl)

    def file_name(self, workdir: Workdir) -> str:
        script = files(__package__).joinpath("cache.sql").read_text(encoding="utf-8")
        version = _digest((script, views.definitions(), database.HASH_VERSION))
        return f"{_digest(workdir.root)}-{_digest((self, version))}.duckdb"


def has_network(run: Run) -> bool:
    """Without its receipt, a network may be half replaced."""
    is_whole = run.workdir.network_receipt.exists() or run.record.finished
    return bool(is_whole) and run.workdir.network_file.exists()


def analysis_of(workdir: Workdir) -> dict[str, Any] | None:
    with suppress(FileNotFoundError):
        return read_json(workdir.analysis_file, dict, _ANALYSIS_VERSION)
    return None


def memory_for(run: Run, urls: int = 0) -> int:
    return max(min(urls * _MEMORY_PER_URL, run.settings.database.memory_limit), _LEAST_MEMORY)


def prepare(db: Connection, run: Run, file: Path) -> None:
    workdir, is_built = run.workdir, has_network(run)
    analysis = analysis_of(workdir) if is_built else None
    views.define(db, views.parts_of(workdir))
    [(urls,)] = db.execute(
        "SELECT greatest((SELECT count(*) FROM nodes), (SELECT count(*) FROM urls), count(*)) "
        "FROM stored.pages"
    ).fetchall()
    db.execute(f"SET memory_limit = '{memory_for(run, urls)}B'")
    db.execute(f"ATTACH {database.literal(file)} AS cache")
    define_folds(db, run)
    has_pageranks = _define_scores(db, workdir, is_built, bool(analysis))
    sites = (analysis or {}).get("sites", {"level": "none", "folder_depth": 0})
    has_sites = is_built and workdir.sites_receipt.exists()
    has = {"has_network": is_built, "has_ranks": bool(analysis), "has_sites": has_sites}
    has["has_fates"] = bool(run.record.finished)  # Until then they may be older than the answers.
    define_prefixes(db)
    scripts.run(
        db, __package__, "cache", **has, has_own_sites=has_sites and levels.are_own(db), **sites
    )
    db.execute("CREATE TABLE cache.facts AS SELECT ? AS has_pageranks", [has_pageranks])
    db.execute("DETACH cache")


def picked(table: str, column: str, numbers: Iterable[int]) -> str:
    """A query for the rows with one of the numbers. A plain IN would read every column whole."""
    listed = ", ".join(map(str, numbers)) or "NULL"
    places = f"SELECT rowid FROM cache.{table} WHERE {column} IN ({listed})"
    return f"FROM cache.{table} WHERE rowid IN ({places})"


def _define_scores(db: Connection, workdir: Workdir, is_built: bool, has_report: bool) -> bool:
    """The report's PageRank comes first, so that the views never differ from it."""
    if has_report or not (is_built and _pageranks(workdir).exists()):
        db.execute(f"CREATE TEMP VIEW scores AS FROM stored.ranks WHERE {has_report}")
        return has_report
    with np.load(_pageranks(workdir)) as arrays:
        scores = arrays["pagerank"]
    database.define_view(db, "scores", {"id": np.arange(len(scores)), "pagerank": scores})
    return True


def _pageranks(workdir: Workdir) -> Path:
    """BuildIndex makes this even where there is no analysis."""
    return workdir.derived / "pagerank.npz"


def _stamp(paths: Iterable[Path]) -> str:
    found = []
    for path in paths:
        with suppress(FileNotFoundError):
            found.append((path.name, (status := path.stat()).st_mtime_ns, status.st_ino))
    return _digest(found)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
