"""Short values that change whenever something that a step reads does. No table is read for them."""

import glob
import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from recrawl.checkpoints import receipts
from recrawl.checkpoints.checksums import checksum
from recrawl.errors import RecrawlError
from recrawl.schemas.tables import TABLES
from recrawl.settings import DECLARED, DEFAULTS, flag, redoing
from recrawl.storage.files import digest
from recrawl.storage.run import Run
from recrawl.storage.workdir import SEALED_TABLES, Workdir

_NOT_READ = ("classifier", "round", "views")  # The first two are no receipts.


def pattern(name: str, part: str) -> str:
    """The pattern for a step's files of a table. Any other name is a pattern already."""
    if name not in TABLES:
        return name
    return f"tables/{name}/{'*' if name in SEALED_TABLES else part}.parquet"


def files(workdir: Workdir, patterns: Iterable[str]) -> list[Path]:
    """Those that exist, without the strays among a table's parts."""
    found = []
    for name in patterns:
        if name.startswith("tables/") and name.endswith("/*.parquet"):
            found += workdir.parts(name.split("/")[1])
        elif not glob.has_magic(name):
            found += filter(Path.exists, [workdir.root / name])
        else:
            found += (workdir.root / it for it in sorted(glob.glob(name, root_dir=workdir.root)))  # noqa: PTH207  Path.glob finds hidden files too.
    return found


def of_files(workdir: Workdir, names: Iterable[str], own: Collection[Path] = ()) -> dict[str, str]:
    """A sealed part has its checksum in its name, and any other file in its step's receipt."""
    known: dict[Path, str] = {}
    for folder in (workdir.checkpoints, workdir.derived, workdir.graph_parts, workdir.site_parts):
        for path in folder.glob("*.json"):
            if path.stem not in _NOT_READ and (receipt := receipts.load(path)):
                known |= receipt.files(path)
    found, skipped = {}, set(own)
    for name in names:
        paths = workdir.parts(name) if name in TABLES else files(workdir, [name])
        sums = [
            (path.name, name in SEALED_TABLES or known.get(path) or checksum(path))
            for path in paths
            if path not in skipped
        ]
        found[name] = hashlib.sha256(repr(sums).encode()).hexdigest()[:16] if sums else ""
    return found


def of_settings(run: Run, names: Iterable[str]) -> dict[str, Any]:
    """The settings that redo the steps of these names, and that differ from their defaults."""
    keys = (key for name in names for key in redoing(name))
    return {key: _value(run, key) for key in keys if run.settings[key] != DEFAULTS[key]}


def _value(run: Run, key: str) -> Any:
    value = run.settings[key]
    if not (DECLARED[key].by_content and Path(value).is_absolute()):
        return value
    if not Path(value).exists():
        raise RecrawlError(
            f"{key} names {value}, which is gone. Give {flag(key)} its new path, or none."
        )
    return digest(Path(value))
