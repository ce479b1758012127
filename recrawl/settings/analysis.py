"""The parameters of the measures. Their functions take the same names and defaults."""

from dataclasses import dataclass

from recrawl.settings import syntax
from recrawl.settings.declaring import declared, setting


@dataclass(frozen=True)
class AnalysisSettings:
    damping: float = setting(
        "0.85",
        syntax.number(0, 0.999),
        "PageRank's chance of following a link rather than jumping to a random page",
        redoes=("pagerank",),
    )
    tolerance: float = setting(
        "1e-8",
        syntax.number(1e-15, 0.1),
        "Largest error of PageRank in the L1 norm. HITS stops at a step that changes less than "
        "this",
        redoes=("pagerank", "hits"),
    )
    dangling: str = setting(
        "jump",
        syntax.choice("jump", "uniform", "stay"),
        "Where PageRank goes from a page without links: where it usually jumps (jump), to any "
        "page (uniform), or nowhere (stay)",
        redoes=("pagerank",),
    )
    preferred: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "File of the URLs that PageRank jumps to; none means all pages",
        redoes=("pagerank",),
        by_content=True,
    )
    roots: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "File of root URLs. HITS then ranks only these pages and their neighbours",
        redoes=("hits",),
        by_content=True,
    )
    root_in_links: int | None = setting(
        "none",
        syntax.optional(syntax.count()),
        "Most pages that HITS takes, at random, of those that link to one root",
        redoes=("hits",),
    )
    distance_sources: int | None = setting(
        "none",
        syntax.optional(syntax.count(8)),
        "Number of nodes that distances are measured from; none chooses it by the size of the "
        "graph",
        redoes=("distances",),
    )
    seed: int = setting(
        "0",
        syntax.count(),
        "Random seed for every sample, the random graph, the communities and the map",
        redoes=("hits", "degrees", "distances", "random_graph", "communities"),
    )
    min_group: int = setting(
        "10", syntax.count(2), "Fewest nodes that make a dense group", redoes=("dense_groups",)
    )
    min_fans: int = setting(
        "3",
        syntax.count(1),
        "Fewest fans, the pages that link, in a bipartite core",
        redoes=("bipartite_cores",),
    )
    min_centres: int = setting(
        "3",
        syntax.count(1),
        "Fewest centres, the pages that are linked to, in a bipartite core",
        redoes=("bipartite_cores",),
    )
    trawl_links: str = setting(
        "cross-host",
        syntax.choice("cross-host", "all"),
        "Links that form bipartite cores: only those between hosts (cross-host), or all, which "
        "also finds every site's menu",
        redoes=("bipartite_cores",),
    )
    max_groups: int = setting(
        "100",
        syntax.count(1),
        "Most dense groups to keep, and most bipartite cores",
        redoes=("dense_groups", "bipartite_cores"),
    )
    sites: str = setting(
        "auto",
        syntax.choice("auto", "site", "domain", "host", "folder", "page", "none"),
        "What a site is in the communities and on the map: one of the view sites, a domain, host, "
        "folder or page. auto takes the first that suits the network, and none leaves both out",
        redoes=("communities",),
    )
    colour: str = setting(
        "community",
        str,
        "What the map's colours and the report's matrix show: the community, or a column of "
        "sites.file or of an imported node file",
        redoes=("analysis",),
    )
    resolution: float = setting(
        "1",
        syntax.number(0.01, 1000),
        "A higher value gives more and smaller communities",
        redoes=("communities",),
    )


DEFAULT = AnalysisSettings()


def check(**values: object) -> None:
    """Holds the arguments of an analysis function to the same limits as the settings."""
    for name, value in values.items():
        try:
            if (parsed := declared(AnalysisSettings)[name].parse(str(value))) != value:
                raise ValueError(repr(parsed))
        except ValueError as expected:
            raise ValueError(f"{name} is {value!r}, but must be {expected}") from None
