"""Real sites through nginx and recrawl, against selectolax and urljoin on their files."""

import argparse
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin

from selectolax.lexbor import LexborHTMLParser

from benchmarks import nginx
from benchmarks.measure import build_network, html_paths, job_folder, measure, write_list
from recrawl import Network


def expected_edges(files: dict[str, Path]) -> set[tuple[str, str]]:
    edges = set()
    for url, file in files.items():
        tree = LexborHTMLParser(file.read_text(encoding="utf-8"))
        bases = [urljoin(url, node.attrs["href"]) for node in tree.css("base[href]")]
        for node in tree.css("a[href], area[href], frame[src], iframe[src]"):
            reference = node.attrs["src" if "frame" in str(node.tag) else "href"] or ""
            target = unquote(urldefrag(urljoin([*bases, url][0], reference.strip())).url)
            if target in files and target != url:
                edges.add((url, target))
    return edges


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="+", type=Path, help="folders of UTF-8 HTML files")
    sites = {f"site{n}.example": site for n, site in enumerate(parser.parse_args().sites)}
    files = {
        f"http://{host}{path}": site / path[1:]
        for host, site in sites.items()
        for path in html_paths(site)
    }
    roots = " ".join(f'{host} "{site.resolve()}";' for host, site in sites.items())
    with (
        job_folder() as folder,
        nginx.serving(
            folder, "root $site; gzip on;", http=f"map $host $site {{ {roots} }}"
        ) as port,
    ):
        write_list(folder, files)
        flags = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", 0, "--workers", 2]
        measure(build_network(*flags), folder)
        with Network.open(folder / "run/network.rcg") as network:
            urls = [unquote(url) for url in network.urls()]
            found = {(urls[source], urls[target]) for source, target in network.edges()}

    expected = expected_edges(files)
    for host, site in sites.items():
        start = f"http://{host}/"
        print(
            f"{site}: {sum(url.startswith(start) for url in urls):,} nodes, "
            f"{sum(source.startswith(start) for source, _ in found):,} edges"
        )
    print(f"{len(expected - found)} edges are missing, and {len(found - expected)} are extra")
    if found != expected or set(urls) != files.keys():
        raise SystemExit(f"The networks differ: {sorted(found ^ expected)[:5]}")


if __name__ == "__main__":
    main()
