"""Link analysis. Each function takes a `Network`, and per-node results are indexed by ID."""

from recrawl.analysis.clustering import clustering
from recrawl.analysis.communities import communities
from recrawl.analysis.components import BOWTIE_PARTS, components
from recrawl.analysis.degrees import degrees
from recrawl.analysis.dense import dense_groups
from recrawl.analysis.distances import distances
from recrawl.analysis.hits import hits
from recrawl.analysis.pagerank import pagerank
from recrawl.analysis.random_graph import random_graph
from recrawl.analysis.trawling import bipartite_cores

__all__ = [
    "BOWTIE_PARTS",
    "bipartite_cores",
    "clustering",
    "communities",
    "components",
    "degrees",
    "dense_groups",
    "distances",
    "hits",
    "pagerank",
    "random_graph",
]
