"""The parameters of the measures. Their functions take the same names and defaults."""

from dataclasses import dataclass
from functools import partial

from recrawl.settings import syntax
from recrawl.settings.declaring import Kind, declared, setting

_setting = partial(setting, kind=Kind.REBUILDING)


@dataclass(frozen=True)
class AnalysisSettings:
    damping: float = _setting(
        "0.85", syntax.number(0, 0.999), "PageRank's chance of following a link, and not jumping"
    )
    tolerance: float = _setting(
        "1e-8",
        syntax.number(1e-15, 0.1),
        "Most error of PageRank in the L1 norm, and the last step of HITS",
    )
    dangling: str = _setting(
        "jump",
        syntax.choice("jump", "uniform", "stay"),
        "From a page without links: jump as usual, uniform to go to any page, or stay",
    )
    preferred: str | None = _setting(
        "none", syntax.optional(syntax.file), "File of the URLs that PageRank jumps to; none is all"
    )
    roots: str | None = _setting(
        "none",
        syntax.optional(syntax.file),
        "File of URLs; HITS then ranks only these and their neighbours",
    )
    root_in_links: int | None = _setting(
        "none",
        syntax.optional(syntax.count()),
        "Most pages taken, at random, of those that link to a root",
    )
    distance_sources: int | None = _setting(
        "none",
        syntax.optional(syntax.count(8)),
        "Nodes that distances are measured from; none chooses by the size of the graph",
    )
    seed: int = _setting("0", syntax.count(), "Chooses every sample, and the random graph")
    min_group: int = _setting("10", syntax.count(2), "Fewest nodes of a dense group")
    min_fans: int = _setting("3", syntax.count(1), "Fewest fans of a bipartite core")
    min_centres: int = _setting("3", syntax.count(1), "Fewest centres of a bipartite core")
    trawl_links: str = _setting(
        "cross-host",
        syntax.choice("cross-host", "all"),
        "Links that form bipartite cores: cross-host, or all, which finds every site's menu",
    )
    max_groups: int = _setting(
        "100", syntax.count(1), "Most dense groups that are kept, and most bipartite cores"
    )


DEFAULT = AnalysisSettings()


def check(**values: object) -> None:
    """For a function's arguments."""
    for name, value in values.items():
        try:
            if (parsed := declared(AnalysisSettings)[name].parse(str(value))) != value:
                raise ValueError(repr(parsed))
        except ValueError as expected:
            raise ValueError(f"{name} is {value!r}, but must be {expected}") from None
