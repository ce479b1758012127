"""Pages per CPU-second of each whole command, on one core, for the same pages on many hosts."""

import argparse
import gzip
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks import name_servers, nginx, peers
from benchmarks.measure import Usage, build_network, html_paths, job_folder, measure, write_list

PEERS = Path(peers.__file__).parent
QUICKEST_WGET2 = ("-q", "--delete-after", "--max-threads", "1")
ONLY_LISTED = ("--filter-urls", "--accept", "*/page-*.html")
"""wget2 then resolves every link, as the others do, but requests no more than they."""


class Site(NamedTuple):
    paths: list[str]
    hosts: int
    directives: str
    """For nginx's server block."""
    wget_flags: tuple[str, ...] = ()


def manual(folder: Path, is_dynamic: bool) -> Site:
    """A site whose index.html leads to all its pages."""
    directives = f'root "{folder.resolve()}";' + "etag off; gzip on;" * is_dynamic
    return Site(html_paths(folder), 20, directives)


def real_pages(folder: Path, served: Path) -> Site:
    """Pages from many sites, sent gzipped, with an index.html that is made for them."""
    (root := served / "site").mkdir()
    names = [f"page-{file.stem}" for file in sorted(folder.glob("*.html.gz"))]
    for name in names:
        (root / f"{name}.gz").symlink_to(folder.resolve() / f"{name.removeprefix('page-')}.gz")
    index = "".join(f'<a href="{name}">{name}</a>\n' for name in names)
    (root / "index.html.gz").write_bytes(gzip.compress(f"<title>Index</title>{index}".encode()))
    directives = f'root "{root}"; gzip_static always; charset utf-8; etag off;'
    return Site([f"/{name}" for name in ("index.html", *names)], 100, directives, ONLY_LISTED)


def recrawl(site: Site, urls: list[str], port: int) -> list[object]:
    return build_network("--crawl-delay", 0, "--crawl-connect-to", f"127.0.0.1:{port}")


def scrapy(site: Site, urls: list[str], port: int) -> list[object]:
    return [sys.executable, PEERS / "scrapy_links.py"]


def wget2(site: Site, urls: list[str], port: int) -> list[object]:
    """It slows down on a long list, so it finds the pages from each index. It saves none."""
    starts = [url for url in urls if url.split("/", 3)[3] == "index.html"]
    return ["wget2", "--no-config", "-r", "-l", 0, *QUICKEST_WGET2, *site.wget_flags, *starts]


def pycurl(site: Site, urls: list[str], port: int) -> list[object]:
    return [sys.executable, PEERS / "bare_curl.py"]


TOOLS = {tool.__name__: tool for tool in (recrawl, scrapy, wget2, pycurl)}


def run(tool: str, site: Site, urls: list[str], port: int, log: Path) -> Usage:
    """Fails unless the tool has requested every page."""
    log.write_text("")
    with job_folder() as folder:
        write_list(folder, urls)
        codes = (0, 8) if tool == "wget2" else (0,)  # 8: some link was dead.
        usage = measure(TOOLS[tool](site, urls, port), folder, one_core=True, codes=codes)
    os.sync()
    time.sleep(1.1)  # nginx writes its log once a second.
    requests = map(str.split, log.read_text().splitlines())
    if missed := set(urls) - {f"http://{host}:{port}{path}" for _, _, host, path in requests}:
        raise SystemExit(f"{tool} has missed {len(missed):,} pages, such as {min(missed)}")
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="a folder of .html.gz files, or a site's HTML")
    parser.add_argument("--hosts", type=int, help="100 for the first kind, and 20 for the second")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--runs", type=int, default=3, help="the median one is reported")
    parser.add_argument("--dynamic", action="store_true", help="gzip, and no ETags, as from a CMS")
    options = parser.parse_args()
    name_servers.enter_namespace()  # Real pages link to real hosts, which no tool must reach.

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each run would compile the tool anew.
    results: dict[str, list[Usage]] = {tool: [] for tool in options.tools}
    with job_folder() as served:
        if (options.site / "index.html").exists():
            site = manual(options.site, options.dynamic)
        else:
            site = real_pages(options.site, served)
        addresses = [f"127.0.0.{n + 1}" for n in range(options.hosts or site.hosts)]
        with nginx.serving(served, site.directives, addresses=addresses, log=True) as port:
            urls = [f"http://{host}:{port}{path}" for host in addresses for path in site.paths]
            for tool in options.tools * options.runs:
                results[tool].append(run(tool, site, urls, port, served / "access.log"))

    print(f"{len(urls):,} pages\n{'':8} {'seconds':>8} {'CPU s':>7} {'pages/CPU s':>12}")
    for tool, runs in results.items():
        seconds, cpu_seconds, *_ = sorted(runs, key=lambda run: run.cpu_seconds)[len(runs) // 2]
        print(f"{tool:8} {seconds:8.1f} {cpu_seconds:7.1f} {len(urls) / cpu_seconds:12,.0f}")


if __name__ == "__main__":
    main()
