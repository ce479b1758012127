"""Time and memory from the fetched pages of an old list to the network, by each identity."""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks import full_size, synthetic
from benchmarks.measure import Usage, measure, rows
from recrawl.storage.workdir import Workdir

_STAGES = {
    "identity": "identity.stage import IDENTIFY_PAGES",
    "graph": "graph.build import BUILD_GRAPH",
}


def prepare(folder: Path, pages: int, *variants: str) -> Path:
    synthetic.generate(folder, pages, *variants)
    shutil.rmtree(folder / "run", ignore_errors=True)
    full_size.until_first_request(folder)
    full_size.add_parts(folder, 1)
    return folder


def alone(folder: Path, source: str) -> Usage:
    """Carries out one stage, which `source` imports."""
    code = (
        f"from recrawl.{source} as stage; from recrawl.storage.workdir import Workdir; "
        "stage.carry_out(Workdir('run'))"
    )
    return measure([sys.executable, "-c", code], folder, memory_cap=12 * 10**9)


def time_stages(folder: Path, identity: str, memory: str) -> None:
    """Times the whole command from the end of its last round, and then each stage by itself."""
    flags = ["--network-identity", identity, "--database-memory-limit", memory]
    for name in ("crawl", *_STAGES):
        (Workdir(folder / "run").checkpoints / f"{name}.json").unlink(missing_ok=True)
    shutil.rmtree(Workdir(folder / "run").lookup, ignore_errors=True)
    usage = full_size.run(folder, *flags, "--crawl-checks", "off")
    full_size.show(f"{identity}: the whole command", usage)
    for name, source in _STAGES.items():
        (Workdir(folder / "run").checkpoints / f"{name}.json").unlink()
        full_size.show(f"{identity}: the stage {name}", alone(folder, source))
    [size] = rows(folder, "SELECT (SELECT count(*) FROM nodes), (SELECT count(*) FROM edges)")
    print("{:,} nodes and {:,} edges".format(*size))


def options(purpose: str | None) -> tuple[Path, int, str]:
    """The folder, the number of pages and the memory limit that the command line gives."""
    parser = argparse.ArgumentParser(description=purpose)
    parser.add_argument("folder", type=Path, help="keeps the generated crawls for the next time")
    parser.add_argument("--pages", type=int, default=2_000_000)
    parser.add_argument("--memory", default="1GB", help="the value of database.memory_limit")
    given = parser.parse_args()
    return given.folder.resolve(), given.pages, given.memory


def main() -> None:
    root, pages, memory = options(__doc__)
    old = prepare(root / f"old-{pages}", pages, "old_list")
    print(f"{rows(old, 'SELECT count(*) FROM stored.pages')[0][0]:,} stored answers")
    for identity in ("url", "page"):
        time_stages(old, identity, memory)

    tidy = prepare(root / f"tidy-{pages}", pages)
    print("The same web, tidy:")
    for identity in ("url", "page"):
        time_stages(tidy, identity, memory)
    full_size.run(tidy, "--network-identity", "url", "--network-redirects", "merge")
    if (old / "run/network.rcg").read_bytes() != (tidy / "run/network.rcg").read_bytes():
        raise SystemExit("The network of pages is not that of the tidy web")
    print("The network of pages has the bytes of the tidy web's, with its redirects merged")


if __name__ == "__main__":
    main()
