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
from contextlib import suppress
from functools import cache
from pathlib import Path

_BASIC = ("recrawl.cli", "recrawl.crawl.lane.process", "recrawl.runs.kinds", "requests")
_ANALYSIS = (*_BASIC, "recrawl.analysis.report", "recrawl.analysis.stage")
# Luigi reads luigi.cfg as it is imported, so with it all commands must have the same folder.
ALL = (*_ANALYSIS, "recrawl.cli.search", "recrawl.search.indexing", "luigi")
_SECONDS = 300


def _environment():
    return {key: value for key, value in os.environ.items() if "LUIGI" not in key}


def _read_at_start():
    return {key: value for key, value in os.environ.items() if key.startswith(("PYTHON", "LD_"))}


_USUAL_START = _read_at_start()


class Forked:
    """Is used as a Popen. A shell holds the command's pipes, and ends as the command has."""

    _SHELL = 'read code; [ "${code:=1}" -ge 0 ] && exit "$code"; kill "$code" $$'

    def __init__(self, words, streams):
        self.args, self.pid = words, None
        self.shell = subprocess.Popen(
            ["sh", "-c", self._SHELL], stdin=subprocess.PIPE, text=True, **streams
        )
        self._input, self.shell.stdin = self.shell.stdin, None  # `communicate` would close it.

    def __getattr__(self, name):
        return getattr(self.shell, name)

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Prefork:
    def __init__(self, folder, libraries):
        self._folder, self._lock = folder, threading.Lock()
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
        process = self.start(self._folder, command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = process.communicate(timeout=100)
        return process.returncode, err + out

    def start(self, folder, command, **streams):
        process = Forked(list(map(str, command)), streams)
        order = [str(Path(folder).absolute()), process.args, process.shell.pid, _environment()]
        with self._lock:
            print(json.dumps(order), file=self._server.stdin, flush=True)
            process.pid = int(self._server.stdout.readline())
        return process

    def close(self):
        self._server.communicate()


def start_if_usual(folder, command, **streams):
    """Gives None if the command must start afresh, as with another PYTHONPATH."""
    if _read_at_start() != _USUAL_START:
        return None
    analyses = {"AnalyzeNetwork", "analyze"}.intersection(map(str, command))
    return _shared(_ANALYSIS if analyses else _BASIC).start(folder or ".", command, **streams)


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
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        if not os.fork():
            _run(*json.loads(line))


def _run(folder, words, shell, variables):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        os.close(1)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with suppress(OSError):
            Path(f"/proc/{shell}/fd/0").write_text(f"{code}\n")
        os._exit(0)
    os.setsid()
    answer = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (1, 2):
        os.dup2(own := os.open(f"/proc/{shell}/fd/{number}", os.O_WRONLY | os.O_APPEND), number)
        os.close(own)
    os.write(answer, b"%d\n" % os.getpid())
    os.close(answer)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    signal.alarm(_SECONDS)
    sys.argv = [str(Path(sys.executable).with_name(words[0])), *words[1:]]
    runpy.run_path(sys.argv[0], run_name="__main__")
    sys.exit()


if __name__ == "__main__":
    _serve(sys.argv[1:])
