"""Reads a network file. Blocks are decoded on demand, so the graph need not fit in memory."""

import operator
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from importlib import import_module
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from recrawl.errors import NetworkFileError, RecrawlError
from recrawl.graph.file.codec import EdgeBlock, Ids, unpacked
from recrawl.graph.file.container import HAS_URLS, URLS_IN_KEY_ORDER, ContainerReader
from recrawl.graph.in_links import InLinks
from recrawl.machine import in_threads
from recrawl.web.urls import canonical, sort_key

_MAX_URL_BLOCK = 2**26


class Network:
    """A directed graph on the nodes 0..num_nodes-1, usually with a URL for each.

    Opening reads only the index. Damage elsewhere raises `NetworkFileError` when it is reached.
    """

    def __init__(self, container: ContainerReader) -> None:
        self._container = container
        self._shape = container.shape
        self._edge_block = lru_cache(maxsize=8)(self._read_edge_block)
        self._url_block = lru_cache(maxsize=64)(self._read_url_block)
        self._in_links: InLinks | None = None

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        return cls(ContainerReader(Path(path)))

    def close(self) -> None:
        self._container.close()
        self._in_links = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Network {self._container.path}: {self.num_nodes} nodes, {self.num_edges} edges>"

    @property
    def num_nodes(self) -> int:
        return self._shape.num_nodes

    @property
    def num_edges(self) -> int:
        return self._shape.num_edges

    @property
    def has_urls(self) -> bool:
        return bool(self._shape.flags & HAS_URLS)

    def successors(self, node: int) -> list[int]:
        """Return the nodes that a node links to, in ascending order."""
        node = self._checked(node)
        block = self._edge_block(node // self._shape.nodes_per_block)
        found: list[int] = block.successors(node).tolist()
        return found

    def predecessors(self, node: int) -> list[int]:
        """Return the nodes that link to a node, in ascending order.

        The first call reads all edges into an index in memory, and later ones read nothing.
        """
        node = self._checked(node)
        self._in_links = self._in_links or InLinks(self.num_nodes, self.edge_arrays)
        return self._in_links.of(node)

    def path(self, source: int | str, target: int | str) -> list[int]:
        """Return the nodes of a shortest path, with both ends. It is empty if there is none.

        An end is an ID or a URL. The search reads only the blocks of the nodes that it reaches.
        """
        first, last = (
            self.id(end) if isinstance(end, str) else self._checked(end) for end in (source, target)
        )
        before = np.full(self.num_nodes, -1)
        before[first], frontier = first, np.array([first])
        while len(frontier) and before[last] < 0:
            reached = []
            for sources, targets in self._edges_from(frontier):
                is_new = before[targets] < 0
                found, places = np.unique(targets[is_new], return_index=True)
                before[found] = sources[is_new][places]
                reached.append(found)
            frontier = np.sort(np.concatenate(reached))
        path = [last] if before[last] >= 0 else []
        while path and path[-1] != first:
            path.append(int(before[path[-1]]))
        return path[::-1]

    def url(self, node: int) -> str:
        self._require_urls()
        block, place = divmod(self._checked(node), self._shape.urls_per_block)
        return self._url_block(block)[place]

    def id(self, url: str) -> int:
        """Return the node of a URL, which need not be canonical. Raise KeyError if it has none.

        Failing that, it is the only node that differs in the scheme, `www.` or `index.html`.
        """
        try:
            return self.ids([url])[url]
        except KeyError as error:
            error.add_note("No node has this URL. If it redirects, the view `aliases` says where.")
            raise

    def ids(self, urls: Iterable[str]) -> dict[str, int]:
        """Map each URL that is a node to its ID. For many URLs this is much faster than `id`."""
        found = self._exact_ids(urls := list(urls))
        others = {url: _spellings(url) for url in urls if url not in found}
        known = self._exact_ids(other for spellings in others.values() for other in spellings)
        for url, spellings in others.items():
            if len(nodes := {known[other] for other in spellings if other in known}) == 1:
                found[url] = nodes.pop()
        return {url: found[url] for url in urls if url in found}

    def urls(self) -> Iterator[str]:
        """Yield every node's URL, in the order of the IDs."""
        self._require_urls()
        for number in range(self._shape.url_blocks):
            yield from self._read_url_block(number)

    def edges(self) -> Iterator[tuple[int, int]]:
        """Yield every edge as a source and a target, sorted by source and then by target."""
        for sources, targets in self.edge_arrays():
            yield from zip(sources.tolist(), targets.tolist(), strict=True)

    def edge_arrays(self) -> Iterator[tuple[Ids, Ids]]:
        """Yield the same edges as `edges` much faster, in arrays of sources and of targets."""
        return self._counted(map(self._read_edges, range(self._shape.edge_blocks)))

    def verify(self) -> None:
        """Check every block's checksum."""
        for number in range(self._shape.edge_blocks + self._shape.url_blocks):
            self._container.block(number)

    def to_scipy(self) -> Any:
        """Return the adjacency matrix as a `csr_array` of 32-bit ones. A row is a source."""
        sparse = _optional("scipy.sparse")
        index_type = np.int32 if max(self.num_nodes, self.num_edges) < 2**31 else np.int64
        row_ends = np.zeros(self.num_nodes + 1, index_type)
        columns = np.empty(self.num_edges, index_type)
        filled = 0
        readers = (partial(self._read_edges, block) for block in range(self._shape.edge_blocks))
        for sources, targets in self._counted(in_threads(readers)):
            if len(sources):
                row_ends[sources[0] + 1 : sources[-1] + 2] = np.bincount(sources - sources[0])
                columns[filled : filled + len(targets)] = targets
                filled += len(targets)
        np.cumsum(row_ends, out=row_ends)
        ones = np.ones(self.num_edges, np.int32)
        return sparse.csr_array((ones, columns, row_ends), shape=(self.num_nodes,) * 2)

    def to_igraph(self) -> Any:
        """Return a directed `igraph.Graph`, with the vertex attribute `url`."""
        graph = _optional("igraph").Graph(n=self.num_nodes, directed=True)
        graph.add_edges(self.edges())
        if self.has_urls:
            graph.vs["url"] = list(self.urls())
        return graph

    def to_networkx(self) -> Any:
        """Return a `networkx.DiGraph` on the IDs, with the node attribute `url`."""
        graph = _optional("networkx").DiGraph()
        graph.add_nodes_from(range(self.num_nodes))
        if self.has_urls:
            graph.add_nodes_from((node, {"url": url}) for node, url in enumerate(self.urls()))
        graph.add_edges_from(self.edges())
        return graph

    def _exact_ids(self, urls: Iterable[str]) -> dict[str, int]:
        forms = {url: _canonical_or_same(url) for url in urls}
        if not forms:
            return {}
        self._require_urls()
        wanted = set(forms.values())
        found: dict[str, int] = {}
        if self._shape.flags & URLS_IN_KEY_ORDER:
            for url in sorted(filter(_is_canonical, wanted), key=sort_key):
                if (node := self._search(url)) is not None:
                    found[url] = node
        else:  # An imported graph's URLs may be in any order and spelling, so all are read.
            for node, stored in enumerate(self.urls()):
                if stored and (url := _canonical_or_same(stored)) in wanted:
                    found.setdefault(url, node)
                    found.setdefault(stored, node)
        return {url: found.get(url, found[form]) for url, form in forms.items() if form in found}

    def _search(self, url: str) -> int | None:
        """Find a canonical URL by binary search, first among the blocks and then within one."""
        key = sort_key(url)
        blocks = range(self._shape.url_blocks)
        try:
            number = bisect_right(blocks, key, key=lambda n: sort_key(self._url_block(n)[0])) - 1
            block = self._url_block(number) if number >= 0 else []
            place = bisect_left(block, key, key=sort_key)
        except (ValueError, IndexError):
            raise self._container.damaged("it has names that are no URLs in key order") from None
        if block[place : place + 1] != [url]:
            return None
        return number * self._shape.urls_per_block + place

    def _edges_from(self, nodes: Ids) -> Iterator[tuple[Ids, Ids]]:
        """The edges of some nodes, which must ascend."""
        size = self._shape.nodes_per_block
        for some in np.split(nodes, np.flatnonzero(np.diff(nodes // size)) + 1):
            block = self._edge_block(int(some[0]) // size)
            if len(some) > size // 64:  # It is then quicker to unpack all.
                sources, targets = block.edges()
                is_wanted = np.isin(sources, some)
                yield sources[is_wanted], targets[is_wanted]
            else:
                lists = [*map(block.successors, some.tolist())]
                yield np.repeat(some, [*map(len, lists)]), np.concatenate(lists)

    def _read_edge_block(self, number: int) -> EdgeBlock:
        first = number * self._shape.nodes_per_block
        nodes = min(self._shape.nodes_per_block, self.num_nodes - first)
        with self._decoding(number) as block:
            return EdgeBlock.decode(first, nodes, block, self._shape)

    def _read_edges(self, number: int) -> tuple[Ids, Ids]:
        return self._read_edge_block(number).edges()

    def _counted(self, blocks: Iterable[tuple[Ids, Ids]]) -> Iterator[tuple[Ids, Ids]]:
        left = self.num_edges
        for sources, targets in blocks:
            if (left := left - len(sources)) < 0:
                break
            yield sources, targets
        if left:
            raise self._container.damaged("its number of edges is wrong")

    def _read_url_block(self, number: int) -> list[str]:
        size = self._shape.urls_per_block
        with self._decoding(self._shape.edge_blocks + number) as block:
            text = unpacked(block, _MAX_URL_BLOCK)
            if text.count(b"\n") + 1 != min(size, self.num_nodes - number * size):
                raise ValueError("has the wrong number of URLs")
            return text.decode().split("\n")

    @contextmanager
    def _decoding(self, number: int) -> Iterator[bytes]:
        """A block whose checksum holds may still come from a faulty writer."""
        try:
            yield self._container.block(number)
        except ValueError as error:
            symptom = "is not UTF-8" if isinstance(error, UnicodeError) else error
            raise self._container.damaged(f"block {number} {symptom}") from None
        except MemoryError:
            raise NetworkFileError(
                f"Block {number} of {self._container.path} does not fit in memory."
            ) from None

    def _checked(self, node: int) -> int:
        node = operator.index(node)
        if not 0 <= node < self.num_nodes:
            raise IndexError(f"There is no node {node} in a network of {self.num_nodes} nodes")
        return node

    def _require_urls(self) -> None:
        if not self.has_urls:
            raise RecrawlError(f"{self._container.path} holds a graph without URLs.")


def _canonical_or_same(text: str) -> str:
    return url if isinstance(url := canonical(text), str) else text


def _spellings(text: str) -> list[str]:
    if not isinstance(url := canonical(text), str):
        return []
    start, mark, query = url.partition("://")[2].removeprefix("www.").partition("?")
    start = re.sub(r"(?<=/)index\.html?$", "", start)
    files = ("", "index.html", "index.htm") if start.endswith("/") else ("",)
    parts = product(("http://", "https://"), ("", "www."), [start], files, [mark + query])
    return [*map("".join, parts)]


def _is_canonical(text: str) -> bool:
    return canonical(text) == text


def _optional(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        package = module.partition(".")[0]
        raise ModuleNotFoundError(f"This needs {package}: pip install {package}") from None
