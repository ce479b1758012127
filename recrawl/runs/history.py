"""What the manifest remembers of the runs: their settings, their files and their software."""

import os
import platform
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from recrawl.checkpoints.manifest import Manifest, RunRecord, SourceRecord
from recrawl.crawl.transport import authorities
from recrawl.crawl.transport.curl.fetcher import curl_version
from recrawl.errors import RecrawlError
from recrawl.runs import user_code
from recrawl.settings import DECLARED, DEFAULTS, shown
from recrawl.storage import Workdir
from recrawl.storage.files import digest, stamp
from recrawl.terminal import log
from recrawl.web.domains import suffix_list_version

_LIBRARIES = ("recrawl", "ada-url", "duckdb", "luigi", "tldextract", "turbohtml", "zstandard")


class FetchOptions(NamedTuple):
    """The flags that say how much to fetch. Unlike a setting, each holds for one run only."""

    sample: int | None = None
    partial: bool = False
    retry_unreachable: bool = False
    refetch: str | None = None


class Worker(NamedTuple):
    """One `luigi` command or one call of a task, which may have several processes."""

    id: str
    processes: int = 1
    shares: bool = False
    """Whether it works together with others, as under luigid."""


def run_id(name: str = "") -> str:
    """A new ID, from which `is_named` can tell the name that the user gave to the run."""
    return f"{name}:{uuid.uuid4().hex}" if name else uuid.uuid4().hex


def is_named(record: RunRecord, name: str) -> bool:
    return record.id.rpartition(":")[0] == name


def settings_for(manifest: Manifest | None, given: dict[str, Any]) -> dict[str, Any]:
    """A value that is given beats that of the last run, which beats the default."""
    stored = manifest.runs[-1].settings if manifest and manifest.runs else {}
    # Only a network of URLs has redirects to keep or to merge.
    names_redirects = given.get(key := "network.redirects", stored.get(key)) != stored.get(key)
    return DEFAULTS | stored | ({"network.identity": "url"} if names_redirects else {}) | given


def for_later_task(given: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the settings that only BuildNetwork takes."""
    own = ("list.", "crawl.", "focus.")
    return {key: value for key, value in given.items() if not key.startswith(own)}


def changes(manifest: Manifest, given: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The old and the new value of each setting that differs."""
    old = settings_for(manifest, {})
    new = settings_for(manifest, given)
    return {key: (old[key], new[key]) for key in new if new[key] != old[key]}


def edited_files(manifest: Manifest, given: dict[str, Any]) -> list[str]:
    """The settings whose file has other content than in the last run."""
    then = manifest.runs[-1].files
    now = _digests(settings_for(manifest, given))
    return [key for key in then.keys() & now.keys() if now[key] not in ("", then[key])]


def edited_code(manifest: Manifest, given: dict[str, Any], is_repetition: bool) -> list[str]:
    """The settings whose function has been edited since it last ran.

    An earlier release's run has no fingerprints, and a repetition of a finished run needs no code.
    """
    if is_repetition and manifest.runs[-1].finished:
        return []
    then = {k: v for record in manifest.runs if not record.partial for k, v in record.files.items()}
    now = user_code.fingerprints(settings_for(manifest, given))
    return [key for key, value in now.items() if then.get(key, value) != value]


def has_read(
    source: SourceRecord, path: str | Path | None, node_file: str | Path | None = None
) -> bool:
    """Whether these are the source's files, and unchanged. Neither is read.

    It may say no where their digests would say yes. Files that are gone count as unchanged,
    since the workdir has their content.
    """
    named = [Path(file).expanduser().absolute() for file in (path, node_file) if file]
    if not path or [*map(str, named)] != [*filter(None, (source.path, source.node_file))]:
        return False
    return [stamp(file) for file in named if file.exists()] in ([], source.stamps)


def is_list(source: SourceRecord, path: Path) -> bool:
    return has_read(source, path) or digest(path) in source.sha256


def adds_entries(workdir: Workdir, path: Path | None) -> bool:
    """A release stored none, and the list that can give them may have moved since."""
    return bool(path and path.exists() and not workdir.parts("entries"))


def note_list(source: SourceRecord, path: Path) -> None:
    source.sha256 = [digest(path)]
    source.path, source.stamps = str(path), [stamp(path)]


def _digests(settings: dict[str, Any]) -> dict[str, str]:
    paths = {key: settings[key] for key, known in DECLARED.items() if known.names_file}
    found = {key: digest(Path(p)) for key, p in paths.items() if p and os.access(p, os.R_OK)}
    if not settings["crawl.ca_file"]:
        found["crawl.ca_file"] = authorities.digest_of_variables()
    return found


def announce_changes(manifest: Manifest, given: dict[str, Any]) -> None:
    for key, (old, new) in changes(manifest, given).items():
        log.info("%s changes from %s to %s", key, shown(old), shown(new))


def new_run(worker: Worker, settings: dict[str, Any], **options: Any) -> RunRecord:
    with suppress(RecrawlError):  # Forked workers then keep this code, even if its file is edited.
        user_code.require(settings)
    return RunRecord(
        id=worker.id,
        started=datetime.now(UTC),
        workers=worker.processes,
        shared=worker.shares,
        settings=settings,
        files=_digests(settings) | user_code.fingerprints(settings),
        versions={name: version(name) for name in _LIBRARIES}
        | {
            "python": platform.python_version(),
            "curl": curl_version(),
            "public_suffix_list": suffix_list_version(),
        },
        **options,
    )
