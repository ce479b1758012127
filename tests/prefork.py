"""Runs the real commands in forks of one process that has imported the libraries beforehand.

That saves much of a short command's time, and the tests need hundreds of them.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

_BASIC = ("recrawl.cli", "recrawl.crawl.lane.process", "recrawl.runs.kinds", "requests")
_ANALYSIS = (*_BASIC, "recrawl.analysis.report", "recrawl.analysis.stage")
# Luigi reads luigi.cfg as it is imported, so with it all commands must have the same folder.
ALL = (*_ANALYSIS, "recrawl.cli.search", "recrawl.search.indexing", "luigi")
_SECONDS = 100


def _environment():
    return {key: value for key, value in os.environ.items() if "LUIGI" not in key}


def _read_at_start():
    return {key: value for key, value in os.environ.items() if key.startswith(("PYTHON", "LD_"))}


_USUAL_START = _read_at_start()
_in_use = threading.Lock()


class Prefork:
    def __init__(self, folder, libraries):
        self._outputs = TemporaryDirectory(prefix="recrawl-prefork-")
        self._folder = folder
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__, *libraries],
            cwd=folder,
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, *command):
        """Returns the exit code and all that was printed."""
        result = self.run_in(self._folder, command)
        return result.returncode, result.stderr + result.stdout

    def run_in(self, folder, command):
        words = list(map(str, command))
        outputs = [Path(self._outputs.name, name) for name in ("stdout", "stderr")]
        order = [str(Path(folder).absolute()), words, list(map(str, outputs)), _environment()]
        print(json.dumps(order), file=self._server.stdin, flush=True)
        code = int(self._server.stdout.readline())
        return subprocess.CompletedProcess(words, code, *map(Path.read_text, outputs))

    def close(self):
        self._server.communicate()
        self._outputs.cleanup()


def run_if_usual(folder, command):
    """Gives None if the command must start afresh, as with another PYTHONPATH."""
    if _read_at_start() != _USUAL_START or not _in_use.acquire(blocking=False):
        return None
    analyses = {"AnalyzeNetwork", "analyze"}.intersection(map(str, command))
    result = _shared(_ANALYSIS if analyses else _BASIC).run_in(folder or ".", command)
    _in_use.release()  # After an interruption it stays taken, since an answer is still to come.
    return result


@cache
def _shared(libraries):
    atexit.register((made := Prefork("/", libraries)).close)
    return made


def _prepare(libraries):
    from recrawl.storage import views
    from recrawl.web.domains import domain_of

    for name in (*libraries, "luigi"):
        importlib.import_module(name)
    if "luigi" not in libraries:  # What it has imported stays.
        for name in [name for name in sys.modules if name.partition(".")[0] == "luigi"]:
            del sys.modules[name]
    with views.borrowed(Path("no-spill"), 10**9):  # It is kept, with all views defined.
        domain_of("a.example")  # This reads the list of suffixes.
    gc.freeze()  # Or each fork would sweep all this as it exits.


def _serve(libraries):
    _prepare(libraries)
    for line in sys.stdin:
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
            continue
        folder, (name, *arguments), outputs, variables = json.loads(line)
        os.setsid()
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        signal.alarm(_SECONDS)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number, output in enumerate(outputs, 1):
            Path(output).unlink(missing_ok=True)  # A process of the last command may still have it.
            os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
        sys.argv = [str(Path(sys.executable).with_name(name)), *arguments]
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _serve(sys.argv[1:])
