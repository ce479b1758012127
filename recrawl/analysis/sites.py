"""Groups the pages of a network file into sites, and counts the edges between those."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from recrawl.analysis.matrices import Integers, Matrix
from recrawl.graph.network import Network
from recrawl.terminal import log
from recrawl.web import domains
from recrawl.web.urls import canonical, folder_of, host_of

FEW_DOMAINS = 20
MOST_PAGE_EDGES = 20_000_000
"""No larger network has its pages as sites unasked, since that would take the most memory."""

_MOSTLY = 0.9
_STRAY_HOSTS = 100  # The crawl of one site also holds the hosts to which it redirects.
_DEEPEST = 6


class Sites(NamedTuple):
    level: str
    """What a site is, as a value of analysis.sites other than `auto`."""
    names: list[str]
    """The sites are in the order of their lowest nodes. Stored sites have their names in SQL."""
    of_node: Integers
    """Each node's site, as an index into `names`, or -1 if it has none."""
    folder_depth: int = 0

    @property
    def sizes(self) -> Integers:
        return np.bincount(self.of_node + 1, minlength=len(self.names) + 1)[1:]


def sites_of(network: Network, level: str) -> Sites:
    if level == "none":
        return Sites(level, [], np.full(network.num_nodes, -1, np.int32))
    if level == "page":
        names = network.urls() if network.has_urls else [""] * network.num_nodes
        named = [name or str(node) for node, name in enumerate(names)]
        return Sites(level, named, np.arange(network.num_nodes, dtype=np.int32))
    hosts = _numbered("host", _hosts(network))
    if level == "auto":
        return _most_telling(network, hosts)
    if level == "folder":
        return _folders(network, hosts)
    return hosts if level == "host" else _domains(hosts)


def links_between(network: Network, sites: Sites) -> Matrix:
    """Return how many edges lead from each site, a row, to each other one."""
    size, blocks = len(sites.names), [np.zeros((3, 0), np.int32)]
    for edges in network.edge_arrays() if size else ():
        sources, targets = (sites.of_node[ends].astype(np.int64) for ends in edges)
        crosses = (sources != targets) & (np.minimum(sources, targets) >= 0)
        found, times = np.unique((sources * size + targets)[crosses], return_counts=True)
        blocks.append(np.array([times, *np.divmod(found, size)], np.int32))
    counts, *ends = np.hstack(blocks)
    del blocks
    return csr_array((counts, ends), shape=(size, size))


def _most_telling(network: Network, hosts: Sites) -> Sites:
    if 2 * hosts.sizes.sum() <= network.num_nodes:  # A few names may only look like hosts.
        hosts = hosts._replace(names=[], of_node=np.full_like(hosts.of_node, -1))
    if hosts.names and not (len(hosts.names) < _STRAY_HOSTS and _is_mostly_one(hosts)):
        found = _domains(hosts)
        is_few = len(found.names) < min(FEW_DOMAINS, len(hosts.names))
        return hosts if is_few else found
    folders = _folders(network, hosts)
    if folders.names and not _is_mostly_one(folders):
        return folders
    if network.num_edges <= MOST_PAGE_EDGES:
        return sites_of(network, "page")
    if folders.names:
        return folders
    log.warning(
        "The nodes have no sites, and so no communities and no map. --analysis-sites page finds "
        "those of the nodes themselves, with more memory than the other measures take."
    )
    return sites_of(network, "none")


def _is_mostly_one(sites: Sites, share: float = _MOSTLY) -> bool:
    sizes = sites.sizes
    return bool(sizes.max(initial=0) > share * sizes.sum())


def _hosts(network: Network) -> Iterable[str | None]:
    """Each node's host without a closing dot, by the rules that an import has for names."""
    if not network.has_urls:
        return [None] * network.num_nodes
    is_host = re.compile(domains.host_pattern(), re.ASCII).fullmatch

    @lru_cache(maxsize=2**16)
    def host(start: str) -> str | None:
        if isinstance(url := canonical(start), str):
            return host_of(url).rstrip(".")
        return start.lower().rstrip(".") if is_host(start.lower()) else None

    return (host(url[: url.find("/", 8) + 1] or url) for url in network.urls())


def _domains(hosts: Sites) -> Sites:
    found = _numbered("domain", map(domains.domain_of, hosts.names))
    return found._replace(of_node=np.append(found.of_node, np.int32(-1))[hosts.of_node])


def _folders(network: Network, hosts: Sites) -> Sites:
    """The shallowest folders of which none has most of the pages, or else the most numerous."""

    def names(depth: int) -> Iterator[str | None]:
        for url, host in zip(network.urls(), hosts.of_node.tolist(), strict=True):
            yield hosts.names[host] + folder_of(url, depth) if host >= 0 else None

    best = hosts._replace(level="folder", names=[])
    for depth in range(1, _DEEPEST + 1) if hosts.names else ():
        found = _numbered("folder", names(depth))._replace(folder_depth=depth)
        if not _is_mostly_one(found, 0.5):
            return found
        best = max(best, found, key=lambda sites: len(sites.names))
    return best


def _numbered(level: str, names: Iterable[str | None]) -> Sites:
    numbers: dict[str, int] = {}
    found = (-1 if name is None else numbers.setdefault(name, len(numbers)) for name in names)
    of_node = np.fromiter(found, np.int32)
    return Sites(level, [*numbers], of_node)
