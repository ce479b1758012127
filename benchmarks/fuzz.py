"""Fuzzes one of our parsers with atheris. An input that fails is saved in the current directory."""

import argparse
import gc
import logging
from functools import partial
from types import FunctionType

import atheris

from benchmarks.measure import job_folder
from tests.fuzzing import TARGETS

_SECONDS_PER_INPUT = 10
_MEGABYTES = 1000
_OURS = ("recrawl.", "checkpoints.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=900)
    options = parser.parse_args()
    target, seeds = TARGETS[options.parser]
    logging.disable()
    _instrument()
    with job_folder() as folder:
        (corpus := folder / "corpus").mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)
        flags = {
            "max_total_time": options.seconds,
            "timeout": _SECONDS_PER_INPUT,
            "rss_limit_mb": _MEGABYTES,
            "max_len": 8192,
            "artifact_prefix": f"{options.parser}-",
        }
        arguments = ["fuzz", str(corpus), *(f"-{name}={value}" for name, value in flags.items())]
        atheris.Setup(arguments, partial(target, folder=folder))
        atheris.Fuzz()


def _instrument() -> None:
    """Makes each of our functions report which of its branches an input takes."""
    for function in gc.get_objects():
        is_ours = isinstance(function, FunctionType) and str(function.__module__).startswith(_OURS)
        if is_ours:
            atheris.instrument_func(function)


if __name__ == "__main__":
    main()
