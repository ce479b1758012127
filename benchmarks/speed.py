"""Pages per CPU-second of each whole command, on one core, for a real site on many hosts."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import nginx, peers
from benchmarks.measure import (
    Usage,
    build_network,
    html_paths,
    job_folder,
    measure,
    rows,
    write_list,
)

PEERS = Path(peers.__file__).parent


# Each returns its usage, and the pages that it fetched.


def run_recrawl(folder: Path) -> tuple[Usage, int]:
    flags = ["--crawl-delay", 0, "--crawl-ip-delay", 0, "--crawl-allow-private", "true"]
    usage = measure(build_network(*flags), folder, one_core=True)
    return usage, rows(folder, "SELECT count(*) FROM nodes")[0][0]


def run_scrapy(folder: Path) -> tuple[Usage, int]:
    usage = measure([sys.executable, PEERS / "scrapy_links.py"], folder, one_core=True)
    return usage, (folder / "pages.jsonl").read_bytes().count(b"\n")


def run_wget2(folder: Path) -> tuple[Usage, int]:
    urls = (folder / "urls.txt").read_text().split()
    starts = [url for url in urls if url.split("/", 3)[3] == "index.html"]
    command = ["wget2", "--no-config", "-q", "-r", "-l", "0", "-P", "pages", *starts]
    usage = measure(command, folder, one_core=True, codes=(0, 8))  # 8: some link was dead.
    return usage, sum(1 for _ in (folder / "pages").rglob("*.html"))


def run_pycurl(folder: Path) -> tuple[Usage, int]:
    usage = measure([sys.executable, PEERS / "bare_curl.py"], folder, one_core=True)
    return usage, int((folder / "fetched.txt").read_text())


TOOLS: dict[str, Callable[[Path], tuple[Usage, int]]] = {
    "recrawl": run_recrawl,
    "scrapy": run_scrapy,
    "wget2": run_wget2,
    "pycurl": run_pycurl,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="a folder of HTML files with an index.html")
    parser.add_argument("--hosts", type=int, default=20)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--runs", type=int, default=3, help="the median one is reported")
    parser.add_argument("--dynamic", action="store_true", help="gzip, and no ETags, as from a CMS")
    options = parser.parse_args()
    addresses = [f"127.0.0.{n + 1}" for n in range(options.hosts)]
    paths = html_paths(options.site)

    results: dict[str, list[tuple[Usage, int]]] = {tool: [] for tool in options.tools}
    root = f'root "{options.site.resolve()}";' + "etag off; gzip on;" * options.dynamic
    with job_folder() as served, nginx.serving(served, root, addresses=addresses) as port:
        for tool in options.tools * options.runs:
            with job_folder() as folder:
                write_list(folder, (f"http://{a}:{port}{p}" for a in addresses for p in paths))
                results[tool].append(TOOLS[tool](folder))
            os.sync()

    print(f"{'':8} {'pages':>7} {'seconds':>8} {'CPU s':>7} {'pages/CPU s':>12}")
    for tool, runs in results.items():
        usage, pages = sorted(runs, key=lambda run: run[0].cpu_seconds)[len(runs) // 2]
        print(
            f"{tool:8} {pages:7,} {usage.seconds:8.1f} {usage.cpu_seconds:7.1f} "
            f"{pages / usage.cpu_seconds:12,.0f}"
        )


if __name__ == "__main__":
    main()
