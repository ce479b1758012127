"""What the view `listed` adds to a whole crawl of a table with five columns, of tiny pages."""

import argparse
import shutil
import time
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import BIN, job_folder, measure, rows
from benchmarks.page_graph import alone

_SERVER = """
    location = /robots.txt { return 404; }
    location /page/ {
        default_type text/html;
        return 200 '<title>$uri</title><p>$host$uri <a href=/page/1>x</a>';
    }
    location ~ ^/old/(.*) { return 301 /page/$1; }
    absolute_redirect off;
"""
_STAGES = {"list": "lists.stage import READ_LIST", "listed": "changes.listed import TRACE_LIST"}


def write_table(path: Path, entries: int) -> None:
    with path.open("w") as file:
        print("url,year,journal,author,score", file=file)
        for n in range(entries):
            kind = ("old", "gone", *["page"] * 8)[n // 2000 % 10]
            url = f"http://site{n % 2000}.example/{kind}/{n}"
            print(
                f'{url},{1995 + n % 29},Journal {n % 701},"Name{n % 99991}, A.",{n % 97}.5',
                file=file,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, help="the `luigi` of an install without it")
    parser.add_argument("--entries", type=int, default=2_000_000)
    options = parser.parse_args()
    with job_folder() as folder, nginx.serving(folder, _SERVER) as port:
        write_table(folder / "cited.csv", options.entries)
        flags = ["--urls", "cited.csv", "--workdir", "run", "--workers", 2, "--crawl-delay", 0]
        flags += ["--crawl-connect-to", f"127.0.0.1:{port}"]
        for program in (*options.others, BIN / "luigi"):
            shutil.rmtree(folder / "run", ignore_errors=True)
            command = [program, "--module", "pipeline", "BuildNetwork", *flags]
            usage = measure(command, folder, limit=900)
            print(
                f"{usage.seconds:.0f} s, {usage.cpu_seconds:.0f} CPU-seconds: {program}", flush=True
            )
        for name, source in _STAGES.items():
            (folder / f"run/checkpoints/{name}.json").unlink()
            usage = alone(folder, source)
            print(f"{usage.seconds:.1f} s, {usage.largest_process / 1e6:.0f} MB: the stage {name}")
        started = time.monotonic()
        found = rows(folder, "SELECT year, fate, count(*) FROM listed GROUP BY ALL")
        print(f"{time.monotonic() - started:.2f} s: the fates by year")
        if sum(count for *_, count in found) != options.entries:
            raise SystemExit("The view does not have one row for each entry")


if __name__ == "__main__":
    main()
