"""Takes two generated crawls and their refreshes through every stage, under several memory limits.

A join that DuckDB plans badly can fail under one limit and pass under a smaller one, since the
limit also sets the number of threads. So no single limit shows that all are safe.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks import full_size, synthetic
from benchmarks.measure import Usage
from recrawl.checkpoints.checksums import checksum
from recrawl.storage import database
from recrawl.storage.tables import write_sealed
from recrawl.storage.workdir import Workdir

_WEBS = {"old": (1_000_000, "old_list"), "dense": (200_000, "dense")}
_NOT_MODIFIED = """
    304 AS status, 'not_modified' AS detail, 'not_modified' AS reused, NULL AS title, [] AS links,
    '' AS link_marks, 0 AS distinct_links, NULL AS fingerprint, NULL AS size, [] AS sketch
"""


def add_refreshed_parts(folder: Path) -> None:
    """As `full_size.add_parts`, but every other page has answered 304."""
    fetched, workdir = Workdir(folder / "fetched"), Workdir(folder / "run")
    for part in fetched.parts("robots"):
        (workdir.tables / "robots" / part.name).hardlink_to(part)
    is_same = "outcome = 'ok' AND check_kind IS NULL AND hash(url) % 2 = 0"
    with database.connect(folder, 2**28) as db:
        for number, part in enumerate(fetched.parts("pages")):
            rows = f"FROM {database.input_table(part)} WHERE"
            reused = f"SELECT * REPLACE ({_NOT_MODIFIED}) {rows} {is_same}"
            query = f"{rows} NOT ({is_same}) UNION ALL {reused}"
            write_sealed(db, "pages", query, workdir.part("pages", f"00000-{number:010}"), folder)


def crawl_and_refresh(folder: Path, *flags: object) -> tuple[list[Usage], set[str]]:
    """What each command used, and the checksums of the two networks."""
    for name in ("run", "first", "second"):
        shutil.rmtree(folder / name, ignore_errors=True)
    usages = [full_size.until_first_request(folder, *flags)]
    full_size.add_parts(folder, 1)
    usages.append(full_size.run(folder))
    (folder / "run").rename(folder / "first")
    usages.append(full_size.until_first_request(folder, *flags, "--previous", "first"))
    add_refreshed_parts(folder)
    usages.append(full_size.run(folder))
    (folder / "run").rename(folder / "second")
    # Only to copy from a refresh must the reused pages be joined with all their columns.
    usages.append(full_size.until_first_request(folder, *flags, "--previous", "second"))
    return usages, {checksum(folder / name / "network.rcg") for name in ("first", "second")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the generated crawls for the next time")
    parser.add_argument("--webs", nargs="+", choices=_WEBS, default=list(_WEBS))
    parser.add_argument("--limits", nargs="+", default=["256MB", "512MB", "750MB", "1GB"])
    parser.add_argument("--identity", choices=("url", "page"), default="page")
    options = parser.parse_args()
    flags = "--network-identity", options.identity, "--crawl-checks", "off"
    for web in options.webs:
        pages, variant = _WEBS[web]
        folder = options.folder.resolve() / f"{web}-{pages}"
        synthetic.generate(folder, pages, variant)
        networks: set[str] = set()
        for limit in options.limits:
            usages, checksums = crawl_and_refresh(folder, *flags, "--database-memory-limit", limit)
            if len(networks := networks | checksums) > 1:
                raise SystemExit(f"A network of {folder.name} has other bytes under {limit}")
            print(
                f"{folder.name} under {limit}: the crawl's stages take "
                f"{sum(usage.seconds for usage in usages[:2]):.0f} s and the refresh's "
                f"{sum(usage.seconds for usage in usages[2:4]):.0f} s, in at most "
                f"{max(usage.peak_bytes for usage in usages) / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
