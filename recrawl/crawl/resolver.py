"""Looks up host names ahead of their requests.

curl would resolve only ten at a time, could not tell a missing host from a failing resolver, and
would connect before we had seen the address.
"""

import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Generic, TypeVar

from recrawl.web.addresses import is_public
from recrawl.web.outcomes import Detail

T = TypeVar("T")
LookUp = Callable[[str], list[str]]

THREADS = 64
_NO_SUCH_HOST = {socket.EAI_NONAME, socket.EAI_NODATA}


def system_look_up(host: str) -> list[str]:
    # As bytes, or Python would apply IDNA rules of its own to a name that is ASCII already.
    found = socket.getaddrinfo(host.strip("[]").encode(), None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class Resolver(Generic[T]):
    def __init__(self, look_up: LookUp, allow_private: bool) -> None:
        self.pending = 0
        self._look_up = look_up
        self._allow_private = allow_private
        self._pool = ThreadPoolExecutor(THREADS)
        self._answers: SimpleQueue[tuple[T, Callable[[], list[str] | Detail]]] = SimpleQueue()

    @property
    def has_room(self) -> bool:
        return self.pending < 2 * THREADS

    def ask(self, host: str, tag: T) -> None:
        self.pending += 1
        future = self._pool.submit(self._resolve, host)
        future.add_done_callback(lambda done: self._answers.put((tag, done.result)))

    def answers(self) -> Iterator[tuple[T, list[str] | Detail]]:
        """Those that have come in: the addresses that may be used, or why there is none."""
        while not self._answers.empty():
            tag, result = self._answers.get()
            self.pending -= 1
            yield tag, result()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _resolve(self, host: str) -> list[str] | Detail:
        try:
            addresses = self._look_up(host)
        except OSError as error:
            return Detail.NO_SUCH_HOST if error.errno in _NO_SUCH_HOST else Detail.DNS_ERROR
        usable = [address for address in addresses if self._allow_private or is_public(address)]
        # IPv4 first: a stale IPv6 record is common, and would cost an attempt.
        return sorted(usable, key=lambda address: ":" in address) or Detail.PRIVATE_ADDRESS
