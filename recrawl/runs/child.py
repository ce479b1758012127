"""Runs a job in a child process, for a program that keeps its signals and settings to itself."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from logging import ERROR, INFO
from pathlib import Path
from typing import IO, Any

from recrawl import terminal
from recrawl.errors import RecrawlError, TryAgain

# The parent's path comes last, since a `pipeline.py` of the user's there would hide ours.
_START = """
import json, sys
order = json.loads(sys.stdin.readline())
sys.path[:0] = {order["home"]} - {*sys.path}
sys.path += [folder for folder in order["path"] if folder not in sys.path]
from recrawl.tasks.runtime.child import main
main(order)
"""


class Child:
    """It does the job of a public task, given by the task's name and its parameters."""

    def __init__(
        self,
        task: str,
        arguments: Mapping[str, Any],
        workers: int | None,
        *,
        reads_config: bool = False,
    ) -> None:
        """Without `workers`, it has a process for each of crawl.lanes.

        With `reads_config`, the settings in luigi.cfg apply where the arguments have none.
        """
        order = {
            "task": task,
            "arguments": arguments,
            "workers": workers,
            "reads_config": reads_config,
            "home": Path(__file__).parents[2],
            "path": sys.path,
        }
        self._order = json.dumps(order, default=os.fspath)
        self._summary: str | None = None
        self._error = "recrawl failed unexpectedly. See the traceback above."
        self.progress: tuple[float, str] | None = None
        """The crawl's share that is done, and the text of its bar."""

    def run(self) -> str:
        """Shows messages as they come, and returns the summary. An interrupt is passed on."""
        with subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            env=os.environ | {terminal.RELAY: "bar" if terminal.can_draw() else "lines"},
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as child:
            assert child.stdin
            assert child.stderr
            try:
                with suppress(BrokenPipeError):  # Its stderr says why it has gone.
                    print(self._order, file=child.stdin, flush=True)
                self._show(child.stderr)
            except KeyboardInterrupt:
                child.terminate()
                child.stderr.read()  # It ends once the lanes have sealed their pages.
                child.wait()
                terminal.say(INFO, "Stopped. The same call resumes.")
                raise
            finally:
                terminal.clear_bar()
            return self._result(child.wait())

    def _show(self, lines: IO[str]) -> None:
        for line in lines:
            stray, is_record, fields = line.partition(terminal.RECORD_START)
            if stray:  # A traceback, or what a user's function prints.
                print(stray, end="", file=sys.stderr, flush=True)
            if is_record:
                with suppress(ValueError):
                    self._take(json.loads(fields))

    def _take(self, record: dict[str, Any]) -> None:
        if "share" in record:
            self.progress = record["share"], record["text"]
            terminal.draw_bar(*self.progress)
        elif "summary" in record:
            self._summary = record["summary"]
        elif record["level"] >= ERROR:
            self._error = record["text"]
        else:
            terminal.say(record["level"], record["text"])

    def _result(self, exit_code: int) -> str:
        if self._summary is not None:
            return self._summary
        if exit_code < 0:
            raise TryAgain("The job's process was stopped or killed. The same call resumes.")
        raise (TryAgain if exit_code == os.EX_TEMPFAIL else RecrawlError)(self._error)
