"""Looks up host names ahead of their requests.

Threads call the system's resolver. If this were left to curl, it would resolve only ten names at a
time, could not tell a missing host from a failing resolver, and would connect before we had checked
that the address is public.
"""

import socket
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import count
from queue import SimpleQueue
from typing import Generic, TypeVar

from recrawl.web.addresses import is_public, literal_address
from recrawl.web.outcomes import Detail

T = TypeVar("T")
LookUp = Callable[[str], list[str]]

THREADS = 128
_PER_FAMILY = 2
_NO_SUCH_HOST = {socket.EAI_NONAME, socket.EAI_NODATA}


def system_look_up(host: str) -> list[str]:
    # As bytes, or Python would apply IDNA rules of its own to a name that is ASCII already.
    found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class Resolver(Generic[T]):
    """A pool of look-ups. One that times out cannot be cancelled, and is left to its thread."""

    def __init__(self, look_up: LookUp, allow_private: bool, timeout: float) -> None:
        self._look_up = look_up
        self._allow_private = allow_private
        self._timeout = timeout
        self._numbers = count()
        self._asked: OrderedDict[int, tuple[T, float]] = OrderedDict()
        self._questions: SimpleQueue[tuple[int, str] | None] = SimpleQueue()
        self._answers: SimpleQueue[tuple[int, list[str] | Detail]] = SimpleQueue()
        self._threads = self._unanswered = 0

    @property
    def pending(self) -> int:
        return len(self._asked)

    @property
    def has_room(self) -> bool:
        return len(self._asked) < THREADS

    def ask(self, host: str, tag: T, now: float) -> None:
        number = next(self._numbers)
        self._asked[number] = tag, now + self._timeout
        self._unanswered += 1
        if address := literal_address(host):
            self._answers.put((number, self._usable([address])))
            return
        self._questions.put((number, host))
        if self._threads < min(self._unanswered, THREADS):
            self._threads += 1
            threading.Thread(target=self._serve, daemon=True).start()

    def answers(self, now: float) -> Iterator[tuple[T, list[str] | Detail]]:
        """Yields the tag of each finished look-up, with the usable addresses or the failure."""
        while not self._answers.empty():
            number, result = self._answers.get()
            self._unanswered -= 1
            if number in self._asked:
                yield self._asked.pop(number)[0], result
        while self._asked and next(iter(self._asked.values()))[1] <= now:
            yield self._asked.popitem(last=False)[1][0], Detail.DNS_ERROR

    def close(self) -> None:
        self._asked.clear()
        for _ in range(self._threads):
            self._questions.put(None)

    def _serve(self) -> None:
        for number, host in iter(self._questions.get, None):
            is_wanted = number in self._asked
            self._answers.put((number, self._resolve(host) if is_wanted else Detail.DNS_ERROR))

    def _resolve(self, host: str) -> list[str] | Detail:
        try:
            return self._usable(self._look_up(host))
        except OSError as error:
            return Detail.NO_SUCH_HOST if error.errno in _NO_SUCH_HOST else Detail.DNS_ERROR

    def _usable(self, addresses: list[str]) -> list[str] | Detail:
        allowed = sorted({a for a in addresses if self._allow_private or is_public(a)})
        # IPv4 first, as a stale IPv6 record is common. Sorted, so that hosts share a pacer's key.
        v4, v6 = [a for a in allowed if ":" not in a], [a for a in allowed if ":" in a]
        return v4[:_PER_FAMILY] + v6[:_PER_FAMILY] or Detail.PRIVATE_ADDRESS
