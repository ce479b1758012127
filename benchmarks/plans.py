"""What a small step of discovery costs: in a deep chain, and on top of many pages of 150 links."""

import argparse
import shutil
from pathlib import Path

from benchmarks import dense_graph, nginx
from benchmarks.measure import build_network, job_folder, measure, rows, write_list

# On any host, the page /x links to /xx, and so on.
SERVER = """
default_type text/html;
location ~ ^/(x+)$ { return 200 '<title>$1</title><a href=/$1x>on</a>'; }
location / { return 200 ''; }
"""
_START = "http://a.example/x"
_STEPS = 5


def crawl(folder: Path, port: int, *flags: object) -> float:
    """The generated hosts are https ones, and fail here at once."""
    command = build_network(
        *("--crawl-delay", 0, "--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-scope", "any"),
        *("--crawl-retries", 0, "--crawl-accept-failures", "true", *flags),
    )
    return measure(command, folder, one_core=True).cpu_seconds


def per_level(port: int) -> float:
    seconds = []
    for depth in (1, 1 + _STEPS):
        with job_folder() as folder:
            write_list(folder, [_START])
            seconds.append(crawl(folder, port, "--crawl-depth", depth))
    return (seconds[1] - seconds[0]) / _STEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the generated crawl for the next time")
    parser.add_argument("--pages", type=int, default=12_000)
    options = parser.parse_args()
    folder, pages = options.folder.resolve() / f"dense-{options.pages}", options.pages
    dense_graph.prepare(folder, pages)
    dense_graph.restore(folder)

    with job_folder() as served, nginx.serving(served, SERVER) as port:
        print(f"Each level of a chain: {per_level(port):.2f} CPU-seconds")
        seconds = crawl(folder, port, "--crawl-depth", 1, "--crawl-max-pages", pages + 5)
        [(known,)] = rows(folder, "SELECT count(*) FROM stored.reached")
        print(f"Following all links of {pages:,} pages, to {known:,} URLs: {seconds:.1f}")
        print(f"Five more URLs: {crawl(folder, port, '--crawl-max-pages', pages + 10):.1f}")
        for stage in ("identity", "graph"):
            (folder / f"run/checkpoints/{stage}.json").unlink()
        print(f"Of that, the start and all after the crawl: {crawl(folder, port):.1f}")
    shutil.rmtree(folder / "run")


if __name__ == "__main__":
    main()
