"""Whether page identity leaves real pages alone, and finds one graph however a site is listed."""

import argparse
from contextlib import closing
from itertools import product
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import build_network, html_paths, job_folder, measure, rows, write_list
from recrawl.storage.files import chunks
from recrawl.web.urls import canonical
from tests.driving import Job
from tests.simulated.server import Reply, Web

_FLAGS = ("--network-identity", "page", "--crawl-delay", 0)
_SIZE = "SELECT (SELECT count(*) FROM nodes), (SELECT count(*) FROM edges)"
_DOUBTED = "SELECT url, kind FROM suspects UNION ALL SELECT url, page_url FROM aliases"
_MISSING = "<title>Oops</title><p>There is no such page here.</p>"

# nginx sends a plain request on an HTTPS port to the page for 497, so one port serves both schemes.
_REDIRECTING = """
    error_page 497 =301 https://$host$request_uri;
    if ($host = docs.example) {{ return 301 https://www.docs.example$request_uri; }}
    root "{site}";
"""


def real_pages(folder: Path) -> None:
    """`folder` has pages, which may be gzipped, and urls.tsv with each file's name and URL."""
    lines = (folder / "urls.tsv").read_text().splitlines()
    files = {str(canonical(url)): name for name, url in map(str.split, lines)}
    kind = {"Content-Type": "text/html; charset=utf-8"}
    pages = {
        url: Reply(b"".join(chunks(folder / name)), headers=kind) for url, name in files.items()
    }
    for words, otherwise in (("404", Reply(status=404)), ("a soft 404", Reply(_MISSING))):
        with closing(Web()) as web, job_folder() as place:
            web.pages = _Otherwise(pages, otherwise)
            job = Job(place, web).write_list(pages)
            job.luigi(network_identity="page").check_returncode()
            [(kept,)] = job.sql("SELECT count(*) FROM nodes SEMI JOIN urls USING (url)")
            doubted = job.sql(f"FROM ({_DOUBTED}) SEMI JOIN urls USING (url)")
            doubted += job.sql("SELECT url, detail FROM pages WHERE on_list AND outcome <> 'ok'")
            print(f"{len(pages)} real pages, and {words} for other URLs: {kept} nodes, {doubted=}")


class _Otherwise(dict[str, Reply]):
    def __init__(self, pages: dict[str, Reply], otherwise: Reply) -> None:
        super().__init__(pages)
        self._otherwise = otherwise

    def get(self, url: str, _: object = None) -> Reply:
        return super().get(url, self._otherwise)


def manual(site: Path) -> None:
    paths = html_paths(site)
    with job_folder() as served, nginx.serving(served, f'root "{site.resolve()}";') as port:
        for checks in ("on", "off"):
            with job_folder() as folder:
                write_list(folder, (f"http://docs.example{path}" for path in paths))
                flags = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-checks", checks]
                measure(build_network(*_FLAGS, *flags), folder)
                [(nodes, edges)], doubted = rows(folder, _SIZE), rows(folder, _DOUBTED)
                print(f"{site}, checks {checks}: {len(paths)} files, {nodes=} {edges=} {doubted=}")


def listings(site: Path) -> None:
    server, networks = _REDIRECTING.format(site=site.resolve()), set()
    names = ["docs.example", "www.docs.example"]
    with job_folder() as served, nginx.serving(served, server, tls_names=names) as port:
        for scheme, home in product(["http", "https"], ["/", "/index.html"]):
            paths = [home if path == "/index.html" else path for path in html_paths(site)]
            with job_folder() as folder:
                write_list(folder, (f"{scheme}://docs.example{path}" for path in paths))
                flags = ["--crawl-connect-to", f"127.0.0.1:{port}"]
                measure(
                    build_network(*_FLAGS, *flags, "--crawl-ca-file", served / "ca.pem"), folder
                )
                # A node's URL is one that was requested, so the home page has either name.
                sql = """
                    SELECT replace(a.url || ' ' || b.url, '/index.html', '/') FROM edges
                    JOIN nodes AS a ON a.id = source JOIN nodes AS b ON b.id = target
                """
                networks.add(frozenset(rows(folder, sql)))
                [(nodes, edges)] = rows(folder, _SIZE)
                print(f"Listed with {scheme}:// and {home}: {nodes=} {edges=}")
    print("All give one graph" if len(networks) == 1 else "The graphs differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, nargs="+", help="the first is also served by redirects")
    parser.add_argument(
        "--pages", type=Path, nargs="+", help="folders of pages, each with urls.tsv"
    )
    options = parser.parse_args()
    for folder in options.pages or ():
        real_pages(folder)
    for site in options.sites:
        manual(site)
    listings(options.sites[0])


if __name__ == "__main__":
    main()
