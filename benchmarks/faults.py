"""Seeded faults of every kind, after which each crawl must give the unbroken network."""

import argparse

from benchmarks.measure import job_folder
from tests.ordeal import Ordeal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pages", type=int, default=1000)
    options = parser.parse_args()
    with job_folder() as folder:
        ordeal = Ordeal(folder, options.seed, options.pages).run(options.faults)
    for counts in (ordeal.faults, ordeal.counts, ordeal.failures):
        print(*(f"{count:6,}  {what}\n" for what, count in sorted(counts.items())), sep="")
    if ordeal.failures.total():
        raise SystemExit("A fault has changed the result")


if __name__ == "__main__":
    main()
