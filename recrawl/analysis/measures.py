"""Each measure as a workdir runs it, and what is kept of its result."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from recrawl import analysis
from recrawl.analysis import site_network
from recrawl.analysis.clicks import Homes, clicks, homes
from recrawl.analysis.communities import divided
from recrawl.analysis.degrees import distribution
from recrawl.analysis.matrices import Integers, Matrix
from recrawl.analysis.sites import Sites
from recrawl.graph.network import Network
from recrawl.schemas.tables import SITE_TABLES
from recrawl.storage import Work

Result = tuple[dict[str, Any], dict[str, np.ndarray]]
"""Keys of analysis.json, and columns for the tables."""


class Measure(NamedTuple):
    title: str
    run: Callable[..., Result]
    """Takes the network, and by their names the settings that redo this measure."""
    logic: int = 1
    """The version of its code. Raise it when a correction changes the result."""
    tables: tuple[str, ...] = ()
    sites: Callable[[Work, Network], Any] | None = None
    """For a measure that goes by sites, reads its argument `sites` from those tables."""


def _pagerank(network: Network, **settings: Any) -> Result:
    found = analysis.pagerank(network, **settings)
    return {"pagerank": {"iterations": found.iterations}}, {"pagerank": found.scores}


def _hits(network: Network, **settings: Any) -> Result:
    found = analysis.hits(network, **settings)
    totals = {"hits": {"base_set": found.base_set, "converged": found.converged}}
    return totals, {"hub": found.hubs, "authority": found.authorities}


def _components(network: Network) -> Result:
    found = analysis.components(network)
    totals: dict[str, Any] = {"bowtie": found.bowtie_sizes}
    for kind, numbers in (("strong", found.strong), ("weak", found.weak)):
        sizes = np.bincount(numbers)
        totals[f"{kind}_components"] = len(sizes)
        totals[f"largest_{kind}_component"] = int(sizes.max(initial=0))
    return totals, found._asdict()


def _degrees(network: Network, **settings: Any) -> Result:
    found = analysis.degrees(network, **settings)
    columns = {"in_degree": found.in_degrees, "out_degree": found.out_degrees}
    totals = {
        name: {
            "max": int(degrees.max(initial=0)),
            "power_law": fit,
            "counts": distribution(degrees),
        }
        for (name, degrees), fit in zip(columns.items(), (found.in_fit, found.out_fit), strict=True)
    }
    return totals, columns


def _clicks(network: Network, sites: Homes) -> Result:
    found = clicks(network, sites)
    has_home = np.isin(sites.site_of_node, sites.site_of_node[sites.nodes])
    orphans = np.count_nonzero(has_home & (found < 0))
    totals = {"counts": np.bincount(found[found >= 0]).tolist(), "orphans": int(orphans)}
    return {"clicks": totals}, {"clicks": found}


def _clustering(network: Network) -> Result:
    found = analysis.clustering(network)
    totals = {"transitivity": found.transitivity, "triangles": found.triangles}
    return {"clustering": found.average, **totals}, {}


def _distances(network: Network, **settings: Any) -> Result:
    return _distance_totals(analysis.distances(network, **settings)), {}


def _random_graph(network: Network, **settings: Any) -> Result:
    found = analysis.random_graph(network, **settings)
    totals = {"clustering": found.clustering, "transitivity": found.transitivity}
    return {"random_graph": totals | _distance_totals(found.distances)}, {}


def _distance_totals(found: Any) -> dict[str, Any]:
    return {
        "mean_distance": found.mean,
        "mean_distance_interval": found.mean_interval,
        "effective_diameter": found.effective_diameter,
        "effective_diameter_interval": found.effective_diameter_interval,
        "longest_distance": found.longest,
        "reachable_share": found.reachable_share,
        "distance_sources": found.sources,
        "distances_sampled": found.is_sampled,
    }


def _dense_groups(network: Network, **settings: Any) -> Result:
    found = analysis.dense_groups(network, **settings)
    k_cores = np.bincount(found.core_numbers)[::-1].cumsum()[::-1]
    totals = {
        "max_core_number": max(len(k_cores) - 1, 0),
        "k_core_sizes": k_cores.tolist(),
        "dense_groups": [
            {"number": number, "nodes": len(group.nodes), "edges": group.edges}
            for number, group in enumerate(found.groups, start=1)
        ],
    }
    members = _members([group.nodes for group in found.groups])
    return totals, {"core_number": found.core_numbers, "group_members": members}


def _bipartite_cores(network: Network, **settings: Any) -> Result:
    found = analysis.bipartite_cores(network, **settings)
    cores = [
        {"number": number, "fans": len(core.fans), "centres": len(core.centres)}
        for number, core in enumerate(found.cores, start=1)
    ]
    return {"bipartite_cores": cores, "trawled_links": found.links}, {
        "fans": _members([core.fans for core in found.cores]),
        "centres": _members([core.centres for core in found.cores]),
    }


def _communities(network: Network, sites: tuple[Sites, Matrix], **settings: Any) -> Result:
    found = divided(*sites, **settings)
    sizes, links = np.bincount(found.community), found.links
    totals = {
        "sites": {
            "level": found.level,
            "folder_depth": found.folder_depth,
            "count": len(found.community),
            "links": links.nnz,
            "nodes_without": int(np.count_nonzero(found.site_of_node < 0)),
        },
        "communities": int(np.count_nonzero(sizes > 1)),
        "lone_sites": int(np.count_nonzero(sizes == 1)),
        "modularity": found.modularity,
    }
    arrays = {"site": found.site_of_node, "community": found.community}
    return totals, arrays | {"edges": links.data, "targets": links.indices, "ends": links.indptr}


def _members(groups: list[Integers]) -> Integers:
    """Two rows with a column for each member: its group's number, from 1, and its ID."""
    numbers = np.repeat(np.arange(len(groups)) + 1, [len(group) for group in groups])
    return np.array([numbers, np.concatenate([*groups, numbers[:0]])])


_OF_SITES = ("nodes", *SITE_TABLES)

MEASURES = {
    "pagerank": Measure("PageRank", _pagerank),
    "hits": Measure("hubs and authorities", _hits),
    "components": Measure("components and the bow-tie", _components),
    "degrees": Measure("degrees", _degrees),
    "clicks": Measure(
        "clicks from the home pages",
        _clicks,
        tables=(*_OF_SITES, "edges", "prefixes", "aliases"),
        sites=homes,
    ),
    "clustering": Measure("clustering", _clustering),
    "distances": Measure("distances", _distances),
    "random_graph": Measure("a random graph", _random_graph),
    "dense_groups": Measure("k-cores and dense groups", _dense_groups),
    "bipartite_cores": Measure("bipartite cores", _bipartite_cores),
    "communities": Measure(
        "communities", _communities, logic=2, tables=_OF_SITES, sites=site_network.chosen
    ),
}
