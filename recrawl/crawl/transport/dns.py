"""Looks up host names ahead of their requests.

Threads call the system's resolver. If this were left to curl, it would resolve only ten names at a
time, could not tell a missing host from a failing resolver, and would connect before we had checked
that the address is public.
"""

import socket
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import Generic, TypeVar

from recrawl.web.addresses import is_public, literal_address
from recrawl.web.domains import has_known_suffix
from recrawl.web.outcomes import Detail

T = TypeVar("T")
LookUp = Callable[[str], list[str]]

AT_ONCE = 128
"""The most look-ups that are under way, apart from those that have turned out to be slow."""
_SLOW = 1.0
_PER_FAMILY = 8
_NO_SUCH_HOST = {socket.EAI_NONAME, socket.EAI_NODATA}
_HOSTS_FILE = Path("/etc/hosts")


def system_look_up(host: str) -> list[str]:
    # A closing dot keeps resolv.conf's search list off a public name, but /etc/hosts has none.
    is_public_name = "." in host and has_known_suffix(host) and host not in _local_names()
    name = host.removesuffix(".") + "." if is_public_name else host
    # The name goes as bytes, since Python would apply IDNA rules of its own to text.
    found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


@cache
def _local_names() -> frozenset[str]:
    with suppress(OSError):
        lines = _HOSTS_FILE.read_text(errors="replace").lower().splitlines()
        return frozenset(name for line in lines for name in line.partition("#")[0].split()[1:])
    return frozenset()


class Resolver(Generic[T]):
    """A pool of up to `threads` look-ups.

    One that times out cannot be cancelled, and keeps its thread. So the time of a look-up runs only
    from when it has a thread, and names that hang cannot make others fail.
    """

    def __init__(self, look_up: LookUp, allow_private: bool, timeout: float, threads: int) -> None:
        self._look_up = look_up
        self._allow_private = allow_private
        self._timeout = timeout
        self._max_threads = threads
        self._numbers = count()
        self._waiting: deque[tuple[str, T]] = deque()
        self._asked: OrderedDict[int, tuple[T, float]] = OrderedDict()
        self._recent: OrderedDict[int, float] = OrderedDict()
        self._questions: SimpleQueue[tuple[int, str] | None] = SimpleQueue()
        self._answers: SimpleQueue[tuple[int, list[str] | Detail]] = SimpleQueue()
        self._threads = self._unanswered = 0

    @property
    def pending(self) -> int:
        return len(self._asked) + len(self._waiting)

    @property
    def has_room(self) -> bool:
        return len(self._recent) < AT_ONCE and self._unanswered < self._max_threads

    def ask(self, host: str, tag: T, now: float) -> None:
        if address := literal_address(host):
            self._answers.put((self._note(tag, now), _usable([address], self._allow_private)))
        else:
            self._waiting.append((host, tag))
            self._start_waiting(now)

    def answers(self, now: float) -> Iterator[tuple[T, list[str] | Detail]]:
        """Yields the tag of each finished look-up, with the usable addresses or the failure."""
        while not self._answers.empty():
            number, result = self._answers.get()
            self._unanswered -= 1
            self._recent.pop(number, None)
            if number in self._asked:
                yield self._asked.pop(number)[0], result
        while self._asked and next(iter(self._asked.values()))[1] <= now:
            yield self._asked.popitem(last=False)[1][0], Detail.DNS_ERROR
        while self._recent and next(iter(self._recent.values())) <= now - _SLOW:
            self._recent.popitem(last=False)
        self._start_waiting(now)

    def close(self) -> None:
        for _ in range(self._threads):
            self._questions.put(None)

    def _start_waiting(self, now: float) -> None:
        while self._waiting and self.has_room:
            host, tag = self._waiting.popleft()
            self._questions.put((self._note(tag, now), host))
            if self._threads < self._unanswered:
                self._threads += 1
                threading.Thread(target=self._serve, daemon=True).start()

    def _note(self, tag: T, now: float) -> int:
        number = next(self._numbers)
        self._asked[number], self._recent[number] = (tag, now + self._timeout), now
        self._unanswered += 1
        return number

    def _serve(self) -> None:
        for number, host in iter(self._questions.get, None):
            self._answers.put((number, resolve(host, self._allow_private, self._look_up)))


def resolve(host: str, allow_private: bool, look_up: LookUp = system_look_up) -> list[str] | Detail:
    try:
        return _usable(look_up(host), allow_private)
    except OSError as error:
        return Detail.NO_SUCH_HOST if error.errno in _NO_SUCH_HOST else Detail.DNS_ERROR


def for_curl(ip: str) -> str:
    """Where to connect to, with the URL's own port."""
    return f"[{ip}]:" if ":" in ip else f"{ip}:"


def _usable(addresses: list[str], allow_private: bool) -> list[str] | Detail:
    allowed = sorted({a for a in addresses if allow_private or is_public(a)})
    # IPv4 first, as a stale IPv6 record is common. Sorted, so that hosts share a pacer's key.
    v4, v6 = [a for a in allowed if ":" not in a], [a for a in allowed if ":" in a]
    return v4[:_PER_FAMILY] + v6[:_PER_FAMILY] or Detail.PRIVATE_ADDRESS
