"""The settings and files that decide which URLs belong to the crawl."""

import hashlib
from typing import Any

import msgspec

from recrawl.crawl.planning import priorities
from recrawl.crawl.state import exclusions
from recrawl.settings import DEFAULTS, CrawlSettings
from recrawl.storage import Run, fingerprints
from recrawl.storage.migrations import DISCOVERY_RULES

_UNLIMITED = 2**30
_OF_CHOOSING = (
    "max_pages",
    "max_pages_per_host",
    "max_repeats",
    "max_series",
    "max_calendar_pages",
    "priorities",
)


def discovers(settings: CrawlSettings) -> bool:
    return settings.depth != 0 or settings.sitemaps


def variables(run: Run) -> dict[str, Any]:
    """Each rule as a variable for the SQL scripts."""
    values = run.settings.for_stage("discovery")
    del values["priority"]
    excluded = exclusions.read(values.pop("exclude"))
    by_page = run.settings.network.identity == "page" and discovers(run.settings.crawl)
    return values | {
        "depth": _UNLIMITED if values["depth"] == "unlimited" else values["depth"],
        "excluded": excluded,
        "priorities": priorities.source(run),
        "prefixes": _prefixes(run) if values["scope"] == "site" else None,
        "is_focused": run.settings.focus.is_on,
        "makes_checks": run.settings.makes_checks or None,
        "false_pages": repr(fingerprints.of_settings(run, ["identity"])) if by_page else None,
    }


def _prefixes(run: Run) -> str:
    return fingerprints.of_files(run.workdir, ["prefixes"])["prefixes"]


def key(run: Run) -> str:
    """A hash of the rules. A rule that is added later leaves it the same until it is used."""
    return _hash(variables(run))


def following_key(run: Run) -> str:
    """The same without the rules that only choose among the URLs that links have led to."""
    return _hash(variables(run) | dict.fromkeys(_OF_CHOOSING))


def _hash(values: dict[str, Any]) -> str:
    hashed = {name: values.pop(name) for name in DISCOVERY_RULES}
    hashed |= {name: v for name, v in sorted(values.items()) if v != DEFAULTS.get(f"crawl.{name}")}
    return hashlib.sha256(msgspec.json.encode(hashed)).hexdigest()[:16]
