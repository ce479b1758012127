"""A failure in any process of a job becomes one plain message and an exit code."""

import logging
import multiprocessing
import os
import signal
import threading
from functools import cache

from luigi.rpc import RPCError

from recrawl.crawl.state.heartbeats import LeftBehind
from recrawl.errors import EXPECTED, NO_ROOM, RecrawlError, TryAgain
from recrawl.terminal import log

RESUME = "The same command resumes."


class Killed(TryAgain):
    def __init__(self, task: str) -> None:
        super().__init__(f"The process of {task} was killed. {RESUME}")


class Channel:
    """Takes the failures of the tasks' processes to their worker. It survives a spawn."""

    def __init__(self) -> None:
        self._outlet, self._inlet = multiprocessing.Pipe(duplex=False)
        self._worker = os.getpid()

    def report(self, error: BaseException) -> None:
        if not isinstance(error, EXPECTED):  # Luigi prints the traceback. This is for the log.
            log.debug("A task failed", exc_info=error)
        if not isinstance(error, LeftBehind):  # The worker sees that for itself.
            plain = in_words(error)
            self._inlet.send((isinstance(plain, TryAgain), str(plain)[:2000]))
        os.kill(self._worker, signal.SIGUSR1)  # Luigi's signal to start no further task.

    def raise_first(self) -> None:
        if self._outlet.poll():
            may_pass, message = self._outlet.recv()
            raise (TryAgain if may_pass else RecrawlError)(message)


channel = cache(Channel)


def in_words(error: BaseException) -> RecrawlError:
    if isinstance(error, RecrawlError):
        return error
    if isinstance(error, RPCError):
        return TryAgain("luigid cannot be reached. Start it, and the same command resumes.")
    if not isinstance(error, EXPECTED):
        return RecrawlError(f"recrawl failed unexpectedly with {error!r}. See the traceback above.")
    if not isinstance(error, OSError):
        return RecrawlError(str(error))
    if error.errno in NO_ROOM:
        return TryAgain(
            f"The workdir's disk is full ({error.strerror}). Nothing is lost: make room. {RESUME}"
        )
    path = f"{error.filename}: " if error.filename else ""
    return RecrawlError(f"{path}{error.strerror or error}. {RESUME}")


def hide_known_tracebacks() -> None:
    logging.getLogger("luigi-interface").addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """Drops what we put into words ourselves. Luigi's other thread warns only of luigid."""
    if record.exc_info and isinstance(record.exc_info[1], (*EXPECTED, RPCError)):
        return False
    return record.levelno > logging.WARNING or threading.current_thread() is threading.main_thread()
