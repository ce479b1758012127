"""A Frictionless data package: the network, its tables and its method, ready to be deposited."""

import json
import re
import shutil
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.graph import funnel, methods
from recrawl.schemas.package import TABLES
from recrawl.settings import DEFAULTS, shown
from recrawl.storage import Work, database, scripts
from recrawl.storage.files import digest
from recrawl.storage.sources import DESCRIPTOR
from recrawl.storage.workdir import EXPORTS
from recrawl.terminal import FORMULA_STARTS, printable
from recrawl.web.display import label

VERSION = 1

_COPIES = {
    "network.rcg": "The network in one compressed file, which `recrawl.Network.open` reads",
    "analysis.json": "The figures of the analysis",
    "report.html": "The report on the network",
}
_FIELDS = {
    "U?(TINY|SMALL|BIG)?INT(EGER)?": "integer",
    r"DOUBLE|FLOAT|DECIMAL\(.*": "number",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "TIMESTAMP": "datetime",
}
"""Table Schema's names for DuckDB's types. A column of any other type is written as text."""


def write(work: Work, folder: Path, has_ranks: bool) -> None:
    db, run = work.db, work.run
    scripts.run(db, __package__, "exports", formula_starts=FORMULA_STARTS)
    # A report from before `clicks` holds the user's paths and address.
    has_report = has_ranks and "clicks" in json.loads(run.workdir.analysis_file.read_bytes())
    resources = []
    for name in _COPIES if has_report else ["network.rcg"]:
        shutil.copyfile(run.workdir.root / name, folder / name)
        resources.append(_resource(folder / name, _COPIES[name]))
    for name, table in TABLES.items():
        query = table.get("sql", f"FROM {name}")
        if name in ("nodes", "edges") or database.has_rows(db, f"FROM ({query})"):
            schema = _write_table(db, query, path := folder / f"{name}.parquet")
            resources.append(_resource(path, table["row"]) | {"schema": schema})
    descriptor = {
        "name": re.sub(r"[^a-z0-9_.]+", "-", f"link-network-{run.workdir.root.name.lower()}"),
        "title": f"Link network: {printable(run.workdir.root.name)}",
        "description": methods.paragraph(db, run),
        "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "resources": resources,
        "recrawl": {
            "version": VERSION,
            "dates": methods.dates(db),
            "source_sha256": run.source.sha256[-1:],
            "settings": methods.settings(run, *["analysis"] * has_ranks),
            "earlier_settings": methods.earlier_settings(run),
            "software": run.record.versions,
        },
    }
    (folder / DESCRIPTOR).write_text(json.dumps(descriptor, indent=2) + "\n", encoding="utf-8")
    readme = _readme(descriptor, funnel.steps(funnel.counts(db), run.kind))
    (folder / "README.md").write_text("\n\n".join(readme) + "\n", encoding="utf-8")


def checked_network(descriptor: Path) -> Path:
    """The package's network file, once each of its files is found to have its checksum."""
    try:
        found = json.loads(descriptor.read_bytes())
        hashes = {it["path"]: it.get("hash") for it in found["resources"]}
        is_newer = found["recrawl"]["version"] > VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise RecrawlError(f"{descriptor} is damaged, or not recrawl's ({error!r}).") from None
    if is_newer:
        raise RecrawlError(f"A later recrawl has written {descriptor}. Upgrade to read it.")
    for name in {*EXPORTS["package"]} - {DESCRIPTOR, "README.md"}:
        file = descriptor.with_name(name)
        if hashes.get(name) != (f"sha256:{digest(file)}" if file.exists() else None):
            problem = f"lacks the checksum in {DESCRIPTOR}" if file.exists() else "is missing"
            raise RecrawlError(f"{file} {problem}. Get it again, or import only network.rcg.")
    return descriptor.with_name("network.rcg")


def method(descriptor: Path) -> str:
    with suppress(ValueError, KeyError, TypeError):  # `checked_network` says what is wrong.
        return label(str(json.loads(descriptor.read_bytes())["description"]), 5000)
    return ""


def _write_table(db: database.Connection, query: str, path: Path) -> dict[str, Any]:
    """Returns its schema."""
    rows, fields, cells = db.sql(query), [], []
    for name, kind in zip(rows.columns, map(str, rows.types), strict=True):
        field = next((it for form, it in _FIELDS.items() if re.fullmatch(form, kind)), "string")
        fields.append({"name": name, "type": field})
        cells.append(
            f"{(cell := database.identifier(name))}{'::TEXT' * (field == 'string')} AS {cell}"
        )
    options = "FORMAT parquet, COMPRESSION zstd"
    db.execute(
        f"COPY (SELECT {', '.join(cells)} FROM ({query})) TO {database.literal(path)} ({options})"
    )
    return {"fields": fields}


def _resource(path: Path, description: str) -> dict[str, Any]:
    return {
        "name": path.stem,
        "type": "file",  # Of a table in Parquet, frictionless would check neither size nor hash.
        "path": path.name,
        "format": path.suffix[1:],
        "description": description,
        "bytes": path.stat().st_size,
        "hash": f"sha256:{digest(path)}",
    }


def _readme(package: dict[str, Any], steps: list[funnel.Step]) -> Iterator[str]:
    """Yields its blocks. Settings stand in indented ones, which Markdown leaves as they are."""

    def verbatim(lines: list[str]) -> str:
        return "\n".join(f"    {printable(line)}".rstrip() for line in lines or ["none"])

    made = package["recrawl"]
    changed = {key: value for key, value in made["settings"].items() if value != DEFAULTS[key]}
    paragraph = re.sub(r"[\\<>\[\]`*_#]", r"\\\g<0>", package["description"])  # It may be imported.
    yield "# A link network"
    yield f"This Frictionless data package was written on {package['created'][:10]}."
    yield from ("## Methods", textwrap.fill(paragraph, 100, break_on_hyphens=False))
    yield "## Files"
    rows = (f"| `{it['path']}` | {it['description']} |" for it in package["resources"])
    yield "\n".join(["| File | What it is, or what a row is |", "|---|---|", *rows])
    yield (
        f"`{DESCRIPTOR}` has each table's columns, and each file's size and SHA-256. Times are in "
        "UTC.\n`frictionless validate datapackage.json` checks the files, and `recrawl import .` "
        "reads them back."
    )
    yield from ("## What was kept and dropped", verbatim([*funnel.lines(steps)][:-1]))
    yield f"## Settings\n\nThese differ from the defaults. `{DESCRIPTOR}` has all."
    yield verbatim([f"{key} = {shown(value)}" for key, value in changed.items()])
    if earlier := made["earlier_settings"].items():
        yield "Earlier runs of the crawl had these values."
        yield verbatim([f"{key} = {', '.join(map(shown, values))}" for key, values in earlier])
    yield from ("## Software", verbatim([f"{k} {v}" for k, v in made["software"].items()]))
