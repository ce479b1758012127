"""How to read what version 1 of the workdir stored. None of this changes when a setting is added.

A receipt of version 1 has a single field, `inputs`, in which each stage mixed its fingerprints and
settings in its own way. It is translated as it is read, so an upgrade redoes no stage.
"""

from typing import Any

from recrawl.checkpoints.receipts import Basis
from recrawl.settings import DEFAULTS, Settings

DISCOVERY_RULES = (
    "scope",
    "max_pages",
    "max_pages_per_host",
    "include_urls",
    "exclude_urls",
    "sitemaps",
    "max_sitemaps",
    "max_repeats",
    "max_series",
    "max_calendar_pages",
    "depth",
    "excluded",
    "priorities",
    "is_focused",
)
"""The order in which these rules are hashed for the names of the parts of `reach`."""


def basis(stage: str, settings: Settings, stored: Any) -> Basis:
    """What a stage's receipt of version 1 would say today."""
    stages, inputs, values = [stage], None, {}
    match stage, stored:
        case "training", dict():
            values = _in_group("focus", stored)
        case "crawl", {"max_redirects": hops, "max_age": age, "sample": sample, **rest}:
            size, seed = sample or (None, settings.crawl.seed)
            inputs = rest | {"sample": size}
            values = _in_group("crawl", {"max_redirects": hops, "max_age": age, "seed": seed})
        case "graph", {"settings": network, **rest}:
            inputs, values = rest, _in_group("network", network)
        case "import", [fingerprint, encoding]:
            inputs, values = fingerprint, {"list.encoding": encoding}
        case "analysis", dict():
            stages += stored
            for measure in stored.values():
                values |= _in_group("analysis", measure["settings"])
        case "index", {"languages": languages, "pagerank": {"settings": pagerank}, **rest}:
            stages.append("pagerank")
            inputs, values = rest, _in_group("analysis", pagerank) | {"search.languages": languages}
        case _, {"version": 1, "settings": measured}:
            values = _in_group("analysis", measured)
        case _:
            inputs = stored
    changed = {key: value for key, value in values.items() if value != DEFAULTS.get(key)}
    return Basis(logic=dict.fromkeys(stages, 1), inputs=inputs, settings=changed)


def _in_group(group: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{group}.{name}": value for name, value in values.items()}
