"""Graphs as files and workdirs, without a crawl."""

import itertools
import uuid
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

from recrawl import Network, settings
from recrawl.exchange.reading import loading
from recrawl.exchange.reading.layout import Layout
from recrawl.graph.file.writer import write_network
from recrawl.runs.from_edges import EdgeSource
from recrawl.runs.request import Request
from recrawl.storage import views
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from tests.driving import carry_out, new_worker


def network_of(folder, size, edges, urls=None):
    path = folder / f"{uuid.uuid4().hex}.rcg"
    pairs = np.array(sorted(set(edges)), np.int64).reshape(-1, 2)
    write_network(path, size, [(pairs[:, 0], pairs[:, 1])], urls)
    return Network.open(path)


def weblike(size, seed, degree=3):
    """With hubs, dead ends, mutual links, self-loops and isolated nodes."""
    rng = np.random.default_rng(seed)
    linked = size * 19 // 20
    sources = rng.integers(0, linked, size * degree)
    near = (sources + rng.integers(-4, 5, len(sources))) % linked
    popular = (linked * rng.random(len(sources)) ** 3).astype(int)
    targets = np.where(rng.random(len(sources)) < 0.6, near, popular)
    return sorted(
        {(s, t) for s, t in zip(sources.tolist(), targets.tolist(), strict=True) if s % 7}
    )


def clique(nodes):
    return list(itertools.combinations(nodes, 2))


def biclique(fans, centres):
    return list(itertools.product(fans, centres))


def imported(folder, edges, nodes=None, flags=None, **given):
    """`edges` and `nodes` are the files' contents. Settings are keywords, as `analysis_damping`."""
    files = {"edges": edges, "nodes": nodes}
    for name, content in files.items():
        if content is not None:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    values = settings.parse({key.replace("_", ".", 1): str(text) for key, text in given.items()})
    node_file = None if nodes is None else folder / "nodes"
    return import_from(folder / "edges", folder / "run", node_file, values, flags)


def import_from(edges, into, nodes=None, values=None, flags=None):
    request = Request(Workdir(into), EdgeSource(edges, nodes, flags or {}), values or {})
    return carry_out(request.carry_out(new_worker(), claim=lambda *_: None), request.workdir)


def read_edges(folder, text, name="edges", **flags):
    """The distinct edges as the reader finds them, which takes no workdir."""
    (path := folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    with _database().cursor() as db, TemporaryDirectory() as scratch:
        loading.load_edges(db, [path], "utf-8", Path(scratch), Layout(**flags))
        return db.execute("SELECT DISTINCT source, target FROM given_edges ORDER BY ALL").fetchall()


@cache
def _database():
    return duckdb.connect(config={"threads": 1})


def as_lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def rows(workdir, sql):
    with views.session(Run.load(workdir)) as db:
        return db.execute(sql).fetchall()
