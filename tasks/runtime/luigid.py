"""What we ask and tell luigid, Luigi's central scheduler, beyond what Luigi's worker does."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import Any

from luigi.interface import core
from luigi.rpc import RemoteScheduler, RPCError

from recrawl.terminal import log

_REPORT_EVERY = 1.0
_PATIENCE = 3.0
_WARN_EVERY = 600.0


class Luigid:
    def __init__(self, url: str) -> None:
        self.url = url

    @classmethod
    def if_named(cls) -> "Luigid | None":
        named = core()
        if named.local_scheduler:
            return None
        return cls(named.scheduler_url or f"http://{named.scheduler_host}:{named.scheduler_port}")

    def greet(self) -> None:
        """Raises RPCError if it is not there, so that no run is begun in vain."""
        with self.warning_of_silence():
            self._scheduler().is_paused()

    def is_running(self, tasks: Iterable[Any]) -> bool:
        """Whether some worker is running any of them."""
        running = self._scheduler().task_list("RUNNING", "", limit=False)
        return any(task.task_id in running for task in tasks)

    @contextmanager
    def warning_of_silence(self) -> Iterator[None]:
        """Luigi tries for a minute before it gives up, and the user should know why it waits."""
        timer = threading.Timer(_PATIENCE, self._warn)
        timer.daemon = True
        timer.start()
        try:
            yield
        except RPCError:
            self._warn()
            raise
        finally:
            timer.cancel()

    def _warn(self) -> None:
        _warn_once(self.url, time.monotonic() // _WARN_EVERY)

    def _scheduler(self) -> Any:
        return RemoteScheduler(self.url)


@lru_cache(maxsize=1)
def _warn_once(url: str, _period: float) -> None:
    log.warning("luigid does not answer at %s", url)


@contextmanager
def reporting(
    task: Any, progress: Callable[[], tuple[float, str] | None], watch: Luigid | None = None
) -> Iterator[None]:
    """Sends a task's progress to its scheduler, from a thread so that a slow one holds up nothing.

    With `watch`, it warns when that luigid is silent.
    """
    ended = threading.Event()
    # Luigi gives a task these only while a worker runs it.
    set_message = getattr(task, "set_status_message", None)
    set_percentage = getattr(task, "set_progress_percentage", None)

    def report() -> None:
        while set_message and set_percentage and not ended.wait(_REPORT_EVERY):
            if state := progress():
                with suppress(RPCError), watch.warning_of_silence() if watch else nullcontext():
                    set_message(state[1])
                    set_percentage(round(100 * state[0], 1))

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
