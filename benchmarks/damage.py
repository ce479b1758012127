"""Empties, cuts and deletes each file of a workdir in turn, and checks what the tasks then do."""

import argparse
from itertools import product

from benchmarks.measure import job_folder
from tests.damage import HARMS, Damage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state", choices=["stopped", "finished"])
    parser.add_argument("--only", default="", help="a part of the paths of the files to harm")
    options = parser.parse_args()
    wrong = 0
    with job_folder() as folder, Damage(folder, options.state) as damage:
        files = [file for file in damage.files if options.only in file]
        # Strays must be ignored, so one cannot hide what another does.
        cases = [(files, "stray"), *(([f], h) for f, h in product(files, HARMS) if h != "stray")]
        for turn, (harmed, harm) in enumerate(cases):
            for finding in damage.findings(harmed, harm, turn):
                print(finding, flush=True)
                wrong += 1
    print(f"{len(files)} files, {len(cases)} cases, {wrong} findings")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
