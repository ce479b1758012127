"""The time and memory of `recrawl serve` on a generated crawl that has been analysed."""

import argparse
import re
import statistics
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import SplitResult, urlencode, urlsplit

from benchmarks import full_size, page_graph
from benchmarks.measure import BIN, luigi, measure, rows
from recrawl.storage.workdir import Workdir

_SAMPLE = "USING SAMPLE reservoir(100 ROWS) REPEATABLE (0)"
_VIEWS = {
    "Pages at random": ("/page", "url", f"SELECT url FROM nodes {_SAMPLE}"),
    "Pages with the most in-links": (
        "/page",
        "url",
        "SELECT url FROM ranks ORDER BY in_degree DESC LIMIT 20",
    ),
    "URLs that are gone": (
        "/page",
        "url",
        f"FROM (SELECT url FROM pages WHERE outcome = 'gone') {_SAMPLE}",
    ),
    "Sites at random": ("/site", "name", f"SELECT site FROM communities {_SAMPLE}"),
    "The largest sites": (
        "/site",
        "name",
        "SELECT site FROM communities ORDER BY pages DESC LIMIT 20",
    ),
    "A word in titles and URLs": (
        "/",
        "q",
        f"SELECT split_part(title, ' ', 1) FROM pages {_SAMPLE} LIMIT 20",
    ),
}


def seconds(home: SplitResult, address: str) -> float:
    started = time.perf_counter()
    with closing(HTTPConnection(home.netloc, timeout=1200)) as connection:
        connection.request("GET", f"{address}{'&' if '?' in address else '?'}{home.query}")
        response = connection.getresponse()
        response.read()
    if response.status != 200:
        raise SystemExit(f"{address} got {response.status}")
    return time.perf_counter() - started


def browse(folder: Path) -> None:
    views = {
        name: [f"{path}?{urlencode({key: value})}" for (value,) in rows(folder, sql)]
        for name, (path, key, sql) in _VIEWS.items()
    } | {"The overview": ["/"] * 20}
    command = [str(BIN / "recrawl"), "serve", "--workdir", str(folder / "run"), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            home = urlsplit(server.stdout.readline().split()[2])  # It may have a token.
            print(f"Until the first page: {seconds(home, views['Pages at random'].pop()):.1f} s")
            for name, addresses in views.items():
                times = [1000 * seconds(home, address) for address in addresses]
                *_, high = cuts = statistics.quantiles(times, n=20, method="inclusive")
                print(f"{name:30} {cuts[9]:.0f} ms, 95%: {high:.0f}, at most {max(times):.0f}")
            [peak] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            print(f"The server has had at most {int(peak) * 1024 / 1e6:.0f} MB")
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the generated crawl for the next time")
    parser.add_argument("--pages", type=int, default=2_300_000)
    parser.add_argument("--dense", action="store_true", help="give each page 150 links")
    options = parser.parse_args()
    folder = options.folder.resolve() / f"{'dense-' * options.dense}{options.pages}"
    if not Workdir(folder / "run").report_file.exists():
        page_graph.prepare(folder, options.pages, *["dense"] * options.dense)
        full_size.run(folder)
        measure(luigi("AnalyzeNetwork"), folder)
    [size] = rows(folder, "SELECT (SELECT count(*) FROM nodes), (SELECT count(*) FROM edges)")
    print("{:,} nodes and {:,} edges".format(*size))
    browse(folder)


if __name__ == "__main__":
    main()
