"""What this machine gives a process, and how to use its cores."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

_SPIN = "OPENBLAS_THREAD_TIMEOUT"


def cores() -> int:
    """Those that this process may use, which under taskset or Slurm are not all."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def quick_imports() -> Iterator[None]:
    """Saves a third of their time, and leaves the process as it was.

    Python would look for garbage among the new modules, and NumPy's idle threads would spin.
    """
    collects, is_set = gc.isenabled(), _SPIN in os.environ
    gc.disable()
    os.environ.setdefault(_SPIN, "20")
    try:
        yield
    finally:
        if not is_set:
            del os.environ[_SPIN]
        gc.freeze()
        gc.unfreeze()  # The new objects now count as old, which are seldom swept.
        if collects:
            gc.enable()


def prepare_for_pages() -> None:
    """For a task's own process, which may take in one page after another."""
    # glibc keeps twice as much as the largest block that it has seen freed, and would otherwise
    # give each page's memory back to the system. See mallopt(3).
    bytes(16 * 2**20)
    gc.set_threshold(50_000)  # Few objects are in cycles, and most live as long as their host.


T = TypeVar("T")

THREADS = min(cores(), 8)


def in_threads(calls: Iterable[Callable[[], T]], threads: int = THREADS) -> Iterator[T]:
    """Yield the calls' results in order. Only a few calls run ahead, which bounds the memory.

    Threads suffice, because NumPy, zstd and the compiled kernels release the interpreter's lock.
    """
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[T]] = deque()
        for call in calls:
            ahead.append(pool.submit(call))
            if len(ahead) > 4 * threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
