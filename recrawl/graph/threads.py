"""Runs independent calls on several cores.

Threads suffice, because NumPy, zstd and the compiled kernels release the interpreter's lock.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from recrawl.machine import cores

T = TypeVar("T")

THREADS = min(cores(), 8)


def in_threads(calls: Iterable[Callable[[], T]], threads: int = THREADS) -> Iterator[T]:
    """Yield the calls' results in order. Only a few calls run ahead, which bounds the memory."""
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[T]] = deque()
        for call in calls:
            ahead.append(pool.submit(call))
            if len(ahead) > 4 * threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
