"""Seeded kills, torn writes and outages, after which each crawl must give the unbroken network."""

import argparse

from benchmarks.measure import job_folder
from tests.ordeal import Ordeal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pages", type=int, default=1000)
    options = parser.parse_args()
    with job_folder() as folder:
        counts = Ordeal(folder, options.seed, options.pages).run(options.kills)
    for what, count in sorted(counts.items()):
        print(f"{count:6,}  {what}")
    if counts["crawls with another network"] or counts["gaps under the delay"]:
        raise SystemExit("A fault has changed the result")


if __name__ == "__main__":
    main()
