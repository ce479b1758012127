"""Fuzzes one of our parsers with atheris. An input that fails is saved in the current directory.

For `pages`, clang compiles the native code with the address and undefined-behaviour sanitizers.
"""

import argparse
import gc
import logging
import os
import subprocess
import sys
import sysconfig
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import FunctionType

import atheris

from benchmarks.measure import job_folder
from recrawl.web import native
from tests.fuzzing import TARGETS

_SECONDS_PER_INPUT = 10
_MEGABYTES = 1000
_OURS = ("recrawl.",)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=900)
    options = parser.parse_args()
    if options.parser == "pages" and "ASAN_OPTIONS" not in os.environ:
        _restart_with_sanitizers()
    target, seeds = TARGETS[options.parser]
    logging.disable()
    with job_folder() as folder:
        if options.parser == "pages":
            _compile_with_sanitizers(folder / "_compiled.so")
        else:
            _instrument()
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


def _restart_with_sanitizers() -> None:
    environment = os.environ | {
        "LD_PRELOAD": f"{atheris.path()}/asan_with_fuzzer.so",
        "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=64",
        "PYTHONMALLOC": "malloc",  # Or the sanitizer would not know where a small object ends.
    }
    os.execve(sys.executable, sys.orig_argv, environment)


def _compile_with_sanitizers(path: Path) -> None:
    flags = [
        "-fsanitize=address,undefined,fuzzer-no-link",
        "-fno-sanitize-recover=all",
        "-g",
        "-O1",
    ]
    sources = Path(native.__file__).parent.glob("*.c")
    command = ["clang", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", *flags, *sources]
    subprocess.run(
        [*map(str, command), "-o", path], check=True, env=os.environ | {"LD_PRELOAD": ""}
    )
    spec = spec_from_file_location("_compiled", path)
    assert spec
    native.compiled = module_from_spec(spec)
    assert spec.loader
    spec.loader.exec_module(native.compiled)


def _instrument() -> None:
    """Makes each of our functions report which of its branches an input takes."""
    for function in gc.get_objects():
        is_ours = isinstance(function, FunctionType) and str(function.__module__).startswith(_OURS)
        if is_ours:
            atheris.instrument_func(function)


if __name__ == "__main__":
    main()
