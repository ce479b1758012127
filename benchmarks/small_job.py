"""CPU seconds of the whole command on ten pages, for this recrawl and for any other installs."""

import argparse
import resource
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.measure import job_folder
from tests.simulated.server import Web, page

_URLS = [f"http://site{number % 3}.example/page-{number}" for number in range(10)]


def cpu_seconds(program: Path, folder: Path, web: Web) -> float:
    shutil.rmtree(folder / "run", ignore_errors=True)
    flags = ["--urls", "urls.txt", "--workdir", "run", "--crawl-connect-to", web.connect_to]
    command = [program, "--module", "pipeline", "BuildNetwork", *flags, "--crawl-delay", "0"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    summary = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert b"10 nodes, 20 edges" in summary
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, help="the `luigi` of another install")
    parser.add_argument("--runs", type=int, default=15, help="of each, in turns")
    options = parser.parse_args()
    programs = [Path(sys.executable).with_name("luigi"), *map(Path.absolute, options.others)]
    with job_folder() as folder, closing(Web()) as web:
        for number, url in enumerate(_URLS):
            title = f"<title>Page {number}</title>"
            web.pages[url] = page(_URLS[number - 1], _URLS[number - 3], head=title)
        (folder / "urls.txt").write_text("\n".join(_URLS))
        runs = [[cpu_seconds(it, folder, web) for it in programs] for _ in range(options.runs)]
    for program, seconds in zip(programs, zip(*runs, strict=True), strict=True):
        print(f"{median(seconds):.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}  {program}")


if __name__ == "__main__":
    main()
