"""Runs the real commands in forks of one process that has imported the libraries beforehand.

That saves most of a short command's time, for a test that needs hundreds of them.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

_LIBRARIES = (
    "recrawl.analysis.report",
    "recrawl.analysis.stage",
    "recrawl.cli.search",
    "recrawl.crawl.lane.loop",
    "recrawl.runs.kinds",
    "recrawl.search.indexing",
    "luigi",
)
_SECONDS = 100


class Prefork:
    def __init__(self, folder):
        self._output = folder / "output"
        environment = {key: value for key, value in os.environ.items() if "LUIGI" not in key}
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__, self._output],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, *command):
        """Returns the exit code and all that was printed."""
        print(json.dumps(list(map(str, command))), file=self._server.stdin, flush=True)
        return int(self._server.stdout.readline()), self._output.read_text()

    def close(self):
        self._server.communicate()


def _serve(output):
    for name in _LIBRARIES:
        importlib.import_module(name)
    gc.freeze()  # Or each fork would sweep all this as it exits.
    for line in sys.stdin:
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
            continue
        signal.alarm(_SECONDS)
        file = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
        os.dup2(file, 1)
        os.dup2(file, 2)
        name, *arguments = json.loads(line)
        sys.argv = [str(Path(sys.executable).with_name(name)), *arguments]
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _serve(sys.argv[1])
