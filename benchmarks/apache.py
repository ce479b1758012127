"""Crawls a folder of HTML from Apache with mod_deflate, edits a page, and refreshes the crawl.

It then lists each folder in all of Apache's sort orders, which must fold into one node.
"""

import argparse
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import build_network, html_paths, job_folder, measure, rows, write_list
from benchmarks.nginx import await_listening
from tests.driving import free_port

_MODULES = ("mpm_event", "authz_core", "mime", "filter", "deflate", "autoindex")
_CONFIG = """
ServerName a.example
Listen 127.0.0.1:{port}
PidFile apache.pid
DocumentRoot site
TypesConfig /dev/null
AddType text/html .html
AddOutputFilterByType DEFLATE text/html
Options +Indexes
IndexOptions FancyIndexing HTMLTable
User #65534
Group #65534
ErrorLog error.log
CustomLog access.log "%>s %B %U %{{Content-Encoding}}o"
"""


@contextmanager
def serving(folder: Path) -> Iterator[int]:
    program = shutil.which("apache2") or shutil.which("apache2", path="/usr/sbin")
    if not program:
        raise SystemExit("This needs Apache: apt install apache2")
    port = free_port()
    loads = (f"LoadModule {m}_module /usr/lib/apache2/modules/mod_{m}.so\n" for m in _MODULES)
    (folder / "apache.conf").write_text("".join(loads) + _CONFIG.format(port=port))
    folder.chmod(0o755)  # Apache gives up root's rights.
    command = [program, "-d", str(folder), "-f", "apache.conf", "-DFOREGROUND"]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            await_listening("127.0.0.1", port)
            yield port
        finally:
            process.terminate()


def crawl(folder: Path, *flags: object) -> list[str]:
    """Prints what Apache sent, and returns the paths of the pages whose bodies it did."""
    (folder / "access.log").unlink(missing_ok=True)
    with serving(folder) as port:
        options = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", 0, *flags]
        measure(build_network(*options), folder)
    log = [line.split() for line in (folder / "access.log").read_text().splitlines()]
    answers = Counter(f"{status} {coding}".strip("- ") for status, _, _, coding in log)
    [(nodes, edges)] = rows(folder, "SELECT (SELECT count(*) FROM nodes), count(*) FROM edges")
    print(dict(answers), f"{sum(int(line[1]) for line in log):,} bytes;", nodes, edges)
    return [path for status, _, path, _ in log if status == "200"]


def listings(folder: Path) -> None:
    site = folder / "site"
    folders = [f"http://a.example/{it.relative_to(folder)}/" for it in (site, *site.rglob("*/"))]
    folders = [url.replace("/site/", "/", 1) for url in folders]
    orders = ["", *(f"?C={column};O={order}" for column in "NMSD" for order in "AD")]
    write_list(folder, (url + order for url in folders for order in orders))
    shutil.rmtree(folder / "run")
    crawl(folder, "--network-identity", "page")
    nodes = {url for (url,) in rows(folder, "SELECT url FROM nodes")}
    print(
        f"{len(folders) * len(orders):,} listings of {len(folders)} folders give {len(nodes)} nodes"
    )
    if nodes != set(folders):
        raise SystemExit("Each folder should be one node")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path)
    options = parser.parse_args()
    paths = html_paths(options.site)
    with job_folder() as folder:
        shutil.copytree(options.site, folder / "site")
        write_list(folder, (f"http://a.example{path}" for path in paths))
        crawl(folder)
        (folder / "run").rename(folder / "old")
        with (folder / f"site{paths[0]}").open("a") as edited:
            edited.write("<p>An addition")
        downloads = crawl(folder, "--previous", "old")
        listings(folder)
    print(f"One page was edited, and the refresh downloaded {len(downloads):,}")
    if downloads != paths[:1]:
        raise SystemExit("It should have downloaded just that page")


if __name__ == "__main__":
    main()
