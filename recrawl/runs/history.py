"""What the manifest remembers of the runs: their settings and their software."""

import logging
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, NamedTuple

from checkpoints.manifest import Manifest, RunRecord
from recrawl.crawl.transport.curl import curl_version
from recrawl.settings import DEFAULTS, shown
from recrawl.web.domains import suffix_list_version

log = logging.getLogger(__name__)

_LIBRARIES = ("recrawl", "ada-url", "duckdb", "luigi", "tldextract", "turbohtml", "zstandard")


class FetchOptions(NamedTuple):
    """The flags that say how much to fetch. Unlike a setting, each holds for one run only."""

    sample: int | None = None
    partial: bool = False
    retry_unreachable: bool = False


class Worker(NamedTuple):
    """One `luigi` command, which may have several processes."""

    id: str
    processes: int = 1
    shares: bool = False
    """Whether it works together with others, as under luigid."""


def settings_for(manifest: Manifest | None, given: dict[str, Any]) -> dict[str, Any]:
    """A value that is given beats that of the last run, which beats the default."""
    stored = manifest.runs[-1].settings if manifest and manifest.runs else {}
    return DEFAULTS | stored | given


def changes(manifest: Manifest, given: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The old and the new value of each setting that differs."""
    old = settings_for(manifest, {})
    return {key: (old[key], new) for key, new in given.items() if new != old[key]}


def announce_changes(manifest: Manifest, given: dict[str, Any]) -> None:
    for key, (old, new) in changes(manifest, given).items():
        log.info("%s changes from %s to %s", key, shown(old), shown(new))


def new_run(worker: Worker, settings: dict[str, Any], **options: Any) -> RunRecord:
    return RunRecord(
        id=worker.id,
        started=datetime.now(UTC),
        workers=worker.processes,
        shared=worker.shares,
        settings=settings,
        versions={name: version(name) for name in _LIBRARIES}
        | {
            "python": platform.python_version(),
            "curl": curl_version(),
            "public_suffix_list": suffix_list_version(),
        },
        **options,
    )
