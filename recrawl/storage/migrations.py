"""How to read what the releases stored: workdirs of version 1 and 2. Nothing here ever changes.

Their files are translated as they are read, so an upgrade rewrites nothing, and redoes only the
steps whose logic has changed. Tables need no translation, since they are read by column names.
"""

import os
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from recrawl.checkpoints import receipts
from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.receipts import Receipt
from recrawl.settings import DEFAULTS

if TYPE_CHECKING:
    from recrawl.storage.run import Run
    from recrawl.storage.workdir import Workdir

DISCOVERY_RULES = (
    *("scope", "max_pages", "max_pages_per_host", "include_urls", "exclude_urls", "sitemaps"),
    *("max_sitemaps", "max_repeats", "max_series", "max_calendar_pages", "depth", "excluded"),
    *("priorities", "is_focused"),
)
"""The order in which version 1 hashed these rules, for its receipts."""
_DROPPED = "soft_404,parked,login_wall,consent_wall"
"""The default of network.drop in version 2, which meant all the false pages that it knew."""


def manifest(content: dict[str, Any]) -> dict[str, Any]:
    if content["version"] == 1 and isinstance(source := content.get("list"), dict):
        source["kind"] = "edges" if source.get("is_edge_list") else "list"
    for run in (*content.get("runs", ()), content.get("previous_run")):
        if isinstance(run, dict) and isinstance(settings := run.get("settings"), dict):
            settings.setdefault("network.identity", "url")
            if content["version"] <= 2 and settings.get("network.drop") == _DROPPED:
                settings["network.drop"] = DEFAULTS["network.drop"]
    return content


def knows_identity(run: "Run") -> bool:
    """A finished crawl of version 1, which had no such stage, stays finished without it."""
    return "network.drop" in run.record.settings


def receipt(
    old: Receipt, name: str, run: "Run", folder: str, patterns: list[str], reads: dict[str, str]
) -> Receipt:
    """An old receipt of the step `name`. It gets today's `reads` if its own signs still agree."""
    workdir = run.workdir
    if old.version == 1:
        old = with_settings(old, name)
        paths = (
            path
            for pattern in patterns
            for path in sorted(
                workdir.root.glob(pattern) if "*" in pattern else [workdir.root / pattern]
            )
            if not path.name.startswith(".")
        )
        names = (os.path.relpath(path, workdir.root / folder) for path in paths)
        old = replace(old, checksums=dict(zip(names, old.checksums, strict=False)))
    inputs, is_current = old.inputs, not is_orphan(old, workdir)
    if name.startswith("export-"):
        analysis = workdir.analysis_receipt
        is_current &= inputs == (checksum(analysis) if analysis.exists() else None)
        inputs = bool(inputs)
    elif isinstance(inputs, dict):
        is_current &= inputs.get("pages") in (None, workdir.results_fingerprint())
        if "identity" in inputs:  # Page identity has changed since.
            reads = reads | {"aliases": ""}
        inputs = {k: v for k, v in inputs.items() if k not in ("pages", "files", "identity")}
    if name in ("identity", "graph"):  # Its settings leave out the default, which was `url`.
        settings = {"network.identity": "url"} | old.settings
        old = replace(old, settings={k: v for k, v in settings.items() if v != DEFAULTS[k]})
    logic = {name: old.logic.get(name, 0)}
    return replace(old, logic=logic, inputs=inputs, reads=reads if is_current else {})


def is_orphan(old: Receipt, workdir: "Workdir") -> bool:
    """Whether a result of version 2 was made from another network of that version."""
    network = old.parent and receipts.load(workdir.network_receipt)
    if not network or network.version == receipts.VERSION:
        return False
    return old.parent != checksum(workdir.network_receipt)


def with_settings(old: Receipt, name: str) -> Receipt:
    """Version 1 has a single field, `inputs`, in which each step mixed all in its own way."""
    if old.version > 1:
        return old
    inputs, values = None, {}
    match name, old.inputs:
        case "training", dict(given):
            values = _in_group("focus", given)
        case "crawl", {"max_redirects": hops, "max_age": age, "sample": sample, **rest}:
            size, seed = sample or (None, DEFAULTS["crawl.seed"])
            inputs = rest | {"sample": size}
            values = _in_group("crawl", {"max_redirects": hops, "max_age": age, "seed": seed})
        case "graph", {"settings": network, **rest}:
            inputs, values = rest, _in_group("network", network)
        case "import", [fingerprint, encoding]:
            inputs, values = fingerprint, {"list.encoding": encoding}
        case "analysis", dict(measures):
            for measure in measures.values():
                values |= _in_group("analysis", measure["settings"])
        case "index", {"languages": languages, "pagerank": {"settings": pagerank}, **rest}:
            inputs, values = rest, _in_group("analysis", pagerank) | {"search.languages": languages}
        case _, {"version": 1, "settings": measured}:
            values = _in_group("analysis", measured)
        case _:
            inputs = old.inputs
    changed = {key: value for key, value in values.items() if value != DEFAULTS.get(key)}
    return replace(old, logic={name: 1}, inputs=inputs, settings=changed)


def _in_group(group: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{group}.{name}": value for name, value in values.items()}
